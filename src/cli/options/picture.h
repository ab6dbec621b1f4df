/* The options of the commands that draw, and saving their diagrams. */
#ifndef HV_CLI_OPTIONS_PICTURE_H
#define HV_CLI_OPTIONS_PICTURE_H

#include "cli/options/drawing.h"

#include <heapvis/picture.h>

CLI_DEFINE_AUTO(hv_diagram, hv_diagram_free)

/** --format, then all of `cli_style_options`. Use it with `cli_output_options`. */
extern GOptionEntry cli_picture_options[CLI_MAX_DRAWING_OPTIONS];
/** The drawing options that set the style, such as --theme. */
#define cli_style_options (cli_picture_options + 1)

/** Validates the style options, and fills `out`. */
[[nodiscard]] struct hv_error *cli_get_style(struct hv_style *out);

/** Validates the options and the extension of -o, and checks that its directory is writable. Call
 *  it before any work. `out`, which may be nullptr, receives the format: --format, or that of -o,
 *  or text. */
[[nodiscard]] struct hv_error *cli_picture_check(enum hv_format *out);

/** For a command that prints a table by default: whether --format or -o names a format other than
 *  text, JSON and CSV. */
bool cli_is_picture_requested(void);

/** Writes the diagram to -o, or to standard output. */
[[nodiscard]] struct hv_error *cli_picture_save(const struct hv_diagram *diagram);

#endif
