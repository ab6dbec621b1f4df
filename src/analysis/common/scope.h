/* The input of an analysis: a subset of the live closures. hv_scope_open() creates one. */
#ifndef HV_ANALYSIS_COMMON_SCOPE_H
#define HV_ANALYSIS_COMMON_SCOPE_H

#include "analysis/common/id_set.h"
#include "heap/heap.h"

struct hv_scope {
    const struct hv_heap *heap; /**< Supplies the worker count and the monitor. */
    struct hv_live *live;
    bool statics;     /**< Whether static closures are in scope. */
    uint64_t *filter; /**< The set of ids in scope, or nullptr for all. */
};

/** Returns the id of the live heap closure that `pointer` refers to, or HV_NO_ID. Static closures
 *  also yield HV_NO_ID. */
HV_INLINE uint32_t hv_live_get_heap_id(const struct hv_live *live, uint64_t pointer)
{
    hv_addr addr = hv_untag(pointer);
    return addr - live->heap_start < live->heap_bytes ? hv_live_get_id(live, addr) : HV_NO_ID;
}

#endif
