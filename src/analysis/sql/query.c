/* Prepares and runs one statement, which must be read-only. */
#include "analysis/sql/result_table.h"
#include "base/text_format.h"
#include "ghc/containers/container.h"

static constexpr char READ_ONLY_MESSAGE[] = "only a read-only SELECT statement is allowed";

static void finalize_statement(struct sqlite3_stmt *statement)
{
    hv_sqlite->sqlite3_finalize(statement);
}
HV_DEFINE_AUTO(sqlite3_stmt, finalize_statement)

/* Denies the statements that sqlite3_stmt_readonly() accepts although they have effects. */
static int authorize_action(void *, int action, const char *name, const char *, const char *,
                            const char *)
{
    switch (action) {
    case SQLITE_PRAGMA:
        return g_ascii_strcasecmp(name, "table_info") == 0 ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_ATTACH:
    case SQLITE_DETACH:
    case SQLITE_TRANSACTION:
    case SQLITE_SAVEPOINT:
        return SQLITE_DENY;
    default:
        return SQLITE_OK;
    }
}

static struct hv_error *make_error(const char *sql, const char *location, const char *problem)
{
    const char *line = location;
    while (line > sql && line[-1] != '\n')
        line--;
    unsigned line_number = 1;
    for (const char *cursor = sql; cursor < line; cursor++)
        line_number += *cursor == '\n';
    g_autofree char *line_text = g_strndup(line, (size_t)(strchrnul(location, '\n') - line));
    g_autofree char *excerpt = hv_text_format_excerpt(line_text, line_text + (location - line));
    return hv_error_new(HV_USAGE, "bad query at line %u, column %ld: %s\n%s", line_number,
                        g_utf8_pointer_to_offset(line, location) + 1, problem, excerpt);
}

static bool is_identifier_character(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

/* Returns the first occurrence of `name` that is not part of a longer identifier, or nullptr. */
static const char *find_identifier(const char *sql, const char *name)
{
    for (const char *match = sql; *name && (match = strstr(match, name)); match++)
        if ((match == sql || !is_identifier_character(match[-1])) &&
            !is_identifier_character(match[strlen(name)]))
            return match;
    return nullptr;
}

/* SQLite has no offset for some errors. */
static struct hv_error *describe_prepare_error(struct hv_database *database, const char *sql)
{
    int code = hv_sqlite->sqlite3_errcode(database->connection);
    if (database->error || (code != SQLITE_ERROR && code != SQLITE_AUTH))
        return hv_database_take_error(database);
    const char *message = hv_sqlite->sqlite3_errmsg(database->connection);
    const char *table_name = hv_string_skip_prefix(message, "no such table: ");
    int offset = hv_sqlite->sqlite3_error_offset(database->connection);
    if (table_name) {
        g_autofree char *problem =
            g_strconcat(message,
                        "; the tables are closures, static_closures, all_closures, edges, roots, "
                        "threads and entries(id)",
                        nullptr);
        return make_error(sql, find_identifier(sql, table_name) ?: sql, problem);
    }
    if (code == SQLITE_AUTH || g_str_has_suffix(message, "may not be modified"))
        return make_error(sql, sql, READ_ONLY_MESSAGE);
    if (g_str_equal(message, "incomplete input"))
        return make_error(sql, sql + strlen(sql), message);
    return make_error(sql, sql + MAX(offset, 0), message);
}

static struct hv_error *prepare_statement(struct hv_database *database, const char *sql,
                                          sqlite3_stmt **out)
{
    sqlite3 *connection = database->connection;
    hv_sqlite->sqlite3_set_authorizer(connection, authorize_action, nullptr);
    HV_AUTO(sqlite3_stmt) statement = nullptr;
    const char *rest;
    if (hv_sqlite->sqlite3_prepare_v2(connection, sql, -1, &statement, &rest))
        return describe_prepare_error(database, sql);
    if (!statement)
        return hv_error_new(HV_USAGE, "the query is empty");
    if (!hv_sqlite->sqlite3_stmt_readonly(statement) || !hv_sqlite->sqlite3_column_count(statement))
        return make_error(sql, sql, READ_ONLY_MESSAGE);
    /* Only comments and semicolons prepare to no statement. */
    HV_AUTO(sqlite3_stmt) second_statement = nullptr;
    if (hv_sqlite->sqlite3_prepare_v2(connection, rest, -1, &second_statement, nullptr) ||
        second_statement)
        return make_error(sql, rest + strspn(rest, " \t\r\n"), "a query has only one statement");
    *out = g_steal_pointer(&statement);
    return nullptr;
}

struct hv_error *hv_query(struct hv_heap *heap, const char *sql,
                          const struct hv_query_options *options, struct hv_table **out)
{
    struct hv_query_options resolved_options = HV_OPTIONS_READ(hv_query_options, options);
    if (!g_utf8_validate(sql, -1, nullptr))
        return hv_error_new(HV_USAGE, "the query is not valid UTF-8");
    HV_AUTO(hv_database) database = nullptr;
    HV_TRY(hv_database_open(heap, resolved_options.roots, "running the query", &database));
    HV_AUTO(sqlite3_stmt) statement = nullptr;
    HV_TRY(prepare_statement(database, sql, &statement));
    HV_TRY(hv_sql_collect_rows(database, statement, &resolved_options, out));
    if (database->incomplete_status)
        hv_table_add_note(*out, "entries() listed only part of a container, because %s.",
                          hv_container_status_describe(database->incomplete_status));
    if (database->scope->live->undecoded)
        hv_live_report_undecoded(database->scope->live, *out);
    return nullptr;
}
