#include "view/text/line_breaks.h"

static constexpr size_t INDENT_COLUMNS = 2;

struct group {
    size_t indent;   /**< Of its items. */
    size_t end_line; /**< The line on which its last item started. */
    bool breaks_every_item;
};

struct writer {
    GString *out;
    size_t column, indent, line;
};

static size_t get_character_columns(const char *character)
{
    if ((uint8_t)*character < 0x80)
        return 1;
    gunichar code = g_utf8_get_char(character);
    return g_unichar_iszerowidth(code) ? 0 : 1 + g_unichar_iswide(code);
}

static const struct hv_break *get_break(const GArray *breaks, size_t index)
{
    return &g_array_index(breaks, struct hv_break, index);
}

/* Returns the width of each item, from its break to the next one in the same or an enclosing group,
 * and that of each group, measured likewise. */
static size_t *measure_items(const char *text, const GArray *breaks)
{
    /* An entry contains its start column until it is complete. */
    size_t *widths = g_new(size_t, breaks->len);
    g_autofree uint32_t *stack = g_new0(uint32_t, breaks->len);
    size_t stack_size = 0, open_size = 0, column = 0;
    const char *cursor = text;
    for (size_t i = 0; i <= breaks->len; i++) {
        const char *end = i < breaks->len ? text + get_break(breaks, i)->offset : strchr(text, 0);
        for (; cursor < end; cursor = g_utf8_next_char(cursor)) {
            for (; *cursor == '\n' && stack_size; stack_size--)
                widths[stack[stack_size - 1]] = column - widths[stack[stack_size - 1]];
            column += get_character_columns(cursor);
        }
        enum hv_break_kind kind = i < breaks->len ? get_break(breaks, i)->kind : HV_BREAK_ITEM;
        /* The entries from `open_size` on have ended, except for their trailing punctuation. */
        if (kind == HV_BREAK_CLOSE) {
            while (get_break(breaks, stack[--open_size])->kind == HV_BREAK_ITEM)
                continue;
            continue;
        }
        if (kind == HV_BREAK_ITEM && open_size &&
            get_break(breaks, stack[open_size - 1])->kind == HV_BREAK_ITEM)
            open_size--;
        for (; stack_size > open_size; stack_size--)
            widths[stack[stack_size - 1]] = column - widths[stack[stack_size - 1]];
        if (i < breaks->len) {
            widths[i] = column;
            stack[stack_size++] = i;
            open_size++;
        }
    }
    return widths;
}

static void write_text(struct writer *writer, const char *start, const char *end)
{
    g_string_append_len(writer->out, start, end - start);
    for (; start < end; start = g_utf8_next_char(start)) {
        writer->column += get_character_columns(start);
        if (*start == '\n')
            writer->column = writer->indent = 0;
    }
}

static void start_line(struct writer *writer, size_t indent)
{
    g_string_append_printf(writer->out, "\n%*s", (int)indent, "");
    writer->column = writer->indent = indent;
    writer->line++;
}

char *hv_text_break_lines(const char *text, const GArray *breaks, size_t width)
{
    size_t length = strlen(text);
    if (length > HV_MAX_BREAK_OFFSET)
        return g_strdup(text);
    g_autofree size_t *widths = measure_items(text, breaks);
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(struct group));
    struct writer writer = {g_string_sized_new(length)};
    const char *cursor = text;
    for (size_t i = 0; i < breaks->len; i++) {
        enum hv_break_kind kind = get_break(breaks, i)->kind;
        const char *end = MAX(cursor, text + get_break(breaks, i)->offset);
        write_text(&writer, cursor, end);
        cursor = end;
        if (kind == HV_BREAK_CLOSE) {
            g_array_set_size(groups, groups->len - 1);
            continue;
        }
        bool fits = writer.column + widths[i] <= width;
        if (kind != HV_BREAK_ITEM) {
            struct group group = {MIN(writer.indent + INDENT_COLUMNS, width / 2), writer.line,
                                  kind == HV_BREAK_OPEN_RECORD && !fits};
            g_array_append_val(groups, group);
            continue;
        }
        struct group *group = &g_array_index(groups, struct group, groups->len - 1);
        if (group->breaks_every_item || group->end_line != writer.line ||
            (!fits && writer.column > group->indent + INDENT_COLUMNS)) {
            start_line(&writer, group->indent);
            cursor += *cursor == ' ';
        }
        group->end_line = writer.line;
    }
    write_text(&writer, cursor, text + length);
    return g_string_free(writer.out, false);
}
