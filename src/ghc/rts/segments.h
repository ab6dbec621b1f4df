/* The segments of the non-moving collector (rts/sm/NonMoving.h). A segment is an aligned group of
 * eight blocks, divided into slots of one size. Large, pinned and compact objects are in no
 * segment, though their groups have BF_NONMOVING too. */
#ifndef HV_GHC_RTS_SEGMENTS_H
#define HV_GHC_RTS_SEGMENTS_H

#include "ghc/closure/closure.h"

constexpr uint32_t HV_SEGMENT_BYTES = 32 << 10;

/** The top byte of a segment's `flags` is its size class, as its descriptor has it. */
constexpr unsigned HV_SIZE_CLASS_SHIFT = 24;
constexpr unsigned HV_SIZE_CLASS_COUNT = 256;

static inline bool hv_block_group_is_segment(const struct hv_block_group *group)
{
    constexpr uint32_t KIND_FLAGS = HV_BLOCK_NONMOVING | HV_BLOCK_LARGE | HV_BLOCK_COMPACT;
    return (group->flags & KIND_FLAGS) == HV_BLOCK_NONMOVING &&
           group->block_count == HV_SEGMENT_BYTES / HV_BLOCK_BYTES &&
           group->start % HV_SEGMENT_BYTES == 0;
}

static inline unsigned hv_segment_get_size_class(const struct hv_block_group *segment)
{
    return segment->flags >> HV_SIZE_CLASS_SHIFT;
}

/** One more than the highest size class of the segments in `groups`; 0 if there is no segment. */
unsigned hv_segments_count_size_classes(const GArray *groups);

struct hv_size_classes {
    uint16_t slot_bytes[HV_SIZE_CLASS_COUNT]; /**< 0 for a class that the runtime does not have. */
};

/** The program's capture must have the groups of the whole heap. */
struct hv_size_classes hv_segments_compute_size_classes(const struct hv_program *program);

/** Whether `addr` is in a segment and in none of its allocated slots. A free slot keeps its dead
 *  closure, which still decodes. The program's capture must have the groups of the whole heap. */
bool hv_segments_is_free_space(const struct hv_program *program, hv_addr addr);

/** Returns a new array of the addresses of the allocated slots that contain a closure of `type`,
 *  reachable or not. Every closure of that type must have `size_bytes`. The program's capture must
 *  have the groups of the whole heap. */
GArray *hv_segments_find_closures(struct hv_reader *reader, enum hv_type type, unsigned size_bytes);

#endif
