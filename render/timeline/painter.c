#include "render/timeline/painter.h"

constexpr int HATCH_SPACING = 6;

double hv_painter_measure_text(const struct hv_painter *painter, struct hv_font font,
                               const char *text)
{
    return hv_text_shaper_measure(painter->shaper, font, text).width;
}

char *hv_painter_fit_text(const struct hv_painter *painter, struct hv_font font, const char *text,
                          double width)
{
    size_t count =
        (size_t)MAX(width / painter->column_width * HV_CHART_FONT.size / font.size + 1e-3, 1);
    for (;; count--) {
        g_autofree char *label = hv_chart_make_label(text, count);
        if (count == 1 || hv_painter_measure_text(painter, font, label) <= width + 0.1)
            return g_steal_pointer(&label);
    }
}

void hv_painter_draw_text(const struct hv_painter *painter, cairo_t *cairo, struct hv_font font,
                          hv_colour colour, const char *text, double x, double y, double alignment)
{
    hv_canvas_set_colour(cairo, colour);
    hv_text_shaper_draw(painter->shaper, cairo, font, text,
                        x - alignment * hv_painter_measure_text(painter, font, text),
                        y + 0.35 * font.size);
}

void hv_stroke_path(cairo_t *cairo, hv_colour colour, double width, enum hv_line_style style)
{
    const int *dashes = hv_line_style_get_dashes(style);
    hv_canvas_set_colour(cairo, colour);
    hv_paint->cairo_set_line_width(cairo, width);
    hv_paint->cairo_set_line_cap(cairo, dashes ? CAIRO_LINE_CAP_ROUND : CAIRO_LINE_CAP_BUTT);
    hv_paint->cairo_set_dash(cairo, dashes ? (const double[]){dashes[0], dashes[1]} : nullptr,
                             dashes ? 2 : 0, 0);
    hv_paint->cairo_stroke(cairo);
}

void hv_add_line(cairo_t *cairo, double x1, double y1, double x2, double y2)
{
    hv_paint->cairo_move_to(cairo, x1, y1);
    hv_paint->cairo_line_to(cairo, x2, y2);
}

void hv_fill_rect(cairo_t *cairo, hv_colour colour, double x, double y, double width, double height,
                  double radius)
{
    hv_canvas_set_colour(cairo, colour);
    hv_canvas_add_rounded_rect(cairo, x, y, width, height, radius);
    hv_paint->cairo_fill(cairo);
}

/* For print, three hatchings of four greys make twelve different fills. */
void hv_painter_fill_band(const struct hv_painter *painter, cairo_t *cairo, size_t rank,
                          cairo_rectangle_t bounds)
{
    hv_canvas_set_colour(cairo, hv_chart_get_band_colour(painter->chart, rank));
    int slope = painter->chart->options.theme == HV_THEME_PRINT && rank != HV_OTHER_BAND_RANK
                    ? (int)((rank + 1) % 3) - 1
                    : 0;
    if (!slope) {
        hv_paint->cairo_fill(cairo);
        return;
    }
    hv_paint->cairo_fill_preserve(cairo);
    hv_paint->cairo_save(cairo);
    hv_paint->cairo_clip(cairo);
    double half = bounds.height / 2;
    for (int offset = -(int)half; offset < bounds.width + half; offset += HATCH_SPACING)
        hv_add_line(cairo, bounds.x + offset + slope * half, bounds.y,
                    bounds.x + offset - slope * half, bounds.y + bounds.height);
    hv_stroke_path(cairo, 0x404040, 0.5, HV_LINE_SOLID);
    hv_paint->cairo_restore(cairo);
}
