/* The source code above a diagram. */
#ifndef HV_RENDER_SCENE_LISTING_H
#define HV_RENDER_SCENE_LISTING_H

#include "render/scene/scene.h"

/** Adds the listing of the diagram at the top of the scene, in room for `line_count` lines, and
 * moves the boxes directly below that. */
void hv_scene_add_listing(struct hv_scene *scene, uint32_t line_count);

#endif
