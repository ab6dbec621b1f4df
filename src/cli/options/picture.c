#include "cli/options/picture.h"

#include <unistd.h>

static char *format_name;

GOptionEntry cli_picture_options[CLI_MAX_DRAWING_OPTIONS] = {
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name,
     "Write this format, regardless of the extension", HV_FORMAT_NAMES},
};

[[gnu::constructor]] static void register_style_options(void)
{
    cli_append_drawing_options(cli_picture_options, false);
}

struct hv_error *cli_get_style(struct hv_style *out)
{
    *out = *hv_drawing_get_style(cli_get_drawing());
    return hv_style_check(out);
}

/* In a command that also has --json, that option selects the JSON format. */
static struct hv_error *get_output_format(enum hv_format *out)
{
    if (format_name)
        return hv_format_from_name(format_name, out);
    if (!cli_get_output() && cli_get_table_format() == HV_TABLE_JSON)
        return hv_format_from_name("json", out);
    return hv_format_from_path(cli_get_output(), out);
}

struct hv_error *cli_picture_check(enum hv_format *out)
{
    struct hv_style style;
    enum hv_format format = HV_FORMAT_TEXT;
    HV_TRY(cli_get_style(&style));
    HV_TRY(get_output_format(&format));
    if (out)
        *out = format;
    bool to_terminal =
        (!cli_get_output() || g_str_equal(cli_get_output(), "-")) && isatty(STDOUT_FILENO);
    if (to_terminal && (format == HV_FORMAT_PNG || format == HV_FORMAT_PDF))
        return hv_error_new(HV_USAGE, "a terminal cannot show that format; give -o FILE");
    return cli_output_check();
}

bool cli_is_picture_requested(void)
{
    enum hv_format format = HV_FORMAT_TEXT;
    CLI_AUTO(hv_error) error = get_output_format(&format);
    /* cli_picture_check() rejects an unknown format. */
    if (error)
        return format_name || cli_get_table_format() == HV_TABLE_TEXT;
    return format != HV_FORMAT_TEXT && format != HV_FORMAT_JSON;
}

struct hv_error *cli_picture_save(const struct hv_diagram *diagram)
{
    struct hv_style style;
    enum hv_format format = HV_FORMAT_TEXT;
    HV_TRY(cli_get_style(&style));
    HV_TRY(get_output_format(&format));
    cli_clear_progress();
    return hv_diagram_save(diagram, &style, format, cli_get_output());
}
