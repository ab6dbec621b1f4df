/* A selector is a path, as in "xs/2/name", or else an expression in the language of `find`. */
#include "render/figure/selection.h"

#include "analysis/selector/ast.h"
#include "ghc/names/constructor_lookup.h"
#include "heap/roots/field_path.h"

struct matcher {
    const struct hv_diagram *diagram;
    const struct hv_diagram_graph *graph;
};

static struct hv_selection *create_selection(const struct hv_diagram *diagram)
{
    struct hv_selection *selection = g_new(struct hv_selection, 1);
    selection->boxes = g_new0(bool, diagram->boxes->len);
    selection->cells = g_new0(bool, diagram->cells->len);
    return selection;
}

void hv_selection_free(struct hv_selection *selection)
{
    g_free(selection->boxes);
    g_free(selection->cells);
    g_free(selection);
}

/* Paths. */

/* Returns the length of the start of `selector` if it is a path, and otherwise 0. The start is a
 * name, or a root as it was typed: "con:App", "sp:23". */
static size_t measure_path_start(const char *selector)
{
    size_t length = strcspn(selector, "/");
    bool is_expression = g_regex_match_simple(
        "^(thunk|function)$|^con:[^/]*$|^(?!con:|sp:|thread:|saved:)\\w+:|[ <=>]", selector, 0, 0);
    return is_expression ? 0 : length;
}

/* The row of an unpacked record's field, "outer.inner", also matches "outer". */
static bool matches_step(const struct hv_cell *cell, const char *label, const char *step)
{
    guint64 position;
    if (g_ascii_string_to_unsigned(step, 10, 1, UINT32_MAX, &position, nullptr))
        return cell->position == position;
    return label && g_str_has_prefix(label, step) && strchr(".", label[strlen(step)]);
}

/* Appends the cells of the field `step` of box `index`. */
static void find_field(const struct matcher *matcher, uint32_t index, const char *step,
                       GArray *cells)
{
    const struct hv_box *box = hv_diagram_get_box(matcher->diagram, index);
    const char *label = nullptr;
    for (uint32_t i = 0; i < box->cell_count; i++) {
        const struct hv_cell *cell = hv_diagram_get_cell(matcher->diagram, box, i);
        uint32_t cell_index = box->first_cell + i;
        label = i > 0 && cell->row == cell[-1].row ? label : cell->label;
        if (matches_step(cell, label, step))
            g_array_append_val(cells, cell_index);
    }
}

/* Returns the content of the IORef, MVar or TVar in box `index`, or else `index`. */
static uint32_t skip_variable(const struct matcher *matcher, uint32_t index)
{
    const uint32_t *starts = matcher->graph->successor_starts;
    for (int depth = 0; depth < 2 && starts[index] < starts[index + 1]; depth++) {
        const struct hv_box *box = hv_diagram_get_box(matcher->diagram, index);
        if (box->is_variable)
            index = matcher->graph->successors[starts[index]];
    }
    return index;
}

/* Returns the cells that `steps`, which is not empty, lead to from box `start`. */
static GArray *follow_path(const struct matcher *matcher, uint32_t start, char *const *steps)
{
    GArray *cells = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t box = start; *steps; steps++) {
        g_array_set_size(cells, 0);
        if (box != HV_NO_BOX)
            find_field(matcher, skip_variable(matcher, box), *steps, cells);
        box = cells->len
                  ? matcher->graph->cell_targets[g_array_index(cells, uint32_t, cells->len - 1)]
                  : HV_NO_BOX;
    }
    return cells;
}

static bool matches_constructor(const char *description, const char *name)
{
    return description && hv_constructor_description_matches(description, name);
}

static bool is_root_named(const struct hv_diagram *diagram, uint32_t index, const char *name)
{
    const struct hv_box *box = hv_diagram_get_box(diagram, index);
    return box->kind == HV_BOX_ROOT && box->cell_count &&
           g_strcmp0(hv_diagram_get_cell(diagram, box, 0)->text, name) == 0;
}

/* Returns the box that `start` names, if that is box `index` or its root; otherwise HV_NO_BOX. */
static uint32_t match_path_start(const struct matcher *matcher, uint32_t index, const char *start)
{
    const struct hv_box *box = hv_diagram_get_box(matcher->diagram, index);
    const uint32_t *starts = matcher->graph->successor_starts;
    if (is_root_named(matcher->diagram, index, start) && starts[index] < starts[index + 1])
        return matcher->graph->successors[starts[index]];
    const char *name = g_str_has_prefix(start, "con:") ? start + strlen("con:") : start;
    return g_strcmp0(box->name, start) == 0 || matches_constructor(box->constructor, name)
               ? index
               : HV_NO_BOX;
}

static struct hv_selection *match_path(const struct matcher *matcher, const char *start,
                                       char *const *steps)
{
    struct hv_selection *selection = create_selection(matcher->diagram);
    for (uint32_t i = 0; i < matcher->diagram->boxes->len; i++) {
        uint32_t box = match_path_start(matcher, i, start);
        if (box != HV_NO_BOX && steps) {
            g_autoptr(GArray) cells = follow_path(matcher, box, steps);
            HV_EACH (uint32_t, cell, cells)
                selection->cells[*cell] = true;
        } else if (box != HV_NO_BOX) {
            selection->boxes[box] = true;
        }
    }
    for (uint32_t i = 0; !steps && i < matcher->diagram->cells->len; i++)
        selection->cells[i] = matches_constructor(
            g_array_index(matcher->diagram->cells, struct hv_cell, i).constructor, start);
    return selection;
}

/* Expressions. */

static enum hv_ordering compare_numbers(long double a, long double b)
{
    return a < b ? HV_LESS : a > b ? HV_GREATER : a == b ? HV_EQUAL : HV_UNORDERED;
}

/* Compares the value that `text` shows, as in 1.5, 'c', "name" or Text[0,4]("name"). */
static enum hv_ordering compare_text(const char *text, const struct hv_literal *literal)
{
    if (literal->kind == HV_LITERAL_NUMBER) {
        char *end;
        double number = g_ascii_strtod(text, &end);
        return *end ? HV_UNORDERED : compare_numbers(number, (double)literal->number);
    }
    if (literal->kind == HV_LITERAL_CHARACTER)
        return *text == '\'' && g_utf8_strlen(text, -1) == 3
                   ? compare_numbers(g_utf8_get_char(text + 1), literal->number)
                   : HV_UNORDERED;
    if (literal->kind == HV_LITERAL_CONSTRUCTOR)
        return g_str_equal(text, literal->text) ? HV_EQUAL : HV_UNORDERED;
    const char *start = strchr(text, '"'), *end = strrchr(text, '"');
    if (start == end)
        return HV_UNORDERED;
    g_autofree char *escaped = g_strndup(start + 1, end - start - 1);
    g_autofree char *string = g_strcompress(escaped);
    int order = strcmp(string, literal->text);
    return compare_numbers(order, 0);
}

/* Returns the text of a cell, or of the head of the box that it points at. It can be nullptr. */
static const char *get_value_text(const struct matcher *matcher, uint32_t cell)
{
    const struct hv_diagram *diagram = matcher->diagram;
    if (matcher->graph->cell_targets[cell] == HV_NO_BOX)
        return g_array_index(diagram->cells, struct hv_cell, cell).text;
    const struct hv_box *box = hv_diagram_get_box(diagram, matcher->graph->cell_targets[cell]);
    uint32_t index = box->kind == HV_BOX_BYTES ? box->cell_count - 1
                                               : hv_diagram_get_annotation_cell(diagram, box);
    return box->cell_count ? hv_diagram_get_cell(diagram, box, index)->text : nullptr;
}

/* Without a comparison, the test selects the field; with one, the box. */
static void match_field(const struct matcher *matcher, const struct hv_selector_term *term,
                        uint32_t box, struct hv_selection *selection)
{
    g_autoptr(GArray) cells = follow_path(matcher, box, term->steps);
    HV_EACH (uint32_t, cell, cells) {
        const char *text = get_value_text(matcher, *cell);
        if (!term->orderings)
            selection->cells[*cell] = true;
        else if (text && compare_text(text, &term->literal) & term->orderings)
            selection->boxes[box] = true;
    }
}

static bool matches_box(const struct hv_selector_term *term, const struct hv_box *box)
{
    return (term->kind == HV_SELECT_CONSTRUCTOR &&
            matches_constructor(box->constructor, term->text)) ||
           (term->kind == HV_SELECT_MODULE && g_strcmp0(box->module, term->text) == 0) ||
           (term->kind == HV_SELECT_THUNK && box->kind == HV_BOX_THUNK) ||
           (term->kind == HV_SELECT_FUNCTION && box->kind == HV_BOX_FUNCTION);
}

/* A cell matches if its box does, so that "con:Order and field:price" selects a field. */
static struct hv_selection *match_test(const struct matcher *matcher,
                                       const struct hv_selector_term *term)
{
    struct hv_selection *selection = create_selection(matcher->diagram);
    for (uint32_t i = 0; i < matcher->diagram->boxes->len; i++) {
        const struct hv_box *box = hv_diagram_get_box(matcher->diagram, i);
        selection->boxes[i] = matches_box(term, box);
        if (term->kind == HV_SELECT_FIELD && !box->is_variable)
            match_field(matcher, term, i, selection);
        for (uint32_t j = 0; j < box->cell_count; j++)
            selection->cells[box->first_cell + j] |=
                selection->boxes[i] ||
                (term->kind == HV_SELECT_CONSTRUCTOR &&
                 matches_constructor(hv_diagram_get_cell(matcher->diagram, box, j)->constructor,
                                     term->text));
    }
    return selection;
}

static void apply_operator(enum hv_selector_term_kind kind, bool *left, const bool *right,
                           uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        left[i] = kind == HV_SELECT_NOT   ? !left[i]
                  : kind == HV_SELECT_AND ? left[i] && right[i]
                                          : left[i] || right[i];
}

static struct hv_selection *match_expression(const struct matcher *matcher,
                                             const struct hv_selector *selector)
{
    const struct hv_diagram *diagram = matcher->diagram;
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    HV_EACH (struct hv_selector_term, term, selector->terms) {
        if (term->kind < HV_SELECT_NOT) {
            g_ptr_array_add(stack, match_test(matcher, term));
            continue;
        }
        struct hv_selection *right = stack->pdata[stack->len - 1];
        struct hv_selection *left =
            term->kind == HV_SELECT_NOT ? right : stack->pdata[stack->len - 2];
        apply_operator(term->kind, left->boxes, right->boxes, diagram->boxes->len);
        apply_operator(term->kind, left->cells, right->cells, diagram->cells->len);
        if (left != right)
            hv_selection_free(g_ptr_array_steal_index(stack, stack->len - 1));
    }
    return stack->pdata[0];
}

struct hv_error *hv_selection_check(const char *selector)
{
    size_t start_length = measure_path_start(selector);
    if (start_length) {
        g_auto(GStrv) steps =
            selector[start_length] ? hv_path_split(selector + start_length + 1) : nullptr;
        if (selector[start_length] && !steps)
            return hv_error_new(HV_USAGE, "the path '%s' has an empty step", selector);
        return nullptr;
    }
    HV_AUTO(hv_selector) expression = nullptr;
    HV_TRY(hv_selector_parse(selector, &expression));
    HV_EACH (struct hv_selector_term, term, expression->terms)
        if (term->kind != HV_SELECT_CONSTRUCTOR && term->kind != HV_SELECT_MODULE &&
            term->kind != HV_SELECT_THUNK && term->kind != HV_SELECT_FUNCTION &&
            term->kind < HV_SELECT_FIELD)
            return hv_error_new(HV_USAGE,
                                "a picture's selector takes con:, module:, field:, thunk, function "
                                "or a path, not '%s'",
                                selector);
    return nullptr;
}

struct hv_selection *hv_selection_new(const struct hv_diagram *diagram,
                                      const struct hv_diagram_graph *graph, const char *selector)
{
    struct matcher matcher = {diagram, graph};
    size_t start_length = measure_path_start(selector);
    if (start_length) {
        g_autofree char *start = g_strndup(selector, start_length);
        g_auto(GStrv) steps =
            selector[start_length] ? hv_path_split(selector + start_length + 1) : nullptr;
        return match_path(&matcher, start, steps);
    }
    HV_AUTO(hv_selector) expression = nullptr;
    HV_AUTO(hv_error) error = hv_selector_parse(selector, &expression);
    g_assert(!error);
    return match_expression(&matcher, expression);
}
