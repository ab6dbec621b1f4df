/* A series: the frames of a figure, adapted to a style and laid out at one size and scale. A single
 * picture is a series of one frame. */
#ifndef HV_RENDER_FIGURE_SERIES_H
#define HV_RENDER_FIGURE_SERIES_H

#include "render/scene/scene.h"

struct hv_series_request {
    const struct hv_diagram *const *diagrams; /**< They must outlive any painting of the series. */
    const char *const *steps;                 /**< The text below each frame; or nullptr. */
    size_t frame_count;                       /**< At least 1. */
    const struct hv_style *style;             /**< Or nullptr. */
    const struct hv_scene *previous;          /**< For the first frame, as in hv_scene_new(). */
};

struct hv_series {
    GPtrArray *diagrams; /**< The adapted copies. */
    GPtrArray *scenes;   /**< They have equal widths and heights. */
    struct hv_text_shaper *shaper;
    double inset; /**< The part of each margin that is not painted, in pixels. */
    double scale; /**< At most 1: the reduction that fits the style's width. */
};

/** Fails as hv_diagram_write() does. */
[[nodiscard]] struct hv_error *hv_series_new(const struct hv_series_request *request,
                                             struct hv_series **out);
void hv_series_free(struct hv_series *series);
HV_DEFINE_AUTO(hv_series, hv_series_free)

static inline struct hv_scene *hv_series_get_scene(const struct hv_series *series, size_t index)
{
    return series->scenes->pdata[index];
}

/** Paints `frame_count` frames from `first` as SVG, PNG, PDF or PS. With several, `format` must be
 *  SVG, which plays them, or PDF, which has a page for each. */
[[nodiscard]] struct hv_error *hv_series_write(const struct hv_series *series, size_t first,
                                               size_t frame_count, enum hv_format format,
                                               FILE *out);

#endif
