/* A sequence of points in time, in bounded memory.
 *
 * Points are grouped into buckets of `stride` consecutive ones, and each bucket keeps its largest.
 * The stride starts at 1, and doubles whenever the series exceeds its limits. The first point and
 * the latest point are kept besides, so the series always spans its entire input. */
#ifndef HV_MODEL_TIME_SERIES_H
#define HV_MODEL_TIME_SERIES_H

#include "base/base.h"

/** The share of one band in a point. */
struct [[gnu::packed]] hv_band_entry {
    uint64_t bytes;
    uint32_t band;
};

struct hv_series_point {
    double time;
    uint64_t bytes;
    uint64_t resident_bytes; /**< 0 if it is unknown. */
    uint64_t ordinal;        /**< Its index among all the points that were added. */
    struct hv_band_entry *entries;
    uint32_t entry_count;
};

struct hv_time_series {
    GArray *points; /**< struct hv_series_point, in order of time. */
    uint64_t added_count;
    unsigned stride_log2;
    size_t entry_count;          /**< In all of `points`. */
    struct hv_series_point peak; /**< The earliest of the largest points, without its entries. */
};

void hv_time_series_init(struct hv_time_series *series);
void hv_time_series_deinit(struct hv_time_series *series);

/** Copies `point` and its entries, and assigns the ordinal. Returns the time that it stored, which
 *  is never before that of the previous point, nor negative. */
double hv_time_series_add(struct hv_time_series *series, struct hv_series_point point);

/** Selects at most `max_count` + 2 points to draw: all of them if they are few, or else the first,
 *  the last, and the largest in each of `max_count` equal intervals. The array has pointers to
 *  struct hv_series_point, in order of time. */
GPtrArray *hv_time_series_select(const struct hv_time_series *series, size_t max_count);

static inline const struct hv_series_point *
hv_time_series_get_point(const struct hv_time_series *series, size_t index)
{
    return &g_array_index(series->points, struct hv_series_point, index);
}

#endif
