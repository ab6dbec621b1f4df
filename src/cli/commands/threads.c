#include "cli/cli.h"

#include <heapvis/threads.h>

constexpr size_t TEXT_ROWS = 20;
constexpr size_t TEXT_FRAMES = 12;

static struct {
    char *match;
    gboolean group;
    int max_frames;
} arguments;

static const GOptionEntry options[] = {
    {"match", 0, 0, G_OPTION_ARG_FILENAME, &arguments.match,
     "Only threads with this text in their label, their state or a frame", "TEXT"},
    {"group", 0, 0, G_OPTION_ARG_NONE, &arguments.group,
     "One row for all threads with the same state and frames"},
    {"frames", 0, 0, G_OPTION_ARG_INT, &arguments.max_frames,
     "Show N lines of each stack (default: 12 in text, otherwise 1,000)", "N"},
    {},
};

static struct hv_error *run_threads(struct cli_call *call)
{
    if (arguments.max_frames < 0)
        return hv_error_new(HV_USAGE, "--frames takes a positive number, not %d",
                            arguments.max_frames);
    bool is_text = cli_get_table_format() == HV_TABLE_TEXT;
    size_t max_rows = cli_get_max_rows(TEXT_ROWS, SIZE_MAX);
    size_t max_frames = arguments.max_frames             ? (size_t)arguments.max_frames
                        : is_text && max_rows < SIZE_MAX ? TEXT_FRAMES
                                                         : 0;
    struct hv_threads_options threads =
        HV_OPTIONS(hv_threads_options, .roots = cli_get_roots(), .match = arguments.match,
                   .group = arguments.group, .max_rows = max_rows, .max_frames = max_frames);
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY(hv_threads(heap, &threads, &table));
    if (is_text && !threads.group && (size_t)hv_table_field(table, "threads")->number > max_rows) {
        threads.group = true;
        hv_table_free(g_steal_pointer(&table));
        HV_TRY(hv_threads(heap, &threads, &table));
    }
    return cli_table_print(table, TEXT_ROWS, cli_get_output());
}

CLI_COMMAND(threads) = {
    .name = "threads",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "Show each thread's label, state and stack",
    .description =
        "Frames are listed innermost first, with a count for repeats. If the threads exceed\n"
        "the row limit, text output groups those with equal state and frames.",
    .example = "heapvis threads --pid 4242\n"
               "heapvis threads heap.hvs --match MVar --group",
    .options = {options, cli_source_options, cli_root_options, cli_table_options,
                cli_output_options},
    .max_operands = 1,
    .run = run_threads,
};
