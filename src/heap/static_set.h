/* A set of static closures, which is filled concurrently and then numbered by address. A large
 * program has hundreds of thousands, close together, so it is a bitmap for each megabyte in use. */
#ifndef HV_HEAP_STATIC_SET_H
#define HV_HEAP_STATIC_SET_H

#include "base/base.h"

struct hv_static_set;

/** One thread's recently used zones of one set, which avoid the lock. Zero-initialize it. */
struct hv_static_set_cache {
    struct hv_static_set_zone *zones[64];
};

struct hv_static_set *hv_static_set_new(void);
void hv_static_set_free(struct hv_static_set *statics);

/** Adds an address that is a multiple of 8. Returns whether it was new. */
bool hv_static_set_add(struct hv_static_set *statics, struct hv_static_set_cache *cache,
                       hv_addr addr);

/** Ends insertion, and returns the sorted elements as a new array of hv_addr. */
GArray *hv_static_set_finalize(struct hv_static_set *statics);

/** The index of `addr` in that array. False if it is not in the set. */
bool hv_static_set_find(const struct hv_static_set *statics, hv_addr addr, uint32_t *out);

#endif
