/* The shortest paths from the roots to a set of closures, as a spanning tree. */
#ifndef HV_ANALYSIS_GRAPH_PATH_TREE_H
#define HV_ANALYSIS_GRAPH_PATH_TREE_H

#include "analysis/graph/spanning_tree.h"

/** Annotates `tree`, from hv_graph_compute_shortest_paths(), and selects the set of ids `targets`.
 *  CAFs are separate groups, and other static closures get groups too. Only the set of ids
 *  `retainers`, or everything if that is nullptr, is annotated. Takes ownership of `tree`, even on
 * failure, and borrows the other arguments. */
[[nodiscard]] struct hv_error *hv_path_tree_new(const struct hv_scope *scope,
                                                const struct hv_kinds *kinds, struct hv_tree *tree,
                                                const uint64_t *targets, const uint64_t *retainers,
                                                struct hv_spanning_tree **out);

#endif
