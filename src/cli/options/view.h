/* The options that limit a view, for every command that draws. */
#ifndef HV_CLI_OPTIONS_VIEW_H
#define HV_CLI_OPTIONS_VIEW_H

#include "cli/options/drawing.h"

#include <heapvis/view.h>

CLI_DEFINE_AUTO(hv_view, hv_view_close)

/** The drawing options that select what is read, such as --depth. */
extern GOptionEntry cli_view_options[CLI_MAX_DRAWING_OPTIONS];
/** Their values, with cli_get_roots() as the roots. */
struct hv_view_options cli_get_view_options(void);
/** Prints the view's notes on standard error. */
void cli_print_view_notes(const struct hv_view *view);

#endif
