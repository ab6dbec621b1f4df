#include "cli/cli.h"

#include <heapvis/document.h>

static struct {
    char **ghc_options;
    gboolean check, project;
    double timeout_seconds;
} arguments;

static const GOptionEntry check_options[] = {
    {"check", 0, 0, G_OPTION_ARG_NONE, &arguments.check,
     "Write nothing, and exit with 1 if a figure is missing or out of date"},
    {},
};

static const GOptionEntry ghci_options[] = {
    {"project", 0, 0, G_OPTION_ARG_NONE, &arguments.project,
     "Use the cabal or stack project of the current directory"},
    {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &arguments.timeout_seconds,
     "Timeout for loading and for each statement (default: 30)", "SECONDS"},
    {"ghc-option", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.ghc_options,
     "Pass this to GHCi. May be repeated", "OPTION"},
    {},
};

static struct hv_document_options get_document_options(void)
{
    return HV_OPTIONS(hv_document_options,
                      .ghc_options = (const char *const *)arguments.ghc_options,
                      .project = arguments.project, .check = arguments.check,
                      .seconds = arguments.timeout_seconds, .monitor = cli_monitor);
}

static struct hv_error *run_doc(struct cli_call *call)
{
    if (!call->count)
        return hv_error_new(HV_USAGE, "missing Markdown or Haskell file");
    struct hv_document_options options = get_document_options();
    for (char **path = call->operands; *path; path++) {
        size_t stale_count;
        HV_TRY(hv_document_build(*path, &options, &stale_count));
        if (stale_count)
            call->status = CLI_OVER_LIMIT;
    }
    if (call->status == CLI_OVER_LIMIT)
        cli_print_note("run this without --check to write the figures");
    return nullptr;
}

static struct hv_error *run_pandoc(struct cli_call *call)
{
    if (!call->count)
        return hv_error_new(HV_USAGE,
                            "missing output format; run this as 'pandoc --filter heapvis-pandoc'");
    struct hv_document_options options = get_document_options();
    return hv_document_filter_pandoc(stdin, stdout, call->operands[0], &options);
}

CLI_COMMAND(doc) = {
    .name = "doc",
    .group = CLI_FIGURES,
    .usage = "FILE... [OPTIONS]",
    .summary = "Run the figure blocks of Markdown and Haskell files, and write their figures",
    .description = "Blocks are code, and are executed: use this only on files that you trust.\n"
                   "\n"
                   "A block is a Markdown code block tagged 'heapvis', or the lines between\n"
                   "'{- heapvis' and '-}' in a .hs file. It has lines as typed in 'heapvis ghci'.\n"
                   "':export FILE [OPTION...]' writes a figure, relative to the document.",
    .example = "heapvis doc examples/documents/sharing.md\n"
               "heapvis doc --check examples/documents/sharing.md",
    .options = {check_options, ghci_options},
    .max_operands = -1,
    .run = run_doc,
};

CLI_COMMAND(pandoc) = {
    .name = "pandoc",
    .alias = "heapvis-pandoc",
    .group = CLI_FIGURES,
    .usage = "FORMAT [OPTIONS]",
    .summary = "Replace figure blocks with their figures, as a pandoc filter",
    .description =
        "Blocks are code, and are executed: use this only on files that you trust.\n"
        "\n"
        "It is installed as heapvis-pandoc, for pandoc's --filter. HTML gets inline SVG.\n"
        "For other formats the figures are written to the directory heapvis-figures.",
    .example = "pandoc --filter heapvis-pandoc examples/documents/sharing.md -o sharing.html",
    .options = {ghci_options},
    .max_operands = 1,
    .run = run_pandoc,
};
