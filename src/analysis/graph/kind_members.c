#include "analysis/graph/kind_members.h"

#include "base/page_allocator.h"

struct classification {
    const struct hv_kinds *kinds;
    uint32_t *kinds_by_id;
};

static void classify_slice(void *data, struct hv_pass pass)
{
    const struct classification *classification = data;
    struct hv_closure closure;
    for (uint32_t id; hv_pass_next(&pass, &id, &closure);)
        classification->kinds_by_id[id] = hv_kinds_lookup(classification->kinds, &closure);
}

struct hv_error *hv_kind_members_new(const struct hv_scope *scope, const struct hv_kinds *kinds,
                                     struct hv_kind_members **out)
{
    static const char purpose[] = "the index of keys";
    uint32_t closure_count = scope->live->heap_count;
    size_t size_bytes = ((size_t)closure_count + 1) * sizeof(uint32_t);
    HV_AUTO_PAGES uint32_t *kinds_by_id = hv_pages_new(size_bytes, HV_PAGES_DENSE);
    HV_AUTO_PAGES uint32_t *ids = hv_pages_new(size_bytes, HV_PAGES_DENSE);
    if (!kinds_by_id || !ids)
        return hv_pages_make_error(2 * size_bytes, purpose);
    HV_TRY(hv_pass_run(&(struct hv_scope){scope->heap, scope->live}, "indexing keys",
                       classify_slice, &(struct classification){kinds, kinds_by_id}));

    /* A counting sort, in which `offsets[k + 1]` moves from the start of kind `k` to its end. */
    uint32_t *offsets = g_new0(uint32_t, kinds->count + 1);
    for (uint32_t kind = 1; kind < kinds->count; kind++)
        offsets[kind + 1] = offsets[kind] + (uint32_t)kinds->kinds[kind - 1].heap.count;
    for (uint32_t id = 0; id < closure_count; id++)
        ids[offsets[kinds_by_id[id] + 1]++] = id;
    *out = g_new(struct hv_kind_members, 1);
    **out = (struct hv_kind_members){offsets, g_steal_pointer(&ids)};
    return nullptr;
}

void hv_kind_members_free(struct hv_kind_members *members)
{
    if (!members)
        return;
    g_free(members->offsets);
    hv_pages_free(members->ids);
    g_free(members);
}
