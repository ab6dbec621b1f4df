/* A graph, partitioned into trees so that most of the work on it is parallel.
 *
 * Most closures have one referrer. Any other node, and each root of the graph, is the head of a
 * component: the tree of the nodes that it reaches without passing through another head. An edge
 * into a head is an exit. A search of the graph then visits only components and exits. */
#ifndef HV_ANALYSIS_GRAPH_FOREST_H
#define HV_ANALYSIS_GRAPH_FOREST_H

#include "analysis/graph/graph.h"
#include "base/limits.h"

struct hv_forest_node {
    struct hv_tree_node node;
    uint32_t depth; /**< 1 for a head. */
    uint32_t label; /**< Opaque to the forest. */
};

struct hv_exit {
    uint32_t target; /**< A component. */
    /* hv_forest_compute_dominators() replaces these two with tree indices. */
    union {
        uint32_t position; /**< The number of the component's nodes that precede it in preorder. */
        uint32_t target_index;
    };
    union {
        uint32_t source_depth;
        uint32_t source_index; /**< 0 if the source is unreachable. */
    };
    uint32_t label; /**< Opaque to the forest. */
};

/** Its nodes and its exits are ranges of one stream, in preorder. */
struct hv_component {
    uint32_t stream;
    uint32_t first_node, node_count;
    uint32_t first_exit, exit_count;
    /* hv_forest_compute_dominators() sets these if the component is reachable. */
    uint32_t head_index; /**< The tree index of its head. */
    uint32_t vertex;     /**< Its number in preorder, from 1. */
    uint32_t end_index;  /**< The tree index after the nodes that are first reached through it. */
    /** The vertex of the last ancestor with an exit to it, or 0 for the virtual root. An earlier
     *  exit cannot give a lower semidominator. */
    uint32_t forward_vertex;
};

struct hv_forest {
    uint32_t node_count; /**< Each id is less than this. */
    uint32_t component_count;
    struct hv_component *components;
    GArray *roots;         /**< uint32_t: components. */
    unsigned worker_count; /**< The number of streams, and the maximum number of threads. */
    struct hv_forest_stream {
        struct hv_graph_vector nodes; /**< struct hv_forest_node */
        struct hv_graph_vector exits; /**< struct hv_exit */
    } streams[HV_MAX_WORKERS];
};

/** Creates a forest with `component_count` zeroed components, empty streams and no roots. */
[[nodiscard]] struct hv_error *hv_forest_new(uint32_t node_count, uint32_t component_count,
                                             unsigned worker_count, struct hv_forest **out);
void hv_forest_free(struct hv_forest *forest);
HV_DEFINE_AUTO(hv_forest, hv_forest_free)

HV_INLINE struct hv_exit *hv_forest_get_exits(const struct hv_forest *forest,
                                              const struct hv_component *component)
{
    struct hv_exit *exits = forest->streams[component->stream].exits.items;
    return component->exit_count ? exits + component->first_exit : nullptr;
}

uint64_t hv_forest_count_exits(const struct hv_forest *forest);

#endif
