#include "render/scene/primitives.h"

#include <math.h>

static constexpr double HALO_WIDTH = 5;
static constexpr double RING_OFFSET = 3.5;
static constexpr double RING_WIDTH = 2.5;
static constexpr double REFERENCE_RADIUS = 9;
static constexpr double DIVIDER_WIDTH = 0.8;

void hv_scene_add_filled_rect(struct hv_scene *scene, enum hv_layer layer, struct hv_rect rect,
                              double radius, hv_colour fill)
{
    struct hv_primitive primitive = {HV_PRIMITIVE_RECT,      rect,          radius, .fill = fill,
                                     .stroke = HV_NO_COLOUR, .layer = layer};
    g_array_append_val(scene->primitives, primitive);
}

static void add_ring(struct hv_scene *scene, struct hv_rect rect, double radius)
{
    struct hv_primitive primitive = {
        .kind = HV_PRIMITIVE_RECT,
        .rect = hv_rect_inflate(rect, RING_OFFSET),
        .radius = radius + RING_OFFSET,
        .fill = HV_NO_COLOUR,
        .stroke = hv_scene_get_palette(scene)->accent,
        .line_width = RING_WIDTH,
        .layer = HV_LAYER_INSIDE,
    };
    g_array_append_val(scene->primitives, primitive);
}

void hv_scene_add_outline(struct hv_scene *scene, struct hv_rect rect, const struct hv_box *box)
{
    if (box->kind == HV_BOX_ROOT)
        return;
    const struct hv_box_style *box_style = hv_box_kind_get_style(box->kind);
    struct hv_box_colours colours = hv_scene_get_box_colours(scene, box);
    if (box->highlighted)
        add_ring(scene, rect, fmin(box_style->radius, rect.height / 2));
    struct hv_primitive primitive = {
        .kind = HV_PRIMITIVE_RECT,
        .rect = rect,
        .radius = fmin(box_style->radius, rect.height / 2),
        .fill = colours.fill,
        .stroke = colours.stroke,
        .line_width = box_style->line_width,
        .line = box_style->line,
        .layer = HV_LAYER_BOX,
    };
    g_array_append_val(scene->primitives, primitive);
    if (box_style->doubled) {
        primitive.rect = hv_rect_inflate(rect, -HV_INNER_OUTLINE_GAP);
        primitive.radius = fmax(primitive.radius - HV_INNER_OUTLINE_GAP, 0);
        primitive.fill = HV_NO_COLOUR;
        primitive.layer = HV_LAYER_INSIDE;
        g_array_append_val(scene->primitives, primitive);
    }
}

void hv_scene_add_halo(struct hv_scene *scene, struct hv_rect rect, enum hv_box_kind kind)
{
    hv_scene_add_filled_rect(scene, HV_LAYER_HALO, hv_rect_inflate(rect, HALO_WIDTH),
                             hv_box_kind_get_style(kind)->radius + HALO_WIDTH,
                             hv_scene_get_palette(scene)->highlight);
}

void hv_scene_add_path(struct hv_scene *scene, struct hv_primitive primitive,
                       const struct hv_point *points, uint32_t count)
{
    primitive.points = (struct hv_scene_range){scene->points->len, count};
    g_array_append_vals(scene->points, points, count);
    g_array_append_val(scene->primitives, primitive);
}

void hv_scene_add_dividers(struct hv_scene *scene, const struct hv_point *endpoints,
                           uint32_t endpoint_count, hv_colour colour)
{
    struct hv_primitive primitive = {HV_PRIMITIVE_LINES, .fill = HV_NO_COLOUR, .stroke = colour,
                                     .line_width = DIVIDER_WIDTH, .layer = HV_LAYER_INSIDE};
    if (endpoint_count)
        hv_scene_add_path(scene, primitive, endpoints, endpoint_count);
}

/* The slash of a null pointer in a box-and-pointer diagram. */
void hv_scene_add_empty_mark(struct hv_scene *scene, struct hv_point centre)
{
    double dx = HV_EMPTY_MARK_SIZE.width / 2, dy = HV_EMPTY_MARK_SIZE.height / 2;
    struct hv_point endpoints[] = {{centre.x - dx, centre.y + dy}, {centre.x + dx, centre.y - dy}};
    struct hv_primitive primitive = {HV_PRIMITIVE_LINES, .fill = HV_NO_COLOUR,
                                     .stroke = hv_scene_get_palette(scene)->line, .line_width = 1.2,
                                     .layer = HV_LAYER_EDGE};
    hv_scene_add_path(scene, primitive, endpoints, G_N_ELEMENTS(endpoints));
}

struct hv_rect hv_scene_add_text(struct hv_scene *scene, struct hv_point corner,
                                 struct hv_font font, hv_colour colour, const char *line)
{
    struct hv_text_metrics metrics = hv_text_shaper_measure(scene->shaper, font, line);
    struct hv_primitive primitive = {
        .kind = HV_PRIMITIVE_TEXT,
        .rect = {corner.x, corner.y, metrics.width, metrics.height},
        .fill = colour,
        .stroke = HV_NO_COLOUR,
        .text = g_string_chunk_insert(scene->strings, line),
        .font = font,
        .baseline = round(corner.y + metrics.baseline) - corner.y, /* Sharp at integer scales. */
        .layer = HV_LAYER_TEXT,
    };
    g_array_append_val(scene->primitives, primitive);
    return primitive.rect;
}

void hv_scene_add_reference_label(struct hv_scene *scene, struct hv_rect rect,
                                  enum hv_box_kind kind)
{
    const struct hv_palette *palette = hv_scene_get_palette(scene);
    struct hv_primitive primitive = {HV_PRIMITIVE_RECT,
                                     rect,
                                     REFERENCE_RADIUS,
                                     .fill = palette->kinds[kind].fill,
                                     .stroke = palette->kinds[kind].stroke,
                                     .line_width = 1,
                                     .layer = HV_LAYER_INSIDE};
    g_array_append_val(scene->primitives, primitive);
}
