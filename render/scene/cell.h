/* The content of one cell of a box: text, a pointer's dot, or a reference. */
#ifndef HV_RENDER_SCENE_CELL_H
#define HV_RENDER_SCENE_CELL_H

#include "render/scene/scene.h"

#include <math.h>

constexpr int HV_MAX_CELL_TEXT_WIDTH = 480; /**< The default of a scene's `max_text_width`. */
constexpr int HV_MIN_CELL_SIZE = 24;

/** Rounds up to a multiple of four, so that the centre of a cell of that size is even. */
static inline double hv_cell_round_size(double length)
{
    return ceil(length / 4) * 4;
}

/** Returns the size of the content of cell `index` of `box`, without padding. */
struct hv_size hv_cell_measure(struct hv_scene *scene, const struct hv_box *box, uint32_t index);

/** Whether cell `index` follows the previous one without a divider, as in Bin[3]. False if `index`
 *  is out of range. */
bool hv_cell_is_joined(const struct hv_scene *scene, const struct hv_box *box, uint32_t index);

/** Adds the primitives of a cell's content, around its `anchor`. */
void hv_cell_add_primitives(struct hv_scene *scene, const struct hv_box *box, uint32_t index);

#endif
