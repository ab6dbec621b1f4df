/* A diagram in Graphviz's DOT language, to render with plain `dot` or to edit. */
#ifndef HV_RENDER_FORMATS_DOT_H
#define HV_RENDER_FORMATS_DOT_H

#include "model/diagram.h"

/** Fails only if the cgraph back end cannot be loaded. */
[[nodiscard]] struct hv_error *hv_diagram_write_dot(const struct hv_diagram *diagram,
                                                    const struct hv_style *style, FILE *out);

#endif
