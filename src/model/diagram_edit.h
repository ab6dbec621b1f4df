/* An edit of a diagram: a batch of removals that are applied together. Indexes stay valid until the
 * commit, which also removes the boxes that the edit has made unreachable.
 *
 * A cell index here counts within the diagram, not within a box. */
#ifndef HV_MODEL_DIAGRAM_EDIT_H
#define HV_MODEL_DIAGRAM_EDIT_H

#include "model/diagram.h"

constexpr uint32_t HV_NO_BOX = UINT32_MAX;

/** The successors of each box, through edges and reference cells. */
struct hv_diagram_graph {
    uint32_t *cell_targets;     /**< By cell: a box, or HV_NO_BOX. */
    uint32_t *successor_starts; /**< By box, and one past the last: an index in `successors`. */
    uint32_t *successors;
};

struct hv_diagram_graph *hv_diagram_graph_new(const struct hv_diagram *diagram);
void hv_diagram_graph_free(struct hv_diagram_graph *graph);
HV_DEFINE_AUTO(hv_diagram_graph, hv_diagram_graph_free)

/** Sets `is_visited` for `start` and the boxes that it reaches, without entering a box that is
 *  already visited. Returns the boxes that it set, as uint32_t in breadth-first order. */
GArray *hv_diagram_graph_visit(const struct hv_diagram_graph *graph, uint32_t start,
                               bool *is_visited);

struct hv_diagram_edit {
    struct hv_diagram *diagram;
    struct hv_diagram_graph *graph; /**< Of the diagram before the edit. */
    bool *is_cell_removed;
    bool *is_cell_elided;   /**< It becomes an ellipsis. Adjacent ones in a row are merged. */
    bool *is_cell_leading;  /**< It moves to the start of its box, which must have one row. */
    bool *is_box_removed;   /**< The cells that point at it are elided. */
    bool *is_box_collapsed; /**< It keeps only its name and head, and loses its edges. */
};

struct hv_diagram_edit *hv_diagram_edit_begin(struct hv_diagram *diagram);
/** Applies and frees the edit. Returns the number of boxes that were removed. */
uint32_t hv_diagram_edit_commit(struct hv_diagram_edit *edit);

#endif
