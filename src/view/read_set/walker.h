/* One thread's part of a walk (view/read_set/walk.h). Walkers share no mutable state: each has its
 * own map and tracer, and visits only the closures that it is given. */
#ifndef HV_VIEW_READ_SET_WALKER_H
#define HV_VIEW_READ_SET_WALKER_H

#include "view/map/builder.h"
#include "view/read_set/tracer.h"

/** Addresses of closures. They can repeat. */
struct hv_addr_list {
    hv_addr *addrs;
    size_t count, capacity;
};

HV_INLINE void hv_addr_list_reserve(struct hv_addr_list *list, size_t capacity)
{
    if (G_UNLIKELY(capacity > list->capacity)) {
        list->capacity = MAX(capacity, 2 * list->capacity);
        list->addrs = g_renew(hv_addr, list->addrs, list->capacity);
    }
}

HV_INLINE void hv_addr_list_append(struct hv_addr_list *list, hv_addr addr)
{
    hv_addr_list_reserve(list, list->count + 1);
    list->addrs[list->count++] = addr;
}

struct hv_walker {
    struct hv_map_builder *builder;
    struct hv_tracer *tracer;
    struct hv_word_set *visited, *queued_statics, *named_statics;
    GArray *info_states;      /**< By the index of the info table. */
    struct hv_addr_list next; /**< What the visited closures point to. The caller empties it. */
    size_t closure_count, max_closure_count;
    bool has_thread_root, has_other_root;
    bool needs_path; /**< How some closure is shown depends on the path to it. */
};

struct hv_walker *hv_walker_new(struct hv_reader *reader, const GArray *roots,
                                const struct hv_map_options *options, size_t max_closure_count);
void hv_walker_free(struct hv_walker *walker);

/** Visits the roots, and appends to `closures` the addresses of those that are whole closures. */
void hv_walker_visit_roots(struct hv_walker *walker, const GArray *roots, GArray *closures);

/** Visits the closures that it has not visited before, until it is stopped. */
void hv_walker_visit(struct hv_walker *walker, const hv_addr *addrs, size_t count);

/** Whether the closure at `addr` is a constructor that takes several times as long as most. */
bool hv_walker_is_slow_closure(const struct hv_walker *walker, hv_addr addr);

static inline bool hv_walker_is_stopped(const struct hv_walker *walker)
{
    return walker->needs_path || walker->closure_count > walker->max_closure_count;
}

/** Traces the nodes that remain in its map. */
void hv_walker_flush(struct hv_walker *walker);

#endif
