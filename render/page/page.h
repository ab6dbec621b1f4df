/* The web page: one HTML file that embeds its style sheet, script and frames.
 *
 * A frame is the JSON of a scene (see hv_scene_to_json()). Written to a file, the page needs no
 * server or network. src/session serves the same page with no frames, and it then requests them. */
#ifndef HV_RENDER_PAGE_PAGE_H
#define HV_RENDER_PAGE_PAGE_H

#include "render/scene/scene.h"

/** Writes a page of one scene. The caller checks `out` for write errors. */
void hv_page_write(const struct hv_scene *scene, FILE *out);

/** Writes a page of `frames`, an array of scenes' JSON. Each can also have a "step", the command
 *  that produced it. If `frames` is null, the page requests its frames from the server. */
void hv_page_write_frames(const json_t *frames, FILE *out);

#endif
