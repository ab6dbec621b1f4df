/* Runs the layout program, and converts its ranks and positions into scene coordinates. */
#include "render/scene/placement.h"

#include "render/scene/box.h"

#include <math.h>

static constexpr int BOX_SPACING = 10; /* Beside a box, in addition to the spacing of edges. */
static constexpr int ARROWHEAD_CHANNEL_DEPTH = 30;
static constexpr int DENSE_ARROWHEAD_CHANNEL_DEPTH = 20;
static constexpr int PLAIN_CHANNEL_DEPTH = 14;
static constexpr int MAX_CHANNEL_DEPTH = 160;

/* Returns the channel depth that keeps a visible slope for an edge that moves `distance`
 * sideways. */
static double get_curve_depth(double distance)
{
    return 1.8 * sqrt(distance) + 0.03 * distance;
}

static int get_box_spacing(const struct hv_placement *placement)
{
    return placement->scene->is_dense ? 0 : BOX_SPACING;
}

static double get_box_breadth(const struct hv_placement *placement, uint32_t box)
{
    return hv_placement_get_breadth(placement, placement->scene->boxes[box].rect);
}

/* Returns the offset from the start of a box to the centre of its padded extent. It is even. */
static double get_node_centre(const struct hv_placement *placement, uint32_t box)
{
    return 2 * round((get_box_breadth(placement, box) + placement->boxes[box].padding_after -
                      placement->boxes[box].padding_before) /
                     4);
}

static GArray *create_layout_edges(const struct hv_placement *placement)
{
    GArray *layout_edges = g_array_new(false, false, sizeof(struct hv_layout_edge));
    for (uint32_t i = 0; i < placement->scene->diagram->edges->len; i++) {
        const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, i);
        if (placement->edge_types[i] == HV_EDGE_TYPE_LOOP)
            continue;
        struct hv_layout_edge layout_edge = {
            .from = edge->from,
            .to = edge->to,
            .from_port =
                (int32_t)(placement->edges[i].exit - get_node_centre(placement, edge->from)),
            .to_port = (int32_t)(placement->edges[i].preferred_entry -
                                 get_node_centre(placement, edge->to)),
            .backward = placement->edge_types[i] == HV_EDGE_TYPE_BACKWARD,
            .dashed = edge->dashed,
            .side = placement->edges[i].detour_side,
            .spine = placement->edges[i].spine,
            .label_breadth =
                (int32_t)hv_placement_get_breadth(placement, placement->edges[i].label),
        };
        g_array_append_val(layout_edges, layout_edge);
    }
    return layout_edges;
}

static GArray *create_layout_nodes(const struct hv_placement *placement,
                                   const struct hv_scene *previous)
{
    g_autoptr(GHashTable) previous_rects = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (uint32_t i = 0; previous && i < previous->box_count; i++)
        if (previous->boxes[i].identity &&
            previous->style.direction == placement->scene->style.direction)
            g_hash_table_insert(previous_rects, &previous->boxes[i].identity,
                                &previous->boxes[i].rect);

    GArray *nodes = g_array_new(false, false, sizeof(struct hv_layout_node));
    for (uint32_t i = 0; i < placement->scene->box_count; i++) {
        const struct hv_placement_box *box = &placement->boxes[i];
        const struct hv_rect *previous_rect =
            g_hash_table_lookup(previous_rects, &placement->scene->boxes[i].identity);
        struct hv_layout_node node = {
            .breadth = 2 * (int32_t)ceil((box->padding_before + get_box_breadth(placement, i) +
                                          box->padding_after + get_box_spacing(placement)) /
                                         2),
            .previous_position =
                previous_rect
                    ? (int32_t)((placement->horizontal ? previous_rect->y : previous_rect->x) +
                                get_node_centre(placement, i))
                    : 0,
        };
        g_array_append_val(nodes, node);
    }
    return nodes;
}

/* Follows each edge's waypoints up to the first that an earlier edge has visited. */
static void find_junctions(const struct hv_placement *placement)
{
    g_autofree bool *is_visited = g_new0(bool, placement->reply.waypoint_count);
    for (uint32_t i = 0, layout_index = 0; i < placement->scene->diagram->edges->len; i++) {
        struct hv_placement_edge *route = &placement->edges[i];
        bool is_loop = placement->edge_types[i] == HV_EDGE_TYPE_LOOP;
        uint32_t waypoint = route->waypoint =
            is_loop ? HV_NO_WAYPOINT : placement->reply.first_waypoints[layout_index++];
        for (; waypoint != HV_NO_WAYPOINT && !is_visited[waypoint];
             waypoint = placement->reply.waypoints[waypoint].next) {
            is_visited[waypoint] = true;
            route->last_cross_position = hv_placement_get_waypoint_offset(placement, waypoint);
        }
        route->junction = waypoint;
    }
}

static int compare_doubles(const void *a, const void *b)
{
    return HV_COMPARE(*(const double *)a, *(const double *)b);
}

/* Shifts the picture to the margin, or further if that keeps the median box at its previous
 * position. Returns the end of the picture on the cross axis. */
static double choose_shift(struct hv_placement *placement, const GArray *nodes,
                           const GArray *layout_edges)
{
    const struct hv_layout_reply *reply = &placement->reply;
    double low = INFINITY, high = -INFINITY;
    g_autoptr(GArray) displacements = g_array_new(false, false, sizeof(double));
    for (uint32_t i = 0; i < nodes->len; i++) {
        struct hv_layout_node node = g_array_index(nodes, struct hv_layout_node, i);
        double centre = reply->positions[i].centre, displacement = node.previous_position - centre;
        low = fmin(low, centre - (node.breadth - get_box_spacing(placement)) / 2.0);
        high = fmax(high, centre + (node.breadth - get_box_spacing(placement)) / 2.0);
        if (node.previous_position)
            g_array_append_val(displacements, displacement);
    }
    for (uint32_t i = 0; i < reply->waypoint_count; i++) {
        low = fmin(low, reply->waypoints[i].position.centre);
        high = fmax(high, reply->waypoints[i].position.centre);
    }
    for (uint32_t i = 0; i < layout_edges->len; i++) {
        double half_breadth =
            ceil(g_array_index(layout_edges, struct hv_layout_edge, i).label_breadth / 2.0);
        if (half_breadth > 0) {
            low = fmin(low,
                       reply->waypoints[reply->first_waypoints[i]].position.centre - half_breadth);
            high = fmax(high,
                        reply->waypoints[reply->first_waypoints[i]].position.centre + half_breadth);
        }
    }
    g_array_sort(displacements, compare_doubles);
    placement->shift = HV_MARGIN - low;
    if (displacements->len > 0)
        placement->shift =
            fmax(placement->shift, g_array_index(displacements, double, displacements->len / 2));
    return high + placement->shift;
}

static void ensure_depth(double *depth, double min_depth)
{
    *depth = fmax(*depth, min_depth);
}

/* Makes each channel that an edge crosses deep enough for its curve. */
static void reserve_channel_depths(const struct hv_placement *placement, uint32_t index,
                                   double *channels)
{
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, index);
    const struct hv_placement_edge *route = &placement->edges[index];
    int arrowhead_depth =
        placement->scene->is_dense ? DENSE_ARROWHEAD_CHANNEL_DEPTH : ARROWHEAD_CHANNEL_DEPTH;
    uint32_t rank = placement->boxes[edge->from].rank;
    double cross_position = placement->boxes[edge->from].cross_position + route->exit;
    for (uint32_t waypoint = route->waypoint;;
         waypoint = placement->reply.waypoints[waypoint].next) {
        bool is_last = waypoint == HV_NO_WAYPOINT;
        uint32_t next_rank = is_last ? placement->boxes[edge->to].rank
                                     : placement->reply.waypoints[waypoint].position.rank;
        double next = is_last ? placement->boxes[edge->to].cross_position + route->entry
                              : hv_placement_get_waypoint_offset(placement, waypoint);
        ensure_depth(&channels[MIN(rank, next_rank)],
                     (is_last && !route->detour_side ? arrowhead_depth : PLAIN_CHANNEL_DEPTH) +
                         get_curve_depth(fabs(next - cross_position)));
        if (waypoint == route->junction)
            return;
        rank = next_rank;
        cross_position = next;
    }
}

/* Returns the end of the last rank on the main axis. */
static double position_ranks(struct hv_placement *placement)
{
    const struct hv_scene *scene = placement->scene;
    placement->ranks = g_new0(struct hv_rank, placement->rank_count);
    g_autofree double *channels = g_new0(double, placement->rank_count);
    for (uint32_t i = 0; i < scene->box_count; i++)
        ensure_depth(&placement->ranks[placement->boxes[i].rank].depth,
                     hv_placement_get_depth(placement, scene->boxes[i].rect) +
                         placement->boxes[i].padding_beyond);
    for (uint32_t i = 0; i < scene->diagram->edges->len; i++) {
        const struct hv_placement_edge *route = &placement->edges[i];
        if (placement->edge_types[i] != HV_EDGE_TYPE_LOOP)
            reserve_channel_depths(placement, i, channels);
        if (route->waypoint != HV_NO_WAYPOINT)
            ensure_depth(
                &placement->ranks[placement->reply.waypoints[route->waypoint].position.rank].depth,
                hv_placement_get_depth(placement, route->label));
    }
    double main_position = HV_MARGIN;
    for (uint32_t i = 0; i < placement->rank_count; i++) {
        placement->ranks[i].start = main_position;
        main_position += ceil(placement->ranks[i].depth + fmin(channels[i], MAX_CHANNEL_DEPTH));
    }
    return main_position;
}

static void clear_placement(struct hv_placement *placement)
{
    g_free(placement->edge_types);
    g_free(placement->tree_edges);
    g_free(placement->boxes);
    g_free(placement->edges);
    g_free(placement->ranks);
    g_clear_pointer(&placement->reply.file, g_mapped_file_unref);
}

struct hv_error *hv_scene_lay_out(struct hv_scene *scene, const struct hv_scene *previous)
{
    uint32_t edge_count = scene->diagram->edges->len;
    __attribute__((cleanup(clear_placement))) struct hv_placement placement = {
        .scene = scene,
        .horizontal = scene->style.direction == HV_LEFT_TO_RIGHT,
        .tree_edges = g_new(uint32_t, scene->box_count),
        .boxes = g_new0(struct hv_placement_box, scene->box_count),
        .edges = g_new0(struct hv_placement_edge, edge_count),
    };
    placement.edge_types = hv_classify_edges(scene->diagram, placement.tree_edges);
    for (uint32_t i = 0; i < scene->box_count; i++)
        hv_box_measure(scene, i);
    hv_placement_assign_ports(&placement);
    hv_placement_choose_edge_targets(&placement);
    g_autoptr(GArray) nodes = create_layout_nodes(&placement, previous);
    g_autoptr(GArray) layout_edges = create_layout_edges(&placement);
    HV_TRY(hv_layout_run(nodes, layout_edges, &placement.reply));

    double breadth = choose_shift(&placement, nodes, layout_edges);
    for (uint32_t i = 0; i < scene->box_count; i++) {
        placement.boxes[i].rank = placement.reply.positions[i].rank;
        placement.boxes[i].cross_position =
            placement.reply.positions[i].centre + placement.shift - get_node_centre(&placement, i);
        placement.rank_count = MAX(placement.rank_count, placement.boxes[i].rank + 1);
    }
    find_junctions(&placement);
    hv_placement_distribute_endpoints(&placement);
    double depth = position_ranks(&placement);

    for (uint32_t i = 0; i < scene->box_count; i++)
        hv_box_set_position(
            scene, i,
            hv_placement_make_point(&placement, placement.boxes[i].cross_position,
                                    placement.ranks[placement.boxes[i].rank].start));
    for (uint32_t i = 0; i < edge_count; i++)
        hv_placement_route_edge(&placement, i);
    struct hv_point corner =
        hv_placement_make_point(&placement, breadth + HV_MARGIN, depth + HV_MARGIN);
    scene->width = corner.x;
    scene->height = corner.y;
    return nullptr;
}
