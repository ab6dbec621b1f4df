#include "cli/options/picture.h"
#include "cli/options/selector.h"

#include <heapvis/types.h>

constexpr size_t TEXT_ROWS = 20;

static int max_nodes;

static const GOptionEntry options[] = {
    {"max-nodes", 0, 0, G_OPTION_ARG_INT, &max_nodes, "Draw at most N kinds (default: 20)", "N"},
    {},
};

static struct hv_error *draw_type_graph(struct hv_heap *heap, const struct hv_types_options *types)
{
    CLI_AUTO(hv_diagram) diagram = nullptr;
    HV_TRY(hv_types_diagram(heap, types, &diagram));
    return cli_picture_save(diagram);
}

static struct hv_error *run_types(struct cli_call *call)
{
    if (max_nodes < 0)
        return hv_error_new(HV_USAGE, "--max-nodes takes a positive number, not %d", max_nodes);
    struct hv_types_options types =
        HV_OPTIONS(hv_types_options, .roots = cli_get_roots(), .statics = cli_include_statics(),
                   .max_nodes = max_nodes);
    HV_TRY(cli_build_selector(nullptr, &types.where));
    if (cli_is_picture_requested())
        HV_TRY(cli_picture_check(nullptr));
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    if (cli_is_picture_requested())
        return draw_type_graph(heap, &types);
    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY(hv_types(heap, &types, &table));
    return cli_table_print(table, TEXT_ROWS, cli_get_output());
}

CLI_COMMAND(types) = {
    .name = "types",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "Show which kinds of closure point at which",
    .description =
        "A row counts the pointers from one kind to another, and the bytes of what they\n"
        "point at, each closure once. A selector keeps the pointers from or to what it\n"
        "matches. With -o and an image extension, the largest rows are drawn.",
    .example = "heapvis types --pid 4242\n"
               "heapvis types heap.hvs --con Order -o types.svg",
    .options = {options, cli_static_options, cli_selector_options, cli_source_options,
                cli_root_options, cli_table_options, cli_output_options, cli_picture_options},
    .max_operands = 1,
    .run = run_types,
};
