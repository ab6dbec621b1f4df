/* The growth of holders over a series of heaps.
 *
 * Each byte of change is attributed to the holder that explains it. If App.sessions gains entries,
 * the fields of the new Session records grow too, but the cause is App.sessions. If the number of
 * records is steady and Session.history grows, the cause is that field. */
#ifndef HV_ANALYSIS_HOLDERS_GROWTH_H
#define HV_ANALYSIS_HOLDERS_GROWTH_H

#include "analysis/holders/holders.h"

struct hv_holder_change {
    const struct hv_holder *before; /**< Its counterpart in the first heap, or nullptr. */
    /** The holder to which its change is attributed: itself, an ancestor or a group of threads. */
    uint32_t cause;

    /* The rest covers all the holders whose cause it is, and is valid only if it is a cause. */
    uint64_t bytes;          /**< In the last heap. */
    int64_t growth_bytes;    /**< From the first heap to the last. */
    int64_t last_step_bytes; /**< From the last heap but one to the last. */
    /** The part of `growth_bytes` by which the heap gained closures of the same kinds. The rest is
     *  shared data that has moved from another holder. */
    int64_t new_bytes;
    unsigned growing_step_count; /**< The number of steps between heaps in which it grew. */
};

struct hv_growth {
    const struct hv_holders *first, *last;
    unsigned step_count;
    struct hv_holder_change *changes; /**< By index in `last`. */
    /** By index in `first`: for a child of holder 0, the bytes that have no counterpart. */
    uint64_t *removed_bytes;
    bool is_out_of_order; /**< Some heap was captured before the one that precedes it. */
};

/** Compares `count` heaps, at least 2, oldest first, which the result borrows. A holder that
 *  changed by less than `min_cause_bytes` is a cause only if it has no parent. */
struct hv_growth *hv_growth_new(const struct hv_holders *const *series, size_t count,
                                uint64_t min_cause_bytes);
void hv_growth_free(struct hv_growth *growth);
HV_DEFINE_AUTO(hv_growth, hv_growth_free)

/** Returns the entries that the holder at `index` had in the first heap, or HV_NO_NUMBER. The
 *  entries of a group of roots are those roots. */
int64_t hv_growth_get_entries_before(const struct hv_growth *growth, uint32_t index);

#endif
