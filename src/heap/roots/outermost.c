#include "heap/roots/outermost.h"

#include "target/word_set.h"

/* Each start has a breadth-first traversal, since a queue can be prefetched. */
struct traversal {
    const struct hv_live *live;
    struct hv_reader *reader;
    struct hv_word_set *inner;  /* The closures that a traversal from elsewhere has a pointer to. */
    GArray *level, *next_level; /* hv_addr */
    hv_addr start;
    bool has_cycle;            /* Some traversal came back to its start. */
    hv_addr statics_seen[512]; /* A cache of static pointers that need no further work. */
};

/* A corrupt pointer would cost the word set a bitmap. */
HV_INLINE bool is_new_static(struct traversal *traversal, hv_addr addr)
{
    hv_addr *seen = &traversal->statics_seen[addr / 16 % G_N_ELEMENTS(traversal->statics_seen)];
    if (*seen == addr)
        return false;
    *seen = addr;
    return hv_live_get_id(traversal->live, addr) != HV_NO_ID;
}

HV_INLINE void enqueue_fields(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                              size_t count, const struct hv_info *)
{
    struct traversal *traversal = data;
    for (size_t i = 0; i < count && kind != HV_POINTER_SRT; i++) {
        hv_addr addr = hv_untag(slots[i]);
        if (addr == traversal->start)
            traversal->has_cycle = true;
        else if ((hv_reader_is_in_heap(traversal->reader, addr) ||
                  is_new_static(traversal, addr)) &&
                 hv_word_set_add(traversal->inner, addr))
            g_array_append_val(traversal->next_level, addr);
    }
}

static void visit_level(struct traversal *traversal, const hv_addr *addrs, size_t count)
{
    constexpr size_t PREFETCH_DISTANCE = 12;
    struct hv_reader *reader = traversal->reader;
    for (size_t i = 0; i < count; i++) {
        /* The collector lays closures out breadth first, so those of later starts follow. */
        hv_reader_prefetch(reader, i + PREFETCH_DISTANCE < count ? addrs[i + PREFETCH_DISTANCE]
                                                                 : addrs[i] + 128);
        struct hv_closure closure;
        if (!hv_closure_load(reader, addrs[i], &closure) && closure.info->class != HV_CLASS_RUNTIME)
            hv_closure_visit_pointers(reader, &closure, enqueue_fields, traversal);
    }
}

static void traverse_from(struct traversal *traversal, hv_addr start)
{
    if (hv_word_set_has(traversal->inner, start))
        return;
    traversal->start = start;
    visit_level(traversal, &start, 1);
    while (traversal->next_level->len) {
        GArray *level = traversal->next_level;
        traversal->next_level = traversal->level;
        traversal->level = level;
        visit_level(traversal, (const void *)level->data, level->len);
        level->len = 0;
    }
}

/* Traverses from each element that is not yet inner, and removes the inner ones. Returns whether an
 * element was on a cycle. */
static bool remove_inner(const struct hv_live *live, GArray *addrs, bool is_reversed)
{
    HV_AUTO(hv_reader) reader = hv_reader_new(live->program);
    g_autoptr(GArray) level = g_array_new(false, false, sizeof(hv_addr));
    g_autoptr(GArray) next_level = g_array_new(false, false, sizeof(hv_addr));
    struct traversal traversal = {live, reader, hv_word_set_new(), level, next_level};
    for (unsigned i = 0; i < addrs->len; i++)
        traverse_from(&traversal,
                      g_array_index(addrs, hv_addr, is_reversed ? addrs->len - 1 - i : i));
    unsigned kept_count = 0;
    HV_EACH (const hv_addr, addr, addrs)
        if (!hv_word_set_has(traversal.inner, *addr))
            g_array_index(addrs, hv_addr, kept_count++) = *addr;
    g_array_set_size(addrs, kept_count);
    hv_word_set_free(traversal.inner);
    return traversal.has_cycle;
}

/* A traversal stops at inner closures, so it misses an earlier start that it would reach through
 * that start's cycle. No remaining element reaches a later one, so the reverse order is exact. */
void hv_live_filter_outermost(const struct hv_live *live, GArray *addrs)
{
    if (addrs->len > 1 && remove_inner(live, addrs, false) && addrs->len > 1)
        remove_inner(live, addrs, true);
}
