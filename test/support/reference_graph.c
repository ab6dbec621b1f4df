#include "reference_graph.h"

#include <stdbool.h>

struct reference_distances compute_reference_distances(const struct reference_graph *graph,
                                                       int removed)
{
    struct reference_distances distances = {{[0 ... REFERENCE_NODES - 1] = -1}};
    for (unsigned i = 0; i < graph->root_count; i++)
        if ((int)graph->roots[i] != removed)
            distances.to[graph->roots[i]] = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned from = 0; from < graph->count; from++) {
            for (int i = 0; distances.to[from] >= 0 && i < REFERENCE_DEGREE; i++) {
                int to = graph->edges[from][i], distance = distances.to[from] + 1;
                if (to < 0 || to == removed ||
                    (distances.to[to] >= 0 && distances.to[to] <= distance))
                    continue;
                distances.to[to] = distance;
                changed = true;
            }
        }
    }
    return distances;
}
