/* What cairo cannot write in an SVG: text that can be selected, and an animation. */
#ifndef HV_RENDER_CANVAS_SVG_FRAMES_H
#define HV_RENDER_CANVAS_SVG_FRAMES_H

#include "render/canvas/text_shaping.h"

/** Appends a line of text that covers the glyphs which cairo has painted as outlines: from `x`
 *  along the baseline `y`, with a length of `width`. */
void hv_svg_append_text(GString *elements, const char *text, struct hv_font font, double x,
                        double y, double width);

/** Adds the `elements` of hv_svg_append_text() to `svg`, invisibly. Their lengths are multiplied by
 *  `scale`. */
void hv_svg_add_text_layer(GString *svg, const GString *elements, double scale);

/** `svg` has `frame_count` frames of `width` by `height` pixels, one below the other. Makes it the
 *  size of one, and shows them in turn. A viewer without SMIL animation shows the first. */
void hv_svg_animate_frames(GString *svg, size_t frame_count, unsigned width, unsigned height);

#endif
