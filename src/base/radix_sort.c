#include "base/radix_sort.h"

constexpr int DIGIT_BITS = 11;
constexpr size_t BUCKET_COUNT = 1 << DIGIT_BITS;

/* One pass: a counting sort by the digit at `shift`. */
static void scatter_by_digit(const uint64_t *from, uint64_t *to, size_t count, size_t item_words,
                             int shift, uint64_t digit_mask)
{
    const uint64_t *end = from + count * item_words;
    size_t offsets[BUCKET_COUNT + 1] = {};
    for (const uint64_t *item = from; item < end; item += item_words)
        offsets[(*item >> shift & digit_mask) + 1] += item_words;
    for (size_t digit = 1; digit < BUCKET_COUNT; digit++)
        offsets[digit] += offsets[digit - 1];
    for (const uint64_t *item = from; item < end; item += item_words) {
        size_t *offset = &offsets[*item >> shift & digit_mask];
        to[*offset] = item[0];
        to[*offset + item_words - 1] = item[item_words - 1];
        *offset += item_words;
    }
}

void hv_radix_sort(uint64_t *items, uint64_t *scratch, size_t count, size_t item_words,
                   uint64_t key_mask)
{
    uint64_t unsorted = 0; /* The bits in which some keys differ. */
    bool has_descent = false;
    for (size_t i = 1; i < count; i++) {
        unsorted |= (items[i * item_words] ^ items[0]) & key_mask;
        has_descent |=
            (items[i * item_words] & key_mask) < (items[(i - 1) * item_words] & key_mask);
    }
    if (!has_descent)
        return;
    uint64_t *from = items, *to = scratch;
    while (unsorted) {
        int shift = __builtin_ctzll(unsorted);
        uint64_t digit_mask = unsorted >> shift & (BUCKET_COUNT - 1);
        scatter_by_digit(from, to, count, item_words, shift, digit_mask);
        unsorted &= ~(digit_mask << shift);
        uint64_t *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * item_words * sizeof *items);
}
