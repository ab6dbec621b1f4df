/* A block of text: lines in several fonts, wrapped, measured and stacked vertically. */
#ifndef HV_RENDER_CANVAS_TEXT_BLOCK_H
#define HV_RENDER_CANVAS_TEXT_BLOCK_H

#include "render/scene/primitives.h"

struct hv_text_block {
    struct hv_scene *scene;
    GArray *lines;
    double width, height;
};

/** Declares an empty block that is freed at the end of its scope. */
#define HV_TEXT_BLOCK(name, owner) \
    __attribute__((cleanup(hv_text_block_clear))) struct hv_text_block name = {.scene = (owner)}
void hv_text_block_clear(struct hv_text_block *block);

/** Adds `text`, unless it is nullptr, wrapped at `max_width` pixels. */
void hv_text_block_add(struct hv_text_block *block, struct hv_font font, hv_colour colour,
                       const char *text, double max_width);

/** Adds the block's primitives, centred on `centre`. Each line is centred, or else left-aligned. */
void hv_text_block_add_to_scene(const struct hv_text_block *block, struct hv_point centre,
                                bool is_centred);

#endif
