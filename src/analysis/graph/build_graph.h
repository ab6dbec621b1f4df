/* The reference graph (references.h) in flat arrays. */
#ifndef HV_ANALYSIS_GRAPH_BUILD_GRAPH_H
#define HV_ANALYSIS_GRAPH_BUILD_GRAPH_H

#include "analysis/common/pass.h"
#include "analysis/graph/graph.h"
#include "analysis/graph/references.h"

#include <heapvis/visitor.h>

/** Only the closures in the scope's `filter` have outgoing edges. */
[[nodiscard]] struct hv_error *hv_build_reference_graph(const struct hv_scope *scope,
                                                        struct hv_graph **out);

/** Returns the public representation of a pointer to the untagged address `addr`. */
HV_INLINE struct hv_reference hv_reference_make(const struct hv_live *live,
                                                enum hv_pointer_kind pointer_kind, hv_addr addr)
{
    static const enum hv_reference_kind kinds[] = {
        [HV_POINTER_FIELD] = HV_REFERENCE_FIELD,
        [HV_POINTER_ARGUMENT] = HV_REFERENCE_ARGUMENT,
        [HV_POINTER_FRAME] = HV_REFERENCE_FRAME,
        [HV_POINTER_SRT] = HV_REFERENCE_SRT,
        [HV_POINTER_WEAK_KEY] = HV_REFERENCE_WEAK_KEY,
        [HV_POINTER_WEAK_VALUE] = HV_REFERENCE_WEAK_VALUE,
    };
    return (struct hv_reference){kinds[pointer_kind], addr, hv_live_get_id(live, addr)};
}

#endif
