#include "render/scene/direction.h"

struct visit {
    enum { UNVISITED, OPEN, CLOSED } state;
    bool has_predecessor;
    uint32_t next_edge; /* Its first edge that has not been traversed. */
    uint32_t tree_edge, depth;
};

struct search {
    const struct hv_diagram *diagram;
    struct visit *boxes;
    uint32_t *siblings; /* For each edge, the next one from the same box. */
    enum hv_edge_type *edge_types;
};

static void search_from(const struct search *search, uint32_t start)
{
    struct visit *boxes = search->boxes;
    if (boxes[start].state != UNVISITED)
        return;
    boxes[start].state = OPEN;
    for (uint32_t box = start; boxes[start].state == OPEN;) {
        uint32_t edge_index = boxes[box].next_edge;
        if (edge_index == HV_NO_EDGE) {
            boxes[box].state = CLOSED;
            box = box == start ? box
                               : hv_diagram_get_edge(search->diagram, boxes[box].tree_edge)->from;
            continue;
        }
        boxes[box].next_edge = search->siblings[edge_index];
        uint32_t to = hv_diagram_get_edge(search->diagram, edge_index)->to;
        if (boxes[to].state == OPEN) {
            search->edge_types[edge_index] = to == box ? HV_EDGE_TYPE_LOOP : HV_EDGE_TYPE_BACKWARD;
        } else if (boxes[to].state == UNVISITED) {
            boxes[to].state = OPEN;
            boxes[to].tree_edge = edge_index;
            boxes[to].depth = boxes[box].depth + 1;
            box = to;
        }
    }
}

/* Depth-first search from the roots: an edge to a box that is still open is a back edge. Returns
 * the visit of each box. */
static struct visit *search_all(const struct hv_diagram *diagram, enum hv_edge_type *edge_types)
{
    uint32_t box_count = diagram->boxes->len, edge_count = diagram->edges->len;
    struct visit *boxes = g_new0(struct visit, box_count);
    g_autofree uint32_t *siblings = g_new(uint32_t, edge_count);
    for (uint32_t i = 0; i < box_count; i++)
        boxes[i].next_edge = boxes[i].tree_edge = HV_NO_EDGE;
    for (uint32_t i = edge_count; i-- > 0;) {
        const struct hv_diagram_edge *edge = hv_diagram_get_edge(diagram, i);
        siblings[i] = boxes[edge->from].next_edge;
        boxes[edge->from].next_edge = i;
        boxes[edge->to].has_predecessor = true;
    }

    struct search search = {diagram, boxes, siblings, edge_types};
    for (uint32_t i = 0; i < box_count; i++)
        if (!boxes[i].has_predecessor)
            search_from(&search, i);
    for (uint32_t i = 0; i < box_count; i++)
        search_from(&search, i);
    return boxes;
}

enum hv_edge_type *hv_classify_edges(const struct hv_diagram *diagram, uint32_t *tree_edges)
{
    enum hv_edge_type *edge_types = g_new0(enum hv_edge_type, diagram->edges->len);
    g_autofree struct visit *boxes = search_all(diagram, edge_types);
    for (uint32_t i = 0; i < diagram->boxes->len && tree_edges; i++)
        tree_edges[i] = boxes[i].tree_edge;
    return edge_types;
}

/* Approximate sizes in pixels. */
static constexpr uint64_t CHARACTER_WIDTH = 8;
static constexpr uint64_t CELL_PADDING = 16;
static constexpr uint64_t ROW_HEIGHT = 24;
static constexpr uint64_t LANE_PITCH = 12;
static constexpr uint64_t BOX_GAP = 24;
static constexpr uint64_t RANK_GAP = 60;
static constexpr uint64_t MAX_PAGE_WIDTH = 2400;
static constexpr uint64_t PREFERRED_PAGE_WIDTH = 1200;

struct size {
    uint64_t width, height;
};

struct estimate {
    struct size vertical, horizontal; /* In each direction. */
    bool has_row_edges;               /* An edge leaves from a row of a record or table. */
};

static uint64_t estimate_text_width(const char *text)
{
    return CELL_PADDING + CHARACTER_WIDTH * (text ? g_utf8_strlen(text, -1) : 1);
}

static struct estimate estimate_box(const struct hv_diagram *diagram, const struct hv_box *box)
{
    uint64_t width = 0, row_width = 0, lane_count = 0;
    uint32_t row = 0;
    for (uint32_t i = 0; i < box->cell_count; i++) {
        const struct hv_cell *cell = hv_diagram_get_cell(diagram, box, i);
        if (cell->row != row)
            row_width = cell->label ? estimate_text_width(cell->label) : 0;
        row = cell->row;
        row_width += estimate_text_width(hv_diagram_get_cell_text(diagram, cell));
        width = MAX(width, row_width);
        lane_count += row > 0 && cell->kind == HV_CELL_POINTER;
    }
    uint64_t height = (row + 1) * ROW_HEIGHT;
    return (struct estimate){
        .vertical = {width + lane_count * LANE_PITCH + BOX_GAP, height + RANK_GAP},
        .horizontal = {width + RANK_GAP, height + BOX_GAP},
        .has_row_edges = lane_count > 0,
    };
}

/* Takes each box's depth in the search as its rank. */
static struct estimate estimate_diagram(const struct hv_diagram *diagram)
{
    uint32_t box_count = diagram->boxes->len;
    g_autofree enum hv_edge_type *edge_types = g_new0(enum hv_edge_type, diagram->edges->len);
    g_autofree struct visit *visits = search_all(diagram, edge_types);
    g_autofree struct estimate *ranks = g_new0(struct estimate, box_count);
    struct estimate total = {};
    for (uint32_t i = 0; i < box_count; i++) {
        struct estimate box = estimate_box(diagram, hv_diagram_get_box(diagram, i));
        struct estimate *rank = &ranks[visits[i].depth];
        rank->vertical.width += box.vertical.width;
        rank->vertical.height = MAX(rank->vertical.height, box.vertical.height);
        rank->horizontal.width = MAX(rank->horizontal.width, box.horizontal.width);
        rank->horizontal.height += box.horizontal.height;
        total.has_row_edges |= box.has_row_edges;
    }
    for (const struct estimate *rank = ranks; rank < ranks + box_count; rank++) {
        total.vertical.width = MAX(total.vertical.width, rank->vertical.width);
        total.vertical.height += rank->vertical.height;
        total.horizontal.width += rank->horizontal.width;
        total.horizontal.height = MAX(total.horizontal.height, rank->horizontal.height);
    }
    return total;
}

/* Returns the width of the smallest portrait page, of aspect 2:3, that contains `size`. */
static uint64_t get_page_width(struct size size)
{
    return MAX(size.width, size.height * 2 / 3);
}

enum hv_direction hv_choose_direction(const struct hv_diagram *diagram, enum hv_direction requested)
{
    if (requested != HV_DIRECTION_AUTO)
        return requested;
    if (hv_diagram_has_stack(diagram)) /* It then stays at the left in all frames of a trace. */
        return HV_LEFT_TO_RIGHT;
    struct estimate estimate = estimate_diagram(diagram);
    struct size vertical = estimate.vertical, horizontal = estimate.horizontal;
    bool is_horizontal;
    if (estimate.has_row_edges) {
        /* From left to right, an edge continues its row, which is easiest to follow. */
        is_horizontal = horizontal.width <= PREFERRED_PAGE_WIDTH ||
                        get_page_width(horizontal) <= get_page_width(vertical);
    } else {
        /* Inline boxes are wide and low, so a high fan-out is closer to square from left to right.
         */
        is_horizontal = vertical.width > MAX_PAGE_WIDTH &&
                        vertical.width > 2 * MAX(horizontal.width, horizontal.height);
    }
    return is_horizontal ? HV_LEFT_TO_RIGHT : HV_TOP_TO_BOTTOM;
}
