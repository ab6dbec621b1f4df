/* Elides what lies behind the nodes of a later priority (see `enum hv_node_priority`), if the map
 * is truncated. One lazy field can otherwise fill a picture with the state of a parser. */
#include "model/diagram_edit.h"
#include "view/diagram/builder.h"

/* The data of nested thunks is shown as long as the picture has at most this many boxes. */
static constexpr uint32_t MAX_BOX_COUNT = 60;

struct visibility {
    struct hv_diagram_edit *edit;
    enum hv_node_priority *priorities; /* By box. */
    /* By box. A box of a later priority counts as visited, so that a traversal stops at it. */
    bool *is_visited;
    GArray *boxes;   /* uint32_t: those that are shown, in the order found. */
    bool *is_listed; /* By box of a later priority: whether it is in `boxes`. */
};

static const struct hv_node *get_box_node(const struct hv_diagram_builder *builder, uint32_t box)
{
    struct hv_box_source source = g_array_index(builder->box_sources, struct hv_box_source, box);
    return source.role == HV_BOX_OF_NODE ? hv_map_get_node(builder->map, source.index) : nullptr;
}

/* A node that was first reached in an environment can also be a field of data outside it. */
static enum hv_node_priority *get_box_priorities(const struct hv_diagram_builder *builder)
{
    enum hv_node_priority *priorities = g_new(enum hv_node_priority, builder->diagram->boxes->len);
    for (uint32_t i = 0; i < builder->diagram->boxes->len; i++)
        priorities[i] =
            get_box_node(builder, i) ? get_box_node(builder, i)->priority : HV_PRIORITY_DATA;
    HV_EACH (struct hv_diagram_edge, edge, builder->diagram->edges) {
        const struct hv_node *from = get_box_node(builder, edge->from);
        if (from && !from->is_in_environment && !hv_node_has_environment(from))
            priorities[edge->to] = HV_PRIORITY_DATA;
    }
    return priorities;
}

static bool points_at_state(const struct visibility *visibility, uint32_t box)
{
    const struct hv_diagram_graph *graph = visibility->edit->graph;
    for (uint32_t i = graph->successor_starts[box]; i < graph->successor_starts[box + 1]; i++)
        if (visibility->priorities[graph->successors[i]] == HV_PRIORITY_STATE)
            return true;
    return false;
}

/* Lists `boxes`, and the boxes of a later priority that they point at. */
static void show_boxes(struct visibility *visibility, const GArray *boxes)
{
    const struct hv_diagram_graph *graph = visibility->edit->graph;
    g_array_append_vals(visibility->boxes, boxes->data, boxes->len);
    HV_EACH (uint32_t, box, boxes) {
        for (uint32_t i = graph->successor_starts[*box]; i < graph->successor_starts[*box + 1];
             i++) {
            uint32_t target = graph->successors[i];
            if (visibility->priorities[target] == HV_PRIORITY_DATA || visibility->is_listed[target])
                continue;
            visibility->is_listed[target] = true;
            g_array_append_val(visibility->boxes, target);
        }
    }
}

/* Shows the data from box `start` on, if it fits and does not point at state. */
static void try_show_data(struct visibility *visibility, uint32_t start)
{
    g_autoptr(GArray) boxes =
        hv_diagram_graph_visit(visibility->edit->graph, start, visibility->is_visited);
    bool is_shown = visibility->boxes->len + boxes->len <= MAX_BOX_COUNT;
    HV_EACH (uint32_t, box, boxes)
        is_shown &= !points_at_state(visibility, *box);
    HV_EACH (uint32_t, box, boxes)
        visibility->is_visited[*box] = is_shown;
    if (is_shown)
        show_boxes(visibility, boxes);
}

static void elide_slots(struct visibility *visibility, uint32_t index)
{
    struct hv_diagram_edit *edit = visibility->edit;
    const struct hv_box *box = hv_diagram_get_box(edit->diagram, index);
    enum hv_node_priority priority = visibility->priorities[index];
    edit->is_box_removed[index] = priority == HV_PRIORITY_STATE && box->kind != HV_BOX_FUNCTION;
    for (uint32_t cell = box->first_cell; cell < box->first_cell + box->cell_count; cell++) {
        uint32_t target = edit->graph->cell_targets[cell];
        if (target == HV_NO_BOX)
            continue;
        if (priority == HV_PRIORITY_NESTED_THUNK)
            try_show_data(visibility, target);
        edit->is_cell_elided[cell] = visibility->priorities[target] == HV_PRIORITY_DATA
                                         ? !visibility->is_visited[target]
                                         : !visibility->is_listed[target];
    }
}

void hv_diagram_builder_elide_environments(struct hv_diagram_builder *builder)
{
    if (!builder->map->has_default_limit || !(builder->map->truncations & HV_CUT_NODES))
        return;
    uint32_t box_count = builder->diagram->boxes->len;
    g_autofree enum hv_node_priority *priorities = get_box_priorities(builder);
    g_autofree bool *is_visited = g_new(bool, box_count);
    g_autofree bool *is_listed = g_new0(bool, box_count);
    g_autoptr(GArray) shown_boxes = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < box_count; i++)
        is_visited[i] = priorities[i] != HV_PRIORITY_DATA;
    struct visibility visibility = {hv_diagram_edit_begin(builder->diagram), priorities, is_visited,
                                    shown_boxes, is_listed};
    for (uint32_t root = 0; root < box_count && !get_box_node(builder, root); root++) {
        g_autoptr(GArray) boxes = hv_diagram_graph_visit(visibility.edit->graph, root, is_visited);
        show_boxes(&visibility, boxes);
    }
    for (guint i = 0; i < shown_boxes->len; i++)
        if (priorities[g_array_index(shown_boxes, uint32_t, i)] != HV_PRIORITY_DATA)
            elide_slots(&visibility, g_array_index(shown_boxes, uint32_t, i));
    builder->omissions.has_environments = hv_diagram_edit_commit(visibility.edit) > 0;
}
