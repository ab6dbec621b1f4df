#include "cli/cli.h"

static struct hv_error *run_ps(struct cli_call *)
{
    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY(hv_programs_list(&table));
    return cli_table_print(table, SIZE_MAX, nullptr);
}

CLI_COMMAND(ps) = {
    .name = "ps",
    .group = CLI_REFERENCE,
    .usage = "[OPTIONS]",
    .summary = "List the running GHC programs that can be read",
    .description = "The size is the resident memory. No program is stopped.",
    .example = "heapvis ps",
    .options = {cli_table_options},
    .run = run_ps,
};
