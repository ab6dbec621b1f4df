#include "render/formats/diagram_json.h"

#include "render/theme.h"

/* JSON contains the value of every word, even of one that can be an address. */
static const char *get_cell_text(const struct hv_diagram *diagram, const struct hv_cell *cell)
{
    if (cell->kind == HV_CELL_EMPTY)
        return nullptr;
    return cell->numeric_text ? cell->numeric_text : hv_diagram_get_cell_text(diagram, cell);
}

static json_t *encode_cell(const struct hv_diagram *diagram, const struct hv_box *box,
                           const struct hv_cell *cell)
{
    static const char *const kinds[] = {
        [HV_CELL_NAME] = "name",   [HV_CELL_HEAD] = "head",       [HV_CELL_VALUE] = "value",
        [HV_CELL_WORD] = "word",   [HV_CELL_POINTER] = "pointer", [HV_CELL_REFERENCE] = "chip",
        [HV_CELL_EMPTY] = "empty",
    };
    return json_pack(
        "{ss ss* ss* ss* so* ss* so* so*}", "kind", kinds[cell->kind], "text",
        get_cell_text(diagram, cell), "detail", cell->detail, "tooltip", cell->tooltip, "target",
        cell->kind == HV_CELL_REFERENCE ? json_integer(cell->target) : nullptr, "label",
        cell->label, "row", box->layout == HV_BOX_LAYOUT_INLINE ? nullptr : json_integer(cell->row),
        "highlighted", cell->highlighted ? json_true() : nullptr);
}

static json_t *encode_node(const struct hv_diagram *diagram, const struct hv_style *style,
                           uint32_t index)
{
    static const char *const layout_names[] = {[HV_BOX_LAYOUT_RECORD] = "record",
                                               [HV_BOX_LAYOUT_TABLE] = "table"};
    const struct hv_box *box = hv_diagram_get_box(diagram, index);
    json_t *cells = json_array();
    g_autoptr(GString) label = g_string_new(nullptr);
    for (uint32_t i = 0; i < box->cell_count; i++) {
        const struct hv_cell *cell = hv_diagram_get_cell(diagram, box, i);
        const char *text = get_cell_text(diagram, cell);
        json_array_append_new(cells, encode_cell(diagram, box, cell));
        if (i > 0)
            g_string_append(label, cell->row > 1 && cell->row != cell[-1].row ? ", " : " ");
        if (cell->label)
            g_string_append_printf(label, "%s = ", cell->label);
        g_string_append(label, cell->kind == HV_CELL_EMPTY ? "/" : text ?: "•");
    }
    return json_pack(
        "{sI ss ss ss* ss* so* ss* so* so* so* ss* so}", "id", (json_int_t)index, "kind",
        hv_box_kind_get_style(box->kind)->name, "label", label->str, "name", box->name, "source",
        box->source, "bytes", box->bytes ? json_integer((json_int_t)box->bytes) : nullptr,
        "address", style->addresses ? box->address : nullptr, "changed",
        box->changed ? json_true() : nullptr, "tinted", box->tinted ? json_true() : nullptr,
        "highlighted", box->highlighted ? json_true() : nullptr, "layout",
        layout_names[box->layout], "cells", cells);
}

static json_t *encode_edge(const struct hv_diagram_edge *edge)
{
    return json_pack("{sI sI so* ss* so*}", "from", (json_int_t)edge->from, "to",
                     (json_int_t)edge->to, "cell",
                     edge->from_cell == HV_NO_CELL ? nullptr : json_integer(edge->from_cell),
                     "label", edge->label, "dashed", edge->dashed ? json_true() : nullptr);
}

json_t *hv_diagram_to_json(const struct hv_diagram *diagram, const struct hv_style *style)
{
    json_t *nodes = json_array(), *edges = json_array();
    for (uint32_t i = 0; i < diagram->boxes->len; i++)
        json_array_append_new(nodes, encode_node(diagram, style, i));
    HV_EACH (struct hv_diagram_edge, edge, diagram->edges)
        json_array_append_new(edges, encode_edge(edge));
    const char *text = diagram->numeric_text ? diagram->numeric_text : diagram->text;
    return json_pack("{ss* ss ss* so so}", "title", diagram->title, "text", text ? text : "",
                     "caption", diagram->caption, "nodes", nodes, "edges", edges);
}
