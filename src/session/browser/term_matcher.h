/* Finds all occurrences of one term of a filter in lower-case text, as a bitmap of their offsets.
 * memmem() is many times slower on digits, and its setup would dominate when most rows match. */
#ifndef HV_SESSION_BROWSER_TERM_MATCHER_H
#define HV_SESSION_BROWSER_TERM_MATCHER_H

#include "session/browser/filter_terms.h"

/** A search reads up to this many bytes past the end of its text. */
constexpr size_t HV_MATCHER_PADDING_BYTES = 64;

/** The number of words in the bitmap of a text. */
static inline size_t hv_occurrences_get_word_count(size_t text_bytes)
{
    return text_bytes / 64 + 2;
}

/** Sets the bits of `occurrences` for the offsets from `start` to `end`. The text must end with a
 *  byte that `term` lacks. */
void hv_occurrences_find(const struct hv_filter_term *term, const char *text, size_t start,
                         size_t end, uint64_t *occurrences);

/** Returns whether any offset from `start` to `end` is an occurrence. */
HV_INLINE bool hv_occurrences_test_range(const uint64_t *occurrences, size_t start, size_t end)
{
    const uint64_t *word = &occurrences[start / 64];
    size_t bit_count = end - start;
    for (unsigned shift = start % 64;; word++, bit_count -= 64) {
        uint64_t bits = word[0] >> shift | word[1] << 1 << (63 - shift);
        if (G_LIKELY(bit_count < 64))
            return bits & ((UINT64_C(1) << bit_count) - 1);
        if (bits)
            return true;
    }
}

#endif
