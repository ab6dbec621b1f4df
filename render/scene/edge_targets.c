/* Chooses where each edge should enter its target. The default is the centre of the box. In a list
 * or other chain it is the next pointer cell, which keeps the chain straight. */
#include "render/scene/placement.h"

static constexpr int DOT_INSET = 12; /* From the side of a pointer cell to its centre. */

struct successors {
    uint32_t count, similar_count; /* Its forward edges, and those to a similar box. */
    uint32_t chain_edge;           /* The edge that continues a chain, or HV_NO_EDGE. */
    bool has_right_detour;
    const struct hv_diagram_edge *incoming_edge; /* Set for an elision. */
};

static const char *get_head_text(const struct hv_diagram *diagram, uint32_t index)
{
    const struct hv_box *box = hv_diagram_get_box(diagram, index);
    return box->cell_count
               ? hv_diagram_get_cell(diagram, box, hv_diagram_get_annotation_cell(diagram, box))
                     ->text
               : nullptr;
}

static bool is_elision(const struct hv_diagram *diagram, uint32_t index)
{
    return hv_diagram_get_box(diagram, index)->kind == HV_BOX_ELIDED;
}

static bool connects_similar_boxes(const struct hv_diagram *diagram,
                                   const struct hv_diagram_edge *edge)
{
    return is_elision(diagram, edge->from) || is_elision(diagram, edge->to) ||
           (edge->from_cell != HV_NO_CELL &&
            g_strcmp0(get_head_text(diagram, edge->from), get_head_text(diagram, edge->to)) == 0);
}

/* Whether a forward edge is the direct one to the last node of a doubly linked ring. */
static bool closes_ring(const struct hv_placement *placement, uint32_t index)
{
    uint32_t to = hv_diagram_get_edge(placement->scene->diagram, index)->to;
    return placement->edges[index].detour_side ||
           (placement->tree_edges[to] != index && placement->boxes[to].last_port_exits_bottom);
}

static struct successors *collect_successors(const struct hv_placement *placement)
{
    const struct hv_diagram *diagram = placement->scene->diagram;
    struct successors *nodes = g_new0(struct successors, diagram->boxes->len);
    for (uint32_t i = 0; i < diagram->edges->len; i++) {
        const struct hv_diagram_edge *edge = hv_diagram_get_edge(diagram, i);
        struct successors *from = &nodes[edge->from];
        from->has_right_detour |= placement->edges[i].detour_side == HV_RIGHT_SIDE;
        if (placement->edge_types[i] != HV_EDGE_TYPE_FORWARD || closes_ring(placement, i))
            continue;
        bool is_similar = connects_similar_boxes(diagram, edge);
        from->chain_edge = is_similar || !from->similar_count ? i : from->chain_edge;
        from->count++;
        from->similar_count += is_similar;
        if (is_elision(diagram, edge->to))
            nodes[edge->to].incoming_edge = edge;
    }
    for (struct successors *box = nodes; box < nodes + diagram->boxes->len; box++)
        if (box->similar_count != 1 && box->count != 1)
            box->chain_edge = HV_NO_EDGE;
    return nodes;
}

/* The last box of a chain has no pointer, but has a cell at the same index from the end. */
static double get_matching_cell_x(const struct hv_placement *placement,
                                  const struct hv_diagram_edge *pointer_edge, uint32_t to)
{
    const struct hv_box *box = hv_diagram_get_box(placement->scene->diagram, to);
    uint32_t following_count = hv_placement_count_cells_after(placement, pointer_edge);
    if (following_count >= box->cell_count || box->layout != HV_BOX_LAYOUT_INLINE ||
        hv_placement_has_rows(placement, pointer_edge->from))
        return placement->scene->boxes[to].rect.width / 2;
    struct hv_rect cell =
        placement->scene->cells[box->first_cell + box->cell_count - 1 - following_count].rect;
    return cell.x + MIN(DOT_INSET, cell.width / 2);
}

static double get_chain_entry(const struct hv_placement *placement, const struct successors *nodes,
                              uint32_t index)
{
    const struct hv_diagram *diagram = placement->scene->diagram;
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(diagram, index);
    const struct successors *from = &nodes[edge->from], *to = &nodes[edge->to];
    const struct hv_diagram_edge *pointer_edge = from->incoming_edge ? from->incoming_edge : edge;
    double width = placement->scene->boxes[edge->to].rect.width;
    if (pointer_edge->from_cell == HV_NO_CELL || is_elision(diagram, edge->to))
        return width / 2;
    if (placement->edges[index].spine)
        return to->similar_count == 1 ? placement->edges[to->chain_edge].exit
                                      : get_matching_cell_x(placement, pointer_edge, edge->to);
    if (to->count == 1 && !hv_placement_has_rows(placement, edge->to))
        return placement->edges[to->chain_edge].exit;
    return to->has_right_detour ? width - DOT_INSET : width / 2;
}

static bool is_between_row_boxes(const struct hv_placement *placement,
                                 const struct hv_diagram_edge *edge)
{
    return hv_placement_has_rows(placement, edge->from) &&
           hv_placement_has_rows(placement, edge->to);
}

void hv_placement_choose_edge_targets(struct hv_placement *placement)
{
    const struct hv_diagram *diagram = placement->scene->diagram;
    g_autofree struct successors *nodes = collect_successors(placement);
    for (uint32_t i = 0; i < diagram->edges->len; i++) {
        const struct hv_diagram_edge *edge = hv_diagram_get_edge(diagram, i);
        struct hv_placement_edge *route = &placement->edges[i];
        bool continues_chain = nodes[edge->from].chain_edge == i;
        route->spine = continues_chain && nodes[edge->from].similar_count == 1 &&
                       nodes[edge->to].similar_count < 2;
        if (route->detour_side)
            route->preferred_entry = route->entry;
        else if (continues_chain && !placement->horizontal)
            route->preferred_entry = get_chain_entry(placement, nodes, i);
        else if (route->spine && (route->has_lane || is_between_row_boxes(placement, edge)))
            route->preferred_entry = route->exit; /* Keeps the boxes aligned. */
        else
            route->preferred_entry = hv_placement_get_entry_breadth(placement, edge->to) / 2;
    }
}
