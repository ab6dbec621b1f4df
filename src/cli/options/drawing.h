/* The library's drawing options as command-line options. */
#ifndef HV_CLI_OPTIONS_DRAWING_H
#define HV_CLI_OPTIONS_DRAWING_H

#include "cli/cli.h"

#include <heapvis/drawing.h>

/** The capacity of a table of drawing options, including its terminator. */
constexpr size_t CLI_MAX_DRAWING_OPTIONS = 32;

/** Appends the view options, or else the style options, to a zero-filled table. */
void cli_append_drawing_options(GOptionEntry entries[static CLI_MAX_DRAWING_OPTIONS],
                                bool is_view_option);
/** The values of the drawing options on the command line. */
struct hv_drawing *cli_get_drawing(void);

#endif
