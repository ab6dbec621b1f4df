#include "analysis/graph/references.h"

#include "base/binary_search.h"

static void detect_pointer(void *found, enum hv_pointer_kind, const uint64_t *slots, size_t count,
                           const struct hv_info *)
{
    for (size_t i = 0; i < count; i++)
        *(bool *)found |= slots[i] != 0;
}

bool hv_static_closure_has_pointers(struct hv_reader *reader, const struct hv_closure *closure)
{
    bool found = false;
    hv_closure_visit_pointers(reader, closure, detect_pointer, &found);
    return found;
}

struct hv_static_targets *hv_static_targets_new(const struct hv_scope *scope)
{
    struct hv_static_targets *caches = g_new0(struct hv_static_targets, scope->heap->worker_count);
    for (unsigned i = 0; i < scope->heap->worker_count; i++) {
        caches[i].scope = scope;
        caches[i].entries[0].id = HV_NO_ID; /* For the null pointer. */
    }
    return caches;
}

uint32_t hv_static_targets_find(const struct hv_static_targets *statics, struct hv_reader *reader,
                                hv_addr addr)
{
    uint32_t id = hv_live_get_static_id(statics->scope->live, addr);
    if (id == HV_NO_ID || statics->scope->statics)
        return id;
    struct hv_closure closure;
    return hv_closure_load(reader, addr, &closure) == HV_DECODE_OK &&
                   hv_static_closure_has_pointers(reader, &closure)
               ? id
               : HV_NO_ID;
}

static void append_weak_edges(void *data, enum hv_pointer_kind, const uint64_t *slots, size_t count,
                              const struct hv_info *)
{
    struct hv_weak_edges *weak_edges = data;
    for (size_t i = 0; i < count && weak_edges->count < HV_MAX_WEAK_EDGE_COUNT; i++)
        weak_edges->addrs[weak_edges->count++] = hv_untag(slots[i]);
}

struct hv_weak_edges hv_weak_get_edges(struct hv_reader *reader, const struct hv_weak *weak)
{
    struct hv_weak_edges weak_edges = {{weak->weak}, 1};
    struct hv_closure closure;
    if (hv_closure_load(reader, weak->weak, &closure) == HV_DECODE_OK)
        hv_closure_visit_pointers(reader, &closure, append_weak_edges, &weak_edges);
    return weak_edges;
}

struct hv_weak_range hv_weak_cursor_seek(struct hv_weak_cursor *cursor, const struct hv_live *live,
                                         hv_addr key)
{
    const struct hv_weak *weaks = (const void *)live->weaks->data;
    size_t first = hv_find_upper_bound(live->weaks, key - 1);
    size_t end = hv_find_upper_bound(live->weaks, key);
    cursor->next_key = end < live->weaks->len ? weaks[end].key : UINT64_MAX;
    return (struct hv_weak_range){first < end ? weaks + first : nullptr, end - first};
}

static void append_root(const struct hv_live *live, GArray *roots, hv_addr addr)
{
    uint32_t id = hv_live_get_id(live, addr);
    if (id != HV_NO_ID)
        g_array_append_val(roots, id);
}

void hv_append_graph_roots(const struct hv_live *live, GArray *roots)
{
    HV_EACH (struct hv_root, root, live->roots)
        append_root(live, roots, root->addr);
    HV_AUTO(hv_reader) reader = hv_reader_new(live->program);
    HV_EACH (struct hv_weak, weak, live->weaks) {
        if (hv_live_get_id(live, weak->key) < live->heap_count)
            continue;
        struct hv_weak_edges weak_edges = hv_weak_get_edges(reader, weak);
        for (unsigned i = 0; i < weak_edges.count; i++)
            append_root(live, roots, weak_edges.addrs[i]);
    }
}
