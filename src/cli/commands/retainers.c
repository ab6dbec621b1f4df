#include "cli/options/picture.h"
#include "cli/options/selector.h"

#include <heapvis/retainers.h>

constexpr size_t TEXT_PATHS = 5;
constexpr size_t DATA_PATHS = 1000;

static char **targets;
static int max_nodes;

static const GOptionEntry options[] = {
    {"to", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &targets,
     "The value to explain, in the syntax of --root; con:Name is every such value. May be repeated",
     "ROOT"},
    {"max-nodes", 0, 0, G_OPTION_ARG_INT, &max_nodes, "Draw at most N boxes (default: 60)", "N"},
    {},
};

static struct hv_error *parse_options(bool is_picture, struct hv_retainers_options *out)
{
    if (max_nodes < 0)
        return hv_error_new(HV_USAGE, "--max-nodes takes a positive number, not %d", max_nodes);
    *out = HV_OPTIONS(
        hv_retainers_options, .roots = cli_get_roots(), .to = (const char *const *)targets,
        .statics = cli_include_statics(), .max_nodes = max_nodes,
        .max_paths = cli_get_max_rows(TEXT_PATHS, is_picture ? TEXT_PATHS : DATA_PATHS));
    HV_TRY(cli_build_selector(nullptr, &out->where));
    if (!targets && !out->where)
        return hv_error_new(HV_USAGE, "say which values to explain, with --to ROOT or a selector "
                                      "such as --con NAME");
    for (char **root = targets; root && *root; root++)
        HV_TRY(hv_root_check(*root));
    return is_picture ? cli_picture_check(nullptr) : cli_output_check();
}

static struct hv_error *run_retainers(struct cli_call *call)
{
    bool is_picture = cli_is_picture_requested();
    struct hv_retainers_options retainers;
    HV_TRY(parse_options(is_picture, &retainers));
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    CLI_AUTO(hv_table) table = nullptr;
    CLI_AUTO(hv_diagram) diagram = nullptr;
    HV_TRY(hv_retainers(heap, &retainers, is_picture ? nullptr : &table,
                        is_picture ? &diagram : nullptr));
    return is_picture ? cli_picture_save(diagram)
                      : cli_table_print(table, TEXT_PATHS, cli_get_output());
}

CLI_COMMAND(retainers) = {
    .name = "retainers",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] --to ROOT | --where SELECTOR [OPTIONS]",
    .summary = "Show why values are alive: the shortest paths from the roots",
    .description = "Values whose paths pass through the same kinds of closure share a row, which\n"
                   "shows the shortest of them. A run such as a list's cells is one step. With -o\n"
                   "and an image extension, the paths are drawn.",
    .example = "heapvis retainers --pid 4242 --to con:Session\n"
               "heapvis retainers heap.hvs --where 'bytes>1M' -o paths.svg",
    .options = {options, cli_selector_options, cli_static_options, cli_source_options,
                cli_root_options, cli_table_options, cli_output_options, cli_picture_options},
    .max_operands = 1,
    .run = run_retainers,
};
