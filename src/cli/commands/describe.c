#include "cli/help/topics.h"

#define FORMAT_NAMES "man|bash|zsh|fish"

static struct hv_error *run_describe(struct cli_call *call)
{
    static void (*const printers[])(void) = {cli_print_manual, cli_print_bash_completions,
                                             cli_print_zsh_completions, cli_print_fish_completions};
    int format = 0;
    HV_TRY(cli_parse_choice("describe", call->operands[0], FORMAT_NAMES, &format));
    printers[format]();
    return nullptr;
}

CLI_COMMAND(describe) = {
    .name = "describe",
    .group = CLI_HIDDEN,
    .usage = FORMAT_NAMES,
    .summary = "Print the man page, or completions for a shell",
    .description = "'make install' puts these where man and the shells look for them.",
    .example = "source <(heapvis describe bash)",
    .max_operands = 1,
    .run = run_describe,
};
