#include "analysis/graph/forest_heads.h"

#include "analysis/graph/references.h"
#include "base/page_allocator.h"

/** In words of a bit set. A prime, since the cells of a list often have a constant stride. */
static constexpr size_t HEAD_INTERVAL = 251;
/** The part of such a word that becomes heads: enough for a cell and its element. */
static constexpr uint64_t INTERVAL_MASK = 0xff;

static void add_address(const struct hv_live *set, hv_addr addr)
{
    uint64_t offset = addr - set->heap_start;
    if (offset < set->heap_bytes)
        set->bits[offset / HV_BYTES_PER_BITS_WORD] |= UINT64_C(1) << offset / 8 % 64;
}

static void add_roots_and_weak_edges(const struct hv_live *set)
{
    HV_EACH (const struct hv_root, root, set->roots)
        add_address(set, root->addr);
    HV_AUTO(hv_reader) reader = hv_reader_new(set->program);
    HV_EACH (const struct hv_weak, weak, set->weaks) {
        add_address(set, weak->key);
        struct hv_weak_edges edges = hv_weak_get_edges(reader, weak);
        for (unsigned i = 0; i < edges.count; i++)
            add_address(set, edges.addrs[i]);
    }
}

static void select_heads(const void *data, uint64_t *bits, size_t first_word, size_t end_word)
{
    const struct hv_live *live = data;
    for (size_t word = first_word + (HEAD_INTERVAL - first_word % HEAD_INTERVAL) % HEAD_INTERVAL;
         word < end_word; word += HEAD_INTERVAL)
        bits[word] |= INTERVAL_MASK;
    for (size_t word = first_word; word < end_word; word++)
        bits[word] = (bits[word] | live->flags[word]) & live->bits[word];
}

struct hv_error *hv_forest_heads_new(const struct hv_live *live, unsigned worker_count,
                                     struct hv_forest_heads **out)
{
    HV_AUTO(hv_forest_heads) heads = g_new(struct hv_forest_heads, 1);
    struct hv_live *set = &heads->set;
    *set = *live;
    HV_TRY(hv_live_allocate_bits(set));
    add_roots_and_weak_edges(set);
    set->heap_count = hv_live_fill_bits(set, worker_count, select_heads, live);
    set->count = set->heap_count + (live->count - live->heap_count);
    *out = g_steal_pointer(&heads);
    return nullptr;
}

void hv_forest_heads_free(struct hv_forest_heads *heads)
{
    if (!heads)
        return;
    hv_pages_free(heads->set.bits);
    hv_pages_free(heads->set.ranks);
    g_free(heads);
}
