/* How the parent of a node of a spanning tree refers to it. These decode closures, so they are for
 * the rows of a result, and not for every node. */
#ifndef HV_ANALYSIS_GRAPH_TREE_EDGES_H
#define HV_ANALYSIS_GRAPH_TREE_EDGES_H

#include "analysis/graph/spanning_tree.h"

enum hv_tree_edge_status : uint8_t {
    HV_TREE_EDGE_ABSENT, /**< The parent has no strong pointer to the node, or is the root. */
    HV_TREE_EDGE_FOUND,
    /** The parent is a large array. Searching it for each child would take quadratic time. */
    HV_TREE_EDGE_NOT_SEARCHED,
};

/** The first strong pointer from a parent to its child. */
struct hv_tree_edge {
    enum hv_tree_edge_status status;
    struct hv_closure parent; /**< Zero for the root. */
    hv_addr child;
    enum hv_pointer_kind pointer_kind;
    uint32_t pointer_index;      /**< In the payload, if the parent is a constructor. */
    const struct hv_info *frame; /**< The stack frame that contains the pointer, or nullptr. */
};

struct hv_tree_edge hv_tree_edge_find(const struct hv_spanning_tree *spanning, uint32_t index);

/** Returns the field that refers to the selected node at `index`, directly or through indirections
 *  and mutable variables. */
struct hv_referring_field hv_tree_edge_find_field(const struct hv_spanning_tree *spanning,
                                                  uint32_t index);

#endif
