/* A set of the words of a target's address space: a bitmap for each span that has any. */
#ifndef HV_TARGET_WORD_SET_H
#define HV_TARGET_WORD_SET_H

#include "target/address_ranges.h"

constexpr uint64_t HV_WORD_SET_SPAN_BYTES = 1 << 20;
constexpr size_t HV_WORD_SET_CACHE_SIZE = 1024;

struct hv_word_set {
    GHashTable *bitmaps; /**< By the number of the span. */
    struct hv_cached_bitmap {
        uint64_t number;
        uint64_t *bits;
    } cache[HV_WORD_SET_CACHE_SIZE];
};

struct hv_word_set *hv_word_set_new(void);
void hv_word_set_free(struct hv_word_set *set);

/** Creates the bitmap of span `number` if the set has none. */
uint64_t *hv_word_set_ensure_bitmap(struct hv_word_set *set, uint64_t number);

/** Returns the 64 bits among which is that of `addr`. */
HV_INLINE uint64_t *hv_word_set_get_bits(struct hv_word_set *set, hv_addr addr)
{
    uint64_t number = addr / HV_WORD_SET_SPAN_BYTES;
    struct hv_cached_bitmap *cached = &set->cache[number % HV_WORD_SET_CACHE_SIZE];
    if (G_UNLIKELY(cached->number != number || !cached->bits))
        *cached = (struct hv_cached_bitmap){number, hv_word_set_ensure_bitmap(set, number)};
    return cached->bits + addr % HV_WORD_SET_SPAN_BYTES / 512;
}

HV_INLINE bool hv_word_set_has(struct hv_word_set *set, hv_addr addr)
{
    return *hv_word_set_get_bits(set, addr) >> addr / 8 % 64 & 1;
}

/** Adds the word at `addr`. Returns false if the set already had it. */
HV_INLINE bool hv_word_set_add(struct hv_word_set *set, hv_addr addr)
{
    uint64_t *bits = hv_word_set_get_bits(set, addr), bit = UINT64_C(1) << addr / 8 % 64;
    bool is_new = !(*bits & bit);
    *bits |= bit;
    return is_new;
}

HV_INLINE void hv_word_set_add_range(struct hv_word_set *set, hv_addr addr, uint64_t word_count)
{
    while (word_count) {
        uint64_t shift = addr / 8 % 64, run_length = MIN(word_count, 64 - shift);
        *hv_word_set_get_bits(set, addr) |= UINT64_MAX >> (64 - run_length) << shift;
        addr += 8 * run_length;
        word_count -= run_length;
    }
}

void hv_word_set_add_all(struct hv_word_set *set, const struct hv_word_set *other);

typedef void hv_word_run_fn(void *data, hv_addr start, hv_addr end);

/** Visits in address order the set's words in the page-aligned `range`. A run of them can be
 *  divided. Several threads can call it at once. */
void hv_word_set_visit_range(const struct hv_word_set *set, struct hv_extent range,
                             hv_word_run_fn *visit, void *data);

/** Appends to `pages` those that contain any of the set's words. */
void hv_word_set_list_pages(const struct hv_word_set *set, GArray *pages);

/** Adds the set's words to the disjoint `extents`, which stay disjoint. */
void hv_word_set_merge_into(const struct hv_word_set *set, GArray *extents);

#endif
