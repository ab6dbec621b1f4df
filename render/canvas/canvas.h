/* A cairo surface for each painted format, configured so that equal drawings produce identical
 * files. Lengths are in pixels at scale 1, with y downward. The paint back end must be loaded. */
#ifndef HV_RENDER_CANVAS_CANVAS_H
#define HV_RENDER_CANVAS_CANVAS_H

#include "render/canvas/paint_backend.h"
#include "render/canvas/text_shaping.h"
#include "render/theme.h"

constexpr double HV_POINTS_PER_PIXEL = 0.75; /**< As in CSS. */

struct hv_canvas {
    enum hv_format format; /**< SVG, PNG, PDF or PS. */
    double width, height;
    double scale;                    /**< As in struct hv_style: 0 is the default. */
    hv_colour background;            /**< HV_NO_COLOUR is transparent. */
    const char *title, *description; /**< Accessibility metadata; either can be nullptr. */
    void (*paint)(cairo_t *cairo, const void *data);
    const void *data;
    /** With more than one frame, `data` is an array of pointers, one for each call of `paint`. An
     *  SVG then plays the frames, and a PDF has a page for each. */
    size_t frame_count;
    double inset; /**< This much of each side of `width` and `height` is cropped. */
    /** Or nullptr. For an SVG, calls hv_svg_append_text() for each line that `paint` draws, at its
     *  position plus `dx` and `dy`. */
    void (*append_text)(GString *elements, double dx, double dy, const void *data);
};

/** Paints the canvas into `out`. Fails with HV_LIMIT if it is too large for its format. */
[[nodiscard]] struct hv_error *hv_canvas_write(const struct hv_canvas *canvas, FILE *out);

void hv_canvas_set_colour(cairo_t *cairo, hv_colour colour);
/** Adds a rectangle with rounded corners to the current path. */
void hv_canvas_add_rounded_rect(cairo_t *cairo, double x, double y, double width, double height,
                                double radius);

#endif
