/* Bit sets of closure ids. Insertions are atomic, so the workers of a pass can share a set. */
#ifndef HV_ANALYSIS_COMMON_ID_SET_H
#define HV_ANALYSIS_COMMON_ID_SET_H

#include "heap/live_set.h"

/** Returns an empty set with capacity for every id of `live`. Release it with g_free(). */
static inline uint64_t *hv_set_new(const struct hv_live *live)
{
    return g_new0(uint64_t, live->count / 64 + 1);
}

HV_INLINE bool hv_set_has(const uint64_t *set, uint32_t id)
{
    return __atomic_load_n(&set[id / 64], __ATOMIC_RELAXED) >> id % 64 & 1;
}

/** Adds the id `64 * word + i` for each bit `i` that is set in `bits`. */
HV_INLINE void hv_set_add_word(uint64_t *set, size_t word, uint64_t bits)
{
    if (bits & ~__atomic_load_n(&set[word], __ATOMIC_RELAXED))
        __atomic_fetch_or(&set[word], bits, __ATOMIC_RELAXED);
}

HV_INLINE void hv_set_add(uint64_t *set, uint32_t id)
{
    hv_set_add_word(set, id / 64, UINT64_C(1) << id % 64);
}

/** Adds `id`, and returns whether it was absent. */
HV_INLINE bool hv_set_try_add(uint64_t *set, uint32_t id)
{
    uint64_t bit = UINT64_C(1) << id % 64;
    return !hv_set_has(set, id) && !(__atomic_fetch_or(&set[id / 64], bit, __ATOMIC_RELAXED) & bit);
}

uint32_t hv_set_count(const struct hv_live *live, const uint64_t *set);

#endif
