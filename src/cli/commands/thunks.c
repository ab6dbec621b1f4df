#include "cli/options/census.h"

#include <heapvis/retainers.h>
#include <inttypes.h>

static char *fail_over;

static const GOptionEntry options[] = {
    {"fail-over", 0, 0, G_OPTION_ARG_FILENAME, &fail_over,
     "If there are more than N thunks, show a path to one and exit with status 1", "N"},
    {},
};

/* The path goes to standard error, so that JSON and CSV output stays valid. */
static struct hv_error *print_example_path(struct hv_heap *heap, const struct hv_table *thunks,
                                           uint64_t limit)
{
    const char *const targets[] = {hv_table_cell(thunks, 0, "example")->text, nullptr};
    CLI_AUTO(hv_table) path = nullptr;
    HV_TRY(hv_retainers(heap,
                        &HV_OPTIONS(hv_retainers_options, .roots = cli_get_roots(), .to = targets,
                                    .statics = cli_include_statics(), .max_paths = 1),
                        &path, nullptr));
    fflush(stdout);
    cli_print_note("the count of thunks, %" PRId64 ", is over the limit of %" PRIu64
                   "; the retainer path of one:",
                   hv_table_field(thunks, "closures")->number, limit);
    hv_table_print(path, HV_TABLE_TEXT, false, stderr);
    return nullptr;
}

static struct hv_error *run_thunks(struct cli_call *call)
{
    struct hv_census_options census;
    HV_TRY(cli_get_census_options(&census));
    census.thunks = true;
    guint64 limit = INT64_MAX;
    if (fail_over && !g_ascii_string_to_unsigned(fail_over, 10, 0, INT64_MAX, &limit, nullptr))
        return hv_error_new(HV_USAGE, "--fail-over takes a number of thunks, not '%s'", fail_over);
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY(hv_census(heap, &census, &table));
    HV_TRY(cli_table_print(table, CLI_CENSUS_ROWS, cli_get_output()));
    if (hv_table_field(table, "closures")->number <= (int64_t)limit)
        return nullptr;
    call->status = CLI_OVER_LIMIT;
    return print_example_path(heap, table, limit);
}

CLI_COMMAND(thunks) = {
    .name = "thunks",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "Count unevaluated thunks by allocation site",
    .description =
        "Names and lines come from the info-table map, cost centres, DWARF or symbols.\n"
        "'near' marks a guess. Thunks with no exact name are grouped by info table. Give\n"
        "an example's address to --root to draw it, or to 'heapvis retainers --to'.",
    .example = "heapvis thunks --pid 4242\n"
               "heapvis thunks heap.hvs --root con:Cache --fail-over 0",
    .options = {options, cli_census_options, cli_static_options, cli_selector_options,
                cli_source_options, cli_root_options, cli_table_options, cli_output_options},
    .max_operands = 1,
    .run = run_thunks,
};
