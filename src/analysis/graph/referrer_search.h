/* Backward searches from a few closures. They need no reverse graph, since an edge into a node of
 * the dominator tree comes from its dominator or is a cross edge.
 *
 * Both functions take an array of uint32_t ids, and return a new set of ids that includes them. */
#ifndef HV_ANALYSIS_GRAPH_REFERRER_SEARCH_H
#define HV_ANALYSIS_GRAPH_REFERRER_SEARCH_H

#include "analysis/graph/spanning_tree.h"

/** The result includes every closure with an edge to a target, and few others. */
uint64_t *hv_dominator_tree_find_referrers(const struct hv_spanning_tree *dominators,
                                           const GArray *targets);

/** The result includes every closure from which a path leads to a target. It is nullptr if finding
 *  those would cost about as much as a search of the heap. It can reorder the cross edges. */
uint64_t *hv_dominator_tree_find_retainers(struct hv_spanning_tree *dominators,
                                           const GArray *targets);

#endif
