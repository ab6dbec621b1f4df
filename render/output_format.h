/* Internal interface of the output formats of a diagram. */
#ifndef HV_RENDER_OUTPUT_FORMAT_H
#define HV_RENDER_OUTPUT_FORMAT_H

#include "model/diagram.h"

/** Like hv_diagram_write(), for one frame of several: a selector need not match anything in it. */
[[nodiscard]] struct hv_error *hv_diagram_write_frame(const struct hv_diagram *diagram,
                                                      const struct hv_style *style,
                                                      enum hv_format format, FILE *out);

#endif
