/* The dominator tree of a graph that has been partitioned into a forest. */
#ifndef HV_ANALYSIS_GRAPH_FOREST_DOMINATORS_H
#define HV_ANALYSIS_GRAPH_FOREST_DOMINATORS_H

#include "analysis/graph/forest.h"

/** Each node's parent in `*tree` is its immediate dominator, and tree indices are in the graph's
 *  depth-first preorder, however it was partitioned. The forest's nodes are moved to the new arrays
 *  `*nodes` and `*labels`, by tree index; its components and exits remain. The caller frees all
 *  three results, even on failure. `monitor` can be nullptr.
 *
 *  Takes O(nodes + exits × log nodes) time at worst, and only the second term is sequential. */
[[nodiscard]] struct hv_error *
hv_forest_compute_dominators(struct hv_forest *forest, const struct hv_monitor *monitor,
                             struct hv_tree **tree, struct hv_tree_node **nodes, uint32_t **labels);

#endif
