/* LSD radix sort. For millions of items it is several times as fast as GLib's merge sort. */
#ifndef HV_BASE_RADIX_SORT_H
#define HV_BASE_RADIX_SORT_H

#include "base/base.h"

/** Stable sort of `count` items of `item_words` words each, 1 or 2, by the bits of their first word
 *  that are in `key_mask`. `scratch` is as large as `items`. */
void hv_radix_sort(uint64_t *items, uint64_t *scratch, size_t count, size_t item_words,
                   uint64_t key_mask);

#endif
