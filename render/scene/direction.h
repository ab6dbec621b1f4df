/* The direction of a diagram on the page, and the classification of its edges. */
#ifndef HV_RENDER_SCENE_DIRECTION_H
#define HV_RENDER_SCENE_DIRECTION_H

#include "model/diagram.h"

/** With backward edges reversed and loops removed, a diagram is acyclic. */
enum hv_edge_type { HV_EDGE_TYPE_FORWARD, HV_EDGE_TYPE_BACKWARD, HV_EDGE_TYPE_LOOP };

constexpr uint32_t HV_NO_EDGE = UINT32_MAX;

/** Returns the type of each edge, in an array that the caller frees. `tree_edges`, unless nullptr,
 *  receives for each box the edge by which depth-first search reached it, or HV_NO_EDGE. */
enum hv_edge_type *hv_classify_edges(const struct hv_diagram *diagram, uint32_t *tree_edges);

/** Returns `requested`, unless that is HV_DIRECTION_AUTO. Estimates sizes without a font. */
enum hv_direction hv_choose_direction(const struct hv_diagram *diagram,
                                      enum hv_direction requested);

#endif
