/* Selection of the k items with the largest weights from a stream, in time linear in its length. */
#ifndef HV_ANALYSIS_COMMON_TOP_K_H
#define HV_ANALYSIS_COMMON_TOP_K_H

#include "base/base.h"

struct hv_top_k_item {
    uint64_t weight;
    uint64_t tie_breaker; /**< Unique. Among equal weights, the lowest ranks first. */
    uint64_t payload;
};

/** Zero-initialize it, set `limit`, and release it with hv_top_k_finish(). */
struct hv_top_k {
    size_t limit;
    GArray *items;
    struct hv_top_k_item
        threshold; /**< Only an item that ranks before this one can be in the top k. */
};

void hv_top_k_insert(struct hv_top_k *top, struct hv_top_k_item item);

/** `item.weight` must be nonzero. */
HV_INLINE void hv_top_k_offer(struct hv_top_k *top, struct hv_top_k_item item)
{
    if (item.weight > top->threshold.weight ||
        (item.weight == top->threshold.weight && item.tie_breaker < top->threshold.tie_breaker))
        hv_top_k_insert(top, item);
}

/** Merges the items of `tops` into a new array of `struct hv_top_k_item` by descending weight, and
 *  releases `tops`. */
GArray *hv_top_k_finish(struct hv_top_k *tops, unsigned worker_count);

#endif
