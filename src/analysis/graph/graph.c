#include "analysis/graph/graph.h"

#include "base/limits.h"
#include "base/page_allocator.h"

struct hv_error *hv_graph_check_node_count(uint64_t node_count)
{
    if (node_count <= HV_MAX_GRAPH_SIZE)
        return nullptr;
    return hv_error_new(
        HV_LIMIT,
        "the live closure count exceeds the limit of %u; select a part of the heap with --root",
        HV_MAX_GRAPH_SIZE);
}

struct hv_error *hv_graph_check_edge_count(uint64_t edge_count)
{
    if (edge_count <= HV_MAX_GRAPH_SIZE)
        return nullptr;
    return hv_error_new(HV_LIMIT,
                        "the heap has more than %u pointers; select a part of it with --root",
                        HV_MAX_GRAPH_SIZE);
}

struct hv_error *hv_graph_new(uint64_t node_count, uint32_t edge_capacity, struct hv_graph **out)
{
    HV_TRY(hv_graph_check_node_count(node_count));
    HV_AUTO(hv_graph) graph = g_new(struct hv_graph, 1);
    *graph = (struct hv_graph){
        .node_count = node_count,
        .edge_count = 1,
        .roots = g_array_new(false, false, sizeof(uint32_t)),
    };
    HV_TRY(hv_graph_allocate_array(node_count, sizeof *graph->nodes, 0, &graph->nodes));
    HV_TRY(hv_graph_allocate_array(edge_capacity, sizeof *graph->edges, 0, &graph->edges));
    *out = g_steal_pointer(&graph);
    return nullptr;
}

void hv_graph_free(struct hv_graph *graph)
{
    if (!graph)
        return;
    hv_pages_free(graph->nodes);
    if (!graph->borrows_edges)
        hv_pages_free(graph->edges);
    g_array_unref(graph->roots);
    g_free(graph);
}

void hv_tree_free(struct hv_tree *tree)
{
    if (!tree)
        return;
    hv_pages_free(tree->parents);
    hv_pages_free(tree->indices);
    g_free(tree);
}

struct queue {
    uint32_t *first_edges, *parents; /* By tree index. */
    uint32_t next, count;
};

HV_INLINE void enqueue_node(struct queue *queue, uint32_t *entry, uint32_t parent)
{
    if (*entry & HV_GRAPH_FLAG_BIT)
        return;
    uint32_t index = queue->count++;
    queue->first_edges[index] = *entry;
    queue->parents[index] = parent;
    *entry = index | HV_GRAPH_FLAG_BIT;
}

/* If the queue is long, prefetches the edges of later nodes, and then the entries of their
 * targets. */
HV_INLINE void prefetch_queue(const struct hv_graph *graph, const struct queue *queue)
{
    constexpr uint32_t NEAR_DISTANCE = 12;
    constexpr uint32_t FAR_DISTANCE = 2 * NEAR_DISTANCE;
    if (queue->count - queue->next <= FAR_DISTANCE)
        return;
    __builtin_prefetch(&graph->edges[queue->first_edges[queue->next + FAR_DISTANCE]]);
    uint32_t edge = graph->edges[queue->first_edges[queue->next + NEAR_DISTANCE]];
    __builtin_prefetch(&graph->nodes[edge & ~HV_GRAPH_FLAG_BIT]);
}

static struct hv_error *search_breadth_first(const struct hv_graph *graph, uint32_t first_root,
                                             uint32_t end_root, const struct hv_monitor *monitor,
                                             struct queue *shared)
{
    struct queue queue = *shared; /* A local copy stays in registers. */
    for (uint32_t i = first_root; i < end_root; i++)
        enqueue_node(&queue, &graph->nodes[g_array_index(graph->roots, uint32_t, i)], 0);
    for (; queue.next < queue.count; queue.next++) {
        prefetch_queue(graph, &queue);
        for (uint32_t cursor = queue.first_edges[queue.next]; cursor;)
            enqueue_node(&queue, &graph->nodes[hv_graph_read_edge(graph, &cursor)], queue.next);
        HV_TRY(hv_graph_report_progress(monitor, "finding paths", queue.next, graph->node_count));
    }
    *shared = queue;
    return nullptr;
}

struct hv_error *hv_graph_compute_shortest_paths(struct hv_graph *graph,
                                                 uint32_t fallback_root_count,
                                                 const struct hv_monitor *monitor,
                                                 struct hv_tree **out)
{
    HV_AUTO(hv_graph) owned = graph;
    HV_AUTO_PAGES uint32_t *first_edges = nullptr;
    HV_AUTO_PAGES uint32_t *parents = nullptr;
    size_t max_count = MIN(graph->node_count, (size_t)graph->edge_count + graph->roots->len);
    HV_TRY(
        hv_graph_allocate_array(max_count, sizeof *first_edges, graph->worker_count, &first_edges));
    HV_TRY(hv_graph_allocate_array(max_count, sizeof *parents, graph->worker_count, &parents));
    struct queue queue = {first_edges, parents, .next = 1, .count = 1};
    uint32_t primary_root_count = graph->roots->len - fallback_root_count;
    HV_TRY(search_breadth_first(graph, 0, primary_root_count, monitor, &queue));
    HV_TRY(search_breadth_first(graph, primary_root_count, graph->roots->len, monitor, &queue));
    *out = g_new(struct hv_tree, 1);
    **out =
        (struct hv_tree){queue.count, g_steal_pointer(&parents), g_steal_pointer(&graph->nodes)};
    return nullptr;
}
