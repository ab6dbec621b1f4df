/* A timeline as one HTML file. render/timeline/data.js documents the embedded data. */
#include "render/formats/report_page.h"
#include "render/page/script_data.h"
#include "render/timeline/chart.h"

#include <math.h>

static const char PAGE_HTML[] = {
#embed "render/timeline/timeline.html"
    , 0};
static const char PAGE_CSS[] = {
#embed "render/timeline/timeline.css"
    , 0};
/* The ES modules, each after those that it imports. */
static const char PAGE_MODULES[] = {
#embed "render/timeline/data.js" suffix(, )
#embed "render/timeline/plot.js" suffix(, )
#embed "render/timeline/main.js" suffix(, )
    0};

/* These keep the page under 2 MB. A short timeline can have more bands, and those with many bands
 * have fewer samples. */
constexpr size_t MAX_DATA_BYTES = 1'400'000;
constexpr size_t MIN_BAND_COUNT = 250;
constexpr size_t MAX_BAND_COUNT = 1000;
constexpr size_t TYPICAL_SIZE_BYTES = sizeof "1234567";
constexpr size_t MIN_SAMPLE_COUNT = 50;
constexpr size_t MAX_SAMPLE_COUNT = 4000;
constexpr size_t MAX_READING_COUNT = 2000;
constexpr size_t MAX_MARKER_COUNT = 1000;
constexpr size_t MAX_KEY_CHARACTERS = 200;
constexpr size_t MAX_MARKER_CHARACTERS = 80;

constexpr size_t JSON_FLAGS = JSON_COMPACT | JSON_REAL_PRECISION(12);

static json_t *encode_label(const char *text, size_t max_characters)
{
    g_autofree char *label = hv_chart_make_label(text ?: "", max_characters);
    return json_string(label);
}

static json_t *encode_bands(const struct hv_band_selection *selection)
{
    json_t *bands = json_array();
    HV_EACH (const struct hv_selected_band, band, selection->bands)
        json_array_append_new(bands,
                              json_pack("{so so sI sI s[]}", "key",
                                        encode_label(band->key, MAX_KEY_CHARACTERS), "source",
                                        encode_label(band->source, MAX_KEY_CHARACTERS), "peak",
                                        (json_int_t)band->peak_bytes, "growth",
                                        (json_int_t)band->growth_bytes, "sizes"));
    return bands;
}

static json_t *encode_gauges(const struct hv_timeline *timeline)
{
    json_t *gauges = json_array();
    for (size_t gauge = 0; gauge < HV_GAUGE_COUNT; gauge++) {
        g_autoptr(GPtrArray) readings =
            hv_time_series_select(&timeline->gauges[gauge], MAX_READING_COUNT);
        if (!readings->len)
            continue;
        json_t *times = json_array(), *sizes = json_array();
        for (size_t i = 0; i < readings->len; i++) {
            const struct hv_series_point *reading = readings->pdata[i];
            json_array_append_new(times, json_real(reading->time));
            json_array_append_new(sizes, json_integer((json_int_t)reading->bytes));
        }
        const int *dashes = hv_line_style_get_dashes(HV_GAUGE_STYLES[gauge].line);
        json_array_append_new(gauges,
                              json_pack("{ss s[ii] so so}", "name", HV_GAUGE_STYLES[gauge].name,
                                        "dashes", dashes ? dashes[0] : 1, dashes ? dashes[1] : 0,
                                        "times", times, "sizes", sizes));
    }
    return gauges;
}

static json_t *encode_markers(const GArray *markers)
{
    json_t *array = json_array();
    size_t stride = (markers->len + MAX_MARKER_COUNT - 1) / MAX_MARKER_COUNT;
    for (size_t i = 0; i < markers->len; i += stride) {
        const struct hv_marker *marker = &g_array_index(markers, struct hv_marker, i);
        json_array_append_new(array, json_pack("{sf so}", "time", marker->time, "text",
                                               encode_label(marker->text, MAX_MARKER_CHARACTERS)));
    }
    return array;
}

static json_t *encode_colours(const struct hv_chart *chart)
{
    json_t *bands = json_array();
    for (size_t rank = 0; rank < chart->options.max_bands; rank++)
        json_array_append_new(
            bands, json_string(hv_colour_format(hv_chart_get_band_colour(chart, rank)).text));
    const struct hv_palette *palette = chart->palette;
    return json_pack("{so s{ss ss ss ss}}", "bands", bands, "variables", "background",
                     hv_colour_format(palette->background).text, "ink",
                     hv_colour_format(palette->text).text, "faint",
                     hv_colour_format(palette->secondary_text).text, "other",
                     hv_colour_format(hv_chart_get_band_colour(chart, HV_OTHER_BAND_RANK)).text);
}

/* Adds as many samples as fit in the rest of MAX_DATA_BYTES. */
static void add_samples(json_t *data, const struct hv_time_series *series,
                        const struct hv_band_selection *selection)
{
    size_t used_bytes = json_dumpb(data, nullptr, 0, JSON_FLAGS);
    size_t sample_bytes = sizeof "1234567.12345";
    HV_EACH (const struct hv_selected_band, band, selection->bands)
        sample_bytes += 2 + (size_t)log10((double)band->peak_bytes);
    size_t count = (MAX_DATA_BYTES - MIN(used_bytes, MAX_DATA_BYTES)) / sample_bytes;
    g_autoptr(GPtrArray) samples =
        hv_time_series_select(series, CLAMP(count, MIN_SAMPLE_COUNT, MAX_SAMPLE_COUNT));

    g_autofree uint64_t *sizes = g_new(uint64_t, selection->bands->len);
    json_t *times = json_object_get(data, "times"), *bands = json_object_get(data, "bands");
    for (size_t i = 0; i < samples->len; i++) {
        const struct hv_series_point *sample = samples->pdata[i];
        json_array_append_new(times, json_real(sample->time));
        hv_band_selection_get_sizes(selection, sample, sizes);
        for (size_t band = 0; band < selection->bands->len; band++)
            json_array_append_new(json_object_get(json_array_get(bands, band), "sizes"),
                                  json_integer((json_int_t)sizes[band]));
    }
}

static json_t *encode_data(const struct hv_chart *chart)
{
    const struct hv_timeline *timeline = chart->timeline;
    size_t band_count = MAX_DATA_BYTES / TYPICAL_SIZE_BYTES / (timeline->samples.points->len + 1);
    HV_AUTO(hv_band_selection)
    selection = hv_band_selection_new(timeline, HV_BANDS_BY_PEAK,
                                      CLAMP(band_count, MIN_BAND_COUNT, MAX_BAND_COUNT));
    json_t *notes = json_array();
    for (size_t i = 0; i < timeline->notes->len; i++)
        json_array_append_new(notes, encode_label(timeline->notes->pdata[i], SIZE_MAX));
    json_t *data = json_pack(
        "{ss ss ss sf sf sI so so so so so s[]}", "title", chart->title, "subtitle",
        chart->subtitle, "order", chart->options.order == HV_BANDS_BY_GROWTH ? "growth" : "peak",
        "endTime", chart->end_time, "sampleRadius", chart->sample_radius, "mergedCount",
        (json_int_t)selection->merged_count, "colours", encode_colours(chart), "notes", notes,
        "markers", encode_markers(timeline->markers), "gauges", encode_gauges(timeline), "bands",
        encode_bands(selection), "times");
    add_samples(data, &timeline->samples, selection);
    return data;
}

void hv_chart_write_page(const struct hv_chart *chart, FILE *out)
{
    json_auto_t *data = encode_data(chart);
    g_autofree char *script = hv_script_bundle_modules(PAGE_MODULES);
    fprintf(out, "%s<style>\n%s</style>\n", PAGE_HTML, PAGE_CSS);
    if (chart->options.report) {
        fputs("<div id=\"report\">\n<p>The heap at its peak</p>\n", out);
        hv_report_write_suspects_html(chart->options.report, out);
        fputs("</div>\n", out);
    }
    fputs("<script id=\"data\" type=\"application/json\">", out);
    hv_script_data_write(data, JSON_FLAGS, out);
    fprintf(out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n", script);
}
