/* The text of terms. Constructors follow the syntax of a derived Show instance. */
#include "view/text/printer.h"

#include "model/constructor_layout.h"
#include "view/text/show_literal.h"

bool hv_name_is_symbolic(const char *name)
{
    gunichar first = g_utf8_get_char_validated(name, -1);
    return !g_unichar_isalpha(first) && !strchr("_([", *name);
}

void hv_append_prefix_name(GString *out, const char *name)
{
    bool needs_parentheses = hv_name_is_symbolic(name);
    g_string_append(out, needs_parentheses ? "(" : "");
    hv_append_printable(out, name);
    g_string_append(out, needs_parentheses ? ")" : "");
}

bool hv_term_is_record(const struct hv_term *term)
{
    return term->kind == HV_TERM_CONSTRUCTOR && term->layout->field_count &&
           term->layout->fields[0].label;
}

void hv_append_term_head(const struct hv_map *map, const struct hv_term *term, GString *out)
{
    if (term->kind == HV_TERM_CONSTRUCTOR) {
        hv_append_printable(out, term->layout->name);
    } else if (term->kind == HV_TERM_FROM_LIST) {
        g_string_append(out, term->text);
    } else if (term->kind == HV_TERM_TUPLE) {
        g_string_append_c(out, '(');
        HV_EACH_CHILD_TERM(child, term)
        g_string_append_c(out, hv_term_get_end(child) < hv_term_get_end(term) ? ',' : ')');
    } else if (term->kind == HV_TERM_ENTRIES) {
        const struct hv_term_container *container = hv_map_get_container(map, term);
        hv_append_printable(out, container->name);
        if (container->is_slice)
            g_string_append_printf(out, "[%" PRIu64 ",%" PRIu64 "]", container->offset,
                                   container->entry_count);
    } else {
        g_string_append(out, HV_ELLIPSIS);
    }
}

/* "(#,#)" opens as "(# ", and "(#|_#)" as "(# | ". */
static void append_unboxed_prefix(GString *out, const char *name)
{
    g_string_append(out, "(#");
    for (name += strlen("(#"); *name == '|'; name++)
        g_string_append(out, " |");
}

static void append_unboxed_suffix(GString *out, const char *name)
{
    for (const char *bar = strchr(name, '_'); bar && *++bar == '|';)
        g_string_append(out, " |");
    g_string_append(out, " #)");
}

static void start_constructor(struct hv_printer *printer, struct hv_expression expression,
                              enum hv_precedence context)
{
    const struct hv_constructor_layout *layout = expression.term->layout;
    enum hv_precedence precedence = HV_PRECEDENCE_APPLICATION;
    if (g_str_has_prefix(layout->name, "(#")) {
        expression.syntax = HV_SYNTAX_UNBOXED;
        precedence = HV_PRECEDENCE_ATOM;
    } else if (hv_term_is_record(expression.term)) {
        expression.syntax = HV_SYNTAX_RECORD;
    } else if (layout->is_infix && layout->field_count == 2 && !layout->dictionary_count) {
        expression.syntax = HV_SYNTAX_INFIX;
        precedence = layout->precedence;
    } else {
        expression.syntax = HV_SYNTAX_PREFIX;
        precedence = expression.term->size > 1 ? precedence : HV_PRECEDENCE_ATOM;
    }
    hv_printer_open(printer, expression, precedence, context);
    if (expression.syntax == HV_SYNTAX_UNBOXED)
        append_unboxed_prefix(printer->out, layout->name);
    else if (expression.syntax != HV_SYNTAX_INFIX)
        hv_append_prefix_name(printer->out, layout->name);
}

static void start_entries(struct hv_printer *printer, struct hv_expression expression)
{
    const struct hv_term *term = expression.term;
    const struct hv_term_container *container = hv_map_get_container(printer->map, term);
    if (container->is_slice)
        hv_append_term_head(printer->map, term, printer->out);
    g_string_append_c(printer->out, container->is_slice ? '(' : '[');
    if (container->is_unboxed && !printer->formatter->contents && term->size > 1) {
        g_string_append(printer->out, HV_ELLIPSIS);
        expression.next_index = term->size;
    }
    expression.syntax = container->is_slice ? HV_SYNTAX_ENCLOSED : HV_SYNTAX_LIST;
    hv_printer_open(printer, expression, HV_PRECEDENCE_ATOM, HV_PRECEDENCE_LOWEST);
}

static void print_leaf(struct hv_printer *printer, const struct hv_term *term)
{
    const struct hv_formatter *formatter = printer->formatter;
    GString *out = printer->out;
    if (term->kind == HV_TERM_SCALAR)
        hv_append_scalar(formatter, term->builtin, term->word, out);
    else if (term->kind == HV_TERM_BUFFER)
        hv_append_buffer(formatter, hv_map_get_term_buffer(printer->map, term),
                         printer->max_characters, out);
    else if (term->kind == HV_TERM_LITERAL)
        g_string_append(out, term->text);
    else if (!formatter->numeric_words && hv_map_is_address_term(printer->map, term))
        g_string_append(out, "addr");
    else
        hv_show_unsigned(out, term->word);
}

// NOLINTNEXTLINE(misc-no-recursion): it recurses once, for the root term of a slot's target.
void hv_printer_start_term(struct hv_printer *printer, uint32_t id, const struct hv_term *term,
                           enum hv_precedence context)
{
    const struct hv_map *map = printer->map;
    struct hv_expression expression = {term, id, .next_index = 1};
    size_t start = printer->out->len;
    switch (term->kind) {
    case HV_TERM_SLOT:
        hv_printer_start_reference(
            printer, hv_printer_get_target(map, hv_map_get_node(map, id), term->index), context);
        break;
    case HV_TERM_CONSTRUCTOR:
        if (term->builtin == HV_BUILTIN_CONS && term->size == 3 && term[1].kind == HV_TERM_SLOT &&
            term[2].kind == HV_TERM_SLOT)
            hv_printer_start_list(printer, hv_map_get_node(map, id), term[1].index, context);
        else
            start_constructor(printer, expression, context);
        break;
    case HV_TERM_TUPLE:
        g_string_append_c(printer->out, '(');
        hv_printer_open(printer, expression, HV_PRECEDENCE_ATOM, context);
        break;
    case HV_TERM_ENTRIES:
        start_entries(printer, expression);
        break;
    case HV_TERM_FROM_LIST:
    case HV_TERM_GAP:
        expression.syntax = HV_SYNTAX_PREFIX;
        hv_printer_open(printer, expression, HV_PRECEDENCE_APPLICATION, context);
        hv_append_term_head(map, term, printer->out);
        if (term->kind == HV_TERM_GAP)
            g_string_append(printer->out, hv_term_get_gap_label(term));
        break;
    default:
        print_leaf(printer, term);
        hv_printer_finish_number(printer, start, context);
    }
}

const char *hv_term_get_gap_label(const struct hv_term *gap)
{
    return gap->status == HV_CONTAINER_LOCKED      ? "<locked>"
           : gap->status == HV_CONTAINER_CYCLIC    ? "<cyclic>"
           : gap->status == HV_CONTAINER_MALFORMED ? "<undecodable>"
                                                   : "";
}

/* Whether an entry would print as nothing but ellipses. */
static bool is_entry_truncated(const struct hv_map *map, uint32_t id, const struct hv_term *entry)
{
    for (const struct hv_term *term = entry; term < hv_term_get_end(entry); term++) {
        if (term->kind == HV_TERM_SLOT) {
            if (hv_printer_get_target(map, hv_map_get_node(map, id), term->index))
                return false;
        } else if (term->kind == HV_TERM_GAP ? *hv_term_get_gap_label(term)
                                             : term->kind != HV_TERM_TUPLE) {
            return false;
        }
    }
    return true;
}

/* Prints one ellipsis for a run of truncated entries that starts with `child`, if there is one. */
static bool skip_truncated_entries(struct hv_printer *printer, struct hv_expression *expression,
                                   const struct hv_term *child)
{
    const struct hv_term *end = child;
    while (end < hv_term_get_end(expression->term) &&
           is_entry_truncated(printer->map, expression->node, end))
        end = hv_term_get_end(end);
    if (end == child)
        return false;
    g_string_append(printer->out, HV_ELLIPSIS);
    expression->next_index = end - expression->term;
    return true;
}

/* Prints what precedes the operand `child`, and returns the precedence that it needs. */
static enum hv_precedence start_operand(struct hv_printer *printer,
                                        struct hv_expression *expression,
                                        const struct hv_term *child)
{
    GString *out = printer->out;
    const struct hv_term *term = expression->term;
    bool is_first = !expression->is_started;
    if (expression->syntax == HV_SYNTAX_PREFIX ||
        (expression->syntax == HV_SYNTAX_RECORD && !child->field->label)) {
        if (term->kind != HV_TERM_GAP)
            hv_printer_separate(printer, " ");
        return HV_PRECEDENCE_ATOM;
    }
    expression->is_started = true;
    if (expression->syntax == HV_SYNTAX_INFIX) {
        if (!is_first) {
            const char *quote = hv_name_is_symbolic(term->layout->name) ? "" : "`";
            g_string_append_printf(out, " %s", quote);
            hv_append_printable(out, term->layout->name);
            g_string_append(out, quote);
            hv_printer_separate(printer, " ");
        }
        return term->layout->precedence + 1;
    }
    if (expression->syntax == HV_SYNTAX_RECORD) {
        hv_printer_separate(printer, is_first ? " {" : ", ");
        hv_append_prefix_name(out, child->field->label);
        g_string_append(out, " = ");
    } else {
        hv_printer_separate(printer, !is_first                                 ? ","
                                     : expression->syntax == HV_SYNTAX_UNBOXED ? " "
                                                                               : "");
    }
    return HV_PRECEDENCE_LOWEST;
}

void hv_printer_continue_term(struct hv_printer *printer, struct hv_expression *expression)
{
    const struct hv_term *term = expression->term;
    if (expression->next_index == term->size) {
        if (expression->syntax == HV_SYNTAX_UNBOXED)
            append_unboxed_suffix(printer->out, term->layout->name);
        hv_printer_close(printer);
        return;
    }
    const struct hv_term *child = term + expression->next_index;
    expression->next_index += child->size;
    enum hv_precedence context = start_operand(printer, expression, child);
    if (term->kind != HV_TERM_ENTRIES || !skip_truncated_entries(printer, expression, child))
        hv_printer_start_term(printer, expression->node, child, context);
}
