/* A counting sort of the edges by target. */
#include "analysis/graph/reverse_graph.h"

static const char progress_stage[] = "reversing edges";

/* Sets `end_offsets[n]` to the number of edges into the nodes up to and including `n`. Self-loops
 * and parallel edges are not counted. */
static struct hv_error *count_edges(const struct hv_graph *graph, const struct hv_monitor *monitor,
                                    uint32_t *end_offsets)
{
    HV_AUTO_PAGES uint32_t *last_sources = nullptr; /* By target: 1 + the last source counted. */
    HV_TRY(hv_graph_allocate_array(graph->node_count, sizeof *last_sources, graph->worker_count,
                                   &last_sources));
    for (uint32_t source = 0; source < graph->node_count; source++) {
        HV_TRY(hv_graph_report_progress(monitor, progress_stage, source, 2 * graph->node_count));
        for (uint32_t cursor = graph->nodes[source]; cursor;) {
            uint32_t target = hv_graph_read_edge(graph, &cursor);
            end_offsets[target] += target != source && last_sources[target] != source + 1;
            last_sources[target] = source + 1;
        }
    }
    for (uint32_t node = 1; node <= graph->node_count; node++)
        end_offsets[node] += end_offsets[node - 1];
    return nullptr;
}

/* Fills each node's range from its end, which turns the end offsets into start offsets. */
static struct hv_error *scatter_edges(const struct hv_graph *graph,
                                      const struct hv_monitor *monitor,
                                      const struct hv_reverse_graph *reverse)
{
    HV_AUTO_PAGES uint32_t *last_sources = nullptr;
    HV_TRY(hv_graph_allocate_array(graph->node_count, sizeof *last_sources, graph->worker_count,
                                   &last_sources));
    for (uint32_t source = graph->node_count; source-- > 0;) {
        HV_TRY(hv_graph_report_progress(monitor, progress_stage, 2 * graph->node_count - source,
                                        2 * graph->node_count));
        for (uint32_t cursor = graph->nodes[source]; cursor;) {
            uint32_t target = hv_graph_read_edge(graph, &cursor);
            if (target != source && last_sources[target] != source + 1)
                reverse->sources[--reverse->offsets[target]] = source;
            last_sources[target] = source + 1;
        }
    }
    return nullptr;
}

struct hv_error *hv_reverse_graph_new(const struct hv_graph *graph,
                                      const struct hv_monitor *monitor,
                                      struct hv_reverse_graph **out)
{
    HV_AUTO(hv_reverse_graph) reverse = g_new0(struct hv_reverse_graph, 1);
    HV_TRY(hv_graph_allocate_array(graph->node_count, sizeof(uint32_t), graph->worker_count,
                                   &reverse->offsets));
    HV_TRY(count_edges(graph, monitor, reverse->offsets));
    HV_TRY(hv_graph_allocate_array(reverse->offsets[graph->node_count], sizeof(uint32_t),
                                   graph->worker_count, &reverse->sources));
    HV_TRY(scatter_edges(graph, monitor, reverse));
    *out = g_steal_pointer(&reverse);
    return nullptr;
}

void hv_reverse_graph_free(struct hv_reverse_graph *reverse)
{
    if (!reverse)
        return;
    hv_pages_free(reverse->offsets);
    hv_pages_free(reverse->sources);
    g_free(reverse);
}
