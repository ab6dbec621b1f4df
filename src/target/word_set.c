#include "target/word_set.h"

#include "target/memory.h"

static constexpr size_t BITMAP_WORD_COUNT = HV_WORD_SET_SPAN_BYTES / 512;

struct hv_word_set *hv_word_set_new(void)
{
    struct hv_word_set *set = g_new0(struct hv_word_set, 1);
    set->bitmaps = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    return set;
}

void hv_word_set_free(struct hv_word_set *set)
{
    g_hash_table_unref(set->bitmaps);
    g_free(set);
}

uint64_t *hv_word_set_ensure_bitmap(struct hv_word_set *set, uint64_t number)
{
    uint64_t *bits = g_hash_table_lookup(set->bitmaps, GSIZE_TO_POINTER(number));
    if (!bits) {
        bits = g_new0(uint64_t, BITMAP_WORD_COUNT);
        g_hash_table_insert(set->bitmaps, GSIZE_TO_POINTER(number), bits);
    }
    return bits;
}

static void add_bitmap(void *number, void *other_bits, void *set)
{
    uint64_t *bits = hv_word_set_ensure_bitmap(set, GPOINTER_TO_SIZE(number));
    for (size_t i = 0; i < BITMAP_WORD_COUNT; i++)
        bits[i] |= ((const uint64_t *)other_bits)[i];
}

void hv_word_set_add_all(struct hv_word_set *set, const struct hv_word_set *other)
{
    g_hash_table_foreach(other->bitmaps, add_bitmap, set);
}

/* `bits` describes the 64 words from `start`. */
static void visit_runs(hv_addr start, uint64_t bits, hv_word_run_fn *visit, void *data)
{
    while (bits) {
        uint64_t first = __builtin_ctzll(bits), end = first + __builtin_ctzg(~(bits >> first), 64);
        visit(data, start + 8 * first, start + 8 * end);
        bits &= bits + (UINT64_C(1) << first); /* The carry clears the lowest run. */
    }
}

void hv_word_set_visit_range(const struct hv_word_set *set, struct hv_extent range,
                             hv_word_run_fn *visit, void *data)
{
    for (hv_addr start = range.start, end; start < range.end; start = end) {
        uint64_t number = start / HV_WORD_SET_SPAN_BYTES;
        const uint64_t *bits = g_hash_table_lookup(set->bitmaps, GSIZE_TO_POINTER(number));
        end = MIN(range.end, (number + 1) * HV_WORD_SET_SPAN_BYTES);
        for (hv_addr addr = start; bits && addr < end; addr += 512)
            visit_runs(addr, bits[addr % HV_WORD_SET_SPAN_BYTES / 512], visit, data);
    }
}

static void list_span_pages(void *number, void *bitmap, void *pages)
{
    const uint64_t *bits = bitmap;
    for (size_t i = 0; i < BITMAP_WORD_COUNT; i++) {
        hv_addr page =
            (GPOINTER_TO_SIZE(number) * HV_WORD_SET_SPAN_BYTES + 512 * i) & -(hv_addr)HV_PAGE_BYTES;
        if (bits[i])
            hv_extents_add(pages, page, page + HV_PAGE_BYTES);
    }
}

void hv_word_set_list_pages(const struct hv_word_set *set, GArray *pages)
{
    g_hash_table_foreach(set->bitmaps, list_span_pages, pages);
}

static void add_run(void *extents, hv_addr start, hv_addr end)
{
    hv_extents_add(extents, start, end);
}

void hv_word_set_merge_into(const struct hv_word_set *set, GArray *extents)
{
    g_autoptr(GArray) pages = hv_extents_new(), runs = hv_extents_new();
    hv_word_set_list_pages(set, pages);
    hv_extents_merge(pages);
    HV_EACH (const struct hv_extent, range, pages)
        hv_word_set_visit_range(set, *range, add_run, runs);
    hv_extents_unite(extents, runs);
}
