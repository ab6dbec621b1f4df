/* The target's address space at one epoch. Every source is read through it.
 *
 * Each region has a local copy at a fixed offset, and a presence flag for each page. An absent page
 * is fetched from the source. If the source lacks it, the read fails: it never returns zeros. Reads
 * are thread-safe; adding and removing regions is not. */
#ifndef HV_TARGET_MEMORY_H
#define HV_TARGET_MEMORY_H

#include "arch/arch.h"
#include "base/base.h"
#include "base/page_allocator.h"
#include "target/address_ranges.h"

/** The unit in which target memory is tracked: the smallest page size of any architecture. It
 *  divides both `target_page_bytes` below and hv_pages_get_host_size(). */
constexpr size_t HV_PAGE_BYTES = 4096;

/** The purpose that out-of-memory errors name. */
#define HV_COPY_PURPOSE "the heap's copy"

enum hv_region_flag : unsigned {
    HV_REGION_READ = 1,
    HV_REGION_WRITE = 2,
    HV_REGION_EXECUTE = 4,
    HV_REGION_SHARED = 8,
    HV_REGION_HEAP = 16, /**< GHC's heap, all in one region. */
};

struct hv_region {
    hv_addr start, end; /**< Page-aligned. */
    unsigned flags;
    char *path; /**< Of the mapped file, as the target sees it, or nullptr. */
    uint64_t offset, inode;
    uint64_t growth_bytes; /**< How far `end` can grow within `local_copy`. */
    bool is_immutable;     /**< Its pages are the same in every epoch. */

    /* The fields from here on are the local copy's, and hv_memory_add() ignores them. */
    uint8_t *local_copy;           /**< Allocated on first use. */
    uint8_t *present;              /**< One byte per page; see hv_region_mark_present(). */
    GArray *reserved;              /**< The extents that count towards the budget, or nullptr. */
    struct hv_spilled_copy *spill; /**< See target/spilled_copy.h; or nullptr. */
    struct hv_staging *staging;    /**< See target/precopy.h; or nullptr. */
    struct hv_mapped_copy *mapped; /**< See target/mapped_copy.h; or nullptr. */
};

/** Loads the pages in [start, end) that are available, and optionally others. `is_constant` means
 *  that they have not changed since the memory's epoch. Calls are serialized. */
typedef void hv_fetch_fn(void *data, struct hv_region *region, hv_addr start, hv_addr end,
                         bool is_constant);

struct hv_memory {
    /** Of the machine that the target ran on. They are the host's unless a source sets them. */
    const struct hv_arch *arch;
    size_t target_page_bytes;

    GPtrArray *regions; /**< Sorted by address; none overlap. */
    struct hv_region *heap;
    /** If not nullptr, the source's pages have zeroed holes, and buffer contents are valid only
     *  within these sorted `struct hv_extent`s. Owned. */
    GArray *contents;
    unsigned removed_immutable_count; /**< Of the regions with `is_immutable`. */
    bool needs_precopy; /**< A spilled region must be written again before the next stop. */
    hv_fetch_fn *fetch;
    void *fetch_data;
    GMutex lock;
};

struct hv_memory *hv_memory_new(hv_fetch_fn *fetch, void *fetch_data);
void hv_memory_free(struct hv_memory *memory);
HV_DEFINE_AUTO(hv_memory, hv_memory_free)

/** Adds a copy of `region`, with no pages yet. Fails if it is malformed or overlaps another. */
[[nodiscard]] struct hv_error *
hv_memory_add(struct hv_memory *memory, const struct hv_region *region, struct hv_region **out);
void hv_memory_remove(struct hv_memory *memory, struct hv_region *region);

/** Returns the region that contains `addr`, or nullptr. */
struct hv_region *hv_memory_find_region(const struct hv_memory *memory, hv_addr addr);

/** Whether `addr` is in GHC's heap. Any other closure is static. */
static inline bool hv_memory_is_in_heap(const struct hv_memory *memory, hv_addr addr)
{
    return memory->heap && addr >= memory->heap->start && addr < memory->heap->end;
}

/** Returns `size_bytes` at `addr`, valid as long as their region; nullptr if any is missing. */
const void *hv_memory_get_bytes(struct hv_memory *memory, hv_addr addr, size_t size_bytes);
/** The same for immutable data, such as info tables and names, which can be read from a process
 *  after it has resumed. */
const void *hv_memory_get_constant_bytes(struct hv_memory *memory, hv_addr addr, size_t size_bytes);
/** The same for a buffer whose bytes will be shown. Only this function checks `contents`. */
const void *hv_memory_get_buffer_bytes(struct hv_memory *memory, hv_addr addr, size_t size_bytes);

/** The word at `addr`, which need not be aligned. False if it is missing. */
bool hv_memory_read_word(struct hv_memory *memory, hv_addr addr, uint64_t *out);
/** The constant string at `addr`; nullptr if it is missing or longer than HV_MAX_NAME_BYTES. */
const char *hv_memory_get_string(struct hv_memory *memory, hv_addr addr);

/** Marks all pages absent, except in `permanent` regions, before the next epoch is read. */
void hv_memory_invalidate(struct hv_memory *memory);
/** Frees the last epoch's spill files. That is too slow for a stop, which would otherwise do it. */
void hv_memory_release_spills(struct hv_memory *memory);

/* For source implementations. */

/** Translates `addr` into the local copy, allocating it on first use. nullptr if out of memory. */
uint8_t *hv_region_get_local_copy(struct hv_region *region, hv_addr addr);
/** Makes all pages absent, and frees the memory or file that held them. */
void hv_region_free_local_copy(struct hv_region *region);
/** Returns the extents of the pages that are present. */
GArray *hv_region_list_present(const struct hv_region *region);
/** Marks every page that overlaps the range as present in the local copy. */
void hv_region_mark_present(struct hv_region *region, hv_addr start, hv_addr end);
/** The same for pages read after the epoch: only hv_memory_get_constant_bytes() returns them. */
void hv_region_mark_constant(struct hv_region *region, hv_addr start, hv_addr end);
/** Zeroes a page-aligned range and marks it present. */
void hv_region_fill_zeros(struct hv_region *region, hv_addr start, hv_addr end);
/** Maps a page-aligned range from `fd` and marks it present. False if the file is too short. */
bool hv_region_map_file(struct hv_region *region, hv_addr start, hv_addr end, int fd,
                        uint64_t offset);
/** Reserves memory for the sorted `extents` of the local copy. False if they should be spilled. */
[[nodiscard]] bool hv_region_reserve_memory(struct hv_region *region, const GArray *extents);
/** Prepares the sorted `extents` of the local copy for writing: prefaults them, or maps a spill
 * file if they do not fit in memory. Fails with HV_NO_MEMORY if they do not fit on disk either.
 * At `deadline_us`, a monotonic time or INT64_MAX, it leaves the remaining pages to fault when they
 * are written. */
[[nodiscard]] struct hv_error *hv_region_prefault(struct hv_region *region, const GArray *extents,
                                                  unsigned worker_count, int64_t deadline_us);

#endif
