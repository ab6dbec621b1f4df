/* The passes that adapt a diagram to a style before it is laid out or written. */
#ifndef HV_RENDER_FIGURE_PASSES_H
#define HV_RENDER_FIGURE_PASSES_H

#include "model/diagram_edit.h"

/* styling.c */

/** Like hv_style_check(), and fails with HV_NOT_FOUND if one of the selectors matches nothing in
 * any of `diagrams`. */
[[nodiscard]] struct hv_error *hv_style_check_matches(const struct hv_style *style,
                                                      const struct hv_diagram *const *diagrams,
                                                      size_t diagram_count);

/** Returns a copy of `diagram`, as hv_diagram_copy() does, with the selectors, the caption and
 *  `compact` of a valid `style` applied. */
struct hv_diagram *hv_diagram_apply_style(const struct hv_diagram *diagram,
                                          const struct hv_style *style);

/* compact.c */

void hv_diagram_make_compact(struct hv_diagram *diagram);

/* narrowing.c */

/** How the adjacent text cells of a box without rows are arranged. */
enum hv_wrapping {
    HV_WRAP_NONE,
    HV_WRAP_BELOW_HEAD, /**< The values are in one line below the head. */
    HV_WRAP_EACH_VALUE, /**< Each value has its own line. */
};

void hv_diagram_wrap_cells(struct hv_diagram *diagram, enum hv_wrapping wrapping);

/** Keeps the roots and the `max_box_count` other boxes that are nearest to them, and adds the
 * number of the rest to the caption. */
void hv_diagram_limit_boxes(struct hv_diagram *diagram, uint32_t max_box_count);

#endif
