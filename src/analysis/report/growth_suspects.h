/* Leak suspects from a series of heaps: the holders that grew. */
#ifndef HV_ANALYSIS_REPORT_GROWTH_SUSPECTS_H
#define HV_ANALYSIS_REPORT_GROWTH_SUSPECTS_H

#include "analysis/holders/growth.h"
#include "analysis/report/suspects.h"

/** The default of `min_growth_bytes`. */
constexpr uint64_t HV_MIN_GROWTH_BYTES = 100'000;

/** What a suspect of the kind "growth" has in addition to a `struct hv_suspect`. */
struct hv_growth_detail {
    const struct hv_holder *holder; /**< In the last heap. */
    const char *name, *path;
    int64_t growth_bytes;
    int64_t entries_before; /**< Or HV_NO_NUMBER. */
    /** The kind and summary of the single-heap suspect that it includes, or nullptr. */
    const char *shape_kind, *shape_summary;
};

/** Replaces the single-heap suspects of `context` with one suspect for each holder that grew by
 *  `min_growth_bytes`, by descending growth. Such a suspect takes over the advice of a single-heap
 *  suspect in its holder. Of the others, only deadlocks and rows of the memory table that grew
 *  are kept.
 *
 *  `holder_ids` is from hv_holders_from_scope() for the last heap. Returns a new array of
 *  `struct hv_growth_detail`, with one element for each of the first suspects. */
GArray *hv_suspects_rank_by_growth(struct hv_detector_context *context,
                                   const struct hv_growth *growth, const uint16_t *holder_ids,
                                   uint64_t min_growth_bytes);

/** Returns the time between the first and the last heap, as in "10 s"; nullptr if it is unknown. */
char *hv_growth_format_interval(const struct hv_growth *growth);

#endif
