/* A bounded breadth-first search from one closure. It never passes through a thread. */
#ifndef HV_ANALYSIS_COMMON_NEIGHBOURS_H
#define HV_ANALYSIS_COMMON_NEIGHBOURS_H

#include "ghc/closure/closure.h"

static constexpr unsigned HV_MAX_NEIGHBOURS = 64;

/** A closure and its nearest descendants, without duplicates. */
struct hv_neighbours {
    hv_addr addrs[HV_MAX_NEIGHBOURS];
    unsigned count;
};

/** Includes static closures, and stops at mutable variables. */
struct hv_neighbours hv_find_neighbours(struct hv_reader *reader, hv_addr addr);

/** Omits static closures, and continues with the value of a mutable variable. */
struct hv_neighbours hv_find_heap_neighbours(struct hv_reader *reader, hv_addr addr);

bool hv_neighbours_contain(const struct hv_neighbours *neighbours, hv_addr addr);

#endif
