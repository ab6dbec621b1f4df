/* A scene as JSON, for a web page to paint: each primitive becomes an SVG element. */
#include "render/formats/diagram_json.h"
#include "render/scene/primitives.h"

#include <math.h>

static double round_length(double length)
{
    return round(length * 100) / 100;
}

static void set_length(json_t *object, const char *key, double length)
{
    json_object_set_new(object, key, json_real(round_length(length)));
}

static void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_string(text));
}

static void set_rect(json_t *object, struct hv_rect rect)
{
    set_length(object, "x", rect.x);
    set_length(object, "y", rect.y);
    set_length(object, "width", rect.width);
    set_length(object, "height", rect.height);
}

static void set_path(json_t *attributes, const struct hv_scene *scene,
                     const struct hv_primitive *primitive)
{
    g_autoptr(GString) path = g_string_new(nullptr);
    for (uint32_t i = 0; i < primitive->points.count; i++) {
        struct hv_point point =
            g_array_index(scene->points, struct hv_point, primitive->points.first + i);
        char x[G_ASCII_DTOSTR_BUF_SIZE], y[G_ASCII_DTOSTR_BUF_SIZE];
        bool starts_subpath = i == 0 || (primitive->kind == HV_PRIMITIVE_LINES && i % 2 == 0);
        int command = starts_subpath                                    ? 'M'
                      : i == 1 && primitive->kind == HV_PRIMITIVE_CURVE ? 'C'
                                                                        : ' ';
        g_string_append_printf(path, "%c%s,%s", command,
                               g_ascii_formatd(x, sizeof x, "%.9g", round_length(point.x)),
                               g_ascii_formatd(y, sizeof y, "%.9g", round_length(point.y)));
    }
    set_text(attributes, "d", path->str);
}

static void set_stroke(json_t *attributes, const struct hv_primitive *primitive)
{
    set_text(attributes, "stroke", hv_colour_format(primitive->stroke).text);
    set_length(attributes, "stroke-width", primitive->line_width);
    const int *dashes = hv_line_style_get_dashes(primitive->line);
    if (dashes) {
        json_object_set_new(attributes, "stroke-dasharray",
                            json_sprintf("%d %d", dashes[0], dashes[1]));
        set_text(attributes, "stroke-linecap", "round");
    }
}

/* textLength keeps the text within its cell in a browser that lacks the font. */
static void set_text_attributes(json_t *attributes, const struct hv_primitive *primitive)
{
    set_length(attributes, "x", primitive->rect.x);
    set_length(attributes, "y", primitive->rect.y + primitive->baseline);
    set_length(attributes, "textLength", primitive->rect.width);
    set_length(attributes, "font-size", primitive->font.size);
    if (primitive->font.bold)
        set_text(attributes, "font-weight", "bold");
}

static json_t *encode_primitive(const struct hv_scene *scene, const struct hv_primitive *primitive)
{
    json_t *attributes = json_object();
    const char *tag = "path";
    if (primitive->kind == HV_PRIMITIVE_TEXT) {
        tag = "text";
        set_text_attributes(attributes, primitive);
    } else if (primitive->kind == HV_PRIMITIVE_RECT) {
        tag = "rect";
        set_rect(attributes, primitive->rect);
        set_length(attributes, "rx", primitive->radius);
    } else {
        set_path(attributes, scene, primitive);
    }
    set_text(attributes, "fill", hv_colour_format(primitive->fill).text);
    if (primitive->stroke != HV_NO_COLOUR)
        set_stroke(attributes, primitive);
    return json_pack("{ss so ss*}", "tag", tag, "attributes", attributes, "text", primitive->text);
}

static void set_primitives(json_t *object, const struct hv_scene *scene,
                           struct hv_scene_range range)
{
    json_t *primitives = json_array();
    for (uint32_t i = range.first; i < range.first + range.count; i++)
        json_array_append_new(
            primitives,
            encode_primitive(scene, &g_array_index(scene->primitives, struct hv_primitive, i)));
    json_object_set_new(object, "marks", primitives);
}

static void set_node_geometry(json_t *node, const struct hv_scene *scene, uint32_t index)
{
    const struct hv_box *box = hv_diagram_get_box(scene->diagram, index);
    set_rect(node, scene->boxes[index].rect);
    set_primitives(node, scene, scene->boxes[index].primitives);
    if (box->identity)
        json_object_set_new(node, "identity", json_sprintf("%" PRIx64, box->identity));
    for (uint32_t i = 0; i < box->cell_count; i++)
        set_rect(json_array_get(json_object_get(node, "cells"), i),
                 scene->cells[box->first_cell + i].rect);
}

json_t *hv_scene_to_json(const struct hv_scene *scene)
{
    json_t *json = hv_diagram_to_json(scene->diagram, &scene->style);
    set_length(json, "width", scene->width);
    set_length(json, "height", scene->height);
    set_text(json, "background", hv_colour_format(hv_style_get_background(&scene->style)).text);
    set_text(json, "font", scene->style.font ?: HV_FONT_FAMILY);
    set_primitives(json, scene, scene->footer);
    for (uint32_t i = 0; i < scene->box_count; i++)
        set_node_geometry(json_array_get(json_object_get(json, "nodes"), i), scene, i);
    for (uint32_t i = 0; i < scene->diagram->edges->len; i++)
        set_primitives(json_array_get(json_object_get(json, "edges"), i), scene, scene->edges[i]);
    return json;
}
