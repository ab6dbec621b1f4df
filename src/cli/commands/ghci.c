#include "cli/cli.h"

#include <heapvis/session.h>

static struct {
    gboolean script, module;
} arguments;

static const GOptionEntry options[] = {
    {"script", 0, 0, G_OPTION_ARG_NONE, &arguments.script,
     "Print the path to give :script, for the same commands in any GHCi"},
    {"module", 0, 0, G_OPTION_ARG_NONE, &arguments.module,
     "Print the path of Heapvis.hs, the module for compiled programs"},
    {},
};

static void print_path(enum hv_haskell_file file)
{
    g_autofree char *path = hv_haskell_path(file);
    puts(path);
}

static struct hv_error *run_ghci(struct cli_call *call)
{
    if (arguments.script)
        print_path(HV_HASKELL_SCRIPT);
    if (arguments.module)
        print_path(HV_HASKELL_MODULE);
    if (arguments.script || arguments.module)
        return nullptr;
    return hv_ghci_exec((const char *const *)call->operands);
}

CLI_COMMAND(ghci) = {
    .name = "ghci",
    .group = CLI_FIGURES,
    .usage = "[GHCI'S ARGUMENTS]",
    .summary = "Run GHCi with :view, :eval and a page where a click forces a thunk",
    .description = "':view EXPR' shows a value without evaluating it, ':eval t0' forces the thunk\n"
                   "shown as t0, and ':vis' opens the page. ':heapvis' lists all the commands.\n"
                   "\n"
                   "Under 'cabal repl' or 'stack ghci', type ':script' and the path that --script\n"
                   "prints. $HEAPVIS_GHCI names another GHCi than 'ghci'.",
    .example = "heapvis ghci\n"
               "heapvis ghci -XBangPatterns Main.hs\n"
               "echo \":script $(heapvis ghci --script)\" >> ~/.ghci",
    .options = {options},
    .max_operands = -1,
    .keeps_unknown = true,
    .run = run_ghci,
};
