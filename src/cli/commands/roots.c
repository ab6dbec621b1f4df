#include "cli/cli.h"

#include <heapvis/view.h>

constexpr size_t TEXT_ROWS = 200;
constexpr size_t TEXT_CHARACTERS = 60;

static gboolean list_all;

static const GOptionEntry options[] = {
    {"all", 0, 0, G_OPTION_ARG_NONE, &list_all,
     "List the runtime's own stable pointers too, as JSON and CSV do"},
    {},
};

static struct hv_error *run_roots(struct cli_call *call)
{
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    CLI_AUTO(hv_table) table = nullptr;
    bool is_text = cli_get_table_format() == HV_TABLE_TEXT;
    HV_TRY(hv_heap_roots(heap, is_text ? TEXT_CHARACTERS : 0, list_all || !is_text, &table));
    return cli_table_print(table, TEXT_ROWS, cli_get_output());
}

CLI_COMMAND(roots) = {
    .name = "roots",
    .group = CLI_REFERENCE,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "List the stable pointers and threads, with their values",
    .description =
        "Pass the first column to --root. An address also works, until the program's next\n"
        "garbage collection.",
    .example = "heapvis roots --pid 4242",
    .options = {cli_source_options, options, cli_output_options, cli_table_options},
    .max_operands = 1,
    .run = run_roots,
};
