/* Adds drawing primitives to a scene, for boxes, edges, the legend and the caption. */
#ifndef HV_RENDER_SCENE_PRIMITIVES_H
#define HV_RENDER_SCENE_PRIMITIVES_H

#include "render/scene/scene.h"

constexpr struct hv_font HV_PLAIN_FONT = {14, false};
constexpr struct hv_font HV_BOLD_FONT = {14, true};
constexpr struct hv_font HV_SMALL_FONT = {11, false};

constexpr double HV_INNER_OUTLINE_GAP = 2.5;
constexpr struct hv_size HV_EMPTY_MARK_SIZE = {6, 10};

static inline const struct hv_palette *hv_scene_get_palette(const struct hv_scene *scene)
{
    return hv_theme_get_palette(scene->style.theme);
}

static inline struct hv_box_colours hv_scene_get_box_colours(const struct hv_scene *scene,
                                                             const struct hv_box *box)
{
    return hv_palette_get_box_colours(hv_scene_get_palette(scene), scene->diagram, box);
}

static inline struct hv_point hv_rect_get_centre(struct hv_rect rect)
{
    return (struct hv_point){rect.x + rect.width / 2, rect.y + rect.height / 2};
}

static inline struct hv_rect hv_rect_from_centre(struct hv_point centre, double width,
                                                 double height)
{
    return (struct hv_rect){centre.x - width / 2, centre.y - height / 2, width, height};
}

static inline struct hv_rect hv_rect_inflate(struct hv_rect rect, double margin)
{
    return hv_rect_from_centre(hv_rect_get_centre(rect), rect.width + 2 * margin,
                               rect.height + 2 * margin);
}

/** Returns the range of the primitives from index `first` to the last. */
static inline struct hv_scene_range hv_scene_get_range_since(const struct hv_scene *scene,
                                                             uint32_t first)
{
    return (struct hv_scene_range){first, scene->primitives->len - first};
}

/** A filled rectangle with no outline. */
void hv_scene_add_filled_rect(struct hv_scene *scene, enum hv_layer layer, struct hv_rect rect,
                              double radius, hv_colour fill);
/** The fill and outline of `box`, and its ring if it is highlighted. */
void hv_scene_add_outline(struct hv_scene *scene, struct hv_rect rect, const struct hv_box *box);
/** The mark of an empty leaf. */
void hv_scene_add_empty_mark(struct hv_scene *scene, struct hv_point centre);
/** The background of a reference to a box of `kind`, which replaces an edge to that box. */
void hv_scene_add_reference_label(struct hv_scene *scene, struct hv_rect rect,
                                  enum hv_box_kind kind);
/** The halo that goes behind the outline of a box that has changed. */
void hv_scene_add_halo(struct hv_scene *scene, struct hv_rect rect, enum hv_box_kind kind);
/** Adds `primitive`, of a kind that has points, with a copy of `points`. */
void hv_scene_add_path(struct hv_scene *scene, struct hv_primitive primitive,
                       const struct hv_point *points, uint32_t count);
/** Adds thin lines inside a box, one for each pair of `endpoints`. */
void hv_scene_add_dividers(struct hv_scene *scene, const struct hv_point *endpoints,
                           uint32_t endpoint_count, hv_colour colour);
/** Adds a copy of `line`, with its top left at `corner`. Returns its bounds. */
struct hv_rect hv_scene_add_text(struct hv_scene *scene, struct hv_point corner,
                                 struct hv_font font, hv_colour colour, const char *line);

#endif
