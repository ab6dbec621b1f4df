#include "cli/options/timeline.h"

#include "cli/options/chart.h"

#include <heapvis/chart.h>

#define ORDER_NAMES "peak|growth"

constexpr size_t DEFAULT_TEXT_BANDS = 20;

static char *order_name;

const GOptionEntry cli_timeline_options[] = {
    {"sort", 0, 0, G_OPTION_ARG_FILENAME, &order_name,
     "Rank the bands by their largest size, or by their trend", ORDER_NAMES},
    CLI_CHART_OPTIONS("svg|png|pdf|ps|html", "1000"),
    {},
};

/* HV_FORMAT_TEXT stands for a table of any format. */
static struct hv_error *parse_format(enum hv_format *out)
{
    *out = HV_FORMAT_TEXT;
    if (cli_chart_arguments.format && cli_has_table_format_option())
        return hv_error_new(HV_USAGE, "give only one of --format, --json and --csv");
    if (cli_chart_arguments.format)
        return hv_format_from_name(cli_chart_arguments.format, out);
    const char *extension = cli_chart_get_format_name();
    if (!extension || cli_get_table_format() != HV_TABLE_TEXT)
        return nullptr;
    CLI_AUTO(hv_error) error = hv_format_from_name(extension, out);
    return error ? hv_error_new(HV_USAGE,
                                "'%s' is no format for a timeline; use .svg, .png, .pdf, .ps, "
                                ".html, .json, .csv or .txt",
                                extension)
                 : nullptr;
}

static struct hv_error *parse_options(struct hv_chart_options *out)
{
    int order, theme;
    enum hv_format format;
    HV_TRY(cli_parse_choice("--sort", order_name, ORDER_NAMES, &order));
    HV_TRY(cli_chart_parse_theme(&theme));
    HV_TRY(parse_format(&format));
    bool is_chart = format != HV_FORMAT_TEXT;
    *out = HV_OPTIONS(
        hv_chart_options, .format = format, .title = cli_chart_arguments.title, .theme = theme,
        .width = cli_chart_arguments.width, .scale = cli_chart_arguments.scale, .order = order,
        .max_bands = cli_get_max_rows(is_chart ? 0 : DEFAULT_TEXT_BANDS, is_chart ? 0 : SIZE_MAX));
    return is_chart ? hv_chart_check(out) : nullptr;
}

struct hv_error *cli_timeline_check(void)
{
    struct hv_chart_options options;
    HV_TRY(parse_options(&options));
    return cli_output_check();
}

bool cli_timeline_is_page(void)
{
    enum hv_format format;
    CLI_AUTO(hv_error) error = parse_format(&format);
    return !error && format == HV_FORMAT_HTML;
}

struct save_request {
    const struct hv_timeline *timeline;
    struct hv_chart_options options;
};

static struct hv_error *write_timeline(FILE *out, void *data)
{
    const struct save_request *request = data;
    if (request->options.format != HV_FORMAT_TEXT)
        return hv_chart_write(request->timeline, &request->options, out);
    CLI_AUTO(hv_table)
    table = hv_timeline_make_table(request->timeline, cli_get_table_format(),
                                   request->options.order, request->options.max_bands);
    hv_table_print(table, cli_get_table_format(), out == stdout && cli_use_colour(), out);
    return nullptr;
}

struct hv_error *cli_timeline_save(const struct hv_timeline *timeline,
                                   const struct hv_report *peak_report)
{
    struct save_request request = {timeline};
    HV_TRY(parse_options(&request.options));
    request.options.report = peak_report;
    cli_clear_progress();
    return hv_file_write(cli_get_output(), false, write_timeline, &request);
}
