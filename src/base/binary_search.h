/* Searches by upper bound and by rank. GLib's binary search finds only an equal element. */
#ifndef HV_BASE_BINARY_SEARCH_H
#define HV_BASE_BINARY_SEARCH_H

#include "base/base.h"

/** The number of elements whose key is at most `key`. Each element starts with its key, a uint64_t,
 *  and the array is sorted by it. */
static inline size_t hv_find_upper_bound(GArray *sorted, uint64_t key)
{
    size_t stride = g_array_get_element_size(sorted), low = 0, high = sorted->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)(const void *)(sorted->data + middle * stride) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/** The last index whose rank is at most `position`. `ranks` has `count` ascending elements, of
 *  which the first is 0: for each group of items, the number in all earlier groups. */
static inline size_t hv_find_rank_index(const uint32_t *ranks, size_t count, size_t position)
{
    size_t low = 0, high = count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (ranks[middle] <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/** The index of the set bit of `bits` that has `rank` set bits below it. There must be one. */
static inline unsigned hv_find_set_bit(uint64_t bits, size_t rank)
{
    for (; rank; rank--)
        bits &= bits - 1;
    return __builtin_ctzll(bits);
}

/** The g_array_sort() comparator for the order that hv_find_upper_bound() needs. */
static inline int hv_compare_keys(const void *a, const void *b)
{
    return HV_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

#endif
