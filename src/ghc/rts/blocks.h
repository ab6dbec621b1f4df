/* The block descriptors of a raw source's heap (rts/storage/Block.h). They are read from current
 * memory, so on a running process the result is only an estimate. */
#ifndef HV_GHC_RTS_BLOCKS_H
#define HV_GHC_RTS_BLOCKS_H

#include "target/source.h"

/** BF_EVACUATED: the collector has copied closures into the block, and is not moving them now. */
constexpr uint32_t HV_BLOCK_EVACUATED = 1;

/** Whether a collection of the group's generation copies its closures. */
static inline bool hv_block_group_is_copied(const struct hv_block_group *group)
{
    return group->generation != HV_NO_GENERATION &&
           !(group->flags & (HV_BLOCK_LARGE | HV_BLOCK_COMPACT | HV_BLOCK_NONMOVING));
}

static inline bool hv_block_group_is_to_space(const struct hv_block_group *group)
{
    return hv_block_group_is_copied(group) && group->flags & HV_BLOCK_EVACUATED;
}

/** Finds the heap's mappings, and merges them into one region. */
[[nodiscard]] struct hv_error *hv_blocks_find_heap(struct hv_source *source);

/** Appends the groups in use that start in the megablocks from `start` to `end`. Fails with HV_TORN
 *  if descriptors contradict each other, having appended all the others. With
 *  `is_in_collection`, that is expected of the free groups that the collector is splitting or
 *  merging, and some of those can be appended. */
[[nodiscard]] struct hv_error *hv_blocks_read(struct hv_source *source, hv_addr start, hv_addr end,
                                              bool is_in_collection, GArray *groups);

/** The memory that these groups cover, as a new array of `struct hv_extent`. */
GArray *hv_blocks_get_extents(const GArray *groups);

/** Appends to `extents`, unsorted, the blocks that follow the descriptor at `current` in a
 *  nursery's list. It stops at any descriptor that is not a nursery's. */
void hv_blocks_add_nursery_tail(struct hv_source *source, hv_addr current, GArray *extents);

/** The address of the youngest generation's record; 0 if no descriptor points to it. */
hv_addr hv_blocks_find_first_generation(struct hv_source *source);

/** The COMPACT_NFDATA of the region that a compact group belongs to; 0 if it cannot be read. */
hv_addr hv_blocks_find_compact_owner(struct hv_source *source, const struct hv_block_group *group);

#endif
