#include "cli/options/picture.h"
#include "cli/options/view.h"

#include <heapvis/browse.h>

static struct hv_error *run_browse(struct cli_call *call)
{
    struct hv_style style;
    HV_TRY(cli_get_style(&style));
    HV_TRY(cli_roots_check());
    struct hv_heap_options heap;
    HV_TRY(cli_get_heap_options(call->operands[0], &heap));
    struct hv_view_options view = cli_get_view_options();
    return hv_browse(&HV_OPTIONS(hv_browse_options, .heap = &heap, .view = &view, .style = &style,
                                 .no_colour = !cli_use_colour()));
}

CLI_COMMAND(browse) = {
    .name = "browse",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "Explore a heap in the terminal: its memory, values and retainers",
    .description = "It has the views of `heapvis serve`, and shows the heap as it was when it was\n"
                   "last captured. Press ? for the keys, and q to quit. The drawing options apply\n"
                   "to the pictures that x exports.",
    .example = "heapvis browse --pid 4242\n"
               "heapvis browse heap.hvs --theme dark",
    .options = {cli_source_options, cli_root_options, cli_view_options, cli_style_options},
    .max_operands = 1,
    .run = run_browse,
};
