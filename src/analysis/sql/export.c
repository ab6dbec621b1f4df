/* Copies the virtual tables into a database file. SQLite needs a file that it can open by name and
 * seek in, so the database is built in a temporary file, which is then copied to the output. */
#include "analysis/sql/virtual_table.h"

#include <fcntl.h>
#include <heapvis/query.h>

static struct hv_error *execute_sql(struct hv_database *database, const char *sql)
{
    return hv_sqlite->sqlite3_exec(database->connection, sql, nullptr, nullptr, nullptr)
               ? hv_database_take_error(database)
               : nullptr;
}

/* The file has no name once it is attached, so that it disappears however the process ends. */
static struct hv_error *attach_temporary_file(struct hv_database *database, int *out)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "heapvis-XXXXXX", nullptr);
    HV_AUTO_FD fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        return hv_error_errno("cannot create a temporary file in %s ($TMPDIR)", g_get_tmp_dir());
    g_autoptr(GString) quoted_path = g_string_new(path);
    g_string_replace(quoted_path, "'", "''", 0);
    g_autofree char *sql = g_strdup_printf(
        "ATTACH '%s' AS export; PRAGMA export.journal_mode = OFF; PRAGMA export.synchronous = OFF",
        quoted_path->str);
    struct hv_error *error = execute_sql(database, sql);
    unlink(path);
    HV_TRY(error);
    *out = g_steal_fd(&fd);
    return nullptr;
}

static struct hv_error *copy_table(struct hv_database *database,
                                   const struct hv_sql_table_type *type)
{
    const char *name = type->name;
    g_autofree char *sql =
        type->columns
            ? g_strdup_printf("CREATE TABLE export.%s(%s); INSERT INTO export.%s "
                              "SELECT * FROM main.%s",
                              name, type->columns, name, name)
            : g_strdup_printf("CREATE TABLE export.%s AS SELECT * FROM main.%s", name, name);
    return execute_sql(database, sql);
}

static struct hv_error *copy_file(FILE *out, void *fd)
{
    char buffer[1 << 16];
    ssize_t size_bytes;
    while ((size_bytes = read(*(int *)fd, buffer, sizeof buffer)) > 0 && !ferror(out))
        fwrite(buffer, 1, (size_t)size_bytes, out);
    return size_bytes < 0 ? hv_error_errno("cannot read the temporary database") : nullptr;
}

struct hv_error *hv_query_export(struct hv_heap *heap, const struct hv_query_options *options,
                                 const char *path)
{
    static const struct hv_sql_table_type *const types[] = {
        &hv_sql_closures, &hv_sql_static_closures, &hv_sql_edges, &hv_sql_roots, &hv_sql_threads,
    };
    HV_AUTO(hv_database) database = nullptr;
    HV_TRY(hv_database_open(heap, HV_OPTIONS_READ(hv_query_options, options).roots,
                            "exporting the tables", &database));
    HV_AUTO_FD fd = -1;
    HV_TRY(attach_temporary_file(database, &fd));
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        HV_TRY(copy_table(database, types[i]));
    HV_TRY(execute_sql(database, "CREATE INDEX export.closures_by_key ON closures(key);"
                                 "CREATE INDEX export.edges_by_source ON edges(source_id);"
                                 "CREATE INDEX export.edges_by_target ON edges(target_id);"
                                 "CREATE VIEW export.all_closures AS SELECT * FROM closures "
                                 "UNION ALL SELECT * FROM static_closures"));
    return hv_file_write(path, true, copy_file, &fd);
}
