#include "cli/options/picture.h"

#include <heapvis/memory.h>

static struct {
    char *theme;
    double scale;
} arguments;

static const GOptionEntry options[] = {
    {"theme", 0, 0, G_OPTION_ARG_FILENAME, &arguments.theme, "The chart's colours", HV_THEME_NAMES},
    {"scale", 0, 0, G_OPTION_ARG_DOUBLE, &arguments.scale, "Magnify the chart", "FACTOR"},
    {},
};

struct chart_request {
    struct hv_heap *heap;
    const struct hv_memory_chart_options *options;
};

static struct hv_error *write_chart(FILE *out, void *data)
{
    const struct chart_request *request = data;
    return hv_memory_chart_write(request->heap, request->options, out);
}

static struct hv_error *save_chart(const char *file)
{
    int theme;
    HV_TRY(cli_parse_choice("--theme", arguments.theme, HV_THEME_NAMES, &theme));
    struct hv_memory_chart_options chart =
        HV_OPTIONS(hv_memory_chart_options, .theme = theme, .scale = arguments.scale);
    HV_TRY(cli_picture_check(&chart.format));
    HV_TRY(hv_memory_chart_check(&chart));
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(file, &heap));
    return hv_file_write(cli_get_output(), false, write_chart,
                         &(struct chart_request){heap, &chart});
}

static struct hv_error *run_memory(struct cli_call *call)
{
    if (cli_is_picture_requested())
        return save_chart(call->operands[0]);
    HV_TRY(cli_output_check());
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY(hv_memory_measure(heap, &table));
    return cli_table_print(table, SIZE_MAX, cli_get_output());
}

CLI_COMMAND(memory) = {
    .name = "memory",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "Account for every byte of the resident set",
    .description =
        "The rows add up to the kernel's figure: live closures, the runtime's overhead,\n"
        "memory that it has released, the C heap and mapped files. With -o and an image\n"
        "extension, they are drawn as a bar, above a map of the heap's megablocks.",
    .example = "heapvis memory --pid 4242\n"
               "heapvis memory heap.hvs --json\n"
               "heapvis memory --pid 4242 -o memory.svg",
    .options = {options, cli_source_options, cli_table_options, cli_output_options},
    .max_operands = 1,
    .run = run_memory,
};
