/* Arrays of half-open address ranges. The elements of an `items` array can be any struct that
 * starts with a `struct hv_extent`. An array is "disjoint" if it is sorted, and no element is empty
 * or overlaps another. */
#ifndef HV_TARGET_ADDRESS_RANGES_H
#define HV_TARGET_ADDRESS_RANGES_H

#include "base/base.h"

struct hv_extent {
    hv_addr start, end;
};

/** Rounds `extent` outwards to multiples of `alignment`. */
static inline struct hv_extent hv_extent_round(struct hv_extent extent, uint64_t alignment)
{
    return (struct hv_extent){extent.start / alignment * alignment,
                              (extent.end + alignment - 1) / alignment * alignment};
}

static inline GArray *hv_extents_new(void)
{
    return g_array_new(false, false, sizeof(struct hv_extent));
}

static inline struct hv_extent *hv_extents_get(const GArray *items, size_t index)
{
    return (void *)(items->data + index * g_array_get_element_size((GArray *)items));
}

/** Appends a non-empty range, coalescing it with the last one if it starts within or at the end of
 *  that. Extents that are added in address order therefore stay disjoint. */
void hv_extents_add(GArray *extents, hv_addr start, hv_addr end);

/** Sorts and coalesces `extents`, which makes them disjoint. */
void hv_extents_merge(GArray *extents);

/** Adds `other` to `extents`. Both are sorted and disjoint, and so is the result. */
void hv_extents_unite(GArray *extents, const GArray *other);

/** Removes `holes` from `extents`. Both must be disjoint. */
void hv_extents_subtract(GArray *extents, const GArray *holes);

/** Returns the chunks of `extents`, in order, each of at most `max_bytes`. */
GArray *hv_extents_split(const GArray *extents, uint64_t max_bytes);

uint64_t hv_extents_sum_bytes(const GArray *extents);

/** The number of bytes of `range` that the disjoint `extents` cover. */
uint64_t hv_extents_measure_overlap(const GArray *extents, struct hv_extent range);

bool hv_extents_are_disjoint(const GArray *items);

/** Returns the index of the first disjoint item that ends after `addr`, or the item count. */
size_t hv_extents_search(const GArray *items, hv_addr addr);

/** Whether one of the disjoint `items` contains all `size_bytes` at `addr`. */
bool hv_extents_contain(const GArray *items, hv_addr addr, uint64_t size_bytes);

/** Iterates over the indices of the disjoint `items` that overlap [from, to). */
#define HV_FOR_EACH_OVERLAP(index, items, from, to)     \
    for (size_t index = hv_extents_search(items, from); \
         index < (items)->len && hv_extents_get(items, index)->start < (to); index++)

#endif
