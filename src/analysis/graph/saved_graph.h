/* A graph that outlives the searches that consume it.
 *
 * A search overwrites `nodes` and only reads `edges`. So the edges are shared, and `nodes` is saved
 * delta-encoded, at about one byte for each node instead of four. */
#ifndef HV_ANALYSIS_GRAPH_SAVED_GRAPH_H
#define HV_ANALYSIS_GRAPH_SAVED_GRAPH_H

#include "analysis/graph/graph.h"

struct hv_saved_graph;

/** Saves `graph`, which must not have been searched, and takes ownership of its edges. `graph` is
 *  still valid for one search, which must end before the result is freed. */
[[nodiscard]] struct hv_error *hv_saved_graph_new(struct hv_graph *graph,
                                                  struct hv_saved_graph **out);
void hv_saved_graph_free(struct hv_saved_graph *saved);

/** Returns a new graph for one search. It borrows the edges of `saved`. */
[[nodiscard]] struct hv_error *hv_saved_graph_restore(const struct hv_saved_graph *saved,
                                                      struct hv_graph **out);

#endif
