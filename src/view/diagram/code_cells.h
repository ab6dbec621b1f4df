/* The cells of a thunk or function that has an expression. */
#ifndef HV_VIEW_DIAGRAM_CODE_CELLS_H
#define HV_VIEW_DIAGRAM_CODE_CELLS_H

#include "view/diagram/builder.h"

/** Adds the expression as the head, with `detail` under it unless that is empty, and then a cell
 * for each operand that the head does not show in full. False, and adds nothing, if there is none.
 */
bool hv_diagram_builder_fill_code(struct hv_diagram_builder *builder, uint32_t id,
                                  const char *detail);

#endif
