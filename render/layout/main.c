/* The layout program: uses Graphviz's dot to assign ranks, order each rank and compute positions.
 *
 * It is a separate process because Graphviz exits on failure and cannot be interrupted. It runs dot
 * twice: first for the ranks only, then with a node for each waypoint. Long edges can thus share
 * waypoints, and the iteration limits follow from the real size of the graph. In a very dense graph
 * the longest edges are hidden from dot, and get lanes in a gutter beside the picture. Little is
 * freed, since the process exits after one request. */
#include "base/limits.h"
#include "render/layout/dot/bands.h"
#include "render/layout/dot/ordering.h"

#include <stdlib.h>
#include <sys/prctl.h>

static constexpr int MAX_NODE_POINTS = 30000; /* dot stores a node's breadth in 16 bits. */
static constexpr uint32_t MAX_DOT_WAYPOINT_COUNT = 1200; /* The rest go to the gutter. */

static struct hv_layout_request request;
static struct hv_layout_edge *edges;
static struct hv_layered_graph layers = {.pixels_per_point = 1};
static GArray *lanes;               /* The breadth of each lane, an int. */
static uint32_t dot_waypoint_count; /* Waypoints that are not in the gutter. */

static struct hv_layout_vertex *get_vertex(uint32_t index)
{
    return hv_layered_graph_get_vertex(&layers, index);
}

static void read_items(void *items, size_t size, size_t count)
{
    if (count && fread(items, size, count, stdin) != count)
        hv_layout_exit_with_error("the request is truncated");
}

static void read_request(void)
{
    read_items(&request, sizeof request, 1);
    for (uint32_t i = 0; i < request.node_count; i++) {
        struct hv_layout_vertex vertex = {};
        read_items(&vertex.node, sizeof vertex.node, 1);
        g_array_append_val(layers.vertices, vertex);
        layers.pixels_per_point =
            MAX(layers.pixels_per_point, vertex.node.breadth / MAX_NODE_POINTS + 1);
    }
    edges = g_new0(struct hv_layout_edge, request.edge_count);
    read_items(edges, sizeof *edges, request.edge_count);
}

/* In a list or tree that is numbered from the top down, a node's rank is its depth. That is true
 * with backward edges too, since each leads to an ancestor, unless one needs a rank for its label.
 * Returns false for any other graph. */
static bool rank_forest(void)
{
    uint32_t last_target = 0;
    for (const struct hv_layout_edge *edge = edges; edge < edges + request.edge_count; edge++) {
        if (edge->backward ? edge->label_breadth : edge->to < edge->from || edge->to <= last_target)
            return false;
        if (edge->backward)
            continue;
        get_vertex(edge->to)->position.rank =
            get_vertex(edge->from)->position.rank + (edge->label_breadth ? 2 : 1);
        last_target = edge->to;
    }
    return true;
}

/* The only edge into a node is the heaviest. So a node between its parent and a shared child, such
 * as a list's element that applies a shared function, stays next to the parent. */
static void compute_ranks(void)
{
    uint32_t *in_degrees = g_new0(uint32_t, request.node_count);
    for (uint32_t i = 0; i < request.edge_count; i++)
        in_degrees[edges[i].to] += !edges[i].backward;
    Agraph_t *graph = hv_dot_create_graph();
    HV_EACH (struct hv_layout_vertex, vertex, layers.vertices)
        vertex->agnode = agnode(graph, nullptr, true);
    hv_graphviz_set(graph, "phase", "1");
    for (const struct hv_layout_edge *edge = edges; edge < edges + request.edge_count; edge++) {
        Agedge_t *agedge = edge->backward
                               ? hv_dot_create_edge(graph, &layers, edge->to, edge->from)
                               : hv_dot_create_edge(graph, &layers, edge->from, edge->to);
        if (edge->label_breadth)
            hv_graphviz_set(agedge, "minlen", "2");
        if (!edge->backward && !edge->dashed)
            hv_graphviz_set(agedge, "weight", in_degrees[edge->to] == 1 ? "3" : "2");
    }
    hv_dot_run(graph);
    HV_EACH (struct hv_layout_vertex, vertex, layers.vertices)
        vertex->position.rank = (uint32_t)ND_rank(vertex->agnode);
}

static int add_port(uint32_t index, int pixels)
{
    int port = pixels / layers.pixels_per_point / 2 * 2;
    struct hv_layout_vertex *owner = get_vertex(index);
    if (index >= request.node_count || port == 0)
        return 0;
    if (!owner->ports)
        owner->ports = g_array_new(false, false, sizeof port);
    g_array_append_val(owner->ports, port);
    return port;
}

/* Weights favour straight lines: most between waypoints, and forward edges over backward ones. */
static void add_segment(const struct hv_layout_edge *edge, uint32_t from, uint32_t to)
{
    int from_port = add_port(from, edge->from_port), to_port = add_port(to, edge->to_port);
    int weight = 1 << (!edge->backward + (from != edge->from) + (to != edge->to) + 2 * edge->spine);
    struct hv_layout_segment segment =
        edge->backward ? (struct hv_layout_segment){to, from, to_port, from_port, weight}
                       : (struct hv_layout_segment){from, to, from_port, to_port, weight};
    g_array_append_val(layers.segments, segment);
}

static uint32_t add_waypoint(uint32_t rank, int breadth, uint32_t lane)
{
    if (layers.vertices->len - request.node_count == HV_MAX_WAYPOINTS)
        _exit(HV_LAYOUT_TOO_MANY_WAYPOINTS);
    struct hv_layout_vertex vertex = {
        .node.breadth = breadth, .position.rank = rank, .next = HV_NO_WAYPOINT, .lane = lane};
    g_array_append_val(layers.vertices, vertex);
    return layers.vertices->len - 1;
}

static uint32_t get_rank_span(const struct hv_layout_edge *edge)
{
    return (uint32_t)abs((int)get_vertex(edge->to)->position.rank -
                         (int)get_vertex(edge->from)->position.rank);
}

/* Each band has its own budget. An edge that passes a whole band is straighter in the gutter. */
static uint32_t get_waypoint_budget(uint32_t waypoint_count)
{
    uint32_t band_count = hv_estimate_band_count(layers.rank_count);
    if (band_count > 1 && waypoint_count > HV_BAND_RANK_COUNT)
        return 0;
    return band_count * MAX_DOT_WAYPOINT_COUNT;
}

/* Returns the edge's gutter lane, which a bundle shares, or 0 if dot is to place its waypoints. */
static uint32_t choose_lane(const struct hv_layout_edge *edge, const uint32_t *trunk)
{
    uint32_t waypoint_count = get_rank_span(edge) - 1;
    if (*trunk) {
        if (get_vertex(*trunk)->lane)
            return get_vertex(*trunk)->lane;
        waypoint_count -= (uint32_t)abs((int)get_vertex(edge->to)->position.rank -
                                        (int)get_vertex(*trunk)->position.rank);
    }
    if (waypoint_count == 0 ||
        dot_waypoint_count + waypoint_count <= get_waypoint_budget(waypoint_count)) {
        dot_waypoint_count += waypoint_count;
        return 0;
    }
    g_array_append_val(lanes, edge->label_breadth);
    return lanes->len;
}

/* Adds the edge's segments up to its target or to `trunk`, the farthest waypoint of its bundle so
 * far, which it updates. Returns the edge's first waypoint. */
static uint32_t add_edge_path(const struct hv_layout_edge *edge, uint32_t *trunk)
{
    uint32_t lane = choose_lane(edge, trunk), first = HV_NO_WAYPOINT, current = edge->from;
    uint32_t end = *trunk ? *trunk : edge->to, direction = edge->backward ? UINT32_MAX : 1;
    while (current != end) {
        uint32_t rank = get_vertex(current)->position.rank + direction, next = end;
        if (rank != get_vertex(end)->position.rank)
            next = add_waypoint(rank, current == edge->from ? edge->label_breadth : 0, lane);
        if (next != edge->to)
            *(current == edge->from ? &first : &get_vertex(current)->next) =
                next - request.node_count;
        if (!lane)
            add_segment(edge, current, next);
        current = next;
    }
    if (first != HV_NO_WAYPOINT)
        *trunk = first + request.node_count;
    return first;
}

static int compare_spans(const void *left, const void *right)
{
    const struct hv_layout_edge *a = edges + *(const uint32_t *)left,
                                *b = edges + *(const uint32_t *)right;
    return HV_COMPARE(get_rank_span(a), get_rank_span(b));
}

/* Adds the edges in order of increasing span, and returns the first waypoint of each. */
static GArray *add_edge_paths(void)
{
    GArray *order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < request.edge_count; i++)
        g_array_append_val(order, i);
    g_array_sort(order, compare_spans);

    GArray *first_waypoints = g_array_new(false, false, sizeof(uint32_t));
    g_array_set_size(first_waypoints, request.edge_count);
    uint32_t (*trunks)[2][2][HV_LAYOUT_SIDE_COUNT] =
        g_malloc0_n(request.node_count, sizeof *trunks);
    HV_EACH (uint32_t, index, order) {
        const struct hv_layout_edge *edge = &edges[*index];
        uint32_t no_trunk = 0;
        g_array_index(first_waypoints, uint32_t, *index) =
            add_edge_path(edge, edge->label_breadth
                                    ? &no_trunk
                                    : &trunks[edge->to][edge->backward][edge->dashed][edge->side]);
    }
    return first_waypoints;
}

/* Positions the lanes after everything that dot has placed, the shortest first. */
static void position_gutter_lanes(void)
{
    int boundary = 0;
    HV_EACH (struct hv_layout_vertex, vertex, layers.vertices)
        if (!vertex->lane)
            boundary = MAX(boundary, vertex->position.centre + vertex->node.breadth / 2);
    int *centres = g_new(int, lanes->len);
    for (guint i = 0; i < lanes->len; i++) {
        int half_breadth = g_array_index(lanes, int, i) / 2;
        centres[i] = boundary + HV_LAYOUT_SPACING + half_breadth;
        boundary = centres[i] + half_breadth;
    }
    HV_EACH (struct hv_layout_vertex, vertex, layers.vertices)
        if (vertex->lane)
            vertex->position.centre = centres[vertex->lane - 1];
}

/* Returns the targets of each two adjacent cells of a box, in the order of the cells. */
static GArray *list_siblings(void)
{
    GArray *pairs = g_array_new(false, false, sizeof(struct hv_vertex_pair));
    for (uint32_t i = 1; i < request.edge_count; i++) {
        const struct hv_layout_edge *a = &edges[i - 1], *b = &edges[i];
        struct hv_vertex_pair pair = a->from_port < b->from_port
                                         ? (struct hv_vertex_pair){a->to, b->to}
                                         : (struct hv_vertex_pair){b->to, a->to};
        if (a->from == b->from && a->to != b->to && a->from_port != b->from_port && !a->backward &&
            !b->backward)
            g_array_append_val(pairs, pair);
    }
    return pairs;
}

static void write_reply(const GArray *first_waypoints)
{
    for (uint32_t i = 0; i < request.node_count; i++)
        fwrite(&get_vertex(i)->position, sizeof(struct hv_layout_position), 1, stdout);
    HV_EACH (const uint32_t, waypoint, first_waypoints)
        fwrite(waypoint, sizeof *waypoint, 1, stdout);
    for (uint32_t i = request.node_count; i < layers.vertices->len; i++) {
        struct hv_layout_waypoint waypoint = {get_vertex(i)->position, get_vertex(i)->next};
        fwrite(&waypoint, sizeof waypoint, 1, stdout);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        hv_layout_exit_with_error("cannot write the reply");
}

int main(void)
{
    alarm(HV_MAX_LAYOUT_SECONDS);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    hv_dot_init();
    layers.vertices = g_array_new(false, false, sizeof(struct hv_layout_vertex));
    layers.segments = g_array_new(false, false, sizeof(struct hv_layout_segment));
    lanes = g_array_new(false, false, sizeof(int));

    read_request();
    if (!rank_forest())
        compute_ranks();
    HV_EACH (struct hv_layout_vertex, vertex, layers.vertices)
        layers.rank_count = MAX(layers.rank_count, vertex->position.rank + 1);
    GArray *first_waypoints = add_edge_paths();
    layers.has_gutter = lanes->len > 0;
    bool is_close_to_tree = request.edge_count <= request.node_count + request.node_count / 2;
    hv_layered_graph_position(&layers, list_siblings(), is_close_to_tree);
    position_gutter_lanes();
    write_reply(first_waypoints);
    _exit(EXIT_SUCCESS);
}
