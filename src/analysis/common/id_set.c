#include "analysis/common/id_set.h"

uint32_t hv_set_count(const struct hv_live *live, const uint64_t *set)
{
    uint32_t count = 0;
    for (size_t i = 0; i <= live->count / 64; i++)
        count += __builtin_popcountll(set[i]);
    return count;
}
