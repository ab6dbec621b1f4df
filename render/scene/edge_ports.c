/* Assigns the ports at which edges leave their boxes, and the padding that this needs. An edge from
 * a pointer cell leaves in a straight line through a side of that cell or, in a record or table, as
 * box_rows.h describes. */
#include "render/scene/placement.h"

#include "render/canvas/text_block.h"
#include "render/scene/box_rows.h"

#include <math.h>

static constexpr int LANE_PITCH = 10;
/* The layout keeps a passing edge this far from the previous lane. */
static constexpr int DETOUR_PITCH = 18;
static constexpr uint32_t MAX_DETOUR_LANE_COUNT = 4;
static constexpr int MAX_DETOUR_OFFSET = HV_LOOP_ENTRY_OFFSET * MAX_DETOUR_LANE_COUNT;
static constexpr int MAX_OVERHANG = 60;
static constexpr int MIN_ROW_LANE_OFFSET = 14;
static constexpr int LABEL_PADDING = 3;

static void measure_label(const struct hv_placement *placement, uint32_t index)
{
    HV_TEXT_BLOCK(block, placement->scene);
    hv_text_block_add(&block, HV_SMALL_FONT, 0,
                      hv_diagram_get_edge(placement->scene->diagram, index)->label, HV_LABEL_WIDTH);
    if (block.lines)
        placement->edges[index].label =
            (struct hv_rect){0, 0, ceil(block.width) + 2 * LABEL_PADDING, ceil(block.height) + 2};
}

/* A loop passes the box's bottom right corner or, if horizontal, below the box. That of a record or
 * table passes its right side. */
static void reserve_loop_padding(const struct hv_placement *placement, uint32_t from,
                                 struct hv_rect *label)
{
    struct hv_placement_box *box = &placement->boxes[from];
    struct hv_rect rect = placement->scene->boxes[from].rect;
    label->x = box->loop_label_width;
    box->loop_label_width += label->width;
    if (hv_placement_has_rows(placement, from)) {
        double *right = placement->horizontal ? &box->padding_beyond : &box->padding_after;
        double *below = placement->horizontal ? &box->padding_after : &box->padding_beyond;
        *right = HV_LOOP_ENTRY_OFFSET + box->loop_label_width;
        *below = fmax(*below, label->height - rect.height);
    } else if (placement->horizontal) {
        box->padding_after =
            fmax(box->padding_after, HV_LOOP_ENTRY_OFFSET + ceil(label->height / 2) * 2);
        box->padding_beyond = fmax(0, box->loop_label_width - rect.width);
    } else {
        box->padding_after = HV_LOOP_ENTRY_OFFSET + box->loop_label_width;
        box->padding_beyond =
            fmax(box->padding_beyond, fmax(HV_LOOP_EXIT_OFFSET, label->height - rect.height / 2));
    }
}

/* Widens `*padding` by one lane, and returns the lane's offset from the box. */
static double add_lane(double *padding, double min_offset)
{
    return *padding = fmax(*padding + LANE_PITCH, min_offset);
}

/* The first lanes are far enough apart for the edge of an outer one to pass the target of an inner
 * one without a bend. */
static double add_backward_lane(double *padding)
{
    return add_lane(padding, fmin(*padding + HV_LOOP_ENTRY_OFFSET, MAX_DETOUR_OFFSET));
}

bool hv_placement_exits_row_side(const struct hv_placement *placement, uint32_t index)
{
    const struct hv_diagram *diagram = placement->scene->diagram;
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(diagram, index);
    if (edge->from_cell == HV_NO_CELL || !hv_placement_has_rows(placement, edge->from))
        return false;
    return placement->horizontal || placement->edge_types[index] != HV_EDGE_TYPE_FORWARD ||
           !hv_box_is_last_in_row(diagram, hv_diagram_get_box(diagram, edge->from),
                                  edge->from_cell);
}

static double get_row_exit_y(const struct hv_placement *placement, uint32_t index)
{
    const struct hv_scene_cell *cell = hv_placement_get_source_cell(
        placement, hv_diagram_get_edge(placement->scene->diagram, index));
    return cell->anchor.y + cell->lane_offset;
}

/* If horizontal, a forward edge continues straight from its row. Any other edge turns into a lane
 * to the right of the box, and a horizontal one then into another below it. */
static void choose_row_exit(const struct hv_placement *placement, uint32_t index)
{
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, index);
    struct hv_placement_box *box = &placement->boxes[edge->from];
    struct hv_placement_edge *route = &placement->edges[index];
    struct hv_rect rect = placement->scene->boxes[edge->from].rect;
    route->has_lane =
        !placement->horizontal || placement->edge_types[index] != HV_EDGE_TYPE_FORWARD;
    if (!route->has_lane) {
        route->exit = get_row_exit_y(placement, index);
    } else if (placement->horizontal) {
        route->exit_length = add_lane(&box->padding_beyond, MIN_ROW_LANE_OFFSET);
        /* Backward edges to this box use the lane at HV_LOOP_ENTRY_OFFSET. */
        route->exit =
            rect.height + add_lane(&box->padding_after, HV_LOOP_ENTRY_OFFSET + LANE_PITCH);
    } else {
        route->exit = rect.width + add_lane(&box->padding_after, MIN_ROW_LANE_OFFSET);
    }
}

/* Orders lanes from the inside out so that they nest: first the edges that turn up, from the top
 * row, and then those that turn down, from the bottom row. */
static int compare_row_exits(const void *left, const void *right, void *data)
{
    const struct hv_placement *placement = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    bool a_turns_down = placement->horizontal || placement->edge_types[a] == HV_EDGE_TYPE_FORWARD;
    bool b_turns_down = placement->horizontal || placement->edge_types[b] == HV_EDGE_TYPE_FORWARD;
    if (a_turns_down != b_turns_down)
        return HV_COMPARE(a_turns_down, b_turns_down);
    double a_y = get_row_exit_y(placement, a), b_y = get_row_exit_y(placement, b);
    return a_turns_down ? HV_COMPARE(b_y, a_y) : HV_COMPARE(a_y, b_y);
}

static void choose_row_exits(struct hv_placement *placement)
{
    const struct hv_diagram *diagram = placement->scene->diagram;
    g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < diagram->edges->len; i++)
        if (placement->edge_types[i] != HV_EDGE_TYPE_LOOP &&
            hv_placement_exits_row_side(placement, i))
            g_array_append_val(indexes, i);
    g_array_sort_with_data(indexes, compare_row_exits, placement);
    HV_EACH (uint32_t, index, indexes)
        choose_row_exit(placement, *index);
}

/* If horizontal, cells are in line with the main axis, so only the last has a direct exit. The
 * others each get a lane: above the box for a forward edge, and otherwise below it. */
static void choose_exit(const struct hv_placement *placement, uint32_t index)
{
    const struct hv_scene *scene = placement->scene;
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(scene->diagram, index);
    struct hv_placement_box *box = &placement->boxes[edge->from];
    struct hv_placement_edge *route = &placement->edges[index];
    struct hv_rect rect = scene->boxes[edge->from].rect;
    bool is_forward = placement->edge_types[index] == HV_EDGE_TYPE_FORWARD;
    if (hv_placement_exits_row_side(placement, index))
        return;
    if (edge->from_cell != HV_NO_CELL && !placement->horizontal) {
        route->exit = hv_placement_get_source_cell(placement, edge)->anchor.x;
    } else if (edge->from_cell == HV_NO_CELL ||
               (is_forward && !hv_placement_count_cells_after(placement, edge))) {
        route->exit = hv_placement_get_breadth(placement, rect) / 2;
    } else {
        route->has_lane = true;
        box->last_port_exits_bottom |= !hv_placement_count_cells_after(placement, edge);
        route->exit = is_forward ? -add_lane(&box->padding_before, 0)
                                 : rect.height + add_backward_lane(&box->padding_after);
    }
}

static int compare_targets_descending(const void *left, const void *right, void *diagram)
{
    return HV_COMPARE(hv_diagram_get_edge(diagram, *(const uint32_t *)right)->to,
                      hv_diagram_get_edge(diagram, *(const uint32_t *)left)->to);
}

/* The edge to the nearest ancestor gets the inner lane, since the others must pass that box. Boxes
 * are numbered from the top down. */
static void choose_backward_exits(const struct hv_placement *placement)
{
    const struct hv_diagram *diagram = placement->scene->diagram;
    g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < diagram->edges->len; i++)
        if (placement->edge_types[i] == HV_EDGE_TYPE_BACKWARD)
            g_array_append_val(indexes, i);
    g_array_sort_with_data(indexes, compare_targets_descending, (void *)diagram);
    HV_EACH (uint32_t, index, indexes)
        choose_exit(placement, *index);
}

/* The use of a box's sides. A side has entries or exits, never both. */
struct box_usage {
    uint32_t last_forward_cell; /* The last cell with a forward edge, counted from 1. */
    bool last_points_to_parent; /* Its last pointer is a direct edge to its parent. */
    struct side_usage {
        uint32_t entry_count, exit_count;
        uint32_t target; /* Of the latest exit. Boxes are numbered from the top down. */
    } sides[HV_LAYOUT_SIDE_COUNT];
    uint32_t bottom_lane_count;
};

/* Between the cells of a doubly linked list, the edges in both directions are parallel. */
static bool is_direct_parent_edge(const struct hv_placement *placement,
                                  const struct hv_diagram_edge *edge)
{
    const struct hv_diagram_edge *tree_edge =
        hv_diagram_get_edge(placement->scene->diagram, placement->tree_edges[edge->from]);
    return tree_edge->from == edge->to && tree_edge->from_cell != HV_NO_CELL &&
           hv_placement_count_cells_after(placement, tree_edge) !=
               hv_placement_count_cells_after(placement, edge);
}

static void reserve_lane_padding(struct hv_placement_box *box, double width, double lane)
{
    box->padding_before = fmax(box->padding_before, -lane);
    box->padding_after = fmax(box->padding_after, lane - width);
}

/* Routes an edge around `side` of its boxes. Returns false if that side is in use, as the sides of
 * records and tables are. */
static bool try_detour(const struct hv_placement *placement, uint32_t index, enum hv_side side,
                       struct box_usage *usage)
{
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, index);
    struct side_usage *source_side = &usage[edge->from].sides[side],
                      *target_side = &usage[edge->to].sides[side];
    if (hv_placement_has_rows(placement, edge->from) || hv_placement_has_rows(placement, edge->to))
        return false;
    if (source_side->entry_count || target_side->exit_count ||
        source_side->exit_count == MAX_DETOUR_LANE_COUNT)
        return false;
    double lane_offset = HV_LOOP_ENTRY_OFFSET + DETOUR_PITCH * source_side->exit_count++;
    source_side->target = edge->to;
    target_side->entry_count++;

    struct hv_placement_edge *route = &placement->edges[index];
    struct hv_placement_box *from = &placement->boxes[edge->from],
                            *to = &placement->boxes[edge->to];
    bool is_left = side == HV_LEFT_SIDE;
    route->detour_side = side;
    double from_width = placement->scene->boxes[edge->from].rect.width;
    double to_width = placement->scene->boxes[edge->to].rect.width;
    /* A chain is right-aligned, so on the left the narrower box needs the larger offset. */
    double overhang = CLAMP(from_width - to_width, -MAX_OVERHANG, MAX_OVERHANG);
    route->exit = is_left ? -lane_offset + fmin(overhang, 0) : from_width + lane_offset;
    route->entry = is_left ? -lane_offset - fmax(overhang, 0) : to_width + lane_offset;
    if (is_left || hv_placement_count_cells_after(placement, edge))
        route->exit_length = from->padding_beyond =
            HV_LOOP_EXIT_OFFSET + LANE_PITCH * usage[edge->from].bottom_lane_count++;
    reserve_lane_padding(from, from_width, route->exit);
    reserve_lane_padding(to, to_width, route->entry);
    return true;
}

static bool is_plain_pointer(const struct hv_diagram_edge *edge)
{
    return edge->from_cell != HV_NO_CELL && !edge->label;
}

static struct box_usage *collect_box_usage(const struct hv_placement *placement)
{
    const struct hv_diagram *diagram = placement->scene->diagram;
    struct box_usage *usage = g_new0(struct box_usage, diagram->boxes->len);
    for (uint32_t i = 0; i < diagram->edges->len; i++) {
        const struct hv_diagram_edge *edge = hv_diagram_get_edge(diagram, i);
        struct box_usage *from = &usage[edge->from];
        if (placement->edge_types[i] == HV_EDGE_TYPE_LOOP)
            from->sides[HV_RIGHT_SIDE].entry_count++;
        else if (placement->edge_types[i] == HV_EDGE_TYPE_FORWARD && is_plain_pointer(edge))
            from->last_forward_cell = edge->from_cell + 1;
        else if (is_plain_pointer(edge) && !hv_placement_count_cells_after(placement, edge))
            from->last_points_to_parent = is_direct_parent_edge(placement, edge);
    }
    return usage;
}

/* A backward edge would cross the forward edges, so it takes a detour around them. So does the edge
 * that closes a doubly linked ring. */
static void choose_detours(const struct hv_placement *placement)
{
    const struct hv_diagram *diagram = placement->scene->diagram;
    g_autofree struct box_usage *usage = collect_box_usage(placement);
    for (uint32_t i = 0; i < diagram->edges->len; i++) {
        const struct hv_diagram_edge *edge = hv_diagram_get_edge(diagram, i);
        if (placement->edge_types[i] == HV_EDGE_TYPE_FORWARD && is_plain_pointer(edge) &&
            !hv_placement_count_cells_after(placement, edge) &&
            usage[edge->to].last_points_to_parent)
            try_detour(placement, i, HV_RIGHT_SIDE, usage);
    }
    /* The lowest boxes choose first, and the last pointer of each gets the inner lane. */
    for (uint32_t i = diagram->edges->len; i-- > 0;) {
        const struct hv_diagram_edge *edge = hv_diagram_get_edge(diagram, i);
        if (placement->edge_types[i] != HV_EDGE_TYPE_BACKWARD || !is_plain_pointer(edge) ||
            is_direct_parent_edge(placement, edge))
            continue;
        const struct side_usage *right = &usage[edge->from].sides[HV_RIGHT_SIDE];
        bool is_blocked = usage[edge->from].last_forward_cell > edge->from_cell ||
                          (right->exit_count && right->target < edge->to);
        bool has_detour = !is_blocked && try_detour(placement, i, HV_RIGHT_SIDE, usage);
        if (!has_detour && hv_placement_count_cells_after(placement, edge))
            try_detour(placement, i, HV_LEFT_SIDE, usage);
    }
}

/* Returns the offset below its target at which a backward edge is level with its exit, given that
 * the centres of both boxes are level. */
static double get_entry_lane_offset(const struct hv_placement *placement, uint32_t index)
{
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, index);
    const struct hv_scene_box *boxes = placement->scene->boxes;
    if (hv_placement_has_rows(placement, edge->from) || hv_placement_has_rows(placement, edge->to))
        return HV_LOOP_ENTRY_OFFSET;
    double offset = placement->edges[index].exit -
                    (boxes[edge->from].rect.height + boxes[edge->to].rect.height) / 2;
    return CLAMP(offset, HV_LOOP_ENTRY_OFFSET, MAX_DETOUR_OFFSET);
}

/* If horizontal, a backward edge runs below the boxes, and enters from there. */
static void route_backward_edges_below(const struct hv_placement *placement)
{
    for (uint32_t i = 0; i < placement->scene->diagram->edges->len; i++) {
        const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, i);
        if (placement->edge_types[i] != HV_EDGE_TYPE_BACKWARD || !is_plain_pointer(edge))
            continue;
        double height = placement->scene->boxes[edge->to].rect.height;
        placement->edges[i].detour_side = HV_RIGHT_SIDE;
        placement->edges[i].entry = height + get_entry_lane_offset(placement, i);
        reserve_lane_padding(&placement->boxes[edge->to], height, placement->edges[i].entry);
    }
}

void hv_placement_assign_ports(struct hv_placement *placement)
{
    const struct hv_diagram *diagram = placement->scene->diagram;
    uint32_t edge_count = diagram->edges->len;
    for (uint32_t i = 0; i < edge_count; i++) {
        measure_label(placement, i);
        if (placement->edge_types[i] == HV_EDGE_TYPE_LOOP)
            reserve_loop_padding(placement, hv_diagram_get_edge(diagram, i)->from,
                                 &placement->edges[i].label);
    }
    choose_row_exits(placement);
    choose_backward_exits(placement);
    /* The cell that is nearest to its target gets the inner lane, so that lanes do not cross. */
    for (uint32_t i = edge_count; i-- > 0;)
        if (placement->edge_types[i] == HV_EDGE_TYPE_FORWARD)
            choose_exit(placement, i);
    if (placement->horizontal)
        route_backward_edges_below(placement);
    else
        choose_detours(placement);
}
