#include "model/diagram.h"

#include "base/text_format.h"

struct hv_diagram *hv_diagram_new(void)
{
    struct hv_diagram *diagram = g_new0(struct hv_diagram, 1);
    diagram->boxes = g_array_new(false, false, sizeof(struct hv_box));
    diagram->cells = g_array_new(false, false, sizeof(struct hv_cell));
    diagram->edges = g_array_new(false, false, sizeof(struct hv_diagram_edge));
    diagram->listing = g_array_new(false, false, sizeof(struct hv_listing_line));
    diagram->strings = g_string_chunk_new(4096);
    return diagram;
}

struct hv_diagram *hv_diagram_copy(const struct hv_diagram *diagram)
{
    struct hv_diagram *copy = g_memdup2(diagram, sizeof *diagram);
    copy->boxes = g_array_copy(diagram->boxes);
    copy->cells = g_array_copy(diagram->cells);
    copy->edges = g_array_copy(diagram->edges);
    copy->listing = g_array_ref(diagram->listing);
    copy->strings = g_string_chunk_new(1024);
    return copy;
}

void hv_diagram_free(struct hv_diagram *diagram)
{
    if (!diagram)
        return;
    g_array_unref(diagram->boxes);
    g_array_unref(diagram->cells);
    g_array_unref(diagram->edges);
    g_array_unref(diagram->listing);
    g_string_chunk_free(diagram->strings);
    g_free(diagram);
}

const char *hv_diagram_copy_string(struct hv_diagram *diagram, const char *text)
{
    if (!text)
        return nullptr;
    g_autofree char *printable = hv_text_make_printable(text, true);
    return g_string_chunk_insert_const(diagram->strings, printable);
}

uint32_t hv_diagram_add_box(struct hv_diagram *diagram, struct hv_box box)
{
    box.first_cell = diagram->cells->len;
    box.cell_count = 0;
    box.name = hv_diagram_copy_string(diagram, box.name);
    box.address = hv_diagram_copy_string(diagram, box.address);
    box.source = hv_diagram_copy_string(diagram, box.source);
    box.constructor = hv_diagram_copy_string(diagram, box.constructor);
    box.module = hv_diagram_copy_string(diagram, box.module);
    g_array_append_val(diagram->boxes, box);
    return diagram->boxes->len - 1;
}

uint32_t hv_diagram_add_cell(struct hv_diagram *diagram, struct hv_cell cell)
{
    cell.text = hv_diagram_copy_string(diagram, cell.text);
    cell.detail = hv_diagram_copy_string(diagram, cell.detail);
    cell.tooltip = hv_diagram_copy_string(diagram, cell.tooltip);
    cell.numeric_text = hv_diagram_copy_string(diagram, cell.numeric_text);
    cell.label = hv_diagram_copy_string(diagram, cell.label);
    cell.constructor = hv_diagram_copy_string(diagram, cell.constructor);
    g_array_append_val(diagram->cells, cell);
    return g_array_index(diagram->boxes, struct hv_box, diagram->boxes->len - 1).cell_count++;
}

void hv_diagram_add_edge(struct hv_diagram *diagram, struct hv_diagram_edge edge)
{
    edge.label = hv_diagram_copy_string(diagram, edge.label);
    g_array_append_val(diagram->edges, edge);
}

static bool are_texts_equal(const char *a, const char *b)
{
    return g_strcmp0(a, b) == 0;
}

static bool are_boxes_equal(const struct hv_box *a, const struct hv_box *b)
{
    return a->kind == b->kind && a->layout == b->layout && a->cell_count == b->cell_count &&
           a->bytes == b->bytes && a->identity == b->identity && a->tinted == b->tinted &&
           are_texts_equal(a->name, b->name) && are_texts_equal(a->source, b->source);
}

static bool are_cells_equal(const struct hv_cell *a, const struct hv_cell *b)
{
    return a->kind == b->kind && a->target == b->target && a->row == b->row &&
           are_texts_equal(a->label, b->label) && are_texts_equal(a->text, b->text) &&
           are_texts_equal(a->detail, b->detail) &&
           are_texts_equal(a->numeric_text, b->numeric_text);
}

static bool are_edges_equal(const struct hv_diagram_edge *a, const struct hv_diagram_edge *b)
{
    return a->from == b->from && a->to == b->to && a->from_cell == b->from_cell &&
           a->dashed == b->dashed && are_texts_equal(a->label, b->label);
}

bool hv_diagram_equal(const struct hv_diagram *a, const struct hv_diagram *b)
{
    bool is_equal = a->boxes->len == b->boxes->len && a->cells->len == b->cells->len &&
                    a->edges->len == b->edges->len && are_texts_equal(a->title, b->title) &&
                    are_texts_equal(a->text, b->text) && are_texts_equal(a->caption, b->caption);
    for (uint32_t i = 0; is_equal && i < a->boxes->len; i++)
        is_equal = are_boxes_equal(hv_diagram_get_box(a, i), hv_diagram_get_box(b, i));
    for (uint32_t i = 0; is_equal && i < a->cells->len; i++)
        is_equal = are_cells_equal(&g_array_index(a->cells, struct hv_cell, i),
                                   &g_array_index(b->cells, struct hv_cell, i));
    for (uint32_t i = 0; is_equal && i < a->edges->len; i++)
        is_equal = are_edges_equal(hv_diagram_get_edge(a, i), hv_diagram_get_edge(b, i));
    return is_equal;
}

bool hv_diagram_has_stack(const struct hv_diagram *diagram)
{
    HV_EACH (const struct hv_box, box, diagram->boxes)
        if (box->kind == HV_BOX_STACK)
            return true;
    return false;
}

const char *hv_diagram_get_cell_text(const struct hv_diagram *diagram, const struct hv_cell *cell)
{
    if (cell->kind == HV_CELL_POINTER)
        return nullptr;
    bool uses_target_name = cell->kind == HV_CELL_REFERENCE && !cell->text;
    return uses_target_name ? hv_diagram_get_box(diagram, cell->target)->name : cell->text;
}

char *hv_diagram_format_annotation(const struct hv_box *box, const struct hv_style *style)
{
    g_autofree char *size =
        style->sizes && box->bytes ? hv_format_bytes((int64_t)box->bytes) : nullptr;
    const char *address = style->addresses ? box->address : nullptr;
    return size && address ? g_strjoin("\n", address, size, nullptr)
                           : g_strdup(size ? size : address);
}

uint32_t hv_diagram_get_annotation_cell(const struct hv_diagram *diagram, const struct hv_box *box)
{
    for (uint32_t i = 0; i < box->cell_count; i++) {
        enum hv_cell_kind kind = hv_diagram_get_cell(diagram, box, i)->kind;
        if (kind == HV_CELL_HEAD || kind == HV_CELL_VALUE)
            return i;
    }
    return 0;
}
