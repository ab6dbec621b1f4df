#include "model/memory_usage.h"

static const struct {
    const char *key, *description;
} rows[HV_MEMORY_ROW_COUNT] = {
    [HV_MEMORY_LIVE] = {"live", "reachable closures"},
    [HV_MEMORY_GARBAGE] = {"garbage", "dead closures, until the next collection"},
    [HV_MEMORY_NURSERY] = {"nursery", "the allocation area (+RTS -A)"},
    [HV_MEMORY_PINNED_UNUSED] = {"pinned_unused", "dead space in pinned blocks"},
    [HV_MEMORY_COMPACT_UNUSED] = {"compact_unused", "dead space in compact regions"},
    [HV_MEMORY_SEGMENT_UNUSED] = {"segment_unused", "dead space in non-moving segments"},
    [HV_MEMORY_FREE] = {"free", "free blocks that the runtime keeps"},
    [HV_MEMORY_RETURNED] = {"returned", "released, but not yet reclaimed by the kernel"},
    [HV_MEMORY_FOREIGN] = {"foreign", "C allocations that Haskell values refer to"},
    [HV_MEMORY_MALLOC] = {"malloc", "the rest of the C heap"},
    [HV_MEMORY_CODE] = {"code", "mapped files: the program and its libraries"},
    [HV_MEMORY_OTHER] = {"other", "C stacks, block descriptors, other mappings"},
};

const char *hv_memory_row_get_key(enum hv_memory_row row)
{
    return rows[row].key;
}

const char *hv_memory_row_get_description(enum hv_memory_row row)
{
    return rows[row].description;
}

uint64_t hv_memory_totals_sum_bytes(const struct hv_memory_totals *totals)
{
    uint64_t total_bytes = 0;
    for (enum hv_memory_row row = 0; row < HV_MEMORY_ROW_COUNT; row++)
        total_bytes += totals->bytes[row];
    return total_bytes;
}
