#include "cli/options/census.h"

static struct {
    gboolean blocks, examples;
    char *fail_over;
} arguments;

static const GOptionEntry options[] = {
    {"blocks", 0, 0, G_OPTION_ARG_NONE, &arguments.blocks,
     "Show the utilization of the heap's blocks and megablocks"},
    {"examples", 0, 0, G_OPTION_ARG_NONE, &arguments.examples,
     "Show the address of each row's largest closure"},
    {"fail-over", 0, 0, G_OPTION_ARG_FILENAME, &arguments.fail_over,
     "Exit with status 1 if the closures and compact regions exceed this", "SIZE"},
    {},
};

static struct hv_error *run_census(struct cli_call *call)
{
    struct hv_census_options census;
    HV_TRY(cli_get_census_options(&census));
    if (arguments.blocks && (census.by || census.statics))
        return hv_error_new(HV_USAGE, "--blocks cannot be combined with --by or --static");
    census.examples = arguments.examples;
    int64_t limit;
    HV_TRY(cli_parse_census_limit(arguments.fail_over, &limit));
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY((arguments.blocks ? hv_census_blocks : hv_census)(heap, &census, &table));
    HV_TRY(cli_table_print(table, arguments.blocks ? SIZE_MAX : CLI_CENSUS_ROWS, cli_get_output()));
    cli_check_census_limit(call, table, limit,
                           arguments.blocks ? "the blocks take" : "the closures take");
    return nullptr;
}

CLI_COMMAND(census) = {
    .name = "census",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "Count live closures by constructor, module, source line and more",
    .description =
        "Each closure counts with its shallow size. Thunks and functions are grouped by\n"
        "name if the program has names. '--by children' is a two-level census: each\n"
        "closure with the closures that it points to.",
    .example = "heapvis census --pid 4242\n"
               "heapvis census heap.hvs --by module\n"
               "heapvis census heap.hvs --root con:Cache --fail-over 50M",
    .options = {cli_census_options, options, cli_static_options, cli_selector_options,
                cli_source_options, cli_root_options, cli_table_options, cli_output_options},
    .max_operands = 1,
    .run = run_census,
};
