#include "render/canvas/text_block.h"

#include <math.h>

struct line {
    char *text;
    struct hv_font font;
    hv_colour colour;
    double width;
};

void hv_text_block_clear(struct hv_text_block *block)
{
    if (!block->lines)
        return;
    HV_EACH (struct line, line, block->lines)
        g_free(line->text);
    g_clear_pointer(&block->lines, g_array_unref);
}

void hv_text_block_add(struct hv_text_block *block, struct hv_font font, hv_colour colour,
                       const char *text, double max_width)
{
    if (!text)
        return;
    if (!block->lines)
        block->lines = g_array_new(false, false, sizeof(struct line));
    struct hv_text_shaper *shaper = block->scene->shaper;
    g_autofree char **wrapped = hv_text_shaper_wrap(shaper, font, text, max_width);
    for (char **text_line = wrapped; *text_line; text_line++) {
        struct hv_text_metrics metrics = hv_text_shaper_measure(shaper, font, *text_line);
        struct line line = {*text_line, font, colour, metrics.width};
        g_array_append_val(block->lines, line);
        block->width = fmax(block->width, metrics.width);
        block->height += metrics.height;
    }
}

void hv_text_block_add_to_scene(const struct hv_text_block *block, struct hv_point centre,
                                bool is_centred)
{
    if (!block->lines)
        return;
    double y = centre.y - block->height / 2;
    HV_EACH (struct line, line, block->lines) {
        struct hv_point corner = {centre.x - (is_centred ? line->width : block->width) / 2, y};
        y += hv_scene_add_text(block->scene, corner, line->font, line->colour, line->text).height;
    }
}
