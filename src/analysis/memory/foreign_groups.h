/* Groups C allocations by their finalizer. */
#ifndef HV_ANALYSIS_MEMORY_FOREIGN_GROUPS_H
#define HV_ANALYSIS_MEMORY_FOREIGN_GROUPS_H

#include "model/memory_usage.h"

struct hv_foreign_group {
    const char *finalizer; /**< As in struct hv_foreign_allocation. */
    bool is_size_exact;
    uint64_t count, size_bytes, resident_bytes, slice_bytes;
};

/** Returns a new array of `struct hv_foreign_group`, by descending `resident_bytes`, for an array
 *  of `struct hv_foreign_allocation`. Allocations of unknown size have groups of their own. */
GArray *hv_foreign_groups_new(const GArray *allocations);

/** Formats a group as "1,000 allocations of 50.0 MB, finalized by free". The caller frees it. */
char *hv_foreign_group_format(const struct hv_foreign_group *group);

#endif
