#include "analysis/graph/saved_graph.h"

/** In `deltas`: the node's entry is the next element of `escaped_entries`. */
static constexpr uint8_t DELTA_ESCAPE = UINT8_MAX;

struct hv_saved_graph {
    struct hv_graph *graph; /**< Owns the edges. Its `nodes` is nullptr. */
    /** By node: 0 if it has no edges; otherwise its entry minus the last nonzero entry. Consecutive
     *  nodes have consecutive edges, except at the end of a chunk. */
    uint8_t *deltas;
    GArray *escaped_entries; /**< uint32_t */
};

/* Returns a copy that has no `nodes`, and shares `edges`. */
static struct hv_graph *copy_without_nodes(const struct hv_graph *graph)
{
    struct hv_graph *copy = g_memdup2(graph, sizeof *graph);
    copy->nodes = nullptr;
    copy->roots = g_array_copy(graph->roots);
    return copy;
}

struct hv_error *hv_saved_graph_new(struct hv_graph *graph, struct hv_saved_graph **out)
{
    const uint32_t node_count = graph->node_count, *nodes = graph->nodes;
    uint8_t *deltas;
    HV_TRY(hv_graph_allocate_array(node_count, sizeof *deltas, graph->worker_count, &deltas));
    GArray *escaped_entries = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t node = 0, previous = 0; node < node_count; node++) {
        if (!nodes[node])
            continue;
        deltas[node] = MIN(nodes[node] - previous, DELTA_ESCAPE);
        if (G_UNLIKELY(deltas[node] == DELTA_ESCAPE))
            g_array_append_vals(escaped_entries, &nodes[node], 1);
        previous = nodes[node];
    }
    *out = g_new(struct hv_saved_graph, 1);
    **out = (struct hv_saved_graph){copy_without_nodes(graph), deltas, escaped_entries};
    graph->borrows_edges = true;
    return nullptr;
}

void hv_saved_graph_free(struct hv_saved_graph *saved)
{
    if (!saved)
        return;
    hv_graph_free(saved->graph);
    hv_pages_free(saved->deltas);
    g_array_unref(saved->escaped_entries);
    g_free(saved);
}

struct hv_error *hv_saved_graph_restore(const struct hv_saved_graph *saved, struct hv_graph **out)
{
    const uint32_t node_count = saved->graph->node_count;
    uint32_t *nodes;
    HV_TRY(hv_graph_allocate_array(node_count, sizeof *nodes, saved->graph->worker_count, &nodes));
    const uint8_t *deltas = saved->deltas;
    const uint32_t *escaped_entry = (const void *)saved->escaped_entries->data;
    for (uint32_t node = 0, entry = 0; node < node_count; node++) {
        entry = G_UNLIKELY(deltas[node] == DELTA_ESCAPE) ? *escaped_entry++ : entry + deltas[node];
        nodes[node] = deltas[node] ? entry : 0;
    }
    *out = copy_without_nodes(saved->graph);
    (*out)->nodes = nodes;
    (*out)->borrows_edges = true;
    return nullptr;
}
