/* Applies a style's selectors and caption to a diagram. */
#include "base/text_format.h"
#include "render/figure/passes.h"
#include "render/figure/selection.h"

typedef void action_fn(struct hv_diagram_edit *edit, const struct hv_selection *selection,
                       uint32_t box);

static void highlight_box(struct hv_diagram_edit *edit, const struct hv_selection *selection,
                          uint32_t index)
{
    struct hv_box *box = hv_diagram_get_mutable_box(edit->diagram, index);
    box->highlighted |= selection->boxes[index];
    for (uint32_t i = box->first_cell; i < box->first_cell + box->cell_count; i++) {
        if (selection->boxes[index] || !selection->cells[i])
            continue;
        hv_diagram_get_mutable_cell(edit->diagram, i)->highlighted = true;
        if (edit->graph->cell_targets[i] != HV_NO_BOX)
            hv_diagram_get_mutable_box(edit->diagram, edit->graph->cell_targets[i])->highlighted =
                true;
    }
}

static void collapse_box(struct hv_diagram_edit *edit, const struct hv_selection *selection,
                         uint32_t index)
{
    const struct hv_box *box = hv_diagram_get_box(edit->diagram, index);
    edit->is_box_collapsed[index] |= selection->boxes[index] && box->kind != HV_BOX_ROOT;
    for (uint32_t i = box->first_cell; i < box->first_cell + box->cell_count; i++) {
        if (selection->boxes[index] || !selection->cells[i])
            continue;
        if (edit->graph->cell_targets[i] == HV_NO_BOX)
            edit->is_cell_elided[i] = true;
        else
            edit->is_box_collapsed[edit->graph->cell_targets[i]] = true;
    }
}

/* Removing one cell of a row would move the others to the wrong column. */
static void hide_box(struct hv_diagram_edit *edit, const struct hv_selection *selection,
                     uint32_t index)
{
    const struct hv_box *box = hv_diagram_get_box(edit->diagram, index);
    bool *is_hidden =
        box->layout == HV_BOX_LAYOUT_TABLE ? edit->is_cell_elided : edit->is_cell_removed;
    edit->is_box_removed[index] |= selection->boxes[index] && box->kind != HV_BOX_ROOT;
    for (uint32_t i = box->first_cell; i < box->first_cell + box->cell_count; i++)
        is_hidden[i] |= selection->cells[i] && !selection->boxes[index];
}

static void apply_action(struct hv_diagram_edit *edit, const char *const *selectors,
                         action_fn *action)
{
    for (; selectors && *selectors; selectors++) {
        HV_AUTO(hv_selection) selection = hv_selection_new(edit->diagram, edit->graph, *selectors);
        for (uint32_t i = 0; i < edit->diagram->boxes->len; i++)
            action(edit, selection, i);
    }
}

/* The text forms would disclose what is hidden, so only the roots' names remain. */
static void elide_text_forms(struct hv_diagram *diagram)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    HV_EACH (struct hv_box, box, diagram->boxes)
        if (box->kind == HV_BOX_ROOT && box->cell_count)
            g_string_append_printf(text, "%s = " HV_ELLIPSIS "\n",
                                   hv_diagram_get_cell(diagram, box, 0)->text);
    diagram->text = hv_diagram_copy_string(diagram, text->str);
    diagram->numeric_text = nullptr;
}

struct hv_diagram *hv_diagram_apply_style(const struct hv_diagram *diagram,
                                          const struct hv_style *style)
{
    struct hv_diagram *copy = hv_diagram_copy(diagram);
    if (style->hide || style->collapse || style->highlight) {
        struct hv_diagram_edit *edit = hv_diagram_edit_begin(copy);
        apply_action(edit, style->highlight, highlight_box);
        apply_action(edit, style->collapse, collapse_box);
        apply_action(edit, style->hide, hide_box);
        hv_diagram_edit_commit(edit);
    }
    if (style->hide || style->collapse)
        elide_text_forms(copy);
    if (style->compact)
        hv_diagram_make_compact(copy);
    if (style->caption && *style->caption) {
        g_autofree char *caption = g_strjoin("\n", style->caption, copy->caption, nullptr);
        copy->caption = hv_diagram_copy_string(copy, caption);
    }
    return copy;
}

static bool has_match(const struct hv_diagram *diagram, const char *selector)
{
    if (!diagram->boxes->len)
        return false;
    HV_AUTO(hv_diagram_graph) graph = hv_diagram_graph_new(diagram);
    HV_AUTO(hv_selection) selection = hv_selection_new(diagram, graph, selector);
    return memchr(selection->boxes, true, diagram->boxes->len) ||
           (diagram->cells->len && memchr(selection->cells, true, diagram->cells->len));
}

static struct hv_error *check_matches(const char *option, const char *const *selectors,
                                      const struct hv_diagram *const *diagrams,
                                      size_t diagram_count)
{
    for (; selectors && *selectors; selectors++) {
        size_t index = 0;
        while (index < diagram_count && !has_match(diagrams[index], *selectors))
            index++;
        if (index == diagram_count)
            return hv_error_new(HV_NOT_FOUND, "--%s '%s' matches nothing in the picture", option,
                                *selectors);
    }
    return nullptr;
}

struct hv_error *hv_style_check_matches(const struct hv_style *style,
                                        const struct hv_diagram *const *diagrams,
                                        size_t diagram_count)
{
    HV_TRY(hv_style_check(style));
    struct hv_style options = HV_OPTIONS_READ(hv_style, style);
    HV_TRY(check_matches("hide", options.hide, diagrams, diagram_count));
    HV_TRY(check_matches("collapse", options.collapse, diagrams, diagram_count));
    return check_matches("highlight", options.highlight, diagrams, diagram_count);
}
