/* Positions the edge endpoints that are not at a pointer cell: each minimizes the bend of its edge,
 * at a distance from its neighbours. */
#include "render/scene/placement.h"

#include <math.h>

static constexpr int PREFERRED_PITCH = 14; /* Between the endpoints on one side of a box. */
static constexpr int MIN_PITCH = 9;
static constexpr int CORNER_CLEARANCE = 3; /* At each end of a side. */
static constexpr int PREFERRED_INSET = 13; /* The same, if there is enough space. */
static constexpr int MIN_INTERVAL = 10;

/* Positions are on the cross axis, relative to the start of the box. */
struct endpoint {
    uint32_t side; /* Twice the box index, plus one for the side that faces forward. */
    double preferred;
    double *result;   /* nullptr if it is fixed at `preferred`. */
    double low, high; /* The interval of the side that must contain it. */
};

static int compare_endpoints(const void *left, const void *right)
{
    const struct endpoint *a = left, *b = right;
    return a->side != b->side ? HV_COMPARE(a->side, b->side)
                              : HV_COMPARE(a->preferred, b->preferred);
}

/* Assigns a free endpoint the nearest interval between fixed ones, preferring a wide one. */
static void choose_interval(struct endpoint *endpoint, const GArray *fixed_positions,
                            double breadth)
{
    double min_cost = INFINITY, low = CORNER_CLEARANCE;
    endpoint->low = endpoint->high = breadth / 2;
    for (guint i = 0; i <= fixed_positions->len; i++) {
        double next =
            i < fixed_positions->len ? g_array_index(fixed_positions, double, i) : INFINITY;
        double high = fmin(next - MIN_PITCH, breadth - CORNER_CLEARANCE);
        double distance = fabs(CLAMP(endpoint->preferred, low, high) - endpoint->preferred);
        double cost = distance + (high - low < MIN_INTERVAL ? breadth : 0);
        if (high >= low && cost < min_cost) {
            min_cost = cost;
            endpoint->low = low;
            endpoint->high = high;
        }
        low = fmax(next + MIN_PITCH, CORNER_CLEARANCE);
    }
}

static bool can_be_straight(const struct endpoint *endpoint)
{
    return endpoint->preferred >= endpoint->low + CORNER_CLEARANCE &&
           endpoint->preferred <= endpoint->high - CORNER_CLEARANCE;
}

/* Separates the endpoints in one interval, in the order of their preferred positions. The pitch is
 * reduced rather than bending a straight edge. */
static void spread_endpoints(struct endpoint *const *endpoints, guint count)
{
    double low = endpoints[0]->low, high = endpoints[0]->high;
    double inset = fmin(PREFERRED_INSET, fmax(0, high - low - PREFERRED_PITCH * (count - 1.0)) / 2);
    double pitch = fmin(PREFERRED_PITCH, (high - low) / fmax(count - 1, 1));
    double min_pitch = fmin(MIN_PITCH, pitch);
    for (guint i = 0; i < count; i++) {
        bool is_straight = can_be_straight(endpoints[i]);
        double position = is_straight ? endpoints[i]->preferred
                                      : CLAMP(endpoints[i]->preferred, low + inset, high - inset);
        *endpoints[i]->result =
            i ? fmax(position, *endpoints[i - 1]->result + (is_straight ? min_pitch : pitch))
              : position;
    }
    for (guint i = count; i-- > 0;) {
        bool is_straight = can_be_straight(endpoints[i]);
        double limit = i + 1 == count
                           ? high - (is_straight ? 0 : inset)
                           : *endpoints[i + 1]->result - (is_straight ? min_pitch : pitch);
        *endpoints[i]->result = fmin(*endpoints[i]->result, limit);
    }
}

static void arrange_side(struct endpoint *endpoints, guint count, double breadth)
{
    g_autoptr(GArray) fixed_positions = g_array_new(false, false, sizeof(double));
    for (guint i = 0; i < count; i++)
        if (!endpoints[i].result)
            g_array_append_val(fixed_positions, endpoints[i].preferred);

    g_autofree struct endpoint **group = g_new(struct endpoint *, count);
    guint group_size = 0;
    for (struct endpoint *endpoint = endpoints; endpoint < endpoints + count; endpoint++) {
        if (!endpoint->result)
            continue;
        choose_interval(endpoint, fixed_positions, breadth);
        if (group_size > 0 && endpoint->low > group[0]->low) {
            spread_endpoints(group, group_size);
            group_size = 0;
        }
        group[group_size++] = endpoint;
    }
    if (group_size > 0)
        spread_endpoints(group, group_size);
}

static void collect_endpoints(const struct hv_placement *placement, uint32_t index,
                              GArray *endpoints)
{
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(placement->scene->diagram, index);
    struct hv_placement_edge *route = &placement->edges[index];
    double from = placement->boxes[edge->from].cross_position,
           to = placement->boxes[edge->to].cross_position;
    bool is_forward = placement->edge_types[index] == HV_EDGE_TYPE_FORWARD,
         is_direct = route->waypoint == HV_NO_WAYPOINT;

    struct endpoint exit = {2 * edge->from + is_forward, route->exit};
    double exit_position = from + route->exit;
    if (edge->from_cell == HV_NO_CELL) {
        /* With two free endpoints, the edge is straight at the centre of the boxes' overlap. */
        double to_end =
            to + hv_placement_get_breadth(placement, placement->scene->boxes[edge->to].rect);
        exit_position = is_direct ? (fmax(from, to) + fmin(from + 2 * route->exit, to_end)) / 2
                                  : hv_placement_get_waypoint_offset(placement, route->waypoint);
        exit_position = route->spine && is_direct ? to + route->preferred_entry : exit_position;
        exit.preferred = exit_position - from;
        exit.result = &route->exit;
    }
    if (!route->has_lane)
        g_array_append_val(endpoints, exit);

    struct endpoint entry = {2 * edge->to + !is_forward,
                             (is_direct ? exit_position : route->last_cross_position) - to,
                             &route->entry};
    if (route->junction == HV_NO_WAYPOINT)
        g_array_append_val(endpoints, entry);
}

/* The entry side is used beyond its preferred extent only as far as its endpoints need. */
static double get_usable_breadth(const struct hv_placement *placement, uint32_t side,
                                 guint endpoint_count)
{
    double breadth = hv_placement_get_breadth(placement, placement->scene->boxes[side / 2].rect);
    if (side % 2)
        return breadth;
    double required_breadth = (endpoint_count - 1) * MIN_PITCH + 2 * CORNER_CLEARANCE;
    return fmin(breadth,
                fmax(hv_placement_get_entry_breadth(placement, side / 2), required_breadth));
}

void hv_placement_distribute_endpoints(struct hv_placement *placement)
{
    g_autoptr(GArray) all_endpoints = g_array_new(false, false, sizeof(struct endpoint));
    for (uint32_t i = 0; i < placement->scene->diagram->edges->len; i++)
        if (placement->edge_types[i] != HV_EDGE_TYPE_LOOP && !placement->edges[i].detour_side)
            collect_endpoints(placement, i, all_endpoints);
    g_array_sort(all_endpoints, compare_endpoints);

    struct endpoint *endpoints = (struct endpoint *)(void *)all_endpoints->data;
    for (guint first = 0, end = 0; first < all_endpoints->len; first = end) {
        while (end < all_endpoints->len && endpoints[end].side == endpoints[first].side)
            end++;
        arrange_side(endpoints + first, end - first,
                     get_usable_breadth(placement, endpoints[first].side, end - first));
    }
}
