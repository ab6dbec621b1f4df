/* Builds a scene: measures and positions the boxes, routes the edges, and adds the listing. */
#include "render/scene/scene.h"

#include "base/limits.h"
#include "render/scene/listing.h"
#include "render/scene/placement.h"
#include "render/scene/primitives.h"

struct hv_error *hv_scene_new(const struct hv_diagram *diagram,
                              const struct hv_scene_options *options, struct hv_scene **out)
{
    if (diagram->boxes->len > HV_MAX_PICTURE_BOXES)
        return hv_error_new(
            HV_LIMIT,
            "a picture can have at most %u boxes, not %u; lower --max-nodes, or write "
            ".dot, .json or .txt",
            HV_MAX_PICTURE_BOXES, diagram->boxes->len);
    HV_AUTO(hv_scene) scene = g_new(struct hv_scene, 1);
    *scene = (struct hv_scene){
        .diagram = diagram,
        .style = options->style,
        .width = 2 * HV_MARGIN,
        .height = HV_MARGIN,
        .boxes = g_new0(struct hv_scene_box, diagram->boxes->len),
        .box_count = diagram->boxes->len,
        .cells = g_new0(struct hv_scene_cell, diagram->cells->len + 1),
        .edges = g_new0(struct hv_scene_range, diagram->edges->len),
        .primitives = g_array_new(false, false, sizeof(struct hv_primitive)),
        .points = g_array_new(false, false, sizeof(struct hv_point)),
        .strings = g_string_chunk_new(4096),
        .shaper = options->shaper,
        .max_text_width = options->max_text_width,
        .is_dense = options->is_dense,
    };

    if (scene->box_count > 0)
        HV_TRY(hv_scene_lay_out(scene, options->previous));

    uint32_t first = scene->primitives->len;
    hv_scene_add_listing(scene, options->listing_line_count);
    scene->footer = hv_scene_get_range_since(scene, first);
    *out = g_steal_pointer(&scene);
    return nullptr;
}

void hv_scene_free(struct hv_scene *scene)
{
    if (!scene)
        return;
    g_free(scene->boxes);
    g_free(scene->cells);
    g_free(scene->edges);
    g_array_unref(scene->primitives);
    g_array_unref(scene->points);
    g_string_chunk_free(scene->strings);
    g_free(scene);
}
