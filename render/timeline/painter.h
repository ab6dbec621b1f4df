/* Text, lines and fills, for the parts of a timeline's image. Lengths are in pixels. */
#ifndef HV_RENDER_TIMELINE_PAINTER_H
#define HV_RENDER_TIMELINE_PAINTER_H

#include "render/canvas/canvas.h"
#include "render/timeline/chart.h"

constexpr int HV_CHART_MARGIN = 16;
constexpr int HV_CHART_LINE_HEIGHT = 18;
constexpr double HV_GAUGE_LINE_WIDTH = 1.5;
constexpr struct hv_font HV_CHART_FONT = {12};

struct hv_painter {
    const struct hv_chart *chart;
    struct hv_text_shaper *shaper;
    double column_width; /**< The width of a character of HV_CHART_FONT. */
};

double hv_painter_measure_text(const struct hv_painter *painter, struct hv_font font,
                               const char *text);
/** Returns a printable copy of `text`, truncated to `width`. */
char *hv_painter_fit_text(const struct hv_painter *painter, struct hv_font font, const char *text,
                          double width);
/** `alignment` is the fraction of the text that is left of `x`. `y` is the middle of the line. */
void hv_painter_draw_text(const struct hv_painter *painter, cairo_t *cairo, struct hv_font font,
                          hv_colour colour, const char *text, double x, double y, double alignment);

/** Fills the current path, which is inside `bounds`, as the band at `rank`. */
void hv_painter_fill_band(const struct hv_painter *painter, cairo_t *cairo, size_t rank,
                          cairo_rectangle_t bounds);

void hv_add_line(cairo_t *cairo, double x1, double y1, double x2, double y2);
void hv_stroke_path(cairo_t *cairo, hv_colour colour, double width, enum hv_line_style style);
void hv_fill_rect(cairo_t *cairo, hv_colour colour, double x, double y, double width, double height,
                  double radius);

#endif
