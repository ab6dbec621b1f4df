/* One thread's part in marking (mark.h).
 *
 * Its work list contains blocks of the heap, not closures. The collector lays closures out breadth
 * first, so when a block is dequeued most of its closures are pending, and memory is read almost
 * sequentially. Following a pointer changes only the marker's own memory. The closures of a chunk,
 * which is a word of the marks, are then claimed by one atomic operation. Each is therefore scanned
 * once, and counted meanwhile. */
#ifndef HV_HEAP_MARKER_H
#define HV_HEAP_MARKER_H

#include "base/counter_table.h"
#include "ghc/closure/shape_cache.h"
#include "heap/weak_tracker.h"

constexpr size_t HV_CHUNKS_PER_BLOCK = HV_BLOCK_BYTES / HV_BYTES_PER_BITS_WORD;
constexpr size_t HV_MAX_DISTANT_COUNT = 128;
constexpr size_t HV_STATIC_CACHE_SIZE = 4096; /**< For shared statics such as [] and Nothing. */

/** Some closures of one chunk. */
struct hv_chunk_targets {
    uint64_t chunk, mask;
};

struct hv_marker {
    const struct hv_live *live; /**< Receives the marks, static closures and block sizes. */
    struct hv_weak_tracker *weaks;
    bool follows_selectees; /**< Selector thunks are not evaluated. */
    /** No other marker is running. That saves an atomic operation for each cell of a list. */
    bool is_exclusive;
    struct hv_reader *reader;

    struct hv_marker_chunk {
        uint64_t pending; /**< The targets of pointers that have yet to be followed. */
        uint64_t flags;   /**< This marker's part of those of closure_flags.h. */
    } *chunks;
    uint32_t *queue; /**< The blocks that have pending closures, oldest first. */
    size_t head, tail, capacity;
    /** By block: whether it is in `queue`. Setting it defers the block's pending closures. */
    uint8_t *is_queued;
    GArray *statics; /**< hv_addr: the pending static closures. */

    struct hv_counter_table *sites; /**< Complete after hv_marker_flush_sites(). */
    GArray *selectees;   /**< struct hv_root: of the selector thunks that it has evaluated. */
    GArray *undecodable; /**< struct hv_decode_failure. A static closure can be repeated. */

    struct hv_static_set_cache static_cache;
    hv_addr statics_seen[HV_STATIC_CACHE_SIZE];
    /** Of heap closures, whose SRTs have been marked. Each `value` counts the closures that `sites`
     *  still lacks. */
    struct hv_shape_cache shapes;
    struct hv_shape_site {
        const uint64_t *example; /**< The lowest of those closures. */
        uint64_t searchable_mask;
    } shape_sites[HV_SHAPE_CACHE_SIZE];
    /** The offsets of closures in other chunks, which wait while those are prefetched. */
    uint64_t distant[HV_MAX_DISTANT_COUNT + HV_BLOCK_BYTES / 8 * HV_MAX_SHAPE_WORDS];
    size_t distant_count;
};

struct hv_decode_failure {
    hv_addr addr;
    enum hv_decode_status status;
};

/** Sets `*out` even on failure. */
[[nodiscard]] struct hv_error *hv_marker_new(const struct hv_live *live,
                                             struct hv_weak_tracker *weaks,
                                             struct hv_counter_table *sites,
                                             struct hv_marker **out);
void hv_marker_free(struct hv_marker *marker);

/** Makes the targets of `pointers` pending. */
void hv_marker_add_pointers(struct hv_marker *marker, const uint64_t *pointers, size_t count);
void hv_marker_add_targets(struct hv_marker *marker, struct hv_chunk_targets targets);

/** Moves the pending closures of a block to `targets`, an array of `struct hv_chunk_targets`. The
 *  block must not be in the queue. */
void hv_marker_take_targets(struct hv_marker *marker, size_t block, GArray *targets);

static inline bool hv_marker_has_work(const struct hv_marker *marker)
{
    return marker->head < marker->tail || marker->statics->len;
}

/** Scans the pending static closures, and a limited number of blocks. */
void hv_marker_scan_batch(struct hv_marker *marker);

/** Call it once, after the last batch. */
void hv_marker_flush_sites(struct hv_marker *marker);

#endif
