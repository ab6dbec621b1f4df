/* The merge rule of each kind of closure. The rules are heuristics based on names, and affect only
 * how nodes are grouped. */
#ifndef HV_ANALYSIS_GRAPH_MERGE_RULES_H
#define HV_ANALYSIS_GRAPH_MERGE_RULES_H

#include "analysis/graph/spanning_tree.h"

/** Returns a new array by kind, including the tree's `caf_kind` and `static_kind`. `separate_code`
 *  is as for hv_spanning_tree_group_paths(). */
struct hv_merge_rule *hv_merge_rules_new(const struct hv_spanning_tree *spanning,
                                         bool separate_code);

/** Returns whether the constructor `key` belongs to a container with several constructors. */
bool hv_key_is_container_node(const char *key);

#endif
