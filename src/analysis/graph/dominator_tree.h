/* The heap's dominator tree, with the retained size of each closure. */
#ifndef HV_ANALYSIS_GRAPH_DOMINATOR_TREE_H
#define HV_ANALYSIS_GRAPH_DOMINATOR_TREE_H

#include "analysis/graph/spanning_tree.h"

/** Selects every closure in scope, regardless of the `filter`. A node that has at least
 *  1/`separate_weight_divisor` of the total weight gets a group of its own. Borrows the arguments.
 */
[[nodiscard]] struct hv_error *hv_dominator_tree_new(const struct hv_scope *scope,
                                                     const struct hv_kinds *kinds,
                                                     unsigned separate_weight_divisor,
                                                     struct hv_spanning_tree **out);

#endif
