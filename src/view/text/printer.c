/* The text of roots and nodes. */
#include "view/text/printer.h"

#include "view/text/code_text.h"
#include "view/view.h"

static void append_char(struct hv_printer *printer, char character)
{
    g_string_append_c(printer->out, character);
}

struct hv_node *hv_printer_get_target(const struct hv_map *map, const struct hv_node *node,
                                      uint32_t index)
{
    if (index >= node->slot_count)
        return nullptr;
    const struct hv_slot *slot = hv_map_get_slot(map, node, index);
    return slot->node != HV_NO_NODE && slot->kind != HV_SLOT_OVER_LIMIT
               ? hv_map_get_node(map, slot->node)
               : nullptr;
}

static uint32_t get_node_id(const struct hv_map *map, const struct hv_node *node)
{
    return node - hv_map_get_node(map, 0);
}

static bool has_name(const struct hv_node *node)
{
    return hv_node_get_name_prefix(node) != HV_NAME_PREFIX_DATA ||
           (hv_node_shows_sharing(node) && node->reference_count + node->root_count > 1);
}

/* A list cell is two consecutive slots of `cell`, from `head_slot`. That is 0 unless the cell is
 * unpacked into another constructor. */

/* Returns nullptr if the list ends, is truncated or continues in a named cell. */
static struct hv_node *get_next_cell(const struct hv_map *map, const struct hv_node *cell,
                                     uint32_t head_slot)
{
    struct hv_node *next = hv_printer_get_target(map, cell, head_slot + 1);
    return next && next->kind == HV_NODE_CONS && !has_name(next) ? next : nullptr;
}

struct list {
    size_t length;
    bool complete, string;
};

static struct list measure_list(const struct hv_map *map, const struct hv_node *cell,
                                uint32_t head_slot)
{
    struct list list = {.string = true};
    for (;; head_slot = 0) {
        const struct hv_node *head = hv_printer_get_target(map, cell, head_slot);
        list.string &=
            head && head->builtin == HV_BUILTIN_CHAR && (cell->string || !has_name(head));
        list.length++;
        const struct hv_node *next = get_next_cell(map, cell, head_slot);
        if (!next)
            break;
        cell = next;
    }
    const struct hv_node *end = hv_printer_get_target(map, cell, head_slot + 1);
    list.complete = end && end->builtin == HV_BUILTIN_NIL;
    return list;
}

static void add_break(struct hv_printer *printer, enum hv_break_kind kind)
{
    if (printer->breaks && printer->out->len <= HV_MAX_BREAK_OFFSET)
        g_array_append_vals(printer->breaks, (&(struct hv_break){printer->out->len, kind}), 1);
}

static struct hv_expression *get_innermost(const struct hv_printer *printer)
{
    return &g_array_index(printer->stack, struct hv_expression, printer->stack->len - 1);
}

void hv_printer_open(struct hv_printer *printer, struct hv_expression expression,
                     enum hv_precedence precedence, enum hv_precedence context)
{
    expression.is_parenthesised = precedence < context;
    if (expression.is_parenthesised)
        append_char(printer, '(');
    add_break(printer,
              expression.syntax == HV_SYNTAX_RECORD ? HV_BREAK_OPEN_RECORD : HV_BREAK_OPEN);
    g_array_append_val(printer->stack, expression);
}

void hv_printer_close(struct hv_printer *printer)
{
    static const char brackets[] = {[HV_SYNTAX_ENCLOSED] = ')',
                                    [HV_SYNTAX_LIST] = ']',
                                    [HV_SYNTAX_RECORD] = '}',
                                    [HV_SYNTAX_CODE] = 0};
    const struct hv_expression *expression = get_innermost(printer);
    if (brackets[expression->syntax])
        append_char(printer, brackets[expression->syntax]);
    if (expression->is_parenthesised)
        append_char(printer, ')');
    add_break(printer, HV_BREAK_CLOSE);
    g_array_set_size(printer->stack, printer->stack->len - 1);
}

void hv_printer_separate(struct hv_printer *printer, const char *separator)
{
    for (; *separator && (*separator != ' ' || separator[1]); separator++)
        append_char(printer, *separator);
    add_break(printer, HV_BREAK_ITEM);
    if (*separator)
        append_char(printer, ' ');
}

void hv_printer_finish_number(struct hv_printer *printer, size_t start, enum hv_precedence context)
{
    if (context > HV_PRECEDENCE_NEGATION && printer->out->str[start] == '-')
        g_string_append_c(g_string_insert_c(printer->out, (gssize)start, '('), ')');
}

static void open_node(struct hv_printer *printer, const struct hv_node *node, enum hv_syntax syntax,
                      enum hv_precedence precedence, enum hv_precedence context)
{
    hv_printer_open(
        printer, (struct hv_expression){.node = get_node_id(printer->map, node), .syntax = syntax},
        precedence, context);
}

static void print_number(struct hv_printer *printer, const struct hv_node *node,
                         enum hv_precedence context)
{
    size_t start = printer->out->len;
    hv_append_node_value(printer->formatter, node, printer->max_characters, printer->out);
    hv_printer_finish_number(printer, start, context);
}

static void print_label(struct hv_printer *printer, struct hv_node *node)
{
    append_char(printer, '<');
    if (hv_append_node_label(printer->formatter, node, false, printer->out))
        append_char(printer, '>');
    else
        g_string_truncate(printer->out, printer->out->len - 1);
}

void hv_printer_start_list(struct hv_printer *printer, const struct hv_node *node,
                           uint32_t head_slot, enum hv_precedence context)
{
    struct list list = measure_list(printer->map, node, head_slot);
    if (list.complete && list.string) {
        hv_append_node_string(printer->formatter, node, head_slot, list.length,
                              printer->max_characters, printer->out);
        return;
    }
    if (list.complete)
        append_char(printer, '[');
    struct hv_expression expression = {.node = get_node_id(printer->map, node),
                                       .head_slot = head_slot,
                                       .syntax = list.complete ? HV_SYNTAX_LIST : HV_SYNTAX_CELLS};
    hv_printer_open(printer, expression, list.complete ? HV_PRECEDENCE_ATOM : HV_PRECEDENCE_LOWEST,
                    context);
}

static void print_constructor(struct hv_printer *printer, struct hv_node *node,
                              enum hv_precedence context)
{
    const char *name = node->closure.info->name;
    bool symbolic = name && *name == ':';
    if (symbolic && node->slot_count == 2 && !node->word_count) {
        open_node(printer, node, HV_SYNTAX_INFIX, HV_PRECEDENCE_LOWEST, context);
        return;
    }
    open_node(printer, node, HV_SYNTAX_PREFIX,
              node->slot_count ? HV_PRECEDENCE_APPLICATION : HV_PRECEDENCE_ATOM, context);
    g_string_append(printer->out, symbolic ? "(" : "");
    hv_append_node_head(printer->formatter, node, printer->out);
    g_string_append(printer->out, symbolic ? ")" : "");
    hv_append_node_words(printer->map, node, printer->formatter->numeric_words, printer->out);
}

static void print_thread(struct hv_printer *printer, struct hv_node *node,
                         enum hv_precedence context)
{
    open_node(printer, node, HV_SYNTAX_PREFIX, HV_PRECEDENCE_APPLICATION, context);
    hv_append_node_head(printer->formatter, node, printer->out);
    /* Only its own root line shows its stack, which can point back at it. */
    if (printer->stack->len == 1)
        print_label(printer, node);
    else
        get_innermost(printer)->next_index = node->slot_count;
}

/* The name of a thunk or function has already been printed, and replaces its head. */
static void print_enclosed(struct hv_printer *printer, struct hv_node *node)
{
    if (hv_formatter_get_code_text(printer->formatter, get_node_id(printer->map, node))) {
        open_node(printer, node, HV_SYNTAX_CODE, HV_PRECEDENCE_ATOM, HV_PRECEDENCE_LOWEST);
        return;
    }
    if (hv_node_get_name_prefix(node) != HV_NAME_PREFIX_DATA)
        print_label(printer, node);
    else if (node->kind != HV_NODE_TUPLE)
        hv_append_node_head(printer->formatter, node, printer->out);
    if (node->kind == HV_NODE_RUNNING)
        return;
    hv_append_node_words(printer->map, node, printer->formatter->numeric_words, printer->out);
    append_char(printer, '(');
    if (node->kind == HV_NODE_BUFFER)
        hv_append_node_value(printer->formatter, node, printer->max_characters, printer->out);
    if (node->empty)
        g_string_append(printer->out, "empty");
    open_node(printer, node, HV_SYNTAX_ENCLOSED, HV_PRECEDENCE_ATOM, HV_PRECEDENCE_LOWEST);
    get_innermost(printer)->is_started = node->empty || node->kind == HV_NODE_BUFFER;
}

static bool is_empty_lazy_buffer(const struct hv_node *node)
{
    const char *key = node->kind == HV_NODE_CONSTRUCTOR ? node->closure.info->key : nullptr;
    return g_strcmp0(key, "Data.ByteString.Lazy.Internal.Empty") == 0 ||
           g_strcmp0(key, "Data.Text.Internal.Lazy.Empty") == 0;
}

/* Prints the chunks of a lazy ByteString or Text as one literal, as far as they are unshared and
 * complete. Any remainder follows "<>". */
static void print_string_literal(struct hv_printer *printer, struct hv_node *node,
                                 enum hv_precedence context)
{
    const struct hv_map *map = printer->map;
    struct hv_node_buffer merged = *hv_map_get_buffer(map, node);
    g_autoptr(GString) contents =
        g_string_new_len(map->contents->str + merged.start, (gssize)merged.size);
    struct hv_node *next = hv_printer_get_target(map, node, 0);
    while (next && next->kind == HV_NODE_BUFFER && !has_name(next) && !merged.missing &&
           merged.read_bytes == merged.buffer.size_bytes &&
           !hv_map_get_buffer(map, next)->missing) {
        const struct hv_node_buffer *chunk = hv_map_get_buffer(map, next);
        g_string_append_len(contents, map->contents->str + chunk->start, (gssize)chunk->size);
        merged.size += chunk->size;
        merged.read_bytes += chunk->read_bytes;
        merged.buffer.size_bytes += chunk->buffer.size_bytes;
        node = next;
        next = hv_printer_get_target(map, node, 0);
    }
    bool has_remainder = node->slot_count && !(next && is_empty_lazy_buffer(next));
    if (has_remainder)
        open_node(printer, node, HV_SYNTAX_PREFIX, HV_PRECEDENCE_LOWEST, context);
    hv_append_buffer_contents(printer->formatter, &merged, contents->str, printer->max_characters,
                              printer->out);
    if (has_remainder)
        g_string_append(printer->out, " <>");
}

/* Prints what comes before the node's fields, and leaves it open if it has any. */
static void print_body(struct hv_printer *printer, struct hv_node *node, enum hv_precedence context)
{
    const struct hv_map *map = printer->map;
    if (map->options.logical && is_empty_lazy_buffer(node)) {
        g_string_append(printer->out, "\"\"");
        return;
    }
    if (node->term) {
        hv_printer_start_term(printer, get_node_id(map, node), hv_map_get_term(map, node), context);
        return;
    }
    switch (node->kind) {
    case HV_NODE_BUFFER:
        if (hv_buffer_is_literal(map, hv_map_get_buffer(map, node)))
            print_string_literal(printer, node, context);
        else
            print_enclosed(printer, node);
        break;
    case HV_NODE_SCALAR:
    case HV_NODE_BIG_NUMBER:
        print_number(printer, node, context);
        break;
    case HV_NODE_DICTIONARY:
    case HV_NODE_UNREADABLE:
        hv_append_node_head(printer->formatter, node, printer->out);
        break;
    case HV_NODE_CONS:
        hv_printer_start_list(printer, node, 0, context);
        break;
    case HV_NODE_CONSTRUCTOR:
        print_constructor(printer, node, context);
        break;
    case HV_NODE_THREAD:
        print_thread(printer, node, context);
        break;
    default:
        print_enclosed(printer, node);
    }
}

void hv_printer_start_reference(struct hv_printer *printer, struct hv_node *node,
                                enum hv_precedence context)
{
    if (!node) {
        g_string_append(printer->out, HV_ELLIPSIS);
    } else if (!has_name(node)) {
        print_body(printer, node, context);
    } else {
        uint32_t id = get_node_id(printer->map, node);
        bool first =
            !printer->formatter->was_named[id] && !hv_node_has_root_name(printer->formatter, node);
        hv_append_node_name(printer->formatter, id, printer->out);
        if (first && hv_node_get_name_prefix(node) == HV_NAME_PREFIX_DATA)
            append_char(printer, '@');
        if (first)
            print_body(printer, node, HV_PRECEDENCE_ATOM);
    }
}

/* Each of these prints the next field of the innermost expression, or closes it. Printing a field
 * can reallocate the stack, so it is the last step. */

static void continue_list(struct hv_printer *printer, struct hv_expression *expression)
{
    const struct hv_map *map = printer->map;
    bool is_bracketed = expression->syntax == HV_SYNTAX_LIST;
    struct hv_node *cell = hv_map_get_node(map, expression->node);
    g_assert(cell);
    struct hv_node *next =
        expression->is_started ? get_next_cell(map, cell, expression->head_slot) : cell;
    if (expression->next_index || (!next && is_bracketed)) {
        hv_printer_close(printer);
        return;
    }
    if (expression->is_started || is_bracketed)
        hv_printer_separate(printer, !expression->is_started ? "" : is_bracketed ? "," : ":");
    if (expression->is_started && next) {
        expression->node = get_node_id(map, next);
        expression->head_slot = 0;
    }
    expression->is_started = true;
    expression->next_index = !next;
    hv_printer_start_reference(
        printer, hv_printer_get_target(map, next ? next : cell, expression->head_slot + !next),
        is_bracketed ? HV_PRECEDENCE_LOWEST : HV_PRECEDENCE_APPLICATION);
}

/* One ellipsis replaces all remaining elements of an array or a stack. */
static bool is_rest_truncated(const struct hv_map *map, const struct hv_node *node, uint32_t index)
{
    if (node->kind != HV_NODE_ARRAY && !node->has_omitted_slots)
        return false;
    while (index < node->slot_count && !hv_printer_get_target(map, node, index))
        index++;
    return index >= node->slot_count;
}

static void continue_fields(struct hv_printer *printer, struct hv_expression *expression)
{
    struct hv_node *node = hv_map_get_node(printer->map, expression->node);
    uint32_t index = expression->next_index++;
    if (index >= node->slot_count + node->has_omitted_slots) {
        hv_printer_close(printer);
        return;
    }
    if (expression->syntax == HV_SYNTAX_INFIX && expression->is_started) {
        append_char(printer, ' ');
        hv_append_node_head(printer->formatter, node, printer->out);
    }
    if (expression->syntax == HV_SYNTAX_ENCLOSED)
        hv_printer_separate(printer, expression->is_started ? "," : "");
    else if (expression->syntax == HV_SYNTAX_PREFIX || expression->is_started)
        hv_printer_separate(printer, " ");
    expression->is_started = true;
    bool starts_truncation = index == 0 || hv_printer_get_target(printer->map, node, index - 1);
    if (starts_truncation && is_rest_truncated(printer->map, node, index))
        expression->next_index = node->slot_count + node->has_omitted_slots;
    hv_printer_start_reference(printer, hv_printer_get_target(printer->map, node, index),
                               expression->syntax == HV_SYNTAX_PREFIX  ? HV_PRECEDENCE_ATOM
                               : expression->syntax == HV_SYNTAX_INFIX ? HV_PRECEDENCE_APPLICATION
                                                                       : HV_PRECEDENCE_LOWEST);
}

static void continue_code(struct hv_printer *printer, struct hv_expression *expression)
{
    const struct hv_code_text *code =
        hv_formatter_get_code_text(printer->formatter, expression->node);
    const struct hv_code_gap *gaps = (const void *)code->gaps->data;
    uint32_t index = expression->next_index++;
    size_t start = index ? gaps[index - 1].offset : 0;
    size_t end = index < code->gaps->len ? gaps[index].offset : code->text->len;
    bool ends_with_space = end > start && code->text->str[end - 1] == ' ';
    g_string_append_len(printer->out, code->text->str + start,
                        (gssize)(end - start - ends_with_space));
    if (index == code->gaps->len) {
        hv_printer_close(printer);
        return;
    }
    hv_printer_separate(printer, ends_with_space ? " " : "");
    const struct hv_node *node = hv_map_get_node(printer->map, expression->node);
    struct hv_node *target = hv_printer_get_target(printer->map, node, gaps[index].slot);
    if (target && hv_node_is_literal_operand(node, target))
        print_number(printer, target, gaps[index].context);
    else
        hv_printer_start_reference(printer, target, gaps[index].context);
}

static bool is_output_full(const struct hv_printer *printer)
{
    return printer->out->len > printer->max_characters &&
           (size_t)g_utf8_strlen(printer->out->str, -1) > printer->max_characters;
}

static void continue_innermost(struct hv_printer *printer)
{
    struct hv_expression *expression = get_innermost(printer);
    if (expression->term)
        hv_printer_continue_term(printer, expression);
    else if (expression->syntax == HV_SYNTAX_CODE)
        continue_code(printer, expression);
    else if (expression->syntax == HV_SYNTAX_LIST || expression->syntax == HV_SYNTAX_CELLS)
        continue_list(printer, expression);
    else
        continue_fields(printer, expression);
}

char *hv_term_format(struct hv_formatter *formatter, uint32_t id, const struct hv_term *term,
                     size_t max_characters)
{
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct hv_expression));
    struct hv_printer printer = {formatter, formatter->map, g_string_new(nullptr),
                                 stack,     nullptr,        max_characters};
    hv_printer_start_term(&printer, id, term, HV_PRECEDENCE_LOWEST);
    while (stack->len) {
        struct hv_expression *expression = get_innermost(&printer);
        if (expression->term && expression->term->kind == HV_TERM_ENTRIES &&
            expression->next_index < expression->term->size && is_output_full(&printer)) {
            g_string_append(printer.out, expression->is_started ? "," HV_ELLIPSIS : HV_ELLIPSIS);
            expression->next_index = expression->term->size;
        }
        continue_innermost(&printer);
    }
    return g_string_free(printer.out, false);
}

/* Whether `root` is a few evaluated nodes, none of which has a name. */
static bool is_short_value(const struct hv_map *map, const struct hv_node *root)
{
    constexpr size_t MAX_NODE_COUNT = 2 * HV_MAX_INLINE_STRING_LENGTH + 1;
    const struct hv_node *nodes[MAX_NODE_COUNT] = {root};
    for (size_t next = 0, count = 1; next < count; next++) {
        const struct hv_node *node = nodes[next];
        if (!node || (has_name(node) && node->builtin != HV_BUILTIN_CHAR) ||
            node->slot_count > MAX_NODE_COUNT - count)
            return false;
        for (uint32_t i = 0; i < node->slot_count; i++)
            nodes[count++] = hv_printer_get_target(map, node, i);
    }
    return true;
}

static void print_short_operand(struct hv_printer *printer, const struct hv_node *node,
                                const struct hv_code_gap *gap)
{
    constexpr size_t MAX_OPERAND_CHARACTERS = 24;
    struct hv_node *target = hv_printer_get_target(printer->map, node, gap->slot);
    size_t start = printer->out->len;
    if (!target) {
        g_string_append(printer->out, HV_ELLIPSIS);
    } else if (hv_node_is_literal_operand(node, target)) {
        print_number(printer, target, gap->context);
    } else if (has_name(target)) {
        hv_append_node_name(printer->formatter, get_node_id(printer->map, target), printer->out);
    } else {
        if (is_short_value(printer->map, target))
            print_body(printer, target, gap->context);
        while (printer->stack->len)
            continue_innermost(printer);
        if (printer->out->len == start ||
            (target->slot_count && !target->string &&
             (size_t)g_utf8_strlen(printer->out->str + start, -1) > MAX_OPERAND_CHARACTERS))
            g_string_append(g_string_truncate(printer->out, start), "•");
    }
}

char *hv_node_format_expression(struct hv_formatter *formatter, uint32_t id)
{
    constexpr size_t MAX_NUMBER_CHARACTERS = 40;
    const struct hv_code_text *code = hv_formatter_get_code_text(formatter, id);
    if (!code)
        return nullptr;
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct hv_expression));
    GString *out = g_string_new(nullptr);
    struct hv_printer printer = {formatter, formatter->map, out,
                                 stack,     nullptr,        MAX_NUMBER_CHARACTERS};
    size_t start = strlen("{");
    HV_EACH (const struct hv_code_gap, gap, code->gaps) {
        if (gap->offset > code->expression_end)
            break;
        g_string_append_len(out, code->text->str + start, (gssize)(gap->offset - start));
        print_short_operand(&printer, hv_map_get_node(formatter->map, id), gap);
        start = gap->offset;
    }
    g_string_append_len(out, code->text->str + start, (gssize)(code->expression_end - start));
    return g_string_free(out, false);
}

static void print_root(struct hv_printer *printer, uint32_t index)
{
    const struct hv_map_root *root = &g_array_index(printer->map->roots, struct hv_map_root, index);
    struct hv_node *node = hv_map_get_node(printer->map, root->node);
    if (*root->name) {
        g_autofree char *name = hv_text_make_printable(root->name, false);
        g_string_append_printf(printer->out, "%s = ", name);
    }
    if (node->root == index + 1 && hv_node_has_root_name(printer->formatter, node))
        print_body(printer, node, HV_PRECEDENCE_LOWEST);
    else
        hv_printer_start_reference(printer, node, HV_PRECEDENCE_LOWEST);

    while (printer->stack->len && !is_output_full(printer))
        continue_innermost(printer);
    if (*root->name)
        append_char(printer, '\n');
}

static char *print_roots(struct hv_formatter *formatter, GArray *breaks, size_t max_characters)
{
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct hv_expression));
    struct hv_printer printer = {formatter, formatter->map, g_string_new(nullptr),
                                 stack,     breaks,         max_characters};
    for (uint32_t index = 0; index < formatter->map->roots->len; index++)
        print_root(&printer, index);
    return g_string_free(printer.out, false);
}

char *hv_formatter_format_roots(struct hv_formatter *formatter, GArray *breaks)
{
    return print_roots(formatter, breaks, SIZE_MAX);
}

static bool has_address_word(const struct hv_map *map)
{
    HV_EACH (const uint64_t, word, map->words)
        if (hv_map_word_is_address(map, *word))
            return true;
    HV_EACH (const struct hv_term, term, map->terms)
        if (hv_map_is_address_term(map, term))
            return true;
    return false;
}

char *hv_formatter_print_numeric(const struct hv_formatter *formatter)
{
    if (formatter->numeric_words || !has_address_word(formatter->map))
        return nullptr;
    HV_AUTO(hv_formatter) numeric = hv_formatter_new(formatter->map);
    numeric->numeric_words = true;
    numeric->omits_thread_ids = formatter->omits_thread_ids;
    memcpy(numeric->numbers, formatter->numbers,
           formatter->map->nodes->len * sizeof *formatter->numbers);
    return hv_formatter_format_roots(numeric, nullptr);
}

char *hv_map_format_line(const struct hv_map *map, size_t max_characters, bool contents)
{
    HV_AUTO(hv_formatter) formatter = hv_formatter_new(map);
    formatter->contents = contents;
    size_t limit = max_characters ? max_characters : SIZE_MAX;
    g_autofree char *text = print_roots(formatter, nullptr, limit);
    return hv_text_truncate(text, limit);
}

char *hv_closure_format_summary(struct hv_reader *reader, hv_addr addr, size_t max_characters,
                                bool contents)
{
    /* A node takes at least two characters, and most take many more. */
    struct hv_map_options options = {.max_nodes = MIN(max_characters / 2, HV_DEFAULT_MAX_NODES)};
    HV_AUTO(hv_map) map = hv_map_build_one(reader, addr, &options);
    return hv_map_format_line(map, max_characters, contents);
}

char *hv_closure_format_text(struct hv_reader *reader, hv_addr addr, bool contents)
{
    HV_AUTO(hv_map) map =
        hv_map_build_one(reader, addr, &(struct hv_map_options){.numeric_words = true});
    return hv_map_format_line(map, 0, contents);
}
