#include "cli/cli.h"

#include <heapvis/session.h>

static struct hv_error *run_no_thunks(struct cli_call *call)
{
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_source_open(call->operands[0], &heap));
    g_autofree char *thunk = nullptr;
    HV_TRY(hv_heap_nearest_thunk(heap, cli_get_roots(), &thunk));
    if (thunk) {
        fputs(thunk, stdout);
        call->status = CLI_OVER_LIMIT;
    }
    return nullptr;
}

CLI_COMMAND(no_thunks) = {
    .name = "no-thunks",
    .group = CLI_HIDDEN,
    .usage = "[SOURCE] --root ROOT",
    .summary = "Implement assertNoThunks in Heapvis.hs",
    .options = {cli_source_options, cli_root_options},
    .max_operands = 1,
    .run = run_no_thunks,
};
