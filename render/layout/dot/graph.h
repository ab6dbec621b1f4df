/* The layout program's graph, and its calls of dot. A failure ends the process. The files of this
 * directory are linked into that program only. */
#ifndef HV_RENDER_LAYOUT_DOT_GRAPH_H
#define HV_RENDER_LAYOUT_DOT_GRAPH_H

#include "render/formats/graphviz.h"
#include "render/layout/protocol.h"

#include <gvc.h>

constexpr int HV_LAYOUT_SPACING = 12; /**< Pixels between neighbours in a rank. */

/** A node or a waypoint. */
struct hv_layout_vertex {
    struct hv_layout_node node;
    struct hv_layout_position position;
    uint32_t next;       /**< Of a waypoint. */
    GArray *ports;       /**< int; nullptr if all are at the centre. */
    Agnode_t *agnode;    /**< In the last graph that had this vertex. */
    uint32_t band_index; /**< Its index in the last band that had it. */
    uint32_t lane;       /**< Of a waypoint in the gutter, counted from 1; otherwise 0. */
    bool has_predecessor;
};

/** The part of an edge between two adjacent ranks. */
struct hv_layout_segment {
    uint32_t tail, head;
    int tail_port, head_port;
    int weight;
};

/** Two vertices, in the order that they should have. */
struct hv_vertex_pair {
    uint32_t left, right;
};

struct hv_layered_graph {
    GArray *vertices; /**< struct hv_layout_vertex: the nodes, then the waypoints. */
    GArray *segments; /**< struct hv_layout_segment. The gutter has none. */
    uint32_t rank_count;
    bool has_gutter;
    int pixels_per_point; /**< Pixels per Graphviz point. */
};

static inline struct hv_layout_vertex *
hv_layered_graph_get_vertex(const struct hv_layered_graph *layers, uint32_t index)
{
    return &g_array_index(layers->vertices, struct hv_layout_vertex, index);
}

[[noreturn]] void hv_layout_exit_with_error(const char *message);

void hv_dot_init(void);
/** Returns an empty graph. */
Agraph_t *hv_dot_create_graph(void);
/** The `agnode` of both vertices must be in `graph`. */
Agedge_t *hv_dot_create_edge(Agraph_t *graph, const struct hv_layered_graph *layers, uint32_t tail,
                             uint32_t head);
void hv_dot_run(Agraph_t *graph);
/** Frees a graph that hv_dot_run() has laid out completely. */
void hv_dot_close_graph(Agraph_t *graph);

#endif
