#include "cli/options/picture.h"
#include "cli/options/selector.h"

#include <heapvis/dominators.h>

constexpr size_t TEXT_ROWS = 20;
constexpr size_t TREE_ROWS = 40;
constexpr size_t DATA_ROWS = 1000;

static gboolean tree;
static char *min_retained;
static int max_nodes;

static const GOptionEntry options[] = {
    {"tree", 0, 0, G_OPTION_ARG_NONE, &tree, "Nest each row under its dominator"},
    {"min-retained", 0, 0, G_OPTION_ARG_FILENAME, &min_retained,
     "Only rows that retain at least this much", "SIZE"},
    {"max-nodes", 0, 0, G_OPTION_ARG_INT, &max_nodes, "Draw at most N boxes (default: 30)", "N"},
    {},
};

static struct hv_error *parse_options(bool is_picture, struct hv_dominators_options *out)
{
    if (max_nodes < 0)
        return hv_error_new(HV_USAGE, "--max-nodes takes a positive number, not %d", max_nodes);
    *out = HV_OPTIONS(hv_dominators_options, .roots = cli_get_roots(),
                      .statics = cli_include_statics(), .tree = tree, .max_nodes = max_nodes,
                      .max_rows = cli_get_max_rows(tree ? TREE_ROWS : TEXT_ROWS, DATA_ROWS));
    if (min_retained)
        HV_TRY(cli_parse_size("--min-retained", min_retained, &out->min_retained));
    HV_TRY(cli_build_selector(nullptr, &out->where));
    return is_picture ? cli_picture_check(nullptr) : cli_output_check();
}

static struct hv_error *run_dominators(struct cli_call *call)
{
    bool is_picture = cli_is_picture_requested();
    struct hv_dominators_options dominators = {};
    HV_TRY(parse_options(is_picture, &dominators));
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    CLI_AUTO(hv_table) table = nullptr;
    CLI_AUTO(hv_diagram) diagram = nullptr;
    HV_TRY(hv_dominators(heap, &dominators, is_picture ? nullptr : &table,
                         is_picture ? &diagram : nullptr));
    return is_picture ? cli_picture_save(diagram)
                      : cli_table_print(table, dominators.max_rows, cli_get_output());
}

CLI_COMMAND(dominators) = {
    .name = "dominators",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "Show the memory that each structure retains",
    .description =
        "A row's retained size is the memory that is reachable only through its closures.\n"
        "A list or a Map is one row, as are its small values of one kind. A selector keeps\n"
        "the rows in which a closure matches. With -o and an image extension, the tree is\n"
        "drawn.",
    .example = "heapvis dominators --pid 4242 --tree\n"
               "heapvis dominators heap.hvs --con Session\n"
               "heapvis dominators heap.hvs -o dominators.svg",
    .options = {options, cli_selector_options, cli_static_options, cli_source_options,
                cli_root_options, cli_table_options, cli_output_options, cli_picture_options},
    .max_operands = 1,
    .run = run_dominators,
};
