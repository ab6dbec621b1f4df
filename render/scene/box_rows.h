/* The rows of a record or a table, below its header.
 *
 * The first column contains a record's labels or a table's keys, and values are left-aligned in the
 * second. An edge can always leave through the right side of the box, within its own row: directly
 * from the row's last cell, and from any other cell through a lane below the row's text. In a
 * vertical scene, pointers that end their rows are staggered so that their edges can also run
 * straight down, in the order of the rows. */
#ifndef HV_RENDER_SCENE_BOX_ROWS_H
#define HV_RENDER_SCENE_BOX_ROWS_H

#include "render/scene/scene.h"

/** Returns the index of the first cell from `first` on that is not in `row`, or the cell count. */
static inline uint32_t hv_box_find_row_end(const struct hv_diagram *diagram,
                                           const struct hv_box *box, uint32_t row, uint32_t first)
{
    while (first < box->cell_count && hv_diagram_get_cell(diagram, box, first)->row == row)
        first++;
    return first;
}

static inline bool hv_box_is_last_in_row(const struct hv_diagram *diagram, const struct hv_box *box,
                                         uint32_t index)
{
    return index + 1 == box->cell_count || hv_diagram_get_cell(diagram, box, index + 1)->row !=
                                               hv_diagram_get_cell(diagram, box, index)->row;
}

/** Positions the cells below a measured header of size `header`, extends each row to the width of
 *  the box, and sets every `lane_offset`. Returns the size of the box. */
struct hv_size hv_box_measure_rows(struct hv_scene *scene, const struct hv_box *box,
                                   struct hv_size header);

/** Adds the label of the positioned cell `index`, if it has one. */
void hv_box_add_row_label(struct hv_scene *scene, const struct hv_box *box, uint32_t index);
/** Adds the lines between the rows of the positioned box `index`, and between a table's columns. */
void hv_box_add_row_dividers(struct hv_scene *scene, uint32_t index);

#endif
