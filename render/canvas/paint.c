/* Paints a scene's primitives with cairo. */
#include "base/text_format.h"
#include "render/canvas/canvas.h"
#include "render/canvas/svg_frames.h"
#include "render/figure/series.h"
#include "render/scene/primitives.h"

static constexpr size_t MAX_TITLE_CHARACTERS = 200;
static constexpr unsigned MAX_PATH_PRIMITIVE_COUNT = 64;

static void add_bezier_segment(cairo_t *cairo, const struct hv_point *points)
{
    if (points[1].x == points[2].x && points[1].y == points[2].y) /* A straight segment. */
        hv_paint->cairo_line_to(cairo, points[2].x, points[2].y);
    else
        hv_paint->cairo_curve_to(cairo, points[0].x, points[0].y, points[1].x, points[1].y,
                                 points[2].x, points[2].y);
}

/* A disc is painted as the round caps of a very short line, which has 4 coordinates and not 26.
 * Returns 0 for any other primitive. */
static double get_disc_diameter(const struct hv_primitive *primitive)
{
    struct hv_rect rect = primitive->rect;
    bool is_disc = primitive->kind == HV_PRIMITIVE_RECT && primitive->fill != HV_NO_COLOUR &&
                   primitive->stroke == HV_NO_COLOUR && rect.width == rect.height &&
                   2 * primitive->radius >= rect.width;
    return is_disc ? rect.width : 0;
}

static void add_disc(cairo_t *cairo, struct hv_rect rect)
{
    constexpr double LINE_LENGTH = 1.0 / 16; /* Some viewers skip a line of length 0. */
    double x = rect.x + rect.width / 2, y = rect.y + rect.height / 2;
    hv_paint->cairo_move_to(cairo, x, y);
    hv_paint->cairo_line_to(cairo, x + LINE_LENGTH, y);
}

static void add_to_path(cairo_t *cairo, const struct hv_scene *scene,
                        const struct hv_primitive *primitive)
{
    if (get_disc_diameter(primitive)) {
        add_disc(cairo, primitive->rect);
        return;
    }
    if (primitive->kind == HV_PRIMITIVE_RECT) {
        struct hv_rect rect = primitive->rect;
        hv_canvas_add_rounded_rect(cairo, rect.x, rect.y, rect.width, rect.height,
                                   primitive->radius);
        return;
    }
    const struct hv_point *point =
        &g_array_index(scene->points, struct hv_point, primitive->points.first);
    const struct hv_point *end = point + primitive->points.count;
    while (point < end) {
        hv_paint->cairo_move_to(cairo, point->x, point->y);
        const struct hv_point *subpath_end =
            primitive->kind == HV_PRIMITIVE_LINES ? point + 2 : end;
        if (primitive->kind == HV_PRIMITIVE_CURVE)
            for (point++; point < subpath_end; point += 3)
                add_bezier_segment(cairo, point);
        else
            for (point++; point < subpath_end; point++)
                hv_paint->cairo_line_to(cairo, point->x, point->y);
    }
}

static void stroke_path(cairo_t *cairo, hv_colour colour, double width, const int *dashes,
                        bool has_round_caps)
{
    double lengths[] = {dashes ? dashes[0] : 0, dashes ? dashes[1] : 0};
    hv_paint->cairo_set_dash(cairo, lengths, dashes ? 2 : 0, 0);
    hv_paint->cairo_set_line_cap(cairo,
                                 has_round_caps ? CAIRO_LINE_CAP_ROUND : CAIRO_LINE_CAP_BUTT);
    hv_paint->cairo_set_line_width(cairo, width);
    hv_canvas_set_colour(cairo, colour);
    hv_paint->cairo_stroke(cairo);
}

static int compare_by_style(const void *left, const void *right)
{
    const struct hv_primitive *a = *(const void *const *)left, *b = *(const void *const *)right;
    if (a->layer != b->layer || a->layer == HV_LAYER_TEXT)
        return HV_COMPARE(a->layer, b->layer);
    if (a->fill != b->fill)
        return HV_COMPARE(a->fill, b->fill);
    if (a->stroke != b->stroke)
        return HV_COMPARE(a->stroke, b->stroke);
    if (get_disc_diameter(a) != get_disc_diameter(b))
        return HV_COMPARE(get_disc_diameter(a), get_disc_diameter(b));
    return a->line != b->line ? HV_COMPARE(a->line, b->line)
                              : HV_COMPARE(a->line_width, b->line_width);
}

static void paint_path(cairo_t *cairo, const struct hv_primitive *primitive)
{
    const int *dashes = hv_line_style_get_dashes(primitive->line);
    if (get_disc_diameter(primitive)) {
        stroke_path(cairo, primitive->fill, get_disc_diameter(primitive), nullptr, true);
    } else if (primitive->fill != HV_NO_COLOUR) {
        hv_canvas_set_colour(cairo, primitive->fill);
        hv_paint->cairo_fill_preserve(cairo);
    }
    if (primitive->stroke != HV_NO_COLOUR)
        stroke_path(cairo, primitive->stroke, primitive->line_width, dashes, dashes);
    hv_paint->cairo_new_path(cairo);
}

/* Primitives of equal style share a path, which halves an SVG's size and the time to write it. */
static void paint_scene(cairo_t *cairo, const void *data)
{
    const struct hv_scene *scene = data;
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(scene->primitives->len);
    HV_EACH (struct hv_primitive, primitive, scene->primitives)
        g_ptr_array_add(order, primitive);
    g_ptr_array_sort(order, compare_by_style);

    for (guint i = 0; i < order->len; i++) {
        const struct hv_primitive *primitive = order->pdata[i];
        if (primitive->kind == HV_PRIMITIVE_TEXT) {
            hv_canvas_set_colour(cairo, primitive->fill);
            hv_text_shaper_draw(scene->shaper, cairo, primitive->font, primitive->text,
                                primitive->rect.x, primitive->rect.y + primitive->baseline);
            continue;
        }
        add_to_path(cairo, scene, primitive);
        if (i + 1 == order->len || (i + 1) % MAX_PATH_PRIMITIVE_COUNT == 0 ||
            compare_by_style(&order->pdata[i], &order->pdata[i + 1]) != 0)
            paint_path(cairo, primitive);
    }
}

static void append_scene_text(GString *elements, double dx, double dy, const void *data)
{
    const struct hv_scene *scene = data;
    HV_EACH (struct hv_primitive, primitive, scene->primitives)
        if (primitive->kind == HV_PRIMITIVE_TEXT)
            hv_svg_append_text(elements, primitive->text, primitive->font, primitive->rect.x + dx,
                               primitive->rect.y + primitive->baseline + dy, primitive->rect.width);
}

/* Returns a copy of the diagram's title or, if it has none, of the start of its text. */
static char *get_title(const struct hv_diagram *diagram)
{
    if (diagram->title || !diagram->text)
        return g_strdup(diagram->title);
    g_autofree char *line = g_strndup(diagram->text, strcspn(diagram->text, "\n"));
    return hv_text_truncate(line, MAX_TITLE_CHARACTERS);
}

struct hv_error *hv_series_write(const struct hv_series *series, size_t first, size_t frame_count,
                                 enum hv_format format, FILE *out)
{
    const struct hv_scene *scene = hv_series_get_scene(series, first);
    double scale = scene->style.scale;
    if (series->scale < 1)
        scale = series->scale * (scale > 0 ? scale : 1);
    g_autofree char *title = get_title(scene->diagram);
    struct hv_canvas canvas = {
        .format = format,
        .width = scene->width,
        .height = scene->height,
        .scale = scale,
        .background = hv_style_get_background(&scene->style),
        .title = title,
        .description = scene->diagram->text,
        .paint = paint_scene,
        .data = frame_count > 1 ? (const void *)(series->scenes->pdata + first) : scene,
        .frame_count = frame_count,
        .inset = series->inset,
        .append_text = append_scene_text,
    };
    return hv_canvas_write(&canvas, out);
}
