/* A directed graph in flat arrays, and its spanning trees. This is independent of closures.
 *
 * A search consumes the graph: it overwrites each node's entry with the node's tree index, so that
 * following an edge costs one cache miss instead of two. */
#ifndef HV_ANALYSIS_GRAPH_GRAPH_H
#define HV_ANALYSIS_GRAPH_GRAPH_H

#include "analysis/graph/graph_array.h"

/** In `edges`, marks a node's last edge. In `nodes`, marks a node that a search has visited. */
#define HV_GRAPH_FLAG_BIT (UINT32_C(1) << 31)

struct hv_graph {
    uint32_t node_count;
    uint32_t *nodes;       /**< By node: the index of its first edge, or 0 if it has none. */
    uint32_t edge_count;   /**< The end of the used part of `edges`, which can have gaps. */
    uint32_t *edges;       /**< The target of each edge. Index 0 is unused. */
    GArray *roots;         /**< uint32_t */
    unsigned worker_count; /**< The maximum number of threads for a search. */
    bool borrows_edges;    /**< `edges` belongs to a `struct hv_saved_graph`. */
};

/* These fail if the count exceeds HV_MAX_GRAPH_SIZE. */
[[nodiscard]] struct hv_error *hv_graph_check_node_count(uint64_t node_count);
[[nodiscard]] struct hv_error *hv_graph_check_edge_count(uint64_t edge_count);

/** Creates a graph without edges or roots. Edge indices must be less than `edge_capacity`. */
[[nodiscard]] struct hv_error *hv_graph_new(uint64_t node_count, uint32_t edge_capacity,
                                            struct hv_graph **out);
void hv_graph_free(struct hv_graph *graph);
HV_DEFINE_AUTO(hv_graph, hv_graph_free)

/** Returns the target of the edge at index `*cursor`, and advances `*cursor` to the next edge of
 * the same node, or to 0 after the last. */
HV_INLINE uint32_t hv_graph_read_edge(const struct hv_graph *graph, uint32_t *cursor)
{
    uint32_t edge = graph->edges[*cursor];
    *cursor = edge & HV_GRAPH_FLAG_BIT ? 0 : *cursor + 1;
    return edge & ~HV_GRAPH_FLAG_BIT;
}

/** The nodes that are reachable from the roots, with tree indices from 1. A parent precedes its
 *  children. Index 0 is a virtual root whose children include the graph's roots. */
struct hv_tree {
    uint32_t count;    /**< The number of tree indices, including 0. */
    uint32_t *parents; /**< By tree index. */
    uint32_t *indices; /**< By node: see hv_tree_get_index(). */
};

/** What an analysis keeps for a tree index: see spanning_tree.h. */
struct hv_tree_node {
    uint32_t id;
    uint32_t kind : 31;    /**< An index into `kinds`, or `caf_kind` or `static_kind`. */
    uint32_t selected : 1; /**< The node is a target or an ancestor of one. */
};

/** Returns the tree index of `node`, or 0 if it is unreachable. */
HV_INLINE uint32_t hv_tree_get_index(const struct hv_tree *tree, uint32_t node)
{
    return tree->indices[node] & HV_GRAPH_FLAG_BIT ? tree->indices[node] & ~HV_GRAPH_FLAG_BIT : 0;
}

void hv_tree_free(struct hv_tree *tree);
HV_DEFINE_AUTO(hv_tree, hv_tree_free)

/** Each node's parent is its predecessor on a shortest path from a root, and tree indices are in
 *  breadth-first order. The last `fallback_root_count` roots are used only for nodes that the other
 *  roots do not reach. Frees `graph`, even on failure. `monitor` can be nullptr. */
[[nodiscard]] struct hv_error *hv_graph_compute_shortest_paths(struct hv_graph *graph,
                                                               uint32_t fallback_root_count,
                                                               const struct hv_monitor *monitor,
                                                               struct hv_tree **out);

/** Reports progress on every 2^20th step, for loops over the nodes of a tree. */
HV_INLINE struct hv_error *hv_graph_report_progress(const struct hv_monitor *monitor,
                                                    const char *stage, uint32_t step,
                                                    uint32_t step_count)
{
    return G_LIKELY(step % (1u << 20))
               ? nullptr
               : hv_monitor_report_progress(monitor, stage, (double)step / step_count);
}

#endif
