/* The footer of a scene: its legend and its caption. */
#ifndef HV_RENDER_SCENE_LEGEND_H
#define HV_RENDER_SCENE_LEGEND_H

#include "render/scene/scene.h"

/** Extends the scene with `step`, unless that is nullptr, and with its legend and caption. Text is
 *  wrapped so that the scene is at most `max_width` wide, and enlarged if the scene will be painted
 *  at a `scale` below 1. */
void hv_scene_add_footer(struct hv_scene *scene, const char *step, double max_width, double scale);

#endif
