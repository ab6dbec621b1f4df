#include "cli/options/picture.h"
#include "cli/options/view.h"

#include <heapvis/session.h>

CLI_DEFINE_AUTO(hv_server, hv_server_close)

static struct {
    int port;
    gboolean no_open;
} arguments;

static const GOptionEntry options[] = {
    {"port", 0, 0, G_OPTION_ARG_INT, &arguments.port,
     "Listen on this port (default: any free port)", "PORT"},
    {"no-open", 0, 0, G_OPTION_ARG_NONE, &arguments.no_open,
     "Only print the address; open no browser"},
    {},
};

/* The page has its own progress indicator. */
static bool continue_unless_interrupted(void *, const char *, double)
{
    return !cli_is_interrupted();
}

static struct hv_error *run_serve(struct cli_call *call)
{
    struct hv_style style;
    HV_TRY(cli_get_style(&style));
    HV_TRY(cli_roots_check());
    struct hv_heap_options heap;
    HV_TRY(cli_get_heap_options(call->operands[0], &heap));
    heap.monitor.progress = continue_unless_interrupted;
    struct hv_view_options view = cli_get_view_options();

    CLI_AUTO(hv_server) server = nullptr;
    HV_TRY(hv_server_open(&HV_OPTIONS(hv_server_options, .heap = &heap, .view = &view,
                                      .style = &style, .port = arguments.port),
                          &server));
    cli_catch_interrupts();
    puts(hv_server_url(server));
    cli_print_note("serving until Ctrl-C");
    if (!arguments.no_open)
        hv_server_browse(server);
    while (!cli_is_interrupted())
        hv_server_run(server);
    return nullptr;
}

CLI_COMMAND(serve) = {
    .name = "serve",
    .group = CLI_MEMORY,
    .usage = "[SOURCE] [OPTIONS]",
    .summary = "Explore a heap in a web page: its memory, values and paths",
    .description =
        "The page opens on the memory table, the leak suspects and the dominator tree. It is\n"
        "read-only, and shows the last capture. It is served on 127.0.0.1 only, at a URL that\n"
        "contains a random token.",
    .example = "heapvis serve --pid 4242\n"
               "heapvis serve heap.hvs --port 8080 --no-open",
    .options = {options, cli_source_options, cli_root_options, cli_view_options, cli_style_options},
    .max_operands = 1,
    .run = run_serve,
};
