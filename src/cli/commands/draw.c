#include "cli/options/picture.h"
#include "cli/options/view.h"

static struct hv_error *write_text(FILE *out, void *view)
{
    hv_view_write_text(view, out);
    return nullptr;
}

static struct hv_error *run_draw(struct cli_call *call)
{
    enum hv_format format;
    HV_TRY(cli_picture_check(&format));
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));

    struct hv_view_options options = cli_get_view_options();
    options.text_only = format == HV_FORMAT_TEXT;
    CLI_AUTO(hv_view) view = nullptr;
    HV_TRY(hv_view_open(heap, &options, &view));
    cli_clear_progress();
    HV_TRY(options.text_only ? hv_file_write(cli_get_output(), false, write_text, view)
                             : cli_picture_save(hv_view_diagram(view)));
    fflush(stdout); /* Diagnostics follow the output that they refer to. */
    cli_print_view_notes(view);
    return nullptr;
}

CLI_COMMAND(draw) = {
    .name = "draw",
    .group = CLI_FIGURES,
    .usage = "[SOURCE] --root ROOT... [-o FILE] [OPTIONS]",
    .summary = "Draw the heap representation of values, or print it as text",
    .description =
        "This is the default command. It evaluates nothing. Multiple roots are drawn in\n"
        "one picture, which shows their sharing. A snapshot that was saved with --root\n"
        "needs no --root: its saved roots are drawn.",
    .example = "heapvis --pid 4242 --root cache=sp:23\n"
               "heapvis --pid 4242 --root App.cache -o cache.svg\n"
               "heapvis heap.hvs --root con:Order --max-nodes 40 -o orders.png",
    .options = {cli_source_options, cli_root_options, cli_view_options, cli_output_options,
                cli_picture_options},
    .max_operands = 1,
    .run = run_draw,
};
