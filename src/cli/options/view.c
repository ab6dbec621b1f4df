#include "cli/options/view.h"

GOptionEntry cli_view_options[CLI_MAX_DRAWING_OPTIONS];

[[gnu::constructor]] static void register_view_options(void)
{
    cli_append_drawing_options(cli_view_options, true);
}

struct hv_view_options cli_get_view_options(void)
{
    struct hv_view_options options = *hv_drawing_get_view_options(cli_get_drawing());
    options.roots = cli_get_roots();
    return options;
}

void cli_print_view_notes(const struct hv_view *view)
{
    for (const char *const *note = hv_view_notes(view); *note; note++)
        cli_print_note("%s", *note);
}
