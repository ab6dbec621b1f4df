/* String views: slices of a line, which point into its buffer. */
#ifndef HV_PROFILE_READERS_STRING_VIEW_H
#define HV_PROFILE_READERS_STRING_VIEW_H

#include "base/byte_vector.h"

struct hv_string_view {
    const char *start, *end;
};

#define HV_STRING_VIEW(literal) \
    ((struct hv_string_view){(literal), &(literal)[sizeof(literal) - 1]})

HV_INLINE size_t hv_string_view_get_size(struct hv_string_view view)
{
    return view.end - view.start;
}

HV_INLINE bool hv_string_view_is_empty(struct hv_string_view view)
{
    return view.start == view.end;
}

HV_INLINE struct hv_string_view hv_string_view_make(const char *text)
{
    return (struct hv_string_view){text, text + strlen(text)};
}

HV_INLINE bool hv_string_view_has_prefix(struct hv_string_view view, const char *prefix)
{
    size_t size = strlen(prefix);
    return hv_string_view_get_size(view) >= size && memcmp(view.start, prefix, size) == 0;
}

HV_INLINE bool hv_string_view_equals(struct hv_string_view view, const char *text)
{
    return hv_string_view_get_size(view) == strlen(text) && hv_string_view_has_prefix(view, text);
}

/** Where `text` first occurs, or nullptr. */
HV_INLINE const char *hv_string_view_find(struct hv_string_view view, const char *text)
{
    return memmem(view.start, hv_string_view_get_size(view), text, strlen(text));
}

HV_INLINE bool hv_is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

/* Words and padding vary in length, so a byte loop would end in a mispredicted branch, and those
 * would take half of the time of folding. They are scanned in SIMD blocks instead. */

enum hv_char_class { HV_CHAR_BLANK, HV_CHAR_NON_BLANK, HV_CHAR_DIGIT };
constexpr size_t HV_SCAN_BLOCK_BYTES = sizeof(hv_bytes16);

HV_INLINE bool hv_char_class_contains(enum hv_char_class char_class, char byte)
{
    return char_class == HV_CHAR_DIGIT ? (uint8_t)(byte - '0') < 10
                                       : hv_is_blank(byte) == (char_class == HV_CHAR_BLANK);
}

/** A mask with one bit for each byte of `block` that is not in `char_class`. */
HV_INLINE unsigned hv_find_char_class_mismatches(enum hv_char_class char_class, const char *block)
{
    hv_bytes16 text = hv_bytes16_load(block);
    if (char_class == HV_CHAR_DIGIT)
        return hv_bytes16_get_high_bits((hv_bytes16)(text - '0' >= 10));
    unsigned blanks = hv_bytes16_get_high_bits((hv_bytes16)((text == ' ') | (text == '\t')));
    return char_class == HV_CHAR_BLANK ? blanks ^ 0xffff : blanks;
}

/** The end of the `char_class` span at the start of `view`. */
HV_INLINE const char *hv_find_span_end(struct hv_string_view view, enum hv_char_class char_class)
{
    for (; hv_string_view_get_size(view) >= HV_SCAN_BLOCK_BYTES;
         view.start += HV_SCAN_BLOCK_BYTES) {
        unsigned mismatches = hv_find_char_class_mismatches(char_class, view.start);
        if (mismatches)
            return view.start + __builtin_ctz(mismatches);
    }
    while (view.start < view.end && hv_char_class_contains(char_class, *view.start))
        view.start++;
    return view.start;
}

/** The start of the `char_class` span at the end of `view`. */
HV_INLINE const char *hv_find_span_start(struct hv_string_view view, enum hv_char_class char_class)
{
    for (; hv_string_view_get_size(view) >= HV_SCAN_BLOCK_BYTES; view.end -= HV_SCAN_BLOCK_BYTES) {
        unsigned mismatches =
            hv_find_char_class_mismatches(char_class, view.end - HV_SCAN_BLOCK_BYTES);
        if (mismatches)
            return view.end - HV_SCAN_BLOCK_BYTES + (32 - __builtin_clz(mismatches));
    }
    while (view.start < view.end && hv_char_class_contains(char_class, view.end[-1]))
        view.end--;
    return view.end;
}

HV_INLINE void hv_string_view_trim_start(struct hv_string_view *view)
{
    view->start = hv_find_span_end(*view, HV_CHAR_BLANK);
}

HV_INLINE void hv_string_view_trim_end(struct hv_string_view *view)
{
    view->end = hv_find_span_start(*view, HV_CHAR_BLANK);
}

/** Removes a word, and the blanks after it, from the start of `rest`. */
HV_INLINE struct hv_string_view hv_string_view_pop_word(struct hv_string_view *rest)
{
    struct hv_string_view word = {rest->start, hv_find_span_end(*rest, HV_CHAR_NON_BLANK)};
    rest->start = word.end;
    hv_string_view_trim_start(rest);
    return word;
}

/** The value of the `count` digits (1 to 8) before `end`; the 8 bytes before `end` must be
 *  readable. SWAR: digits are combined in pairs, then in fours, then all together. */
HV_INLINE uint64_t hv_parse_short_number(const char *end, size_t count)
{
    uint64_t digits;
    memcpy(&digits, end - sizeof digits, sizeof digits);
    digits &= UINT64_C(0x0f0f0f0f0f0f0f0f) << 8 * (sizeof digits - count);
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (digits * 10000 + (digits >> 32)) & UINT32_MAX;
}

/** Removes the digits from the end of `rest`. False if there are none, or too many for 64 bits. */
HV_INLINE bool hv_string_view_pop_last_number(struct hv_string_view *rest, uint64_t *out)
{
    struct hv_string_view digits = {hv_find_span_start(*rest, HV_CHAR_DIGIT), rest->end};
    size_t count = hv_string_view_get_size(digits);
    if (count == 0 || count > 19)
        return false;
    if (count <= sizeof *out && hv_string_view_get_size(*rest) >= sizeof *out) {
        *out = hv_parse_short_number(digits.end, count);
    } else {
        *out = 0;
        for (const char *digit = digits.start; digit < digits.end; digit++)
            *out = *out * 10 + (*digit - '0');
    }
    rest->end = digits.start;
    return true;
}

#endif
