/* A box: a row of cells, each as wide as its text. In a record or a table that row is the header,
 * and box_rows.h adds the others. */
#ifndef HV_RENDER_SCENE_BOX_H
#define HV_RENDER_SCENE_BOX_H

#include "render/scene/scene.h"

/** Computes the size of the box and its cells, with its corner at the origin. Cell boundaries are
 *  multiples of four, so that centres are even. */
void hv_box_measure(struct hv_scene *scene, uint32_t index);
/** Moves a measured box from the origin to `corner`, and adds its primitives. */
void hv_box_set_position(struct hv_scene *scene, uint32_t index, struct hv_point corner);

#endif
