/* A division of a process's memory into rows that do not overlap. heap/memory/usage.h computes it,
 * a snapshot stores it, and render/ draws it. */
#ifndef HV_MODEL_MEMORY_USAGE_H
#define HV_MODEL_MEMORY_USAGE_H

#include "base/base.h"

/** Snapshots store these values, so they never change. */
enum hv_memory_row : uint32_t {
    HV_MEMORY_LIVE,           /**< Reachable closures. */
    HV_MEMORY_GARBAGE,        /**< The rest of the generations' blocks. */
    HV_MEMORY_NURSERY,        /**< The allocation area, less its live closures. */
    HV_MEMORY_PINNED_UNUSED,  /**< Dead space in pinned blocks that have a live closure. */
    HV_MEMORY_COMPACT_UNUSED, /**< Likewise in compact regions. */
    HV_MEMORY_SEGMENT_UNUSED, /**< Likewise in the non-moving collector's segments. */
    HV_MEMORY_FREE,           /**< Blocks that the runtime keeps for reuse. */
    HV_MEMORY_RETURNED,       /**< Released with MADV_FREE, and not yet reclaimed by the kernel. */
    HV_MEMORY_FOREIGN,        /**< C allocations that a live closure owns or points into. */
    HV_MEMORY_MALLOC,         /**< The rest of the C heap. */
    HV_MEMORY_CODE,           /**< Mapped files. */
    HV_MEMORY_OTHER,
    HV_MEMORY_ROW_COUNT
};

/** The rows that are counted for each megablock. There, HV_MEMORY_FREE includes returned pages. */
constexpr size_t HV_MEGABLOCK_ROW_COUNT = HV_MEMORY_FREE + 1;

struct hv_megablock_usage {
    uint32_t bytes[HV_MEGABLOCK_ROW_COUNT];
};

/** glibc's chunks that no live closure refers to. */
struct hv_malloc_summary {
    uint64_t used_count, used_bytes;
    uint64_t free_bytes;                /**< Resident, and kept by the allocator for reuse. */
    uint64_t common_size, common_count; /**< The chunk size with the greatest total. */
};

struct hv_memory_totals {
    uint64_t bytes[HV_MEMORY_ROW_COUNT]; /**< 0 for a row that is not known. */
    uint32_t known_rows;                 /**< A bit for each `enum hv_memory_row`. */
    /** The rows count resident pages, and add up to the kernel's resident set. Otherwise the source
     *  does not record residency, and they are the sizes of address ranges. */
    bool is_resident;
    bool has_glibc_heap;    /**< Otherwise a C allocation has only the length of its slices. */
    uint64_t swapped_bytes; /**< In no row. */
    struct hv_malloc_summary malloc_summary;
    /** A live closure in the compact region with the most dead space, or 0. */
    hv_addr compact_example;
};

/** A C allocation that live closures refer to. */
struct hv_foreign_allocation {
    hv_addr owner;    /**< The live closure whose retained size includes it. */
    hv_addr referrer; /**< A live closure with its address, such as a ByteString; or `owner`. */
    uint64_t size_bytes, resident_bytes;
    uint64_t slice_bytes;  /**< The total length of the ByteStrings in it. */
    const char *finalizer; /**< A C function's name, one of those below, or nullptr for none. */
    bool is_size_exact;    /**< Otherwise `size_bytes` is only what its slices cover. */
};

#define HV_HASKELL_FINALIZER "a Haskell action"
#define HV_UNNAMED_FINALIZER "an unnamed C function"

struct hv_memory_usage {
    struct hv_memory_totals totals;
    uint64_t total_bytes; /**< The sum of the rows. */
    GArray *megablocks;   /**< struct hv_megablock_usage, by address; empty if not known. */
    GArray *allocations;  /**< struct hv_foreign_allocation, by their own address. */
};

static inline bool hv_memory_row_is_known(const struct hv_memory_totals *totals,
                                          enum hv_memory_row row)
{
    return totals->known_rows >> row & 1;
}

uint64_t hv_memory_totals_sum_bytes(const struct hv_memory_totals *totals);

/** The key in tables: "pinned_unused". */
const char *hv_memory_row_get_key(enum hv_memory_row row);
/** A phrase for people: "dead space in pinned blocks". */
const char *hv_memory_row_get_description(enum hv_memory_row row);

#endif
