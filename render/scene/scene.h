/* The scene: a diagram with its boxes measured and positioned and its edges routed, as a list of
 * drawing primitives. Lengths are in pixels at scale 1, from the top left corner. */
#ifndef HV_RENDER_SCENE_SCENE_H
#define HV_RENDER_SCENE_SCENE_H

#include "render/canvas/text_shaping.h"
#include "render/theme.h"

#include <jansson.h>

struct hv_point {
    double x, y;
};

struct hv_size {
    double width, height;
};

struct hv_rect {
    double x, y, width, height;
};

enum hv_primitive_kind {
    HV_PRIMITIVE_RECT,    /**< `rect`, with corners of `radius`. */
    HV_PRIMITIVE_POLYGON, /**< `points`, joined by straight lines. */
    HV_PRIMITIVE_LINES,   /**< `points`, two for each line. */
    HV_PRIMITIVE_CURVE,   /**< `points`: a start, then three for each cubic Bézier segment. */
    HV_PRIMITIVE_TEXT,    /**< One line of `text`, with the bounds `rect`. */
};

/** Primitives of one layer can be painted in any order. */
enum hv_layer {
    HV_LAYER_HALO,
    HV_LAYER_BOX,
    HV_LAYER_INSIDE,
    HV_LAYER_EDGE,
    HV_LAYER_LABEL,
    HV_LAYER_TEXT,
};

/** Some consecutive elements of an array. */
struct hv_scene_range {
    uint32_t first, count;
};

struct hv_primitive {
    enum hv_primitive_kind kind;
    struct hv_rect rect;
    double radius;
    struct hv_scene_range points;
    hv_colour fill, stroke;
    double line_width;
    enum hv_line_style line;
    const char *text;
    struct hv_font font;
    double baseline; /**< From the top of `rect`. */
    enum hv_layer layer;
};

struct hv_scene_cell {
    struct hv_rect rect;    /**< Includes the label, if it has one. */
    struct hv_point anchor; /**< The centre of its content. The edge of a pointer starts here. */
    double lane_offset;     /**< In a record or table, that edge runs this far below `anchor`. */
};

struct hv_scene_box {
    struct hv_rect rect;
    double header_height; /**< Of the text of row 0. */
    struct hv_scene_range primitives;
    uint64_t identity;
};

struct hv_scene {
    const struct hv_diagram *diagram;
    struct hv_style style;
    double width, height;
    struct hv_scene_box *boxes; /**< Parallel to the diagram's boxes. */
    uint32_t box_count;
    struct hv_scene_cell *cells;  /**< Parallel to the diagram's cells. */
    struct hv_scene_range *edges; /**< The primitives of each edge, the curve first. */
    struct hv_scene_range footer; /**< The primitives of the listing, the legend and the caption. */
    GArray *primitives;           /**< struct hv_primitive */
    GArray *points;               /**< struct hv_point */
    GStringChunk *strings;
    struct hv_text_shaper *shaper; /**< Borrowed. */
    double max_text_width;         /**< Of a cell. Longer text is wrapped. */
    bool is_dense;                 /**< Cells have less padding, and boxes less spacing. */
};

struct hv_scene_options {
    struct hv_style style;         /**< Valid, and with a direction that is not automatic. */
    struct hv_text_shaper *shaper; /**< It must outlive any painting of the scene. */
    /** Or nullptr. Boxes that share an identity with one in it stay near their previous positions.
     *  Its diagram is not accessed. */
    const struct hv_scene *previous;
    double max_text_width;
    bool is_dense;
    uint32_t listing_line_count; /**< The room above the boxes: at least the diagram's listing. */
};

/** Lays out `diagram`, without a footer. It must outlive any painting of the scene. Fails as
 *  hv_diagram_write() does. */
[[nodiscard]] struct hv_error *hv_scene_new(const struct hv_diagram *diagram,
                                            const struct hv_scene_options *options,
                                            struct hv_scene **out);
void hv_scene_free(struct hv_scene *scene);
HV_DEFINE_AUTO(hv_scene, hv_scene_free)

/** The scene for a web page. It is the diagram's JSON form (see render/formats/diagram_json.h),
 * with in addition:
 *
 *     width, height, background, font, marks (the caption's and the legend's)
 *     nodes[]:  x, y, width, height, marks, identity (a string, if it has one)
 *     nodes[].cells[]:  x, y, width, height
 *     edges[]:  marks
 *
 * Paint nodes, then edges. Each of "marks" is an SVG element: {"tag": "rect", "attributes": {"x":
 * 8, ...}}, with "text" too for the tag "text". Dump it with HV_JSON_FLAGS. */
json_t *hv_scene_to_json(const struct hv_scene *scene);

#endif
