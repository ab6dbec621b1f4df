#include "model/diagram_edit.h"

#include "base/text_format.h"

/* The graph. */

static uint32_t get_source_cell(const struct hv_diagram *diagram,
                                const struct hv_diagram_edge *edge)
{
    return edge->from_cell == HV_NO_CELL
               ? HV_NO_CELL
               : hv_diagram_get_box(diagram, edge->from)->first_cell + edge->from_cell;
}

static int compare_sources(const void *left, const void *right)
{
    const struct hv_diagram_edge *a = left, *b = right;
    return a->from != b->from ? HV_COMPARE(a->from, b->from)
                              : HV_COMPARE(a->from_cell, b->from_cell);
}

/* Returns the edges and an edge for each reference cell, sorted by source. */
static GArray *list_links(const struct hv_diagram *diagram)
{
    GArray *links = g_array_copy(diagram->edges);
    for (uint32_t from = 0; from < diagram->boxes->len; from++) {
        const struct hv_box *box = hv_diagram_get_box(diagram, from);
        for (uint32_t i = 0; i < box->cell_count; i++) {
            const struct hv_cell *cell = hv_diagram_get_cell(diagram, box, i);
            struct hv_diagram_edge link = {from, cell->target, i};
            if (cell->kind == HV_CELL_REFERENCE)
                g_array_append_val(links, link);
        }
    }
    g_array_sort(links, compare_sources);
    return links;
}

struct hv_diagram_graph *hv_diagram_graph_new(const struct hv_diagram *diagram)
{
    g_autoptr(GArray) links = list_links(diagram);
    struct hv_diagram_graph *graph = g_new(struct hv_diagram_graph, 1);
    *graph = (struct hv_diagram_graph){g_new(uint32_t, diagram->cells->len),
                                       g_new0(uint32_t, diagram->boxes->len + 1),
                                       g_new(uint32_t, links->len)};
    for (uint32_t i = 0; i < diagram->cells->len; i++)
        graph->cell_targets[i] = HV_NO_BOX;
    for (uint32_t i = 0; i < links->len; i++) {
        const struct hv_diagram_edge *link = &g_array_index(links, struct hv_diagram_edge, i);
        if (link->from_cell != HV_NO_CELL)
            graph->cell_targets[get_source_cell(diagram, link)] = link->to;
        graph->successors[i] = link->to;
        graph->successor_starts[link->from + 1]++;
    }
    for (uint32_t i = 0; i < diagram->boxes->len; i++)
        graph->successor_starts[i + 1] += graph->successor_starts[i];
    return graph;
}

void hv_diagram_graph_free(struct hv_diagram_graph *graph)
{
    g_free(graph->cell_targets);
    g_free(graph->successor_starts);
    g_free(graph->successors);
    g_free(graph);
}

GArray *hv_diagram_graph_visit(const struct hv_diagram_graph *graph, uint32_t start,
                               bool *is_visited)
{
    GArray *queue = g_array_new(false, false, sizeof(uint32_t));
    if (!is_visited[start])
        g_array_append_val(queue, start);
    is_visited[start] = true;
    for (guint head = 0; head < queue->len; head++) {
        uint32_t box = g_array_index(queue, uint32_t, head);
        for (uint32_t i = graph->successor_starts[box]; i < graph->successor_starts[box + 1]; i++) {
            if (!is_visited[graph->successors[i]])
                g_array_append_val(queue, graph->successors[i]);
            is_visited[graph->successors[i]] = true;
        }
    }
    return queue;
}

/* Cells. */

struct hv_diagram_edit *hv_diagram_edit_begin(struct hv_diagram *diagram)
{
    uint32_t cell_count = diagram->cells->len, box_count = diagram->boxes->len;
    struct hv_diagram_edit *edit = g_new(struct hv_diagram_edit, 1);
    *edit = (struct hv_diagram_edit){
        .diagram = diagram,
        .graph = hv_diagram_graph_new(diagram),
        .is_cell_removed = g_new0(bool, cell_count),
        .is_cell_elided = g_new0(bool, cell_count),
        .is_cell_leading = g_new0(bool, cell_count),
        .is_box_removed = g_new0(bool, box_count),
        .is_box_collapsed = g_new0(bool, box_count),
    };
    return edit;
}

static void collapse_cells(const struct hv_diagram_edit *edit, struct hv_box *box)
{
    box->layout = HV_BOX_LAYOUT_INLINE;
    uint32_t head = hv_diagram_get_annotation_cell(edit->diagram, box);
    for (uint32_t i = head + 1; i < box->cell_count; i++) {
        struct hv_cell *cell = hv_diagram_get_mutable_cell(edit->diagram, box->first_cell + i);
        cell->row = 0;
        cell->label = nullptr;
        edit->is_cell_elided[box->first_cell + i] = true;
    }
}

/* Appends the remaining cells of `box` to `cells`, and sets the `new_indexes`, within the box, of
 * those that keep their content. */
static void copy_cells(const struct hv_diagram_edit *edit, struct hv_box *box, GArray *cells,
                       uint32_t *new_indexes)
{
    uint32_t first = cells->len, end = box->first_cell + box->cell_count;
    for (uint32_t i = box->first_cell; i < end; i++) {
        new_indexes[i] = edit->is_cell_leading[i] ? cells->len - first : HV_NO_CELL;
        if (edit->is_cell_leading[i])
            g_array_append_vals(cells, hv_diagram_get_mutable_cell(edit->diagram, i), 1);
    }
    uint32_t old_row = 0, new_row = 0;
    bool follows_ellipsis = false;
    for (uint32_t i = box->first_cell; i < end; i++) {
        if (edit->is_cell_removed[i] || edit->is_cell_leading[i])
            continue;
        struct hv_cell cell = *hv_diagram_get_mutable_cell(edit->diagram, i);
        uint32_t target = edit->graph->cell_targets[i];
        bool is_elided =
            edit->is_cell_elided[i] || (target != HV_NO_BOX && edit->is_box_removed[target]);
        if (is_elided && follows_ellipsis && cell.row == old_row &&
            box->layout != HV_BOX_LAYOUT_TABLE)
            continue;
        follows_ellipsis = is_elided;
        new_row += cell.row != old_row;
        old_row = cell.row;
        if (is_elided)
            cell = (struct hv_cell){HV_CELL_VALUE, HV_ELLIPSIS, .label = cell.label,
                                    .position = cell.position, .highlighted = cell.highlighted};
        else
            new_indexes[i] = cells->len - first;
        cell.row = new_row;
        g_array_append_val(cells, cell);
    }
    box->first_cell = first;
    box->cell_count = cells->len - first;
}

static void apply_cell_changes(const struct hv_diagram_edit *edit)
{
    struct hv_diagram *diagram = edit->diagram;
    g_autofree uint32_t *source_cells = g_new(uint32_t, diagram->edges->len);
    for (uint32_t i = 0; i < diagram->edges->len; i++)
        source_cells[i] = get_source_cell(diagram, hv_diagram_get_edge(diagram, i));

    GArray *cells = g_array_new(false, false, sizeof(struct hv_cell));
    g_autofree uint32_t *new_indexes = g_new0(uint32_t, diagram->cells->len);
    for (uint32_t i = 0; i < diagram->boxes->len; i++) {
        if (edit->is_box_collapsed[i])
            collapse_cells(edit, hv_diagram_get_mutable_box(diagram, i));
        copy_cells(edit, hv_diagram_get_mutable_box(diagram, i), cells, new_indexes);
    }
    g_array_unref(diagram->cells);
    diagram->cells = cells;

    guint kept_count = 0;
    for (uint32_t i = 0; i < diagram->edges->len; i++) {
        struct hv_diagram_edge edge = *hv_diagram_get_edge(diagram, i);
        bool has_cell = edge.from_cell != HV_NO_CELL;
        edge.from_cell = has_cell ? new_indexes[source_cells[i]] : HV_NO_CELL;
        if (!edit->is_box_collapsed[edge.from] && !(has_cell && edge.from_cell == HV_NO_CELL))
            g_array_index(diagram->edges, struct hv_diagram_edge, kept_count++) = edge;
    }
    g_array_set_size(diagram->edges, kept_count);
    g_array_sort(diagram->edges, compare_sources);
}

/* Boxes. */

/* Returns the boxes from which all were reachable before the edit, as uint32_t. A root or the start
 * of a retainer path has no predecessor; a type graph can be one cycle. */
static GArray *find_entry_boxes(const struct hv_diagram_edit *edit)
{
    uint32_t box_count = edit->diagram->boxes->len;
    g_autofree bool *has_predecessor = g_new0(bool, box_count);
    g_autofree bool *is_visited = g_new0(bool, box_count);
    for (uint32_t i = 0; i < edit->graph->successor_starts[box_count]; i++)
        has_predecessor[edit->graph->successors[i]] = true;
    GArray *entries = g_array_new(false, false, sizeof(uint32_t));
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < box_count; i++) {
            if (is_visited[i] || (pass == 0 && has_predecessor[i]))
                continue;
            g_array_append_val(entries, i);
            g_array_unref(hv_diagram_graph_visit(edit->graph, i, is_visited));
        }
    }
    return entries;
}

/* A root's name is removed with its value. */
static bool is_removed_root(const struct hv_diagram_edit *edit, uint32_t box)
{
    uint32_t start = edit->graph->successor_starts[box];
    return hv_diagram_get_box(edit->diagram, box)->kind == HV_BOX_ROOT &&
           edit->graph->successor_starts[box + 1] == start + 1 &&
           edit->is_box_removed[edit->graph->successors[start]];
}

/* Returns the new index of each box, or HV_NO_BOX. */
static uint32_t *number_remaining_boxes(const struct hv_diagram_edit *edit)
{
    uint32_t box_count = edit->diagram->boxes->len;
    HV_AUTO(hv_diagram_graph) graph = hv_diagram_graph_new(edit->diagram);
    g_autofree bool *is_visited = g_memdup2(edit->is_box_removed, box_count);
    g_autoptr(GArray) entries = find_entry_boxes(edit);
    HV_EACH (uint32_t, entry, entries)
        if (!is_removed_root(edit, *entry))
            g_array_unref(hv_diagram_graph_visit(graph, *entry, is_visited));
    uint32_t *new_indexes = g_new(uint32_t, box_count);
    for (uint32_t i = 0, kept_count = 0; i < box_count; i++)
        new_indexes[i] = is_visited[i] && !edit->is_box_removed[i] ? kept_count++ : HV_NO_BOX;
    return new_indexes;
}

static void remove_boxes(struct hv_diagram *diagram, const uint32_t *new_indexes)
{
    guint box_count = 0, cell_count = 0, edge_count = 0;
    for (uint32_t i = 0; i < diagram->boxes->len; i++) {
        struct hv_box box = *hv_diagram_get_box(diagram, i);
        if (new_indexes[i] == HV_NO_BOX)
            continue;
        for (uint32_t j = 0; j < box.cell_count; j++) {
            struct hv_cell cell = *hv_diagram_get_cell(diagram, &box, j);
            cell.target = cell.kind == HV_CELL_REFERENCE ? new_indexes[cell.target] : 0;
            *hv_diagram_get_mutable_cell(diagram, cell_count++) = cell;
        }
        box.first_cell = cell_count - box.cell_count;
        *hv_diagram_get_mutable_box(diagram, box_count++) = box;
    }
    HV_EACH (struct hv_diagram_edge, edge, diagram->edges) {
        edge->from = new_indexes[edge->from];
        edge->to = new_indexes[edge->to];
        if (edge->from != HV_NO_BOX && edge->to != HV_NO_BOX)
            g_array_index(diagram->edges, struct hv_diagram_edge, edge_count++) = *edge;
    }
    g_array_set_size(diagram->boxes, box_count);
    g_array_set_size(diagram->cells, cell_count);
    g_array_set_size(diagram->edges, edge_count);
}

uint32_t hv_diagram_edit_commit(struct hv_diagram_edit *edit)
{
    struct hv_diagram *diagram = edit->diagram;
    uint32_t box_count = diagram->boxes->len;
    apply_cell_changes(edit);
    g_autofree uint32_t *new_indexes = number_remaining_boxes(edit);
    remove_boxes(diagram, new_indexes);

    hv_diagram_graph_free(edit->graph);
    g_free(edit->is_cell_removed);
    g_free(edit->is_cell_elided);
    g_free(edit->is_cell_leading);
    g_free(edit->is_box_removed);
    g_free(edit->is_box_collapsed);
    g_free(edit);
    return box_count - diagram->boxes->len;
}
