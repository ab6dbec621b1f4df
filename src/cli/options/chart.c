#include "cli/options/chart.h"

#include <string.h>

struct cli_chart_arguments cli_chart_arguments;

const char *cli_chart_get_format_name(void)
{
    if (cli_chart_arguments.format)
        return cli_chart_arguments.format;
    const char *dot = strrchr(cli_get_output() ?: "", '.');
    return dot && !strchr(dot, '/') ? dot + 1 : nullptr;
}

struct hv_error *cli_chart_parse_theme(int *out)
{
    return cli_parse_choice("--theme", cli_chart_arguments.theme, HV_THEME_NAMES, out);
}
