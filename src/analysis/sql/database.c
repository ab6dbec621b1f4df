#include "analysis/sql/database.h"

#include "analysis/graph/heap_index.h"
#include "analysis/selector/parser.h"
#include "analysis/sql/functions.h"
#include "analysis/sql/virtual_table.h"
#include "ghc/types/layouts.h"

/** In instructions of SQLite's virtual machine. One can take as long as a text form does. */
static constexpr int PROGRESS_INTERVAL = 1000;

int hv_database_store_error(struct hv_database *database, struct hv_error *error)
{
    if (!error)
        return SQLITE_OK;
    if (database->error)
        hv_error_free(error);
    else
        database->error = error;
    return SQLITE_ERROR;
}

struct hv_error *hv_database_take_error(struct hv_database *database)
{
    if (database->error)
        return g_steal_pointer(&database->error);
    const char *message = hv_sqlite->sqlite3_errmsg(database->connection);
    switch (hv_sqlite->sqlite3_errcode(database->connection)) {
    case SQLITE_ERROR:
    case SQLITE_AUTH:
    case SQLITE_MISMATCH:
        return hv_error_new(HV_USAGE, "%s", message);
    case SQLITE_NOMEM:
        return hv_error_new(HV_NO_MEMORY, "SQLite: %s", message);
    case SQLITE_TOOBIG:
        return hv_error_new(HV_LIMIT, "SQLite: %s", message);
    default:
        return hv_error_new(HV_SYSTEM, "SQLite: %s; it keeps its temporary files in $TMPDIR",
                            message);
    }
}

static int report_progress(void *data)
{
    struct hv_database *database = data;
    return hv_database_store_error(
        database, hv_monitor_report_progress(&database->heap->monitor, database->stage, -1));
}

/* Both features would let SQL run native code. Debian's build enables them. */
static int disable_native_code(sqlite3 *connection)
{
    return hv_sqlite->sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0,
                                        nullptr)
               ?: hv_sqlite->sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0,
                                               nullptr);
}

struct hv_error *hv_database_open(struct hv_heap *heap, const char *const *roots, const char *stage,
                                  struct hv_database **out)
{
    HV_TRY(hv_sqlite_load_backend());
    HV_AUTO(hv_database) database = g_new(struct hv_database, 1);
    *database = (struct hv_database){
        .heap = heap,
        .roots = roots,
        .stage = stage,
        .path_steps =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev),
    };
    HV_TRY(hv_scope_open(heap, roots, nullptr, false, &database->scope));
    database->reader = hv_index_get_reader(database->scope);
    if (hv_sqlite->sqlite3_open_v2(":memory:", &database->connection,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr) ||
        disable_native_code(database->connection) || hv_sql_register_tables(database) ||
        hv_sql_register_functions(database))
        return hv_database_take_error(database);
    hv_sqlite->sqlite3_progress_handler(database->connection, PROGRESS_INTERVAL, report_progress,
                                        database);
    *out = g_steal_pointer(&database);
    return nullptr;
}

void hv_database_close(struct hv_database *database)
{
    if (!database)
        return;
    hv_sqlite->sqlite3_close(database->connection);
    if (database->decoder.builtins) {
        g_free((void *)database->decoder.builtins);
        g_string_free(database->decoder.scratch, true);
    }
    g_hash_table_unref(database->path_steps);
    hv_error_free(database->error);
    hv_scope_close(database->scope);
    g_free(database);
}

struct hv_error *hv_database_load_layouts(struct hv_database *database)
{
    if (database->decoder.builtins)
        return nullptr;
    struct hv_program *program = database->heap->program;
    HV_TRY(hv_program_load_all_layouts(program));
    database->decoder = (struct hv_value_decoder){
        {database->reader}, hv_builtin_table_new(program), g_string_new(nullptr)};
    return nullptr;
}
