#include "heap/bounded_walk.h"

struct search {
    struct hv_reader *reader;
    struct hv_bounded_walk *walk;
    GHashTable *seen;
    GQueue queue;
};

static void enqueue_pointers(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                             size_t count, const struct hv_info *)
{
    struct search *search = data;
    for (size_t i = 0; i < count && kind != HV_POINTER_WEAK_KEY && kind != HV_POINTER_WEAK_VALUE;
         i++) {
        void *addr = (void *)hv_untag(slots[i]);
        bool in_heap = hv_reader_is_in_heap(search->reader, (hv_addr)addr);
        bool uses_budget = in_heap || !search->walk->targets;
        if (!addr || (uses_budget && !search->walk->budget) ||
            !g_hash_table_add(search->seen, addr))
            continue;
        if (search->walk->targets)
            g_hash_table_remove(search->walk->targets, addr);
        search->walk->budget -= uses_budget;
        if (uses_budget)
            g_queue_push_tail(&search->queue, addr);
        else
            g_queue_push_head(&search->queue, addr);
    }
}

static bool is_finished(const struct search *search)
{
    const struct hv_bounded_walk *walk = search->walk;
    return !search->queue.length ||
           (walk->targets ? !g_hash_table_size(walk->targets) : walk->has_decode_error);
}

void hv_bounded_walk_run(struct hv_reader *reader, const struct hv_root *roots, size_t root_count,
                         struct hv_bounded_walk *walk)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    struct search search = {reader, walk, seen, G_QUEUE_INIT};
    uint64_t max_array_words = reader->max_array_words;
    reader->max_array_words = MAX(walk->budget, 1);
    for (size_t i = 0; i < root_count; i++)
        if (roots[i].kind != HV_ROOT_WEAK)
            enqueue_pointers(&search, HV_POINTER_FIELD, &roots[i].addr, 1, nullptr);
    while (!is_finished(&search)) {
        struct hv_closure closure;
        if (hv_closure_load(reader, (hv_addr)g_queue_pop_head(&search.queue), &closure) ||
            hv_closure_visit_stored_pointers(reader, &closure, enqueue_pointers, &search))
            walk->has_decode_error = true;
    }
    g_queue_clear(&search.queue);
    reader->max_array_words = max_array_words;
}
