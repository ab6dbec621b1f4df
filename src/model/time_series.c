#include "model/time_series.h"

#include "base/limits.h"

/* The limit on entries does not apply to a series this short, however many bands it has. */
constexpr size_t MIN_THINNED_POINTS = 256;

void hv_time_series_init(struct hv_time_series *series)
{
    *series = (struct hv_time_series){g_array_new(false, false, sizeof(struct hv_series_point))};
}

void hv_time_series_deinit(struct hv_time_series *series)
{
    HV_EACH (struct hv_series_point, point, series->points)
        g_free(point->entries);
    g_array_unref(series->points);
}

/* Appends `point` to the first `count` points, or merges it with the last of them if they are in
 * one bucket. Returns the new count. */
static size_t merge_point(struct hv_time_series *series, size_t count, struct hv_series_point point)
{
    struct hv_series_point *end = &g_array_index(series->points, struct hv_series_point, count);
    if (count < 2 || (end[-1].ordinal ^ point.ordinal) >> series->stride_log2) {
        *end = point;
        return count + 1;
    }
    struct hv_series_point dropped = point;
    if (point.bytes > end[-1].bytes) {
        dropped = end[-1];
        end[-1] = point;
    }
    series->entry_count -= dropped.entry_count;
    g_free(dropped.entries);
    return count;
}

/* Merges the points from index `first` on into their buckets. */
static void merge_points_from(struct hv_time_series *series, size_t first)
{
    size_t count = first;
    for (size_t i = first; i < series->points->len; i++)
        count = merge_point(series, count, *hv_time_series_get_point(series, i));
    g_array_set_size(series->points, count);
}

static bool is_full(const struct hv_time_series *series)
{
    return series->points->len >= HV_MAX_TIMELINE_SAMPLES ||
           (series->entry_count >= HV_MAX_TIMELINE_ENTRIES &&
            series->points->len >= MIN_THINNED_POINTS);
}

double hv_time_series_add(struct hv_time_series *series, struct hv_series_point point)
{
    size_t count = series->points->len;
    double min_time = count ? hv_time_series_get_point(series, count - 1)->time : 0;
    point.time = point.time >= min_time ? MIN(point.time, HV_MAX_TIMELINE_SECONDS) : min_time;
    point.ordinal = series->added_count++;
    if (!count || point.bytes > series->peak.bytes)
        series->peak =
            (struct hv_series_point){point.time, point.bytes, point.resident_bytes, point.ordinal};

    if (count)
        merge_points_from(series, count - 1);
    while (is_full(series)) {
        series->stride_log2++;
        merge_points_from(series, 0);
    }
    point.entries = g_memdup2(point.entries, point.entry_count * sizeof *point.entries);
    series->entry_count += point.entry_count;
    g_array_append_val(series->points, point);
    return point.time;
}

GPtrArray *hv_time_series_select(const struct hv_time_series *series, size_t max_count)
{
    GPtrArray *selected = g_ptr_array_new();
    size_t count = series->points->len, previous_interval = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        struct hv_series_point *point = &g_array_index(series->points, struct hv_series_point, i);
        double start = hv_time_series_get_point(series, 0)->time;
        double duration = hv_time_series_get_point(series, count - 1)->time - start;
        double fraction = duration > 0 ? (point->time - start) / duration : 0;
        size_t interval = MIN((size_t)(fraction * max_count), max_count - 1);
        bool is_kept = count <= max_count || i == 0 || i == count - 1;
        if (is_kept || interval != previous_interval)
            g_ptr_array_add(selected, point);
        else if (point->bytes >
                 ((struct hv_series_point *)selected->pdata[selected->len - 1])->bytes)
            selected->pdata[selected->len - 1] = point;
        previous_interval = is_kept ? SIZE_MAX : interval;
    }
    return selected;
}
