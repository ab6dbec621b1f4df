/* The edges of the heap's reference graph, whose nodes are the ids of the live closures.
 *
 * A weak pointer has no outgoing edges. Its key retains the weak pointer, its value and its
 * finalizers. A static key is never collected, so what it retains is added to the roots. Unless the
 * scope has `statics`, edges to static closures that have no pointers, such as [], are omitted. */
#ifndef HV_ANALYSIS_GRAPH_REFERENCES_H
#define HV_ANALYSIS_GRAPH_REFERENCES_H

#include "analysis/common/scope.h"

/** Returns a bound on the number of a closure's pointers. The word of an info pointer accounts for
 *  its SRT. */
HV_INLINE uint64_t hv_closure_get_max_pointer_count(const struct hv_closure *closure)
{
    return closure->info->class == HV_CLASS_BYTES ? 0 : closure->size_words;
}

/** Returns whether a graph without `statics` has the edges to the static closure `closure`. */
bool hv_static_closure_has_pointers(struct hv_reader *reader, const struct hv_closure *closure);

/** One worker's cache of static closures, which are few, frequently referenced and slow to look
 *  up. */
struct hv_static_targets {
    const struct hv_scope *scope;
    struct hv_static_target {
        hv_addr addr;
        uint32_t id; /**< HV_NO_ID if edges to it are omitted. */
    } entries[2048];
};

/** Returns a new array, with a cache for each worker of the scope's heap. */
struct hv_static_targets *hv_static_targets_new(const struct hv_scope *scope);

uint32_t hv_static_targets_find(const struct hv_static_targets *statics, struct hv_reader *reader,
                                hv_addr addr);

/** Returns the target of an edge to the untagged address `addr`, or HV_NO_ID if there is none. */
HV_INLINE uint32_t hv_edge_get_target(const struct hv_live *live, struct hv_static_targets *statics,
                                      struct hv_reader *reader, hv_addr addr)
{
    if (addr - live->heap_start < live->heap_bytes)
        return hv_live_get_id(live, addr);
    struct hv_static_target *entry = &statics->entries[addr / 8 % G_N_ELEMENTS(statics->entries)];
    if (G_UNLIKELY(entry->addr != addr))
        *entry = (struct hv_static_target){addr, hv_static_targets_find(statics, reader, addr)};
    return entry->id;
}

constexpr unsigned HV_MAX_WEAK_EDGE_COUNT = 5;

/** A weak pointer and its fields, untagged or 0. The key is included, as it can be an indirection
 *  to the live key. */
struct hv_weak_edges {
    hv_addr addrs[HV_MAX_WEAK_EDGE_COUNT];
    unsigned count;
};

/** Returns the targets of the edges that `weak` adds to its key. */
struct hv_weak_edges hv_weak_get_edges(struct hv_reader *reader, const struct hv_weak *weak);

/** Finds the weak pointers of heap closures that are visited in address order. Zero-initialize. */
struct hv_weak_cursor {
    hv_addr next_key;
};

/** A range of the live set's `weaks`. */
struct hv_weak_range {
    const struct hv_weak *items;
    size_t count;
};

struct hv_weak_range hv_weak_cursor_seek(struct hv_weak_cursor *cursor, const struct hv_live *live,
                                         hv_addr key);

/** Returns the weak pointers that add edges to the closure `id`, which is at `addr`. */
HV_INLINE struct hv_weak_range hv_weak_cursor_find(struct hv_weak_cursor *cursor,
                                                   const struct hv_live *live, uint32_t id,
                                                   hv_addr addr)
{
    return G_UNLIKELY(addr >= cursor->next_key) && id < live->heap_count
               ? hv_weak_cursor_seek(cursor, live, addr)
               : (struct hv_weak_range){};
}

/** Appends ids of `live` to `roots`: its own roots, in order, then those of static weak keys. */
void hv_append_graph_roots(const struct hv_live *live, GArray *roots);

#endif
