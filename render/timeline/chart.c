#include "render/timeline/chart.h"

#include "base/text_format.h"

constexpr int MIN_WIDTH = 400;
constexpr int MAX_WIDTH = 20000;
constexpr int DEFAULT_WIDTH = 1000;
constexpr size_t DEFAULT_BAND_COUNT = 12;
constexpr size_t MAX_BAND_COUNT = 200;
constexpr size_t MAX_TITLE_CHARACTERS = 300;

const struct hv_gauge_style HV_GAUGE_STYLES[HV_GAUGE_COUNT] = {
    [HV_GAUGE_RESIDENT] = {"resident set", HV_LINE_SOLID},
    [HV_GAUGE_HEAP_SIZE] = {"heap size", HV_LINE_DASHED},
    [HV_GAUGE_LIVE] = {"live after collection", HV_LINE_DOTTED},
};

hv_colour hv_chart_get_band_colour(const struct hv_chart *chart, size_t rank)
{
    /* Neighbours differ in lightness as well as in hue. */
    static const hv_colour colours[] = {0x5b93d0, 0xf5b461, 0x55ab7d, 0xf09a94, 0x9a82cf, 0xecd66b,
                                        0x4fb0bf, 0xf0aed0, 0xb08a66, 0xb5d477, 0x8299c2, 0xf5cdb0};
    static const hv_colour greys[] = {0xb0b0b0, 0xf0f0f0, 0x8c8c8c, 0xd4d4d4};
    enum hv_theme theme = chart->options.theme;
    if (rank == HV_OTHER_BAND_RANK)
        return theme == HV_THEME_PRINT ? 0xffffff : theme == HV_THEME_DARK ? 0x76808d : 0xcdd3db;
    if (theme == HV_THEME_PRINT)
        return greys[rank % G_N_ELEMENTS(greys)];
    hv_colour colour = colours[rank % G_N_ELEMENTS(colours)];
    colour = hv_colour_interpolate(colour, 0xffffff, 0.3 * (rank / G_N_ELEMENTS(colours) % 3));
    return hv_colour_interpolate(colour, chart->palette->background,
                                 theme == HV_THEME_DARK ? 0.12 : 0);
}

char *hv_chart_make_label(const char *text, size_t max_characters)
{
    g_autofree char *printable = hv_text_make_printable(text, false);
    return hv_text_truncate(printable, max_characters);
}

struct hv_error *hv_chart_check(const struct hv_chart_options *caller_options)
{
    struct hv_chart_options options = HV_OPTIONS_READ(hv_chart_options, caller_options);
    if (options.format != HV_FORMAT_HTML &&
        (options.format < HV_FORMAT_SVG || options.format > HV_FORMAT_PS))
        return hv_error_new(HV_USAGE, "a chart is svg, png, pdf, ps or html");
    if (options.width && (options.width < MIN_WIDTH || options.width > MAX_WIDTH))
        return hv_error_new(HV_USAGE, "--width takes from %d to %d pixels, not %d", MIN_WIDTH,
                            MAX_WIDTH, options.width);
    return hv_style_check(&HV_OPTIONS(hv_style, .theme = options.theme, .scale = options.scale));
}

static char *format_subtitle(const struct hv_time_series *samples)
{
    g_autofree char *count = hv_format_quantity(samples->added_count, "sample");
    if (!samples->added_count)
        return g_steal_pointer(&count);
    g_autofree char *size = hv_format_bytes((int64_t)samples->peak.bytes);
    g_autofree char *time = hv_format_seconds(samples->peak.time);
    return g_strdup_printf("Peak of %s at %s, in %s", size, time, count);
}

/* Negative if the series is empty. */
static double get_last_time(const struct hv_time_series *series)
{
    return series->added_count ? hv_time_series_get_point(series, series->points->len - 1)->time
                               : -1;
}

/* Fails if there is nothing on the axis. */
static struct hv_error *set_time_axis(struct hv_chart *chart)
{
    const struct hv_timeline *timeline = chart->timeline;
    double last_sample_time = get_last_time(&timeline->samples), end_time = last_sample_time;
    for (size_t gauge = 0; gauge < HV_GAUGE_COUNT; gauge++)
        end_time = MAX(end_time, get_last_time(&timeline->gauges[gauge]));
    if (end_time < 0)
        return hv_error_new(HV_NOT_FOUND, "there is nothing to draw: %s",
                            timeline->notes->len
                                ? (const char *)timeline->notes->pdata[timeline->notes->len - 1]
                                : "the timeline has no samples");
    HV_EACH (const struct hv_marker, marker, timeline->markers)
        end_time = MAX(end_time, marker->time);
    end_time = end_time >= 1e-6 ? end_time : 1;
    if (last_sample_time >= 0 && last_sample_time == hv_timeline_get_sample(timeline, 0).time)
        chart->sample_radius = end_time / 20;
    chart->end_time = MAX(end_time, last_sample_time + chart->sample_radius);
    return nullptr;
}

struct hv_error *hv_chart_write(const struct hv_timeline *timeline,
                                const struct hv_chart_options *caller_options, FILE *out)
{
    HV_TRY(hv_chart_check(caller_options));
    struct hv_chart_options options = HV_OPTIONS_READ(hv_chart_options, caller_options);
    options.width = options.width ?: DEFAULT_WIDTH;
    options.max_bands = MIN(options.max_bands ?: DEFAULT_BAND_COUNT, MAX_BAND_COUNT);
    g_autofree char *title =
        hv_chart_make_label(options.title ?: timeline->title ?: "Memory", MAX_TITLE_CHARACTERS);
    g_autofree char *subtitle = format_subtitle(&timeline->samples);
    struct hv_chart chart = {timeline, options, hv_theme_get_palette(options.theme), title,
                             subtitle};
    HV_TRY(set_time_axis(&chart));
    if (options.format != HV_FORMAT_HTML)
        return hv_chart_write_image(&chart, out);
    hv_chart_write_page(&chart, out);
    return nullptr;
}
