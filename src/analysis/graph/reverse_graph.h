/* The incoming edges of each node of a graph, in compressed sparse row format. */
#ifndef HV_ANALYSIS_GRAPH_REVERSE_GRAPH_H
#define HV_ANALYSIS_GRAPH_REVERSE_GRAPH_H

#include "analysis/graph/graph.h"

/** The sources of the edges into node `n` are `sources[offsets[n]]` up to, but excluding,
 *  `sources[offsets[n + 1]]`. They are ascending and distinct, and never `n` itself. */
struct hv_reverse_graph {
    uint32_t *offsets;
    uint32_t *sources;
};

/** `graph` must not have been searched. Uses 4 bytes for each node and each edge. */
[[nodiscard]] struct hv_error *hv_reverse_graph_new(const struct hv_graph *graph,
                                                    const struct hv_monitor *monitor,
                                                    struct hv_reverse_graph **out);
void hv_reverse_graph_free(struct hv_reverse_graph *reverse);
HV_DEFINE_AUTO(hv_reverse_graph, hv_reverse_graph_free)

#endif
