#include "ghc/rts/nonmoving_roots.h"

#include "ghc/closure/thread.h"
#include "ghc/rts/segments.h"

/* Two threads of a parallel collection can both copy a closure, and the loser abandons its copy
 * (copy_tag in rts/sm/Evac.c). The link of that copy still points into the young generation. */
static bool is_stale_link(const struct hv_reader *reader, uint64_t link)
{
    if (!hv_reader_is_in_heap(reader, link))
        return false;
    const struct hv_block_group *group =
        hv_block_groups_find(reader->program->capture->groups, link);
    return !group || !hv_block_group_is_segment(group);
}

/* A new set of the ids of the thread roots, or of the addresses of the roots of another kind. */
static GHashTable *index_roots(const GArray *roots, enum hv_root_kind kind)
{
    GHashTable *keys = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const struct hv_root, root, roots)
        if (root->kind == kind)
            g_hash_table_add(keys,
                             GSIZE_TO_POINTER(kind == HV_ROOT_THREAD ? root->number : root->addr));
    return keys;
}

/* Adds the threads of `addresses` that end a list, or else the others, unless `ids` has them. */
static void add_threads(struct hv_reader *reader, const GArray *addresses, bool is_list_end,
                        GHashTable *ids)
{
    HV_EACH (const hv_addr, addr, addresses) {
        struct hv_closure tso;
        if (hv_closure_load(reader, *addr, &tso))
            continue;
        struct hv_thread thread = hv_thread_decode(reader, &tso);
        if (hv_reader_is_in_heap(reader, thread.next) == is_list_end ||
            is_stale_link(reader, thread.next))
            continue;
        if (g_hash_table_add(ids, GSIZE_TO_POINTER(thread.id)) && !thread.finished)
            g_array_append_vals(reader->program->capture->roots,
                                &(struct hv_root){HV_ROOT_THREAD, *addr, thread.id}, 1);
    }
}

void hv_nonmoving_add_threads(struct hv_reader *reader)
{
    const struct hv_program *program = reader->program;
    g_autoptr(GHashTable) ids = index_roots(program->capture->roots, HV_ROOT_THREAD);
    g_autoptr(GArray) addresses =
        hv_segments_find_closures(reader, HV_TSO, program->layout.tso.size);
    /* An abandoned copy of the last thread of a list has no stale link, so those come last. */
    add_threads(reader, addresses, false, ids);
    add_threads(reader, addresses, true, ids);
}

void hv_nonmoving_add_weak_pointers(struct hv_reader *reader)
{
    const struct hv_program *program = reader->program;
    g_autoptr(GHashTable) listed = index_roots(program->capture->roots, HV_ROOT_WEAK);
    g_autoptr(GArray) addresses = hv_segments_find_closures(
        reader, HV_WEAK, 8 * (program->layout.header_words + HV_WEAK_FIELD_COUNT));
    HV_EACH (const hv_addr, addr, addresses) {
        struct hv_closure weak;
        if (!g_hash_table_contains(listed, GSIZE_TO_POINTER(*addr)) &&
            !hv_closure_load(reader, *addr, &weak) && hv_weak_is_well_formed(&weak) &&
            !is_stale_link(reader, hv_closure_get_payload(&weak)[HV_WEAK_LINK]))
            g_array_append_vals(program->capture->roots, &(struct hv_root){HV_ROOT_WEAK, *addr}, 1);
    }
}
