#include "cli/cli.h"

#include <heapvis/query.h>
#include <string.h>

constexpr size_t TEXT_ROWS = 100;

/* A single operand is the query unless it is an existing file or a single word. */
static bool is_query(const char *operand)
{
    return cli_has_source_option() ||
           (!g_file_test(operand, G_FILE_TEST_EXISTS) && strpbrk(operand, " \t\n(*"));
}

static bool is_database_path(const char *path)
{
    return path && (g_str_has_suffix(path, ".sqlite") || g_str_has_suffix(path, ".sqlite3") ||
                    g_str_has_suffix(path, ".db"));
}

static struct hv_error *print_rows(struct hv_heap *heap, const char *sql,
                                   const struct hv_query_options *options)
{
    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY(hv_query(heap, sql, options, &table));
    HV_TRY(cli_table_print(table, TEXT_ROWS, cli_get_output()));
    if (hv_table_field(table, "has_more")->number)
        cli_print_note("the query has more than %zu rows; --top 0 shows all", options->max_rows);
    else if (!hv_table_row_count(table) && cli_get_table_format() == HV_TABLE_TEXT)
        cli_print_note("the query has no rows");
    return nullptr;
}

static struct hv_error *run_query(struct cli_call *call)
{
    bool has_sql = call->count == 2 || (call->count == 1 && is_query(call->operands[0]));
    const char *sql = has_sql ? call->operands[call->count - 1] : nullptr;
    const char *file = call->count > has_sql ? call->operands[0] : nullptr;
    if (!sql && !is_database_path(cli_get_output()))
        return hv_error_new(HV_USAGE, "give a query, or -o FILE.sqlite to export the tables");
    if (sql && is_database_path(cli_get_output()))
        return hv_error_new(HV_USAGE,
                            "-o %s exports all tables, and takes no query; save a query's rows "
                            "with -o FILE.csv or -o FILE.json",
                            cli_get_output());
    HV_TRY(cli_output_check());
    struct hv_query_options options = HV_OPTIONS(hv_query_options, .roots = cli_get_roots(),
                                                 .max_rows = cli_get_max_rows(TEXT_ROWS, SIZE_MAX));
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(file, &heap));
    return sql ? print_rows(heap, sql, &options)
               : hv_query_export(heap, &options, cli_get_output());
}

CLI_COMMAND(query) = {
    .name = "query",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] SQL [OPTIONS]",
    .summary = "Run a read-only SQL query on a heap, or export the heap to SQLite",
    .description =
        "SQLite runs the query on these tables, which read the heap in place:\n"
        "\n"
        "  closures         id, address, key, type, module, source, bytes, retained,\n"
        "                   dominator; also static_closures and all_closures\n"
        "  edges            source_id, target_id, field\n"
        "  roots, threads   the columns of their commands, and closure_id\n"
        "  entries(id)      key and value of each entry of a container\n"
        "\n"
        "  field(id, 'a/b')      a number, character or string; else its closure's id\n"
        "  field_id(id, 'a/b')   always the id\n"
        "  text(id)              the text form\n"
        "  entry_count(id)       the size of a container\n"
        "  root_id('App.cache')  the id of a root\n"
        "\n"
        "text, entry_count and entries take a field path as a second argument. Text\n"
        "output has 100 rows unless --top is given. With -o FILE.sqlite and no SQL, the\n"
        "tables are exported to a database that only its owner can read.",
    .example = "heapvis query heap.hvs 'select key, count(*) from closures group by key'\n"
               "heapvis query --pid 4242 \"select * from entries(root_id('App.cache'))\"\n"
               "heapvis query heap.hvs -o heap.sqlite",
    .options = {cli_source_options, cli_root_options, cli_table_options, cli_output_options},
    .max_operands = 2,
    .run = run_query,
};
