#include "ghc/rts/ghc_debug_roots.h"

#include "ghc/closure/thread.h"

static bool has_threads(const GArray *roots)
{
    HV_EACH (const struct hv_root, root, roots)
        if (root->kind == HV_ROOT_THREAD)
            return true;
    return false;
}

static void add_linked_weaks(struct hv_reader *reader, hv_addr addr, GHashTable *seen)
{
    for (struct hv_closure weak;
         hv_reader_is_in_heap(reader, addr) && g_hash_table_add(seen, GSIZE_TO_POINTER(addr)) &&
         !hv_closure_load(reader, addr, &weak) && hv_weak_is_well_formed(&weak);
         addr = hv_untag(hv_closure_get_payload(&weak)[HV_WEAK_LINK]))
        if (weak.info->record.type == HV_WEAK)
            g_array_append_vals(reader->program->capture->roots,
                                &(struct hv_root){HV_ROOT_WEAK, addr}, 1);
}

void hv_debug_roots_complete(struct hv_program *program)
{
    GArray *roots = program->capture->roots;
    if (hv_source_has_capability(program->source, HV_CAP_ROOT_KINDS) || has_threads(roots))
        return;
    HV_AUTO(hv_reader) reader = hv_reader_new(program);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    for (size_t i = 0, count = roots->len; i < count; i++) {
        struct hv_root *root = &g_array_index(roots, struct hv_root, i);
        struct hv_closure closure;
        if (root->kind != HV_ROOT_RUNTIME || !hv_reader_is_in_heap(reader, root->addr) ||
            hv_closure_load(reader, root->addr, &closure))
            continue;
        if (closure.info->record.type == HV_TSO)
            *root =
                (struct hv_root){HV_ROOT_THREAD, root->addr, hv_thread_decode(reader, &closure).id};
        else if (closure.info->record.type == HV_WEAK)
            add_linked_weaks(reader, root->addr, seen);
    }
}
