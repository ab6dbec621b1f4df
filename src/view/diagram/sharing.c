/* Tints the boxes that several roots reach. */
#include "model/diagram_edit.h"
#include "view/diagram/builder.h"

void hv_diagram_tint_shared_boxes(struct hv_diagram *diagram)
{
    uint32_t box_count = diagram->boxes->len, root_count = 0;
    HV_EACH (struct hv_box, box, diagram->boxes)
        root_count += box->kind == HV_BOX_ROOT;
    diagram->has_tints = root_count > 1;
    if (!diagram->has_tints)
        return;

    HV_AUTO(hv_diagram_graph) graph = hv_diagram_graph_new(diagram);
    g_autofree bool *is_visited = g_new0(bool, box_count);
    g_autofree uint32_t *first_roots = g_new0(uint32_t, box_count); /* From 1. */
    for (uint32_t root = 0; root < box_count; root++) {
        if (hv_diagram_get_box(diagram, root)->kind != HV_BOX_ROOT)
            continue;
        g_autoptr(GArray) boxes = hv_diagram_graph_visit(graph, root, is_visited);
        HV_EACH (uint32_t, box, boxes)
            first_roots[*box] = root + 1;
    }
    /* An edge between the boxes of two roots leads to a shared box, and all below it is shared. */
    g_autofree bool *is_shared = g_new0(bool, box_count);
    HV_EACH (struct hv_diagram_edge, edge, diagram->edges)
        if (first_roots[edge->from] && first_roots[edge->from] != first_roots[edge->to])
            g_array_unref(hv_diagram_graph_visit(graph, edge->to, is_shared));
    for (uint32_t i = 0; i < box_count; i++)
        hv_diagram_get_mutable_box(diagram, i)->tinted = is_shared[i];
}
