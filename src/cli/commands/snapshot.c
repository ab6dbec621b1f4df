#include "cli/cli.h"
#include "cli/options/view.h"

#include <string.h>
#include <unistd.h>

static char *output_path;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
     "Write to this file (default: heap.hvs, and an existing one gets a numbered name)", "FILE"},
    {},
};

/* A capture cannot be reproduced, so only an explicit -o overwrites a file. */
static struct hv_error *save_with_backup(struct hv_heap *heap)
{
    g_autofree char *backup_path = cli_make_numbered_path("heap", &(unsigned){});
    bool has_backup = rename(CLI_DEFAULT_HEAP, backup_path) == 0;
    struct hv_error *error = cli_snapshot_save(heap, CLI_DEFAULT_HEAP);
    if (has_backup && (!error || rename(backup_path, CLI_DEFAULT_HEAP) != 0))
        cli_print_note("the " CLI_DEFAULT_HEAP " that was here is now %s", backup_path);
    return error;
}

static struct hv_error *run_snapshot(struct cli_call *call)
{
    const char *path = output_path ? output_path : CLI_DEFAULT_HEAP;
    bool is_stdout = strcmp(path, "-") == 0;
    if (is_stdout && isatty(STDOUT_FILENO))
        return hv_error_new(HV_USAGE, "a snapshot is not text; give -o FILE, or a pipe");
    HV_TRY(cli_roots_check());
    struct hv_view_options view = cli_get_view_options();
    if (!view.roots && (view.max_nodes || view.depth || view.raw || view.logical))
        return hv_error_new(HV_USAGE, "--max-nodes, --depth, --raw and --logical go with --root");
    struct hv_heap_options source;
    HV_TRY(cli_get_heap_options(call->operands[0], &source));
    HV_TRY(cli_check_output_is_not_input(path, source.path));

    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(hv_heap_open(&source, &heap));
    return output_path ? cli_snapshot_save(heap, output_path) : save_with_backup(heap);
}

CLI_COMMAND(snapshot) = {
    .name = "snapshot",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [--root ROOT]... [-o FILE]",
    .summary = "Save a heap, or part of one, to read later without the program",
    .description =
        "With no roots, the file contains all live closures and no dead ones. With roots,\n"
        "it contains only what their text forms can show, limited by --max-nodes and\n"
        "--depth if given. Unpacked words of unknown layout need --raw, since their padding\n"
        "can contain dead data. The file is readable only by its owner.",
    .example = "heapvis snapshot --pid 4242 -o before.hvs\n"
               "heapvis snapshot --pid 4242 --root cache=sp:23 -o cache.hvs",
    .options = {cli_source_options, cli_root_options, cli_view_options, options},
    .max_operands = 1,
    .run = run_snapshot,
};
