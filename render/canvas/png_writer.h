/* PNG encoding with libpng. cairo's own writer has one compression level, at which it is three
 * times slower, and cannot record a resolution. */
#ifndef HV_RENDER_CANVAS_PNG_WRITER_H
#define HV_RENDER_CANVAS_PNG_WRITER_H

#include "render/canvas/paint_backend.h"

/** Writes an image surface of format CAIRO_FORMAT_ARGB32. If it `is_transparent`, its pixels are
 *  modified. */
[[nodiscard]] struct hv_error *hv_png_write(cairo_surface_t *surface, bool is_transparent,
                                            FILE *out);

#endif
