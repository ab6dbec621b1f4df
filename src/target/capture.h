/* A capture: the roots and block groups of a heap at one epoch. A source provides the bytes that
 * these refer to, and outlives any number of captures. */
#ifndef HV_TARGET_CAPTURE_H
#define HV_TARGET_CAPTURE_H

#include "target/records.h"

struct hv_capture {
    GArray *roots;  /**< struct hv_root */
    GArray *groups; /**< struct hv_block_group, sorted; empty until the whole heap is read. */
    /** The number of garbage collections so far. A heap address is valid within one epoch. It is 0
     *  if the source lacks HV_CAP_GC_STATE. */
    uint64_t epoch;
};

struct hv_capture *hv_capture_new(void);
void hv_capture_free(struct hv_capture *capture);

/** Replaces the contents of `capture` with copies of `roots` and `groups`. */
void hv_capture_assign(struct hv_capture *capture, const GArray *roots, const GArray *groups,
                       uint64_t epoch);

/** Returns a new table of the address of each stable pointer's closure, by its number. */
GHashTable *hv_capture_index_stable_pointers(const struct hv_capture *capture);

static inline hv_addr hv_block_group_get_end(const struct hv_block_group *group)
{
    return group->start + (uint64_t)group->block_count * HV_BLOCK_BYTES;
}

/** The element of the sorted array `groups` that contains `addr`, or nullptr. */
const struct hv_block_group *hv_block_groups_find(const GArray *groups, hv_addr addr);

#endif
