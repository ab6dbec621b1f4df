/* The count and total size of a group of closures. Merging is commutative and associative, so a
 * parallel pass gives the same result for any number of workers. */
#ifndef HV_BASE_SIZE_COUNTER_H
#define HV_BASE_SIZE_COUNTER_H

#include "base/base.h"

struct hv_counter {
    uint64_t count, bytes;
    uint64_t max;    /**< The size of the largest closure. */
    hv_addr example; /**< The lowest address among the largest closures. */
};

HV_INLINE void hv_counter_merge(struct hv_counter *counter, struct hv_counter other)
{
    counter->count += other.count;
    counter->bytes += other.bytes;
    if (G_UNLIKELY(other.max > counter->max ||
                   (other.max == counter->max && other.example < counter->example))) {
        counter->max = other.max;
        counter->example = other.example;
    }
}

HV_INLINE void hv_counter_add(struct hv_counter *counter, hv_addr addr, uint64_t bytes)
{
    hv_counter_merge(counter, (struct hv_counter){1, bytes, bytes, addr});
}

#endif
