/* The passes that make a diagram narrower: wrapping its cells, and omitting its deepest boxes. */
#include "base/text_format.h"
#include "render/figure/passes.h"

/* A longer run of values is one paragraph, since a column of them would be too high. */
static constexpr uint32_t MAX_VALUE_LINE_COUNT = 4;

/* An ellipsis keeps its cell, since it takes the position of a pointer. */
static bool is_plain_value(const struct hv_cell *cell)
{
    return (cell->kind == HV_CELL_VALUE || cell->kind == HV_CELL_WORD) && !cell->detail &&
           !cell->highlighted && !g_str_equal(cell->text, HV_ELLIPSIS);
}

/* Moves the text of the cells after `first`, up to `end`, into its `continuation`. */
static void merge_cells(struct hv_diagram_edit *edit, uint32_t first, uint32_t end,
                        enum hv_wrapping wrapping)
{
    bool has_value_lines =
        wrapping == HV_WRAP_EACH_VALUE && end - first <= MAX_VALUE_LINE_COUNT + 1;
    g_autoptr(GString) text = g_string_new(nullptr);
    for (uint32_t i = first + 1; i < end; i++) {
        if (i > first + 1)
            g_string_append_c(text, has_value_lines ? '\n' : ' ');
        g_string_append(text, hv_diagram_get_mutable_cell(edit->diagram, i)->text);
        edit->is_cell_removed[i] = true;
    }
    hv_diagram_get_mutable_cell(edit->diagram, first)->continuation =
        hv_diagram_copy_string(edit->diagram, text->str);
}

static void wrap_box(struct hv_diagram_edit *edit, const struct hv_box *box,
                     enum hv_wrapping wrapping)
{
    uint32_t box_end = box->first_cell + box->cell_count;
    for (uint32_t first = box->first_cell, end; first < box_end; first = end) {
        const struct hv_cell *cell = hv_diagram_get_mutable_cell(edit->diagram, first);
        bool starts_run =
            cell->kind == HV_CELL_HEAD ? !g_str_equal(cell->text, ":") : is_plain_value(cell);
        end = first + 1;
        while (starts_run && end < box_end &&
               is_plain_value(hv_diagram_get_mutable_cell(edit->diagram, end)))
            end++;
        if (end > first + 1)
            merge_cells(edit, first, end, wrapping);
    }
}

void hv_diagram_wrap_cells(struct hv_diagram *diagram, enum hv_wrapping wrapping)
{
    if (wrapping == HV_WRAP_NONE)
        return;
    struct hv_diagram_edit *edit = hv_diagram_edit_begin(diagram);
    HV_EACH (struct hv_box, box, diagram->boxes)
        if (box->layout == HV_BOX_LAYOUT_INLINE)
            wrap_box(edit, box, wrapping);
    hv_diagram_edit_commit(edit);
}

void hv_diagram_limit_boxes(struct hv_diagram *diagram, uint32_t max_box_count)
{
    if (diagram->boxes->len <= max_box_count)
        return;
    struct hv_diagram_edit *edit = hv_diagram_edit_begin(diagram);
    /* Boxes are numbered breadth first. */
    for (uint32_t i = 0, box_count = 0; i < diagram->boxes->len; i++)
        edit->is_box_removed[i] =
            hv_diagram_get_box(diagram, i)->kind != HV_BOX_ROOT && ++box_count > max_box_count;
    uint32_t removed_count = hv_diagram_edit_commit(edit);
    if (!removed_count)
        return;
    g_autofree char *count = hv_format_count(removed_count);
    g_autofree char *caption =
        g_strdup_printf("%s%s%s %s left out to fit the width", diagram->caption ?: "",
                        diagram->caption ? "\n" : "", count, removed_count == 1 ? "box" : "boxes");
    diagram->caption = hv_diagram_copy_string(diagram, caption);
}
