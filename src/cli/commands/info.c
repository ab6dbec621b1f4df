#include "cli/cli.h"

static struct hv_error *run_info(struct cli_call *call)
{
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY(hv_heap_info(heap, &table));
    return cli_table_print(table, SIZE_MAX, nullptr);
}

CLI_COMMAND(info) = {
    .name = "info",
    .group = CLI_REFERENCE,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "Show a program's GHC version and live heap size",
    .example = "heapvis info --pid 4242",
    .options = {cli_source_options, cli_table_options},
    .max_operands = 1,
    .run = run_info,
};
