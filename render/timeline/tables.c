/* A timeline as a table: bands with sparklines for text, and samples for JSON and CSV. */
#include "model/table.h"

#include "base/text_format.h"
#include "model/band_selection.h"

#include <math.h>

constexpr size_t SPARKLINE_WIDTH = 32;
constexpr size_t MAX_TEXT_KEY_WIDTH = 100;
constexpr size_t MAX_TEXT_MARKERS = 10;

static union hv_value make_time(double seconds)
{
    return (union hv_value){.number = llround(seconds * G_USEC_PER_SEC)};
}

static union hv_value make_size(uint64_t bytes)
{
    return (union hv_value){.number = (int64_t)bytes};
}

/* The sizes of the selected bands over time: SPARKLINE_WIDTH columns of equal duration, each with
 * the largest size of each band in it. A column with no sample repeats the previous sample. */
static uint64_t *compute_columns(const struct hv_timeline *timeline,
                                 const struct hv_band_selection *selection)
{
    const struct hv_time_series *samples = &timeline->samples;
    size_t band_count = selection->bands->len, sample_count = samples->points->len;
    uint64_t *columns = g_new0(uint64_t, SPARKLINE_WIDTH *band_count);
    g_autofree uint64_t *sizes = g_new(uint64_t, band_count);
    for (size_t i = 0; i < sample_count; i++) {
        double start = hv_time_series_get_point(samples, 0)->time;
        double duration = hv_time_series_get_point(samples, sample_count - 1)->time - start;
        double scale = duration > 0 ? (SPARKLINE_WIDTH - 1) / MAX(duration, 1e-9) : 0;
        /* A sample covers the columns that are nearer to it than to its neighbours. */
        double time = hv_time_series_get_point(samples, i)->time - start;
        double before = hv_time_series_get_point(samples, i - (i > 0))->time - start;
        double after =
            hv_time_series_get_point(samples, MIN(i + 1, sample_count - 1))->time - start;
        size_t first = (size_t)MIN(ceil((before + time) / 2 * scale), round(time * scale));
        size_t last = (size_t)MAX(floor((time + after) / 2 * scale), round(time * scale));
        hv_band_selection_get_sizes(selection, hv_time_series_get_point(samples, i), sizes);
        for (size_t band = 0; band < band_count; band++)
            for (size_t x = first; x <= MIN(last, SPARKLINE_WIDTH - 1); x++)
                columns[band * SPARKLINE_WIDTH + x] =
                    MAX(columns[band * SPARKLINE_WIDTH + x], sizes[band]);
    }
    return columns;
}

/* Each column is scaled to `peak_bytes`, and is blank only if it is 0. */
static char *format_sparkline(const uint64_t *columns, uint64_t peak_bytes)
{
    constexpr gunichar lowest_block = U'▁';
    constexpr double level_count = 8;
    GString *line = g_string_new(nullptr);
    for (size_t x = 0; x < SPARKLINE_WIDTH; x++) {
        double level = ceil(level_count * (double)columns[x] / (double)peak_bytes);
        g_string_append_unichar(line, columns[x] ? lowest_block + (gunichar)level - 1 : ' ');
    }
    return g_string_free(line, false);
}

static struct hv_table *make_band_table(const struct hv_timeline *timeline,
                                        const struct hv_band_selection *selection, bool is_text)
{
    const struct hv_column columns[] = {
        {is_text ? "peak" : "peak_bytes", HV_VALUE_BYTES},
        {is_text ? "at peak" : "bytes_at_peak", HV_VALUE_BYTES},
        {is_text ? "growth" : "growth_bytes", HV_VALUE_BYTES, .change = true},
        {"sparkline", HV_VALUE_TEXT},
        {"key", HV_VALUE_TEXT},
        {"source", HV_VALUE_TEXT},
        {},
    };
    struct hv_table *table = hv_table_new(columns);
    g_autofree uint64_t *history = compute_columns(timeline, selection);
    g_autofree uint64_t *sizes_at_peak = g_new0(uint64_t, selection->bands->len);
    HV_EACH (const struct hv_series_point, sample, timeline->samples.points)
        if (sample->ordinal == timeline->samples.peak.ordinal)
            hv_band_selection_get_sizes(selection, sample, sizes_at_peak);
    for (size_t i = 0; i < selection->bands->len; i++) {
        const struct hv_selected_band *band =
            &g_array_index(selection->bands, struct hv_selected_band, i);
        g_autofree char *sparkline =
            hv_timeline_get_sample_count(timeline) > 1
                ? format_sparkline(history + i * SPARKLINE_WIDTH, band->peak_bytes)
                : nullptr;
        g_autofree char *valid_key = g_utf8_make_valid(band->key, -1);
        g_autofree char *key = hv_text_truncate(valid_key, is_text ? MAX_TEXT_KEY_WIDTH : SIZE_MAX);
        g_autofree char *location = band->source ? g_path_get_basename(band->source) : nullptr;
        bool is_source_redundant = is_text && location && strstr(key, location);
        HV_TABLE_ROW(table, make_size(band->peak_bytes), make_size(sizes_at_peak[i]),
                     {.number = band->growth_bytes}, {sparkline}, {key},
                     {is_source_redundant ? nullptr : band->source});
    }
    return table;
}

static const struct {
    const char *series_name, *peak_name;
} GAUGE_FIELDS[HV_GAUGE_COUNT] = {
    [HV_GAUGE_RESIDENT] = {"resident", "peak_resident"},
    [HV_GAUGE_HEAP_SIZE] = {"heap_size", "peak_heap_size"},
    [HV_GAUGE_LIVE] = {"live", "peak_live"},
};

static struct hv_table *make_text_table(const struct hv_timeline *timeline,
                                        const struct hv_band_selection *selection)
{
    struct hv_table *table = make_band_table(timeline, selection, true);
    const struct hv_time_series *samples = &timeline->samples;
    if (samples->added_count) {
        hv_table_add_number(table, "peak", HV_VALUE_BYTES, (int64_t)samples->peak.bytes);
        hv_table_add_number(table, "at", HV_VALUE_TIME, make_time(samples->peak.time).number);
    }
    for (size_t gauge = 0; gauge < HV_GAUGE_COUNT; gauge++)
        if (timeline->gauges[gauge].added_count)
            hv_table_add_number(table, GAUGE_FIELDS[gauge].peak_name, HV_VALUE_BYTES,
                                (int64_t)timeline->gauges[gauge].peak.bytes);
    hv_table_add_number(table, "samples", HV_VALUE_COUNT, (int64_t)samples->added_count);
    if (selection->merged_count) {
        g_autofree char *count = hv_format_quantity(selection->merged_count, "band");
        hv_table_add_note(table, HV_OTHER_BAND_KEY " is %s (--top 0 shows all)", count);
    }
    for (size_t i = 0; i < MIN(timeline->markers->len, MAX_TEXT_MARKERS); i++) {
        const struct hv_marker *marker = &g_array_index(timeline->markers, struct hv_marker, i);
        g_autofree char *time = hv_format_seconds(marker->time);
        g_autofree char *text = hv_text_make_printable(marker->text, false);
        hv_table_add_note(table, "marker at %s%s%s", time, *text ? ": " : "", text);
    }
    if (timeline->markers->len > MAX_TEXT_MARKERS) {
        g_autofree char *count =
            hv_format_quantity(timeline->added_marker_count - MAX_TEXT_MARKERS, "more marker");
        hv_table_add_note(table, HV_ELLIPSIS " and %s", count);
    }
    return table;
}

static int compare_entries(const void *left, const void *right)
{
    const struct hv_band_entry *a = left, *b = right;
    return a->bytes != b->bytes ? HV_COMPARE(b->bytes, a->bytes) : HV_COMPARE(a->band, b->band);
}

/* Adds a row for each selected band of `sample`, largest first. The rows start with the time if
 * the table has a column for it. */
static void add_sample_rows(struct hv_table *table, const struct hv_band_selection *selection,
                            const struct hv_series_point *sample)
{
    g_autofree struct hv_band_entry *entries = g_new(struct hv_band_entry, sample->entry_count);
    struct hv_band_entry merged = {.band = selection->bands->len - 1};
    size_t count = 0;
    for (uint32_t i = 0; i < sample->entry_count; i++) {
        uint32_t index = selection->indexes[sample->entries[i].band];
        if (index == merged.band)
            merged.bytes = MIN(merged.bytes + sample->entries[i].bytes, INT64_MAX);
        else
            entries[count++] = (struct hv_band_entry){sample->entries[i].bytes, index};
    }
    if (merged.bytes)
        entries[count++] = merged;
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        const union hv_value row[] = {
            make_time(sample->time),
            {g_array_index(selection->bands, struct hv_selected_band, entries[i].band).key},
            make_size(entries[i].bytes),
        };
        hv_table_add_row(table, row + G_N_ELEMENTS(row) - hv_table_column_count(table));
    }
}

static const struct hv_column ROW_COLUMNS[] = {
    {"time", HV_VALUE_TIME}, {"key", HV_VALUE_TEXT}, {"bytes", HV_VALUE_BYTES}, {}};

static struct hv_table *make_csv_table(const struct hv_timeline *timeline,
                                       const struct hv_band_selection *selection)
{
    struct hv_table *table = hv_table_new(ROW_COLUMNS);
    HV_EACH (const struct hv_series_point, sample, timeline->samples.points)
        add_sample_rows(table, selection, sample);
    return table;
}

static void add_table_field(struct hv_table *table, const char *name, struct hv_table *nested)
{
    hv_table_add_field(table, (struct hv_column){name, HV_VALUE_TABLE},
                       (union hv_value){.table = nested});
}

static struct hv_table *make_marker_table(const struct hv_timeline *timeline)
{
    struct hv_table *table = hv_table_new(
        (const struct hv_column[]){{"time", HV_VALUE_TIME}, {"text", HV_VALUE_TEXT}, {}});
    HV_EACH (const struct hv_marker, marker, timeline->markers)
        HV_TABLE_ROW(table, make_time(marker->time), {marker->text});
    return table;
}

static struct hv_table *make_gauge_table(const struct hv_time_series *gauge)
{
    struct hv_table *table = hv_table_new(
        (const struct hv_column[]){{"time", HV_VALUE_TIME}, {"bytes", HV_VALUE_BYTES}, {}});
    HV_EACH (const struct hv_series_point, reading, gauge->points)
        HV_TABLE_ROW(table, make_time(reading->time), make_size(reading->bytes));
    return table;
}

static struct hv_table *make_json_table(const struct hv_timeline *timeline,
                                        const struct hv_band_selection *selection)
{
    const struct hv_time_series *samples = &timeline->samples;
    struct hv_column columns[] = {
        {"time", HV_VALUE_TIME}, {"bytes", HV_VALUE_BYTES}, {"rows", HV_VALUE_TABLE}, {}, {}};
    HV_EACH (const struct hv_series_point, sample, samples->points)
        if (sample->resident_bytes)
            columns[3] = (struct hv_column){"resident_bytes", HV_VALUE_BYTES};
    struct hv_table *table = hv_table_new(columns);
    table->rows_name = "samples";
    HV_EACH (const struct hv_series_point, sample, samples->points) {
        struct hv_table *rows = hv_table_new(ROW_COLUMNS + 1);
        add_sample_rows(rows, selection, sample);
        HV_TABLE_ROW(
            table, make_time(sample->time), make_size(sample->bytes), {.table = rows},
            {.number = sample->resident_bytes ? (int64_t)sample->resident_bytes : HV_NO_NUMBER});
    }
    hv_table_add_text(table, "title", timeline->title);
    hv_table_add_number(table, "peak_bytes", HV_VALUE_BYTES, (int64_t)samples->peak.bytes);
    hv_table_add_number(table, "peak_time", HV_VALUE_TIME, make_time(samples->peak.time).number);
    hv_table_add_number(table, "sample_count", HV_VALUE_COUNT, (int64_t)samples->added_count);
    add_table_field(table, "markers", make_marker_table(timeline));
    add_table_field(table, "bands", make_band_table(timeline, selection, false));
    for (size_t gauge = 0; gauge < HV_GAUGE_COUNT; gauge++)
        if (timeline->gauges[gauge].added_count)
            add_table_field(table, GAUGE_FIELDS[gauge].series_name,
                            make_gauge_table(&timeline->gauges[gauge]));
    return table;
}

struct hv_table *hv_timeline_make_table(const struct hv_timeline *timeline,
                                        enum hv_table_format format, enum hv_band_order order,
                                        size_t max_bands)
{
    HV_AUTO(hv_band_selection) selection = hv_band_selection_new(timeline, order, max_bands);
    struct hv_table *table = format == HV_TABLE_JSON  ? make_json_table(timeline, selection)
                             : format == HV_TABLE_CSV ? make_csv_table(timeline, selection)
                                                      : make_text_table(timeline, selection);
    for (unsigned i = 0; i < timeline->notes->len; i++)
        hv_table_add_note(table, "%s", (const char *)timeline->notes->pdata[i]);
    return table;
}
