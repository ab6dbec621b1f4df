#include "session/browser/term_matcher.h"

#include "base/byte_vector.h"

/** The first two and the last two bytes of a term, which are compared before the rest. */
struct probes {
    hv_bytes16 bytes[4]; /* Each has one byte of the term in all lanes. */
    size_t offsets[4];
};

static struct probes make_probes(const struct hv_filter_term *term)
{
    size_t last = term->length - 1, second = MIN(1, last);
    struct probes probes = {.offsets = {0, second, last - second, last}};
    for (size_t i = 0; i < G_N_ELEMENTS(probes.bytes); i++)
        probes.bytes[i] = (hv_bytes16){} + (uint8_t)term->text[probes.offsets[i]];
    return probes;
}

HV_INLINE hv_bytes16 compare_probe(const struct probes *probes, const char *text, size_t index)
{
    return (hv_bytes16)(hv_bytes16_load(text + probes->offsets[index]) == probes->bytes[index]);
}

/* Returns a bit for each of 16 offsets. */
HV_INLINE uint64_t find_candidates(const struct probes *probes, const char *text)
{
    return hv_bytes16_get_high_bits(
        compare_probe(probes, text, 0) & compare_probe(probes, text, 1) &
        compare_probe(probes, text, 2) & compare_probe(probes, text, 3));
}

static uint64_t verify_candidates(const struct hv_filter_term *term, const char *text, size_t base,
                                  uint64_t candidates)
{
    for (uint64_t rest = candidates; rest; rest &= rest - 1) {
        size_t offset = base + __builtin_ctzll(rest);
        if ((term->starts_word && offset && g_ascii_isalnum(text[offset - 1])) ||
            (term->ends_word && g_ascii_isalnum(text[offset + term->length])) ||
            memcmp(text + offset, term->text, term->length) != 0)
            candidates ^= rest & -rest;
    }
    return candidates;
}

void hv_occurrences_find(const struct hv_filter_term *term, const char *text, size_t start,
                         size_t end, uint64_t *occurrences)
{
    constexpr size_t PREFETCH_BYTES = 2048;
    const struct probes probes = make_probes(term);
    bool are_probes_exact =
        term->length <= G_N_ELEMENTS(probes.bytes) && !term->starts_word && !term->ends_word;
    size_t base = start / 64 * 64;
    for (size_t length = term->length; base + length < end; base += 64) {
        const char *window = text + base;
        __builtin_prefetch(window + PREFETCH_BYTES);
        uint64_t bits = find_candidates(&probes, window) |
                        find_candidates(&probes, window + 16) << 16 |
                        find_candidates(&probes, window + 32) << 32 |
                        find_candidates(&probes, window + 48) << 48;
        occurrences[base / 64] =
            are_probes_exact || G_LIKELY(!bits) ? bits : verify_candidates(term, text, base, bits);
    }
    for (; base / 64 < hv_occurrences_get_word_count(end); base += 64)
        occurrences[base / 64] = 0;
}
