#include "cli/options/profile.h"

#include <unistd.h>

static gboolean annotations = true, report_kind;

static const GOptionEntry options[] = {
    {"annotations", 'A', 0, G_OPTION_ARG_NONE, &annotations,
     "End CAFs in _[i], GHC's libraries in _[k] and your frames in _[j] (default)"},
    {"no-annotations", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &annotations,
     "Omit those suffixes"},
    {"annot", 0, 0, G_OPTION_ARG_NONE, &annotations, "The same as --annotations"},
    {"no-annot", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &annotations,
     "The same as --no-annotations"},
    {"standard", 'p', 0, G_OPTION_ARG_NONE, &report_kind,
     "Ignored: the report format is detected from its content"},
    {"detailed", 'P', 0, G_OPTION_ARG_NONE, &report_kind, "Ignored, like -p"},
    {},
};

static struct hv_error *write_stacks(FILE *out, void *path)
{
    struct hv_profile_options profile = cli_get_profile_options(path);
    profile.no_annotations = !annotations;
    if (isatty(fileno(out)))
        profile.monitor.progress = nullptr; /* It would be interleaved with the stacks. */
    return hv_profile_fold(&profile, out);
}

static struct hv_error *run_fold(struct cli_call *call)
{
    return hv_file_write(cli_get_output(), false, write_stacks, call->operands[0]);
}

CLI_COMMAND(fold) = {
    .name = "fold",
    .alias = "stackcollapse-ghc",
    .group = CLI_TIME_PROFILES,
    .usage = "[FILE] [OPTIONS]",
    .summary = "Convert a .prof file or an eventlog to folded stacks",
    .description = "Reads the report of +RTS -p, -P, -pa or -pj, or the eventlog of +RTS -p -l,\n"
                   "from FILE or standard input, and writes a line for each stack:\n"
                   "'frame;frame;frame count'. It takes the options of stackcollapse-ghc, and\n"
                   "acts as that program when linked under its name.",
    .example = "heapvis fold app.prof\n"
               "heapvis fold --alloc -u App app.prof -o app.folded",
    .options = {cli_profile_options, cli_user_options, options, cli_output_options},
    .max_operands = 1,
    .run = run_fold,
};
