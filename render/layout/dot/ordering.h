/* The order within ranks: that of the cells that point at the nodes, and then that of the previous
 * frame. */
#ifndef HV_RENDER_LAYOUT_DOT_ORDERING_H
#define HV_RENDER_LAYOUT_DOT_ORDERING_H

#include "render/layout/dot/graph.h"

/** Sets the centre of each vertex that is not in the gutter. `siblings` has a struct hv_vertex_pair
 *  for the targets of each two adjacent cells. Only if `is_close_to_tree` are nodes moved from
 * where dot put them, to restore that order. */
void hv_layered_graph_position(struct hv_layered_graph *layers, const GArray *siblings,
                               bool is_close_to_tree);

#endif
