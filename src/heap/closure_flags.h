/* The flags that marking records for each closure in the heap.
 *
 * `flags` of a live set has a bit for each word of the heap, like its `bits`. A closure has at
 * least two words, so it has both bits of the aligned pair in which it starts. Its own bit means
 * that it is shared: more than one pointer or root refers to it. The other means that it is
 * searchable. In a damaged heap closures can overlap, and then have flags that they should not. */
#ifndef HV_HEAP_CLOSURE_FLAGS_H
#define HV_HEAP_CLOSURE_FLAGS_H

#include "heap/live_set.h"

/** Converts between the bits of searchable closures and their flags. */
HV_INLINE uint64_t hv_closure_flags_swap(uint64_t bits)
{
    constexpr uint64_t EVEN_BITS = 0x5555555555555555;
    return (bits & EVEN_BITS) << 1 | (bits >> 1 & EVEN_BITS);
}

/** Whether `addr` is in the heap, and has at most one reference. */
HV_INLINE bool hv_closure_is_owned(const struct hv_live *live, hv_addr addr)
{
    uint64_t offset = addr - live->heap_start;
    return offset < live->heap_bytes && !(live->flags[offset / 512] >> offset / 8 % 64 & 1);
}

/** Most closures are only pointers, or only data. A search (closure_search.h) is usually for the
 *  others, which can have a C address or a slice of a buffer, or are the runtime's. */
static inline bool hv_info_is_searchable(const struct hv_info *info)
{
    if (!info->size_words)
        return info->class != HV_CLASS_BYTES;
    return info->record.nptrs && (info->record.ptrs || !g_strcmp0(info->name, "Ptr"));
}

#endif
