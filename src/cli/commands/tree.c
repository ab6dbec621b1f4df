#include "cli/options/profile.h"

static struct hv_error *run_tree(struct cli_call *call)
{
    struct hv_profile_options options = cli_get_profile_options(call->operands[0]);
    CLI_AUTO(hv_profile) profile = nullptr;
    HV_TRY(hv_profile_read(&options, &profile));
    return cli_profile_print(profile, cli_get_output());
}

CLI_COMMAND(tree) = {
    .name = "tree",
    .group = CLI_TIME_PROFILES,
    .usage = "[FILE] [OPTIONS]",
    .summary = "Print a profile's call tree and its hot spots",
    .description =
        "Reads a .prof file, an eventlog or folded stacks, from FILE or standard input.\n"
        "The hot spots are the 25 names, or --top N, with the largest self counts. The\n"
        "tree is pruned to them and their callers, unless you give --full.",
    .example = "heapvis tree app.prof\n"
               "heapvis tree --alloc --full app.prof",
    .options = {cli_report_options, cli_profile_options, cli_user_options, cli_table_options,
                cli_output_options},
    .max_operands = 1,
    .run = run_tree,
};
