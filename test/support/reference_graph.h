/* A small graph with a naive search: the oracle for the graph algorithms. */
#ifndef HV_TEST_SUPPORT_REFERENCE_GRAPH_H
#define HV_TEST_SUPPORT_REFERENCE_GRAPH_H

constexpr int REFERENCE_NODES = 120;
constexpr int REFERENCE_DEGREE = 3;
constexpr int REFERENCE_ROOTS = 3;

struct reference_graph {
    unsigned count, root_count;
    unsigned roots[REFERENCE_ROOTS];
    int edges[REFERENCE_NODES][REFERENCE_DEGREE]; /**< -1 for none. */
};

/** In edges from the nearest root; -1 where there is no path. */
struct reference_distances {
    int to[REFERENCE_NODES];
};

/** The distances in the graph without the node `removed`, which may be -1. */
struct reference_distances compute_reference_distances(const struct reference_graph *graph,
                                                       int removed);

#endif
