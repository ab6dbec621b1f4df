/* The primitives of an edge: its curve through the ranks and channels, its arrowhead and its
 * label. */
#include "render/scene/placement.h"

#include "render/canvas/text_block.h"

#include <math.h>

static constexpr double LINE_WIDTH = 1.3;
static constexpr double HIGHLIGHTED_LINE_WIDTH = 2.4;
static constexpr double HEAD_LENGTH = 9;
static constexpr double HEAD_HALF_WIDTH = 3.6;
static constexpr double CORNER_RADIUS = 9;

/* A curve is a GArray of points: a start, then three for each cubic Bézier segment. */

static struct hv_point get_last_point(const GArray *curve)
{
    return g_array_index(curve, struct hv_point, curve->len - 1);
}

static void append_bezier(GArray *curve, struct hv_point first, struct hv_point second,
                          struct hv_point end)
{
    g_array_append_vals(curve, ((struct hv_point[]){first, second, end}), 3);
}

/* Straight segments are axis-aligned, so a collinear one only extends the previous segment. */
static void append_line(GArray *curve, struct hv_point end)
{
    struct hv_point *points = (struct hv_point *)(void *)curve->data + curve->len;
    bool is_vertical = curve->len >= 4, is_horizontal = is_vertical;
    for (int i = -4; i < 0 && (is_vertical || is_horizontal); i++) {
        is_vertical &= points[i].x == end.x;
        is_horizontal &= points[i].y == end.y;
    }
    if (is_vertical || is_horizontal)
        points[-2] = points[-1] = end;
    else
        append_bezier(curve, get_last_point(curve), end, end);
}

static double get_distance(struct hv_point a, struct hv_point b)
{
    return hypot(b.x - a.x, b.y - a.y);
}

static struct hv_point move_toward(struct hv_point from, struct hv_point to, double length)
{
    double ratio = length / fmax(get_distance(from, to), 1e-9);
    return (struct hv_point){from.x + (to.x - from.x) * ratio, from.y + (to.y - from.y) * ratio};
}

/* Appends a line to `corner`, rounded there toward `next`. */
static void append_corner(GArray *curve, struct hv_point corner, struct hv_point next)
{
    struct hv_point from = get_last_point(curve);
    double radius =
        fmin(CORNER_RADIUS, fmin(get_distance(from, corner), get_distance(corner, next) / 2));
    append_line(curve, move_toward(corner, from, radius));
    append_bezier(curve, move_toward(corner, from, radius * 0.45),
                  move_toward(corner, next, radius * 0.45), move_toward(corner, next, radius));
}

/* Crosses a channel with an S curve whose end tangents are parallel to the main axis. */
static void append_s_curve(const struct hv_placement *placement, GArray *curve, struct hv_point end)
{
    struct hv_point start = get_last_point(curve), first = start, second = end;
    if (placement->horizontal)
        first.x = second.x = (start.x + end.x) / 2;
    else
        first.y = second.y = (start.y + end.y) / 2;
    if (start.x == end.x || start.y == end.y)
        append_line(curve, end);
    else
        append_bezier(curve, first, second, end);
}

static double get_rank_boundary(const struct hv_placement *placement, uint32_t rank,
                                bool is_far_side)
{
    return placement->ranks[rank].start + (is_far_side ? placement->ranks[rank].depth : 0);
}

/* Returns the point on the near or far side of a box's outline at the cross-axis `offset`. */
static struct hv_point get_outline_point(const struct hv_placement *placement, uint32_t box,
                                         double offset, bool is_far_side)
{
    struct hv_rect rect = placement->scene->boxes[box].rect;
    const struct hv_box_style *box_style =
        hv_box_kind_get_style(hv_diagram_get_box(placement->scene->diagram, box)->kind);
    double radius = fmin(box_style->radius, fmin(rect.width, rect.height) / 2);
    double corner_overlap =
        fmax(0, radius - fmin(offset, hv_placement_get_breadth(placement, rect) - offset));
    double inset = radius - sqrt(fmax(0, radius * radius - corner_overlap * corner_overlap)) -
                   box_style->line_width / 2;
    double main_position = get_rank_boundary(placement, placement->boxes[box].rank, false) +
                           (is_far_side ? hv_placement_get_depth(placement, rect) - inset : inset);
    return hv_placement_make_point(placement, placement->boxes[box].cross_position + offset,
                                   main_position);
}

/* Appends the turn from a pointer into its row's lane, if it has one. Returns the y coordinate at
 * which the edge then runs right. */
static double append_row_lane_entry(GArray *curve, const struct hv_scene_cell *cell)
{
    struct hv_point corner = {cell->anchor.x, cell->anchor.y + cell->lane_offset};
    if (cell->lane_offset > 0)
        append_corner(curve, corner, (struct hv_point){corner.x + 2 * CORNER_RADIUS, corner.y});
    return corner.y;
}

/* Appends the corners between a pointer in a record or table and `rank_exit`. */
static void append_row_exit(const struct hv_placement *placement, uint32_t index, GArray *curve,
                            struct hv_point rank_exit)
{
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, index);
    const struct hv_placement_edge *route = &placement->edges[index];
    double y = append_row_lane_entry(curve, hv_placement_get_source_cell(placement, edge));
    if (!placement->horizontal) {
        append_corner(curve, (struct hv_point){rank_exit.x, y}, rank_exit);
    } else if (route->has_lane) {
        struct hv_rect box = placement->scene->boxes[edge->from].rect;
        struct hv_point lower_corner = {box.x + box.width + route->exit_length, rank_exit.y};
        append_corner(curve, (struct hv_point){lower_corner.x, y}, lower_corner);
        append_corner(curve, lower_corner, rank_exit);
    }
}

static void append_exit(const struct hv_placement *placement, uint32_t index, GArray *curve)
{
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, index);
    const struct hv_placement_edge *route = &placement->edges[index];
    const struct hv_placement_box *from = &placement->boxes[edge->from];
    bool is_forward = placement->edge_types[index] == HV_EDGE_TYPE_FORWARD;
    struct hv_point start = edge->from_cell == HV_NO_CELL
                                ? get_outline_point(placement, edge->from, route->exit, is_forward)
                                : hv_placement_get_source_cell(placement, edge)->anchor;
    struct hv_point rank_exit =
        hv_placement_make_point(placement, from->cross_position + route->exit,
                                get_rank_boundary(placement, from->rank, is_forward));
    g_array_append_val(curve, start);
    if (hv_placement_exits_row_side(placement, index)) {
        append_row_exit(placement, index, curve, rank_exit);
    } else if (route->has_lane) {
        append_corner(curve, (struct hv_point){start.x, rank_exit.y}, rank_exit);
    } else if (route->detour_side) {
        struct hv_rect box = placement->scene->boxes[edge->from].rect;
        struct hv_point corner = {rank_exit.x, start.y};
        if (route->exit_length > 0) {
            corner.y = box.y + box.height + route->exit_length;
            append_corner(curve, (struct hv_point){start.x, corner.y}, corner);
        }
        append_corner(
            curve, corner,
            (struct hv_point){rank_exit.x, rank_exit.y + (is_forward ? 1 : -1) * CORNER_RADIUS});
    }
    append_line(curve, rank_exit);
}

/* Returns the tip of the arrowhead. */
static struct hv_point append_side_entry(const struct hv_placement *placement, uint32_t index,
                                         GArray *curve)
{
    const struct hv_placement_edge *route = &placement->edges[index];
    uint32_t to = hv_diagram_get_edge(placement->scene->diagram, index)->to;
    const struct hv_placement_box *box = &placement->boxes[to];
    struct hv_rect rect = placement->scene->boxes[to].rect;
    double lane = box->cross_position + route->entry;
    double side =
        box->cross_position +
        (route->detour_side == HV_LEFT_SIDE ? -1 : hv_placement_get_breadth(placement, rect) + 1);
    double main_position = placement->horizontal
                               ? rect.x + rect.width - (box->last_port_exits_bottom ? 4 : 12)
                               : hv_rect_get_centre(rect).y;
    bool is_backward = placement->edge_types[index] == HV_EDGE_TYPE_BACKWARD;
    append_s_curve(placement, curve,
                   hv_placement_make_point(placement, lane,
                                           get_rank_boundary(placement, box->rank, is_backward)));
    append_corner(curve, hv_placement_make_point(placement, lane, main_position),
                  hv_placement_make_point(placement, side, main_position));
    return hv_placement_make_point(placement, side, main_position);
}

/* Returns false if the edge merges into another. Otherwise sets `tip`. */
static bool trace_edge(const struct hv_placement *placement, uint32_t index, GArray *curve,
                       struct hv_point *tip)
{
    const struct hv_placement_edge *route = &placement->edges[index];
    bool is_forward = placement->edge_types[index] == HV_EDGE_TYPE_FORWARD;
    append_exit(placement, index, curve);
    for (uint32_t waypoint = route->waypoint; waypoint != HV_NO_WAYPOINT;
         waypoint = placement->reply.waypoints[waypoint].next) {
        uint32_t rank = placement->reply.waypoints[waypoint].position.rank;
        double cross_position = hv_placement_get_waypoint_offset(placement, waypoint);
        append_s_curve(placement, curve,
                       hv_placement_make_point(placement, cross_position,
                                               get_rank_boundary(placement, rank, !is_forward)));
        if (waypoint == route->junction)
            return false;
        append_line(curve, hv_placement_make_point(placement, cross_position,
                                                   get_rank_boundary(placement, rank, is_forward)));
    }
    uint32_t to = hv_diagram_get_edge(placement->scene->diagram, index)->to;
    if (route->detour_side) {
        *tip = append_side_entry(placement, index, curve);
        return true;
    }
    double curve_end = get_rank_boundary(placement, placement->boxes[to].rank, !is_forward) +
                       (is_forward ? -1 : 1) * (HEAD_LENGTH + 2);
    append_s_curve(placement, curve,
                   hv_placement_make_point(
                       placement, placement->boxes[to].cross_position + route->entry, curve_end));
    *tip = get_outline_point(placement, to, route->entry, !is_forward);
    return true;
}

/* The loop of a record or table ends at the right of its header. Returns the tip of the arrowhead.
 */
static struct hv_point trace_row_loop(const struct hv_placement *placement, uint32_t index,
                                      GArray *curve)
{
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, index);
    const struct hv_scene_box *box = &placement->scene->boxes[edge->from];
    double right = box->rect.x + box->rect.width, lane_x = right + HV_LOOP_ENTRY_OFFSET;
    const struct hv_scene_cell bottom_right = {
        .anchor = {right, box->rect.y + box->rect.height - CORNER_RADIUS}};
    const struct hv_scene_cell *cell = edge->from_cell == HV_NO_CELL
                                           ? &bottom_right
                                           : hv_placement_get_source_cell(placement, edge);
    g_array_append_val(curve, cell->anchor);
    double y = append_row_lane_entry(curve, cell);
    struct hv_point tip = {right + 1,
                           fmin(box->rect.y + box->header_height / 2, y - CORNER_RADIUS)};
    append_corner(curve, (struct hv_point){lane_x, y}, (struct hv_point){lane_x, tip.y});
    append_corner(curve, (struct hv_point){lane_x, tip.y}, tip);
    return tip;
}

/* Returns the tip of the arrowhead. */
static struct hv_point trace_loop(const struct hv_placement *placement, uint32_t index,
                                  GArray *curve)
{
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, index);
    if (hv_placement_has_rows(placement, edge->from))
        return trace_row_loop(placement, index, curve);
    struct hv_rect rect = placement->scene->boxes[edge->from].rect;
    double right = rect.x + rect.width, bottom = rect.y + rect.height;
    struct hv_point start = {right - fmin(16, rect.width / 4), bottom};
    if (edge->from_cell != HV_NO_CELL)
        start = hv_placement_get_source_cell(placement, edge)->anchor;
    g_array_append_val(curve, start);

    if (placement->horizontal) {
        double x = start.x > rect.x + 30 ? rect.x + 14 : start.x + 10,
               y = bottom + HV_LOOP_ENTRY_OFFSET;
        append_corner(curve, (struct hv_point){start.x, y}, (struct hv_point){x, y});
        append_corner(curve, (struct hv_point){x, y}, (struct hv_point){x, bottom + 1});
        return (struct hv_point){x, bottom + 1};
    }
    double x = right + HV_LOOP_ENTRY_OFFSET, y = bottom + HV_LOOP_EXIT_OFFSET;
    struct hv_point tip = {right + 1, hv_rect_get_centre(rect).y};
    append_corner(curve, (struct hv_point){start.x, y}, (struct hv_point){x, y});
    append_corner(curve, (struct hv_point){x, y}, (struct hv_point){x, tip.y});
    append_corner(curve, (struct hv_point){x, tip.y}, tip);
    return tip;
}

static void add_arrowhead(struct hv_scene *scene, struct hv_point base, struct hv_point tip,
                          hv_colour colour)
{
    double ratio = HEAD_HALF_WIDTH / HEAD_LENGTH;
    double dx = (tip.y - base.y) * ratio, dy = (base.x - tip.x) * ratio;
    struct hv_point corners[] = {tip, {base.x + dx, base.y + dy}, {base.x - dx, base.y - dy}};
    struct hv_primitive primitive = {HV_PRIMITIVE_POLYGON, .fill = colour, .stroke = HV_NO_COLOUR,
                                     .layer = HV_LAYER_EDGE};
    hv_scene_add_path(scene, primitive, corners, G_N_ELEMENTS(corners));
}

/* A label is centred on its edge's first waypoint, or beside its loop. */
static struct hv_point get_label_centre(const struct hv_placement *placement, uint32_t index)
{
    const struct hv_placement_edge *route = &placement->edges[index];
    if (placement->edge_types[index] != HV_EDGE_TYPE_LOOP) {
        struct hv_rank rank =
            placement->ranks[placement->reply.waypoints[route->waypoint].position.rank];
        return hv_placement_make_point(placement,
                                       hv_placement_get_waypoint_offset(placement, route->waypoint),
                                       rank.start + rank.depth / 2);
    }
    uint32_t from = hv_diagram_get_edge(placement->scene->diagram, index)->from;
    struct hv_rect box = placement->scene->boxes[from].rect, label = route->label;
    bool has_rows = hv_placement_has_rows(placement, from);
    if (placement->horizontal && !has_rows) {
        label.x += box.x;
        label.y = box.y + box.height + HV_LOOP_ENTRY_OFFSET + 1;
    } else {
        label.x += box.x + box.width + HV_LOOP_ENTRY_OFFSET + 1;
        label.y = box.y + (has_rows ? 0 : box.height / 2);
    }
    return hv_rect_get_centre(label);
}

static void add_label(const struct hv_placement *placement, uint32_t index, const char *text)
{
    const struct hv_palette *palette = hv_scene_get_palette(placement->scene);
    struct hv_rect size = placement->edges[index].label;
    struct hv_point centre = get_label_centre(placement, index);
    HV_TEXT_BLOCK(block, placement->scene);
    hv_text_block_add(&block, HV_SMALL_FONT, palette->secondary_text, text, HV_LABEL_WIDTH);
    hv_scene_add_filled_rect(placement->scene, HV_LAYER_LABEL,
                             hv_rect_from_centre(centre, size.width, size.height), 3,
                             palette->background);
    hv_text_block_add_to_scene(&block, centre, true);
}

void hv_placement_route_edge(const struct hv_placement *placement, uint32_t index)
{
    struct hv_scene *scene = placement->scene;
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(scene->diagram, index);
    g_autoptr(GArray) curve = g_array_new(false, false, sizeof(struct hv_point));
    struct hv_point tip = {}, base = {};
    bool has_arrowhead = true;
    if (placement->edge_types[index] == HV_EDGE_TYPE_LOOP)
        tip = trace_loop(placement, index, curve);
    else
        has_arrowhead = trace_edge(placement, index, curve, &tip);
    if (has_arrowhead) {
        base = move_toward(tip, get_last_point(curve), HEAD_LENGTH);
        append_line(curve, base);
    }

    bool is_highlighted =
        edge->from_cell != HV_NO_CELL &&
        hv_diagram_get_cell(scene->diagram, hv_diagram_get_box(scene->diagram, edge->from),
                            edge->from_cell)
            ->highlighted;
    const struct hv_palette *palette = hv_scene_get_palette(scene);
    hv_colour colour = is_highlighted ? palette->accent : palette->line;
    uint32_t first = scene->primitives->len;
    struct hv_primitive primitive = {HV_PRIMITIVE_CURVE,
                                     .fill = HV_NO_COLOUR,
                                     .stroke = colour,
                                     .line_width =
                                         is_highlighted ? HIGHLIGHTED_LINE_WIDTH : LINE_WIDTH,
                                     .line = edge->dashed ? HV_LINE_DASHED : HV_LINE_SOLID,
                                     .layer = HV_LAYER_EDGE};
    hv_scene_add_path(scene, primitive, (const struct hv_point *)(void *)curve->data, curve->len);
    if (has_arrowhead)
        add_arrowhead(scene, base, tip, colour);
    if (edge->label)
        add_label(placement, index, edge->label);
    scene->edges[index] = hv_scene_get_range_since(scene, first);
}
