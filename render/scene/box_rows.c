#include "render/scene/box_rows.h"

#include "render/canvas/text_block.h"
#include "render/scene/cell.h"

static constexpr int SIDE_PADDING = 8; /* Clears a double outline. */
static constexpr int VERTICAL_PADDING = 3;
static constexpr int LANE_PITCH = 8;
static constexpr int STAGGER_PITCH = 12;
static constexpr int STAGGER_CLEARANCE = 4; /* From a cell to an edge that passes it. */
/* From the fill of the box to its outline colour. */
static constexpr double DIVIDER_CONTRAST = 0.25;
static constexpr double FRAME_HEAD_CONTRAST = 0.12;

/* The cells from `first` to before `end`, as indexes within their box. */
struct row {
    uint32_t first, end;
};

/* Returns the row that starts at cell `first`. It is empty at the end of the box. */
static struct row get_row(const struct hv_scene *scene, const struct hv_box *box, uint32_t first)
{
    if (first == box->cell_count)
        return (struct row){first, first};
    uint32_t row = hv_diagram_get_cell(scene->diagram, box, first)->row;
    return (struct row){first, hv_box_find_row_end(scene->diagram, box, row, first)};
}

static struct row get_header(const struct hv_scene *scene, const struct hv_box *box)
{
    return (struct row){0, hv_box_find_row_end(scene->diagram, box, 0, 0)};
}

static struct row get_first_body_row(const struct hv_scene *scene, const struct hv_box *box)
{
    return get_row(scene, box, get_header(scene, box).end);
}

static bool has_key(const struct hv_box *box, struct row row)
{
    return box->layout == HV_BOX_LAYOUT_TABLE && row.end - row.first > 1;
}

static bool is_pointer(const struct hv_scene *scene, const struct hv_box *box, uint32_t index)
{
    return hv_diagram_get_cell(scene->diagram, box, index)->kind == HV_CELL_POINTER;
}

static void add_label_text(struct hv_text_block *block, const struct hv_box *box, uint32_t index)
{
    hv_text_block_add(block, HV_PLAIN_FONT, hv_scene_get_palette(block->scene)->secondary_text,
                      hv_diagram_get_cell(block->scene->diagram, box, index)->label,
                      block->scene->max_text_width);
}

/* Returns 0 by 0 if the cell has no label. */
static struct hv_size measure_label(struct hv_scene *scene, const struct hv_box *box,
                                    uint32_t index)
{
    HV_TEXT_BLOCK(block, scene);
    add_label_text(&block, box, index);
    return (struct hv_size){block.width, block.height};
}

static double get_padded_width(double content_width)
{
    return hv_cell_round_size(fmax(content_width + 2 * SIDE_PADDING, HV_MIN_CELL_SIZE));
}

static double measure_first_column(struct hv_scene *scene, const struct hv_box *box)
{
    double width = 0;
    for (struct row row = get_first_body_row(scene, box); row.first < row.end;
         row = get_row(scene, box, row.end)) {
        struct hv_size size = has_key(box, row) ? hv_cell_measure(scene, box, row.first)
                                                : measure_label(scene, box, row.first);
        width = fmax(width, size.width);
    }
    return get_padded_width(width);
}

/* Positions the cells of `row` at `top`, and returns their size. A label is part of its cell. */
static struct hv_size position_cells(struct hv_scene *scene, const struct hv_box *box,
                                     struct row row, double first_column_width, double top)
{
    struct hv_scene_cell *cells = scene->cells + box->first_cell;
    double text_height = measure_label(scene, box, row.first).height;
    double content_x = text_height > 0 ? first_column_width : 0, cell_x = 0;
    for (uint32_t i = row.first; i < row.end; i++) {
        struct hv_size content = hv_cell_measure(scene, box, i);
        cells[i].anchor.x =
            content_x +
            (is_pointer(scene, box, i) ? HV_MIN_CELL_SIZE / 2.0 : SIDE_PADDING + content.width / 2);
        content_x += i == row.first && has_key(box, row) ? first_column_width
                                                         : get_padded_width(content.width);
        cells[i].rect = (struct hv_rect){cell_x, top, content_x - cell_x};
        cell_x = content_x;
        text_height = fmax(text_height, content.height);
    }
    double height = hv_cell_round_size(fmax(text_height + 2 * VERTICAL_PADDING, HV_MIN_CELL_SIZE));
    for (uint32_t i = row.first; i < row.end; i++)
        cells[i].anchor.y = top + height / 2;
    return (struct hv_size){cell_x, height};
}

/* Adds a lane below the text for each pointer before the last cell; the rightmost is the highest,
 * so that lanes do not cross. Sets the height of the cells, and returns it. */
static double add_lanes(struct hv_scene *scene, const struct hv_box *box, struct row row,
                        double text_height)
{
    struct hv_scene_cell *cells = scene->cells + box->first_cell;
    double height = text_height;
    for (uint32_t i = row.end; i-- > row.first;) {
        if (i + 1 < row.end && is_pointer(scene, box, i)) {
            cells[i].lane_offset = height + 2 - text_height / 2;
            height += LANE_PITCH;
        }
    }
    for (uint32_t i = row.first; i < row.end; i++)
        cells[i].rect.height = height;
    return height;
}

static bool is_final_pointer(const struct hv_scene *scene, const struct hv_box *box, uint32_t index)
{
    return is_pointer(scene, box, index) && hv_box_is_last_in_row(scene->diagram, box, index);
}

/* Moves each pointer that ends its row to the right of the other content of all later rows, and of
 * the previous such pointer. Returns the width that these pointers need. */
static double stagger_pointers(struct hv_scene *scene, const struct hv_box *box)
{
    struct hv_scene_cell *cells = scene->cells + box->first_cell;
    double content_end = 0;
    for (uint32_t i = box->cell_count; i-- > 0;) {
        double cell_end = cells[i].rect.x + cells[i].rect.width;
        if (is_final_pointer(scene, box, i)) {
            cells[i].anchor.x = fmax(cells[i].anchor.x, content_end + STAGGER_CLEARANCE);
            cell_end -= HV_MIN_CELL_SIZE; /* Leaves the label. */
        }
        content_end = fmax(content_end, cell_end);
    }
    double min_x = 0;
    for (uint32_t i = 0; i < box->cell_count; i++) {
        if (is_final_pointer(scene, box, i)) {
            cells[i].anchor.x = fmax(cells[i].anchor.x, min_x);
            min_x = cells[i].anchor.x + STAGGER_PITCH;
        }
    }
    return hv_cell_round_size(min_x);
}

static void extend_row(struct hv_scene *scene, const struct hv_box *box, struct row row,
                       double width)
{
    if (row.first == row.end)
        return;
    struct hv_rect *last = &scene->cells[box->first_cell + row.end - 1].rect;
    last->width = width - last->x;
}

struct hv_size hv_box_measure_rows(struct hv_scene *scene, const struct hv_box *box,
                                   struct hv_size header)
{
    double first_column_width = measure_first_column(scene, box);
    struct hv_size size = {header.width,
                           add_lanes(scene, box, get_header(scene, box), header.height)};
    for (struct row row = get_first_body_row(scene, box); row.first < row.end;
         row = get_row(scene, box, row.end)) {
        struct hv_size row_size = position_cells(scene, box, row, first_column_width, size.height);
        size.width = fmax(size.width, row_size.width);
        size.height += add_lanes(scene, box, row, row_size.height);
    }
    if (scene->style.direction == HV_TOP_TO_BOTTOM)
        size.width = fmax(size.width, stagger_pointers(scene, box));
    extend_row(scene, box, get_header(scene, box), size.width);
    for (struct row row = get_first_body_row(scene, box); row.first < row.end;
         row = get_row(scene, box, row.end))
        extend_row(scene, box, row, size.width);
    return size;
}

void hv_box_add_row_label(struct hv_scene *scene, const struct hv_box *box, uint32_t index)
{
    const struct hv_scene_cell *cell = &scene->cells[box->first_cell + index];
    HV_TEXT_BLOCK(block, scene);
    add_label_text(&block, box, index);
    struct hv_point centre = {cell->rect.x + SIDE_PADDING + block.width / 2, cell->anchor.y};
    hv_text_block_add_to_scene(&block, centre, false);
}

static bool is_frame_head(const struct hv_scene *scene, const struct hv_box *box, struct row row)
{
    return box->kind == HV_BOX_STACK &&
           hv_diagram_get_cell(scene->diagram, box, row.first)->kind == HV_CELL_HEAD;
}

static void add_frame_head_fill(struct hv_scene *scene, struct hv_rect cell, double inset)
{
    const struct hv_palette *palette = hv_scene_get_palette(scene);
    hv_scene_add_filled_rect(
        scene, HV_LAYER_INSIDE,
        (struct hv_rect){cell.x + inset, cell.y + 1, cell.width - 2 * inset, cell.height - 2}, 0,
        hv_colour_interpolate(palette->kinds[HV_BOX_STACK].fill,
                              palette->kinds[HV_BOX_STACK].stroke, FRAME_HEAD_CONTRAST));
}

void hv_box_add_row_dividers(struct hv_scene *scene, uint32_t index)
{
    const struct hv_box *box = hv_diagram_get_box(scene->diagram, index);
    struct hv_rect rect = scene->boxes[index].rect;
    const struct hv_box_style *box_style = hv_box_kind_get_style(box->kind);
    double inset = box_style->line_width / 2 + (box_style->doubled ? HV_INNER_OUTLINE_GAP : 0);
    double bottom = rect.y + rect.height - inset;
    g_autoptr(GArray) strong = g_array_new(false, false, sizeof(struct hv_point));
    g_autoptr(GArray) light = g_array_new(false, false, sizeof(struct hv_point));
    for (struct row row = get_first_body_row(scene, box); row.first < row.end;
         row = get_row(scene, box, row.end)) {
        struct hv_rect cell = scene->cells[box->first_cell + row.first].rect;
        struct hv_point top[] = {{rect.x + inset, cell.y}, {rect.x + rect.width - inset, cell.y}};
        bool is_below_header = hv_diagram_get_cell(scene->diagram, box, row.first)->row == 1;
        bool starts_frame = is_frame_head(scene, box, row);
        g_array_append_vals(is_below_header || starts_frame ? strong : light, top, 2);
        if (starts_frame)
            add_frame_head_fill(scene, cell, inset);
        struct hv_point right[] = {{cell.x + cell.width, cell.y},
                                   {cell.x + cell.width, fmin(cell.y + cell.height, bottom)}};
        if (has_key(box, row))
            g_array_append_vals(strong, right, 2);
    }
    struct hv_box_colours colours = hv_scene_get_box_colours(scene, box);
    hv_scene_add_dividers(scene, (const struct hv_point *)(void *)light->data, light->len,
                          hv_colour_interpolate(colours.fill, colours.stroke, DIVIDER_CONTRAST));
    hv_scene_add_dividers(scene, (const struct hv_point *)(void *)strong->data, strong->len,
                          colours.stroke);
}
