/* Which pointers a pass in address order is likely to find in the cache. */
#ifndef HV_ANALYSIS_COMMON_LOCALITY_H
#define HV_ANALYSIS_COMMON_LOCALITY_H

#include "heap/live_set.h"

/** The collector puts most closures within a few runs of 16 blocks from their parents. */
HV_INLINE bool hv_addr_is_near(hv_addr addr, hv_addr current_addr)
{
    constexpr uint64_t MAX_DISTANCE_BYTES = 64 * HV_BLOCK_BYTES;
    return addr - current_addr + MAX_DISTANCE_BYTES <= 2 * MAX_DISTANCE_BYTES;
}

#endif
