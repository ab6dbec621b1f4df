/* The options that flame graphs and timeline charts share. */
#ifndef HV_CLI_OPTIONS_CHART_H
#define HV_CLI_OPTIONS_CHART_H

#include "cli/cli.h"

#include <heapvis/picture.h>

extern struct cli_chart_arguments {
    char *format, *theme, *title;
    int width;
    double scale;
} cli_chart_arguments;

/** The entries of --format, --theme, --title, --width and --scale, for a `GOptionEntry` array. Both
 *  parameters are string literals for the help. */
// clang-format off
#define CLI_CHART_OPTIONS(format_names, default_width)                                    \
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &cli_chart_arguments.format,                  \
     "Write this format, regardless of the extension of -o", format_names},               \
    {"theme", 0, 0, G_OPTION_ARG_FILENAME, &cli_chart_arguments.theme, "Colours",         \
     HV_THEME_NAMES},                                                                     \
    {"title", 0, 0, G_OPTION_ARG_FILENAME, &cli_chart_arguments.title,                    \
     "The heading of the picture", "TEXT"},                                               \
    {"width", 0, 0, G_OPTION_ARG_INT, &cli_chart_arguments.width,                         \
     "The width of a picture (default: " default_width ")", "PIXELS"},                    \
    {"scale", 0, 0, G_OPTION_ARG_DOUBLE, &cli_chart_arguments.scale, "Magnify a picture", \
     "FACTOR"}
// clang-format on

/** The value of --format, or else the extension of -o; nullptr if there is neither. */
const char *cli_chart_get_format_name(void);
/** Parses --theme as an `enum hv_theme`. */
[[nodiscard]] struct hv_error *cli_chart_parse_theme(int *out);

#endif
