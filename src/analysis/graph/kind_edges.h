/* The pointers of a scope, counted by the kinds of their source and target. */
#ifndef HV_ANALYSIS_GRAPH_KIND_EDGES_H
#define HV_ANALYSIS_GRAPH_KIND_EDGES_H

#include "analysis/common/kinds.h"

struct hv_kind_edge {
    uint32_t from, to;
    struct hv_counter counter; /**< The number of pointers, and the total size of their targets. */
};

/** Counts the pointers whose source or target is in the scope's filter. `*edges` is a new array of
 *  `struct hv_kind_edge`, largest first. `*kinds` belongs to the heap index. */
[[nodiscard]] struct hv_error *hv_count_kind_edges(const struct hv_scope *scope,
                                                   const struct hv_kinds **kinds, GArray **edges);

#endif
