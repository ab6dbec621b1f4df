#include "cli/options/picture.h"
#include "cli/options/recording.h"
#include "cli/options/selector.h"
#include "cli/options/series.h"

#include <heapvis/report.h>
#include <math.h>

constexpr size_t DEFAULT_ROW_COUNT = 10;
constexpr double MAX_INTERVAL_SECONDS = 366 * 24 * 3600;

static gboolean contents;
static char *min_retained;
static double interval_seconds = NAN;

static const GOptionEntry options[] = {
    {"contents", 0, 0, G_OPTION_ARG_NONE, &contents,
     "Show the contents of duplicate strings and bytes, which may be secrets"},
    {"interval", 0, 0, G_OPTION_ARG_DOUBLE, &interval_seconds,
     "Read the running program twice, this far apart, and rank by growth", "SECONDS"},
    {"min-retained", 0, 0, G_OPTION_ARG_FILENAME, &min_retained,
     "Minimum retained size of a leak suspect (default: a tenth of the heap), or its minimum "
     "growth (default: 100 kB)",
     "SIZE"},
    {},
};

static struct hv_error *write_text(FILE *out, void *report)
{
    hv_report_print(report, cli_get_table_format(), out == stdout && cli_use_colour(), out);
    return nullptr;
}

static struct hv_error *write_page(FILE *out, void *report)
{
    struct hv_style style;
    HV_TRY(cli_get_style(&style));
    return hv_report_write_html(report, &style, out);
}

static struct hv_error *check_interval(void)
{
    if (isnan(interval_seconds))
        return nullptr;
    if (interval_seconds <= 0 || interval_seconds > MAX_INTERVAL_SECONDS)
        return hv_error_new(HV_USAGE, "--interval takes seconds, above 0 and up to a year, not %g",
                            interval_seconds);
    return cli_has_source_option()
               ? nullptr
               : hv_error_new(HV_USAGE,
                              "--interval reads a running program: give --pid or --socket");
}

/* Adds the running program to `earlier`, and waits until --interval has passed since it was read.
 */
static struct hv_error *read_and_wait(GPtrArray *earlier)
{
    int64_t deadline_us = g_get_monotonic_time() + (int64_t)(interval_seconds * G_USEC_PER_SEC);
    HV_TRY(cli_series_add_holders(earlier, nullptr));
    cli_clear_progress();
    int64_t remaining_us = deadline_us - g_get_monotonic_time();
    g_usleep(MAX(remaining_us, 0));
    return nullptr;
}

/* Opens the last heap of the command line. `earlier` receives the holders of those before it. */
static struct hv_error *open_heaps(const struct cli_call *call, GPtrArray **earlier,
                                   struct hv_heap **out)
{
    if (cli_has_recording_option())
        return hv_error_new(HV_USAGE, "--peak, --every, --duration and the limits go with a "
                                      "command after --; 'heapvis timeline' has them for --pid");
    HV_TRY(check_interval());
    int earlier_count = MAX(call->count + cli_has_source_option() - 1, 0);
    HV_TRY(cli_series_read_holders(call->operands, earlier_count, earlier));
    if (!isnan(interval_seconds))
        HV_TRY(read_and_wait(*earlier));
    return cli_source_open(call->operands[earlier_count], out);
}

/* Runs the command, and opens its peak. See cli_record() for a failure. */
static struct hv_error *open_peak(struct cli_call *call, struct hv_heap **out)
{
    if (call->count || !isnan(interval_seconds))
        return hv_error_new(HV_USAGE, "a command goes with neither files nor --interval");
    HV_TRY(cli_recording_check());
    CLI_AUTO(hv_timeline) timeline = nullptr;
    HV_TRY(cli_record(call, nullptr, &timeline, out));
    if (!timeline)
        return nullptr;
    if (*out)
        cli_print_note("the report is of the peak, %.2f s into the run",
                       hv_timeline_get_peak(timeline).time);
    cli_check_timeline_limits(call, timeline);
    return nullptr;
}

static struct hv_error *run_report(struct cli_call *call)
{
    struct hv_report_options report_options = HV_OPTIONS(
        hv_report_options, .roots = cli_get_roots(), .statics = cli_include_statics(),
        .contents = contents, .max_rows = cli_get_max_rows(DEFAULT_ROW_COUNT, DEFAULT_ROW_COUNT));
    if (min_retained) {
        HV_TRY(cli_parse_size("--min-retained", min_retained, &report_options.min_retained));
        report_options.min_retained = MAX(report_options.min_retained, 1);
    }
    enum hv_format format = HV_FORMAT_TEXT;
    HV_TRY(cli_is_picture_requested() ? cli_picture_check(&format) : cli_output_check());
    CLI_AUTO(hv_heap) heap = nullptr;
    g_autoptr(GPtrArray) earlier = nullptr;
    HV_TRY(cli_roots_check());
    HV_TRY(*call->rest ? open_peak(call, &heap) : open_heaps(call, &earlier, &heap));
    if (!heap)
        return nullptr;
    if (earlier) {
        report_options.earlier = (const struct hv_holders *const *)earlier->pdata;
        report_options.earlier_count = earlier->len;
    }
    CLI_AUTO(hv_report) report = nullptr;
    HV_TRY(hv_report_new(heap, &report_options, &report));

    cli_clear_progress();
    if (format != HV_FORMAT_TEXT && format != HV_FORMAT_HTML)
        return cli_picture_save(hv_report_diagram(report));
    return hv_file_write(cli_get_output(), contents,
                         format == HV_FORMAT_HTML ? write_page : write_text, report);
}

CLI_COMMAND(report) = {
    .name = "report",
    .group = CLI_MEMORY,
    .usage = "[FILE...] [OPTIONS] [-- COMMAND...]",
    .summary = "List the leak suspects and the main tables",
    .description =
        "A suspect is a large part of the heap that matches a known leak pattern. Each has\n"
        "its size, its retainer and its allocation site. With -o FILE.html the report is\n"
        "one page with pictures; any other image extension draws the paths to the\n"
        "suspects. It shows no string or byte contents without --contents.\n"
        "\n"
        "With several heaps, oldest first, or with --interval, the suspects are the fields,\n"
        "variables and threads that grew, and whatever is steady is left out.\n"
        "\n"
        "With a command, it runs that as 'heapvis timeline' does, and reports on its peak.",
    .example = "heapvis report --pid 4242\n"
               "heapvis report --pid 4242 --interval 0.5\n"
               "heapvis report -- ./app input.txt\n"
               "heapvis report before.hvs after.hvs\n"
               "heapvis report heap.hvs -o report.html",
    .options = {options, cli_static_options, cli_source_options, cli_root_options,
                cli_table_options, cli_output_options, cli_picture_options, cli_recording_options},
    .max_operands = -1,
    .takes_rest = true,
    .run = run_report,
};
