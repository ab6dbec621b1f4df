/* Saving a profile as a flame graph or as folded stacks, for `flame` and `sample`. */
#include "cli/options/chart.h"
#include "cli/options/profile.h"

#include <unistd.h>

static gboolean compares_shares;

const GOptionEntry cli_flame_options[] = {
    CLI_CHART_OPTIONS("svg|png|pdf|ps|html|speedscope|folded", "1200"),
    {},
};

const GOptionEntry cli_flame_comparison_options[] = {
    {"shares", 0, 0, G_OPTION_ARG_NONE, &compares_shares,
     "Compare two files by shares of their totals, not by seconds or bytes"},
    {},
};

static bool is_format(const char *name)
{
    return cli_chart_get_format_name() &&
           g_ascii_strcasecmp(cli_chart_get_format_name(), name) == 0;
}

static bool is_folded(void)
{
    return is_format("folded") || is_format("ticks");
}

bool cli_is_flame_requested(void)
{
    return cli_chart_arguments.format ||
           (!cli_has_table_format_option() && cli_chart_get_format_name() && !is_format("txt") &&
            !is_format("csv"));
}

static struct hv_error *parse_flame_options(struct hv_flame_options *out)
{
    int theme;
    HV_TRY(cli_chart_parse_theme(&theme));
    enum hv_format format = is_format("speedscope") ? HV_FORMAT_JSON : HV_FORMAT_SVG;
    CLI_AUTO(hv_error) format_error = nullptr;
    if (cli_chart_get_format_name() && !is_format("speedscope") && !is_folded())
        format_error = hv_format_from_name(cli_chart_get_format_name(), &format);
    if (format_error)
        return hv_error_new(HV_USAGE,
                            "'%s' is no format for a profile; use .svg, .png, .pdf, .ps, .html, "
                            ".json (speedscope), .folded or .ticks",
                            cli_chart_get_format_name());
    *out = HV_OPTIONS(hv_flame_options, .format = format, .title = cli_chart_arguments.title,
                      .theme = theme, .width = cli_chart_arguments.width,
                      .scale = cli_chart_arguments.scale, .compare_shares = compares_shares);
    return hv_flame_check(out);
}

struct hv_error *cli_flame_check(void)
{
    struct hv_flame_options options;
    HV_TRY(parse_flame_options(&options));
    if (!cli_get_output() && !is_folded() && isatty(STDOUT_FILENO))
        return hv_error_new(HV_USAGE,
                            "name a file for the graph, as in -o flame.html or -o flame.svg");
    return cli_output_check();
}

struct save_request {
    const struct hv_profile *profile;
    struct hv_flame_options options;
    enum hv_count count;
};

static struct hv_error *write_graph(FILE *out, void *data)
{
    const struct save_request *request = data;
    return hv_flame_write(request->profile, &request->options, out);
}

static struct hv_error *write_stacks(FILE *out, void *data)
{
    const struct save_request *request = data;
    hv_profile_write_folded(request->profile, request->count, out);
    return nullptr;
}

static struct hv_error *save_stacks(const struct hv_profile *profile, const char *path)
{
    HV_TRY(hv_file_write(path, false, write_stacks,
                         &(struct save_request){profile, .count = HV_COUNT_ALL}));
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR) || !hv_profile_has_wakeups(profile))
        return nullptr;
    g_autofree char *wakeup_path = g_strconcat(path, ".wakeup", nullptr);
    return hv_file_write(wakeup_path, false, write_stacks,
                         &(struct save_request){profile, .count = HV_COUNT_WAKEUPS});
}

struct hv_error *cli_flame_save(const struct hv_profile *profile, const struct hv_profile *before)
{
    cli_clear_progress();
    if (is_folded() && before)
        return hv_error_new(HV_USAGE, "folded stacks hold one profile; give two only for a graph");
    if (is_folded())
        return save_stacks(profile, cli_get_output());
    struct save_request request = {profile};
    HV_TRY(parse_flame_options(&request.options));
    request.options.before = before;
    return hv_file_write(cli_get_output(), false, write_graph, &request);
}
