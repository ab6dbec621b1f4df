/* The timeline: samples by band, gauges and markers. <heapvis/timeline.h> describes it.
 *
 * The statistics of a band are computed as samples arrive, so thinning does not affect them. Sizes
 * saturate at INT64_MAX. */
#ifndef HV_MODEL_TIMELINE_H
#define HV_MODEL_TIMELINE_H

#include "model/time_series.h"

#include <heapvis/timeline.h>

#define HV_OTHER_BAND_KEY "(other)"
constexpr size_t HV_GAUGE_COUNT = HV_GAUGE_LIVE + 1;

struct hv_band {
    const char *key; /**< NUL-terminated, but not necessarily UTF-8. */
    uint32_t key_size;
    uint32_t pending_position; /**< 1 + its index in `pending`, or 0 if it is not there. */
    uint64_t peak_bytes;
    double byte_sum, byte_time_sum; /**< Over all samples: of bytes, and of bytes * time. */
    const char *source;             /**< Its location in the program, or nullptr. */
};

struct hv_marker {
    double time;
    char *text;
};

struct hv_timeline {
    char *title;
    struct hv_time_series samples;
    struct hv_time_series gauges[HV_GAUGE_COUNT];
    GArray *bands;    /**< struct hv_band. One whose `peak_bytes` is 0 is in no sample. */
    GArray *markers;  /**< struct hv_marker, in order of time. */
    GPtrArray *notes; /**< char * */

    uint64_t added_marker_count;
    uint64_t marker_stride;            /**< One of this many markers is kept. */
    double time_sum, squared_time_sum; /**< Over all samples. */
    GArray *pending;                   /**< struct hv_band_entry: the sample in progress. */
    GStringChunk *strings;
    uint32_t *band_slots; /**< Open addressing by key: 1 + the band's index, or 0. */
    size_t band_slot_count;
};

HV_DEFINE_AUTO(hv_timeline, hv_timeline_free)

static inline struct hv_band *hv_timeline_get_band(const struct hv_timeline *timeline,
                                                   uint32_t index)
{
    return &g_array_index(timeline->bands, struct hv_band, index);
}

/** The index of the band with this key, which is created if necessary. A key is truncated to
 *  HV_MAX_NAME_BYTES, and those past HV_MAX_TIMELINE_BANDS share HV_OTHER_BAND_KEY. */
uint32_t hv_timeline_intern_band(struct hv_timeline *timeline, const char *key, size_t key_size);
/** Sets the key of a band and its `source`, which can be nullptr. No band may be interned until
 *  hv_timeline_finish_renaming(). */
void hv_timeline_rename_band(struct hv_timeline *timeline, uint32_t index, const char *key,
                             const char *source);
/** Where bands have equal keys, appends " #2", " #3" and so on to all but the largest. */
void hv_timeline_finish_renaming(struct hv_timeline *timeline);
/** The address in a key such as "0x40e968", which +RTS -hi writes; 0 for any other key. */
hv_addr hv_band_parse_address(const struct hv_band *band);
/** Like hv_timeline_add_bytes(), for the band at `index`. */
void hv_timeline_add_band_bytes(struct hv_timeline *timeline, uint32_t index, uint64_t bytes);
/** Empties the pending sample. */
void hv_timeline_discard_sample(struct hv_timeline *timeline);

/** The rise of the band's least-squares line from the first sample to the last, limited to its
 *  peak in either direction. */
int64_t hv_timeline_get_band_growth(const struct hv_timeline *timeline, uint32_t index);

#endif
