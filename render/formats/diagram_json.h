/* A diagram as JSON. Keys in brackets are present only when they have a value.
 *
 *     text, [title], [caption]
 *     nodes[]:  id (its index), kind, label, [name], [source], [bytes], [address], [changed],
 *               [layout] ("record" or "table"), cells
 *     nodes[].cells[]:  kind, [text], [detail], [tooltip], [target] (the node of a reference),
 *               [label] (a field's), [row] (in a node that has a layout; 0 is the header)
 *     edges[]:  from, to, [cell], [label], [dashed]
 */
#ifndef HV_RENDER_FORMATS_DIAGRAM_JSON_H
#define HV_RENDER_FORMATS_DIAGRAM_JSON_H

#include "model/diagram.h"

#include <jansson.h>

/** For json_dump*(): limits the precision of coordinates, to hide binary rounding errors. */
#define HV_JSON_FLAGS JSON_REAL_PRECISION(9)

/** Returns a new object. It contains addresses only if `style->addresses` is set. */
json_t *hv_diagram_to_json(const struct hv_diagram *diagram, const struct hv_style *style);

#endif
