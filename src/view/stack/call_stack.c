#include "view/stack/call_stack.h"

#include "model/diagram.h"
#include "view/text/line_breaks.h"

/* A longer declaration is shown from CONTEXT_LINES before the span. */
static constexpr uint32_t MAX_LISTING_LINES = 12;
static constexpr uint32_t CONTEXT_LINES = 4;
static constexpr uint32_t MAX_LISTING_COLUMNS = 160;

struct hv_call_stack *hv_call_stack_new(void)
{
    struct hv_call_stack *stack = g_new0(struct hv_call_stack, 1);
    stack->frames = g_array_new(false, false, sizeof(struct hv_call_frame));
    stack->listing = g_array_new(false, false, sizeof(struct hv_listing_line));
    stack->strings = g_string_chunk_new(1024);
    return stack;
}

void hv_call_stack_free(struct hv_call_stack *stack)
{
    if (!stack)
        return;
    g_array_unref(stack->frames);
    g_array_unref(stack->listing);
    g_string_chunk_free(stack->strings);
    g_free(stack);
}

static const char *copy_printable(struct hv_call_stack *stack, const char *text)
{
    g_autofree char *printable = text ? hv_text_make_printable(text, false) : nullptr;
    return printable ? g_string_chunk_insert(stack->strings, printable) : nullptr;
}

void hv_call_stack_add_frame(struct hv_call_stack *stack, struct hv_call_frame frame)
{
    frame.title = copy_printable(stack, frame.title);
    frame.detail = copy_printable(stack, frame.detail);
    g_array_append_val(stack->frames, frame);
}

void hv_call_stack_add_root(struct hv_call_stack *stack)
{
    g_array_index(stack->frames, struct hv_call_frame, stack->frames->len - 1).root_count++;
    stack->root_count++;
}

/* The listing. */

/* Returns the new first word of a line that starts a top-level clause; "" for an indented line; or
 * nullptr for a blank line and past the ends of the file. */
static char *copy_clause_name(const struct hv_source_text *source, uint32_t number)
{
    g_autofree char *line = hv_source_text_copy_line(source, number);
    return line && *line ? g_strndup(line, strcspn(line, " ")) : nullptr;
}

/* Returns the farthest line, from `start` in `direction` 1 or -1, of the declaration that has a
 * clause at `start`. A declaration ends at a blank line, or at a clause of another name. */
static uint32_t find_declaration_end(const struct hv_source_text *source, uint32_t start,
                                     int direction)
{
    g_autofree char *declared_name = copy_clause_name(source, start);
    uint32_t end = start;
    for (uint32_t number = start + direction;; number += direction) {
        g_autofree char *name = copy_clause_name(source, number);
        if (!name || (*name && g_strcmp0(name, declared_name) != 0))
            return end;
        if (*name || direction > 0)
            end = number;
    }
}

static uint32_t find_clause_start(const struct hv_source_text *source, uint32_t number)
{
    for (; number > 1; number--) {
        g_autofree char *name = copy_clause_name(source, number);
        if (name && *name)
            break;
    }
    return number;
}

/* Returns the offset of `column` in the printable form of `line`. */
static uint32_t get_printable_offset(const char *line, uint32_t column)
{
    g_autofree char *prefix = g_strndup(line, hv_source_line_find_column(line, column) - line);
    g_autofree char *printable = hv_text_make_printable(prefix, false);
    return strlen(printable);
}

static void add_listing_line(struct hv_call_stack *stack, const char *full_line, uint32_t number,
                             struct hv_source_span span)
{
    g_autofree char *line = hv_text_truncate(full_line, MAX_LISTING_COLUMNS);
    struct hv_listing_line entry = {number, copy_printable(stack, line)};
    if (span.line <= number && number <= span.end_line) {
        entry.mark_start =
            number == span.line ? get_printable_offset(line, span.column) : strspn(line, " ");
        entry.mark_end =
            get_printable_offset(line, number == span.end_line ? span.end_column : UINT32_MAX);
    }
    g_array_append_val(stack->listing, entry);
}

void hv_call_stack_set_listing(struct hv_call_stack *stack, const char *path,
                               const struct hv_source_text *source, struct hv_source_span span)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *heading =
        g_strdup_printf("%s:%" PRIu32 ":%" PRIu32, name, span.line, span.column);
    g_array_set_size(stack->listing, 0);
    g_array_append_vals(stack->listing,
                        (&(struct hv_listing_line){.text = copy_printable(stack, heading)}), 1);
    if (!source)
        return;
    uint32_t clause = find_clause_start(source, span.line);
    uint32_t first = find_declaration_end(source, clause, -1);
    uint32_t last = MAX(find_declaration_end(source, clause, 1), span.end_line);
    if (last - first >= MAX_LISTING_LINES) {
        first = span.line - MIN(span.line - first, CONTEXT_LINES);
        last = MIN(last, first + MAX_LISTING_LINES - 1);
    }
    for (uint32_t number = first; number <= last; number++) {
        g_autofree char *line = hv_source_text_copy_line(source, number);
        if (line)
            add_listing_line(stack, line, number, span);
    }
}

/* The text. */

void hv_call_stack_configure_formatter(const struct hv_call_stack *stack,
                                       struct hv_formatter *formatter)
{
    const struct hv_map *map = formatter->map;
    formatter->omits_thread_ids = true;
    HV_EACH (struct hv_node, node, map->nodes)
        node->is_sharing_hidden |= node->kind == HV_NODE_SCALAR;
    uint32_t first_root = hv_call_stack_get_first_root(stack, map);
    for (uint32_t i = first_root; i < map->roots->len; i++)
        g_hash_table_remove(formatter->root_names,
                            g_array_index(map->roots, struct hv_map_root, i).name);
}

static int count_columns(const char *start, const char *end)
{
    int count = 0;
    for (; start < end; start = g_utf8_next_char(start)) {
        gunichar character = g_utf8_get_char(start);
        count += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    return count;
}

static void append_marked_lines(GString *out, const GArray *listing)
{
    HV_EACH (const struct hv_listing_line, line, listing) {
        if (!line->number)
            g_string_append_printf(out, "%s\n", line->text);
        if (line->mark_start >= line->mark_end)
            continue;
        const char *mark = line->text + line->mark_start;
        g_autofree char *carets = g_strnfill(count_columns(mark, line->text + line->mark_end), '^');
        g_string_append_printf(out, "%4" PRIu32 " | %s\n     | %*s%s\n", line->number, line->text,
                               count_columns(line->text, mark), "", carets);
    }
}

struct text_merger {
    GString *out;
    const char *text, *cursor;
    GArray *breaks;
    guint break_index; /* The first break whose offset is still in `text`. */
};

static void copy_root_line(struct text_merger *merger, const char *indentation)
{
    g_string_append(merger->out, indentation);
    size_t start = merger->cursor - merger->text, length = strcspn(merger->cursor, "\n") + 1;
    for (; merger->breaks && merger->break_index < merger->breaks->len; merger->break_index++) {
        struct hv_break *line_break =
            &g_array_index(merger->breaks, struct hv_break, merger->break_index);
        if (line_break->offset >= start + length)
            break;
        line_break->offset += merger->out->len - start;
    }
    g_string_append_len(merger->out, merger->cursor, (gssize)length);
    merger->cursor += length;
}

char *hv_call_stack_format(const struct hv_call_stack *stack, const struct hv_map *map,
                           const char *text, GArray *breaks)
{
    struct text_merger merger = {g_string_new(nullptr), text, text, breaks};
    append_marked_lines(merger.out, stack->listing);
    for (uint32_t i = 0; i < hv_call_stack_get_first_root(stack, map); i++)
        copy_root_line(&merger, "");
    HV_EACH (const struct hv_call_frame, frame, stack->frames) {
        g_string_append_printf(merger.out, "%s%s%s\n", frame->detail ?: "",
                               frame->detail ? ": " : "", frame->title);
        for (uint32_t i = 0; i < frame->root_count; i++)
            copy_root_line(&merger, "    ");
    }
    return g_string_free(merger.out, false);
}
