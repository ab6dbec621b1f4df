#include "render/scene/cell.h"

#include "render/canvas/text_block.h"

static constexpr int REFERENCE_PADDING = 5;
static constexpr int DOT_RADIUS = 4;
static constexpr int DENSE_DOT_RADIUS = 3;
static constexpr int HIGHLIGHT_INSET = 2;
static constexpr double HIGHLIGHT_CONTRAST = 0.25; /* From the fill of the box to the accent. */

static enum hv_box_kind get_reference_kind(const struct hv_scene *scene, const struct hv_cell *cell)
{
    enum hv_box_kind kind = hv_diagram_get_box(scene->diagram, cell->target)->kind;
    return kind == HV_BOX_ROOT ? HV_BOX_SHARED : kind;
}

static hv_colour get_text_colour(const struct hv_scene *scene, const struct hv_box *box,
                                 const struct hv_cell *cell)
{
    const struct hv_palette *palette = hv_scene_get_palette(scene);
    if (cell->kind == HV_CELL_REFERENCE)
        return palette->kinds[get_reference_kind(scene, cell)].stroke;
    if (cell->kind == HV_CELL_NAME && box->kind != HV_BOX_ROOT)
        return hv_scene_get_box_colours(scene, box).stroke;
    return cell->kind == HV_CELL_WORD || box->kind == HV_BOX_ELIDED ? palette->secondary_text
                                                                    : palette->text;
}

static void add_cell_text(struct hv_text_block *block, const struct hv_box *box, uint32_t index)
{
    const struct hv_scene *scene = block->scene;
    const struct hv_cell *cell = hv_diagram_get_cell(scene->diagram, box, index);
    if (cell->kind == HV_CELL_POINTER || cell->kind == HV_CELL_EMPTY)
        return;
    bool is_bold =
        box->kind == HV_BOX_ROOT || (cell->kind == HV_CELL_HEAD && box->kind != HV_BOX_ELIDED);
    hv_colour secondary_colour = hv_scene_get_palette(scene)->secondary_text;
    hv_text_block_add(block, is_bold ? HV_BOLD_FONT : HV_PLAIN_FONT,
                      get_text_colour(scene, box, cell),
                      hv_diagram_get_cell_text(scene->diagram, cell), scene->max_text_width);
    hv_text_block_add(block, HV_SMALL_FONT, secondary_colour, cell->detail, scene->max_text_width);
    hv_text_block_add(block, HV_PLAIN_FONT, hv_scene_get_palette(scene)->text, cell->continuation,
                      scene->max_text_width);
    g_autofree char *annotation = hv_diagram_format_annotation(box, &scene->style);
    if (annotation && index == hv_diagram_get_annotation_cell(scene->diagram, box))
        hv_text_block_add(block, HV_SMALL_FONT, secondary_colour, annotation,
                          scene->max_text_width);
}

struct hv_size hv_cell_measure(struct hv_scene *scene, const struct hv_box *box, uint32_t index)
{
    HV_TEXT_BLOCK(block, scene);
    add_cell_text(&block, box, index);
    enum hv_cell_kind kind = hv_diagram_get_cell(scene->diagram, box, index)->kind;
    if (kind == HV_CELL_EMPTY)
        return HV_EMPTY_MARK_SIZE;
    return (struct hv_size){block.width + (kind == HV_CELL_REFERENCE ? REFERENCE_PADDING : 0),
                            block.height};
}

bool hv_cell_is_joined(const struct hv_scene *scene, const struct hv_box *box, uint32_t index)
{
    if (index == 0 || index >= box->cell_count)
        return false;
    const struct hv_cell *cell = hv_diagram_get_cell(scene->diagram, box, index);
    const struct hv_cell *previous = hv_diagram_get_cell(scene->diagram, box, index - 1);
    return cell->kind == HV_CELL_WORD && cell->row == 0 && previous->kind == HV_CELL_HEAD &&
           !previous->detail && !scene->style.sizes && !scene->style.addresses;
}

void hv_cell_add_primitives(struct hv_scene *scene, const struct hv_box *box, uint32_t index)
{
    const struct hv_cell *cell = hv_diagram_get_cell(scene->diagram, box, index);
    struct hv_point anchor = scene->cells[box->first_cell + index].anchor;
    const struct hv_palette *palette = hv_scene_get_palette(scene);
    double radius = scene->is_dense ? DENSE_DOT_RADIUS : DOT_RADIUS;
    if (cell->highlighted)
        hv_scene_add_filled_rect(
            scene, HV_LAYER_INSIDE,
            hv_rect_inflate(scene->cells[box->first_cell + index].rect, -HIGHLIGHT_INSET),
            2 * HIGHLIGHT_INSET,
            hv_colour_interpolate(hv_scene_get_box_colours(scene, box).fill, palette->accent,
                                  HIGHLIGHT_CONTRAST));
    if (cell->kind == HV_CELL_POINTER)
        hv_scene_add_filled_rect(scene, HV_LAYER_EDGE,
                                 hv_rect_from_centre(anchor, 2 * radius, 2 * radius), radius,
                                 cell->highlighted ? palette->accent : palette->line);
    if (cell->kind == HV_CELL_EMPTY)
        hv_scene_add_empty_mark(scene, anchor);

    HV_TEXT_BLOCK(block, scene);
    add_cell_text(&block, box, index);
    if (cell->kind == HV_CELL_REFERENCE)
        hv_scene_add_reference_label(
            scene,
            hv_rect_from_centre(anchor, block.width + 2 * REFERENCE_PADDING, block.height + 2),
            get_reference_kind(scene, cell));
    bool is_centred =
        box->layout == HV_BOX_LAYOUT_INLINE && block.width < HV_MAX_CELL_TEXT_WIDTH * 0.75;
    hv_text_block_add_to_scene(&block, anchor, is_centred);
}
