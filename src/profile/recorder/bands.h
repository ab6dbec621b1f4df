/* The division of one heap into a timeline's bands. */
#ifndef HV_PROFILE_RECORDER_BANDS_H
#define HV_PROFILE_RECORDER_BANDS_H

#include "base/base.h"

#include <heapvis/recorder.h>

/** One of `census` and `holder_rows` is nullptr. */
struct hv_bands {
    struct hv_table *census;
    GArray *holder_rows; /**< struct hv_holder_row. */
    uint64_t total_bytes;
};

/** Captures the heap, and divides it. The result does not refer to the heap. */
[[nodiscard]] struct hv_error *hv_bands_measure(struct hv_heap *heap,
                                                const struct hv_band_options *options,
                                                struct hv_bands **out);
void hv_bands_free(struct hv_bands *bands);

/** First renames the holders that continue a band of `previous`, the last sample added, which can
 * be nullptr. `resident_bytes` is 0 if it is unknown. */
void hv_bands_add_sample(struct hv_bands *bands, const struct hv_bands *previous,
                         struct hv_timeline *timeline, double time, uint64_t resident_bytes);

#endif
