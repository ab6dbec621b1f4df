/* The C heap of a source with HV_CAP_RUNTIME, if the allocator is glibc's (malloc/malloc.c and
 * malloc/arena.c). It is recognized by its structure, so it needs no symbols.
 *
 * Memory comes from the capture's copy where that has it. The rest is read from the running
 * process, up to HV_MAX_MALLOC_PAGE_READS pages, and can have changed since the capture. */
#ifndef HV_TARGET_MALLOC_HEAP_H
#define HV_TARGET_MALLOC_HEAP_H

#include "target/source.h"

struct hv_malloc_heap {
    struct hv_source *source;
    GArray *anonymous; /**< Disjoint extents: anonymous writable memory outside GHC's heap. */
    GArray *extents;   /**< Disjoint extents: the part of that which the allocator manages. */
    bool is_glibc; /**< Otherwise `extents` has at most the brk area, and there are no chunks. */

    GArray *segments;
    uint64_t page_read_count;
    hv_addr page_addr;
    const uint64_t *page_words;
    uint64_t page_buffer[HV_PAGE_BYTES / 8];
};

struct hv_malloc_heap *hv_malloc_heap_open(struct hv_source *source);
void hv_malloc_heap_close(struct hv_malloc_heap *heap);
HV_DEFINE_AUTO(hv_malloc_heap, hv_malloc_heap_close)

/** `chunk` includes the allocator's header. A small chunk in a tcache or fast bin counts as used.
 */
typedef void hv_malloc_chunk_fn(void *data, struct hv_extent chunk, bool is_used);

/** Visits the chunks in address order, skipping the rest of an arena after an invalid header. */
void hv_malloc_heap_visit_chunks(struct hv_malloc_heap *heap, hv_malloc_chunk_fn *visit,
                                 void *data);

/** The chunk of `pointer`, which must be a result of malloc(), from its header alone. False if
 *  that is not the header of a chunk in use. */
bool hv_malloc_heap_find_chunk(struct hv_malloc_heap *heap, hv_addr pointer, struct hv_extent *out);

#endif
