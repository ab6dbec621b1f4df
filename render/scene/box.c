#include "render/scene/box.h"

#include "render/scene/box_rows.h"
#include "render/scene/cell.h"
#include "render/scene/primitives.h"

struct row_metrics {
    double padding; /* To the left and right of a cell's content. */
    double min_cell_width, min_height;
};

static constexpr struct row_metrics DEFAULT_METRICS = {7, HV_MIN_CELL_SIZE, 28};
static constexpr struct row_metrics DENSE_METRICS = {5, 16, 24};

/* Positions the cells of row 0 from left to right, and returns the size of the row. */
static struct hv_size measure_first_row(struct hv_scene *scene, const struct hv_box *box)
{
    const struct hv_box_style *box_style = hv_box_kind_get_style(box->kind);
    struct hv_scene_cell *cells = scene->cells + box->first_cell;
    uint32_t cell_count = hv_box_find_row_end(scene->diagram, box, 0, 0);
    struct row_metrics metrics = scene->is_dense ? DENSE_METRICS : DEFAULT_METRICS;
    double end_padding = box_style->doubled || box_style->radius > DEFAULT_METRICS.padding ? 3 : 0;
    double width = 0, height = box->kind == HV_BOX_ROOT ? 0 : metrics.min_height;
    for (uint32_t i = 0; i < cell_count; i++) {
        struct hv_size content = hv_cell_measure(scene, box, i);
        bool joins_previous = hv_cell_is_joined(scene, box, i);
        bool joins_next = hv_cell_is_joined(scene, box, i + 1);
        double padded_width = content.width + (!joins_previous + !joins_next) * metrics.padding +
                              end_padding * ((i == 0) + (i + 1 == cell_count));
        double cell_width = hv_cell_round_size(
            fmax(padded_width, joins_previous || joins_next ? 0 : metrics.min_cell_width));
        cells[i].rect = (struct hv_rect){width, 0, cell_width};
        cells[i].anchor.x = width + (joins_previous ? content.width / 2
                                     : joins_next   ? cell_width - content.width / 2
                                                    : cell_width / 2);
        width += cell_width;
        height =
            fmax(height, content.height +
                             (box->kind == HV_BOX_ROOT ? 6 : metrics.padding + 1 + end_padding));
    }
    height = hv_cell_round_size(fmax(height, HV_MIN_CELL_SIZE));
    for (uint32_t i = 0; i < cell_count; i++) {
        cells[i].rect.height = height;
        cells[i].anchor.y = height / 2;
    }
    return (struct hv_size){fmax(width, HV_MIN_CELL_SIZE), height};
}

void hv_box_measure(struct hv_scene *scene, uint32_t index)
{
    const struct hv_box *box = hv_diagram_get_box(scene->diagram, index);
    struct hv_size header = measure_first_row(scene, box);
    struct hv_size size =
        box->layout == HV_BOX_LAYOUT_INLINE ? header : hv_box_measure_rows(scene, box, header);
    scene->boxes[index] = (struct hv_scene_box){
        .rect = {0, 0, size.width, size.height},
        .header_height = header.height,
        .identity = box->identity,
    };
}

static void add_first_row_dividers(struct hv_scene *scene, const struct hv_box *box)
{
    double inset = hv_box_kind_get_style(box->kind)->doubled ? HV_INNER_OUTLINE_GAP : 0;
    uint32_t cell_count = hv_box_find_row_end(scene->diagram, box, 0, 0);
    double bottom_inset = cell_count == box->cell_count ? inset : 0;
    g_autoptr(GArray) endpoints = g_array_new(false, false, sizeof(struct hv_point));
    for (uint32_t i = 1; i < cell_count; i++) {
        struct hv_rect cell = scene->cells[box->first_cell + i].rect;
        struct hv_point line[] = {{cell.x, cell.y + inset},
                                  {cell.x, cell.y + cell.height - bottom_inset}};
        if (!hv_cell_is_joined(scene, box, i))
            g_array_append_vals(endpoints, line, 2);
    }
    hv_scene_add_dividers(scene, (const struct hv_point *)(void *)endpoints->data, endpoints->len,
                          hv_scene_get_box_colours(scene, box).stroke);
}

void hv_box_set_position(struct hv_scene *scene, uint32_t index, struct hv_point corner)
{
    const struct hv_box *box = hv_diagram_get_box(scene->diagram, index);
    struct hv_scene_box *scene_box = &scene->boxes[index];
    uint32_t first = scene->primitives->len;
    scene_box->rect.x = corner.x;
    scene_box->rect.y = corner.y;
    for (uint32_t i = 0; i < box->cell_count; i++) {
        struct hv_scene_cell *cell = &scene->cells[box->first_cell + i];
        cell->rect.x += corner.x;
        cell->rect.y += corner.y;
        cell->anchor.x += corner.x;
        cell->anchor.y += corner.y;
    }

    if (box->changed)
        hv_scene_add_halo(scene, scene_box->rect, box->kind);
    hv_scene_add_outline(scene, scene_box->rect, box);
    for (uint32_t i = 0; i < box->cell_count; i++) {
        hv_box_add_row_label(scene, box, i);
        hv_cell_add_primitives(scene, box, i);
    }
    if (box->kind != HV_BOX_ROOT) {
        add_first_row_dividers(scene, box);
        hv_box_add_row_dividers(scene, index);
    }
    scene_box->primitives = hv_scene_get_range_since(scene, first);
}
