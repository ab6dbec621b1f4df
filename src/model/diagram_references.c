/* Reference cells: a box with many incoming edges keeps the first, and the others are replaced by
 * its name. */
#include "model/diagram.h"

/* The range of the in-degree limit. A grid or a doubly linked list has the minimum. */
static constexpr uint32_t MAX_IN_DEGREE = 10;
static constexpr uint32_t MIN_IN_DEGREE = 2;
/* A legible diagram has at most this many edges, plus 1.25 for each box. */
static constexpr uint32_t EXTRA_EDGE_COUNT = 40;

/* Returns the highest in-degree limit for which the diagram is legible. */
static uint32_t choose_threshold(const uint32_t *in_degrees, uint32_t box_count)
{
    for (uint32_t max_in_degree = MAX_IN_DEGREE; max_in_degree > MIN_IN_DEGREE; max_in_degree--) {
        uint64_t edge_count = 0;
        for (uint32_t i = 0; i < box_count; i++)
            edge_count += in_degrees[i] <= max_in_degree ? in_degrees[i] : 1;
        if (edge_count <= box_count + box_count / 4 + EXTRA_EDGE_COUNT)
            return max_in_degree;
    }
    return MIN_IN_DEGREE;
}

void hv_diagram_replace_edges_with_references(struct hv_diagram *diagram)
{
    g_autofree uint32_t *in_degrees = g_new0(uint32_t, diagram->boxes->len);
    g_autofree bool *is_reached = g_new0(bool, diagram->boxes->len);
    HV_EACH (struct hv_diagram_edge, edge, diagram->edges)
        in_degrees[edge->to]++;
    uint32_t max_in_degree = choose_threshold(in_degrees, diagram->boxes->len);
    guint kept_count = 0;
    HV_EACH (struct hv_diagram_edge, edge, diagram->edges) {
        const struct hv_box *from = hv_diagram_get_box(diagram, edge->from);
        const char *name = hv_diagram_get_box(diagram, edge->to)->name;
        bool is_first = !is_reached[edge->to];
        is_reached[edge->to] = true;
        if (is_first || in_degrees[edge->to] <= max_in_degree || !name ||
            edge->from_cell == HV_NO_CELL) {
            g_array_index(diagram->edges, struct hv_diagram_edge, kept_count++) = *edge;
            continue;
        }
        struct hv_cell *cell =
            &g_array_index(diagram->cells, struct hv_cell, from->first_cell + edge->from_cell);
        cell->kind = HV_CELL_REFERENCE;
        cell->text = name;
        cell->target = edge->to;
    }
    g_array_set_size(diagram->edges, kept_count);
}
