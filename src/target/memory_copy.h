/* Shared by processes and cores: copies target memory through the `read` method. */
#ifndef HV_TARGET_MEMORY_COPY_H
#define HV_TARGET_MEMORY_COPY_H

#include "target/source.h"

/** Reads exactly `size_bytes`, bypassing the local copy. */
static inline bool hv_source_read(struct hv_source *source, hv_addr addr, void *buffer,
                                  size_t size_bytes)
{
    return source->methods->read(source, addr, buffer, size_bytes) == size_bytes;
}

/** Reads pages into the local copy without marking them present. Returns the end of those read. */
hv_addr hv_source_read_pages(struct hv_source *source, struct hv_region *region, hv_addr start,
                             hv_addr end);

/** Does all of the work of copying `extents` of `region` that can precede a stop. If they do not
 * fit in memory, a process is pre-copied to a spill file, and a core is mapped. `deadline_us` is as
 * for hv_region_prefault(). */
[[nodiscard]] struct hv_error *hv_source_prepare_copy(struct hv_source *source,
                                                      struct hv_region *region,
                                                      const GArray *extents, unsigned worker_count,
                                                      int64_t deadline_us);

/** Completes the copy after the stop. Until then, a spilled region is fetched on demand. From then
 *  on, the local copy of a core must not be modified. */
[[nodiscard]] struct hv_error *hv_source_finish_copy(struct hv_source *source);

[[nodiscard]] HV_NON_NULL struct hv_error *
hv_source_make_missing_error(const struct hv_source *source, hv_addr addr);

/** Copies `extents` of `region` in parallel. Fails with HV_FAULT if any page is missing. */
[[nodiscard]] struct hv_error *hv_source_copy_region(struct hv_source *source,
                                                     struct hv_region *region,
                                                     const GArray *extents, unsigned worker_count);

/** The same for the heap. It also fails with HV_TORN and the memory's `needs_precopy` set if the
 *  preparation is out of date. */
[[nodiscard]] struct hv_error *hv_source_copy_heap(struct hv_source *source, const GArray *extents,
                                                   unsigned worker_count);

/** Whether `region` is anonymous, private and read-write, like GHC's heap. */
static inline bool hv_region_may_be_heap(const struct hv_region *region)
{
    return !region->path && (region->flags & ~HV_REGION_HEAP) == (HV_REGION_READ | HV_REGION_WRITE);
}

/** The search for the end of the heap: the last of the adjacent such regions from `start`. A -debug
 *  runtime revokes access to the megablocks that it returns to the system (osDecommitMemory in
 *  rts/posix/OSMem.c), so its heap can have holes. A core can omit those, and gcore marks them
 *  as readable. */
struct hv_heap_search {
    hv_addr start, end;
    hv_addr scanned_end; /**< Includes a hole after `end`. All three are initially equal. */
};

/** Continues the search with the next region by address. Returns false once it has ended. */
bool hv_heap_search_add_region(struct hv_heap_search *search, const struct hv_source *source,
                               const struct hv_region *region);

/** Replaces the regions of the heap that starts at `start` with the heap region. */
[[nodiscard]] struct hv_error *hv_source_set_heap_region(struct hv_source *source, hv_addr start);

#endif
