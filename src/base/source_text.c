#include "base/source_text.h"

#include "base/limits.h"
#include "base/text_format.h"

#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static constexpr unsigned TAB_WIDTH = 8;

struct hv_source_text {
    char *contents; /* Each newline is replaced by a NUL. */
    GPtrArray *lines;
};

struct hv_source_text *hv_source_text_open(const char *path)
{
    struct stat status;
    char *contents;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > HV_MAX_DOCUMENT_BYTES ||
        !g_file_get_contents(path, &contents, nullptr, nullptr))
        return nullptr;
    struct hv_source_text *text = g_new(struct hv_source_text, 1);
    *text = (struct hv_source_text){contents, g_ptr_array_new()};
    char *rest =
        contents + (g_str_has_prefix(contents, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    while (rest && *rest)
        g_ptr_array_add(text->lines, strsep(&rest, "\n"));
    return text;
}

void hv_source_text_free(struct hv_source_text *text)
{
    if (!text)
        return;
    g_ptr_array_unref(text->lines);
    g_free(text->contents);
    g_free(text);
}

char *hv_source_text_copy_line(const struct hv_source_text *text, uint32_t number)
{
    if (number == 0 || number > text->lines->len)
        return nullptr;
    g_autofree char *valid = g_strchomp(g_utf8_make_valid(text->lines->pdata[number - 1], -1));
    GString *line = g_string_new(nullptr);
    size_t column_count = 0;
    for (const char *character = valid; *character; character = g_utf8_next_char(character)) {
        bool is_tab = *character == '\t';
        do
            g_string_append_unichar(line, is_tab ? ' ' : g_utf8_get_char(character));
        while (++column_count % TAB_WIDTH && is_tab);
    }
    return g_string_free(line, false);
}

const char *hv_source_line_find_column(const char *line, uint32_t column)
{
    for (; *line && column > 1; column--)
        line = g_utf8_next_char(line);
    return line;
}

char *hv_source_text_format_span(const struct hv_source_text *text, struct hv_source_span span)
{
    if (span.line == 0 || span.line > span.end_line || span.end_line > text->lines->len)
        return nullptr;
    g_autoptr(GString) joined = g_string_new(nullptr);
    for (uint32_t number = span.line; number <= span.end_line; number++) {
        g_autofree char *line = hv_source_text_copy_line(text, number);
        if (number == span.end_line) {
            if (g_utf8_strlen(line, -1) + 1 < span.end_column)
                return nullptr;
            line[hv_source_line_find_column(line, span.end_column) - line] = '\0';
        }
        const char *start = hv_source_line_find_column(line, number == span.line ? span.column : 1);
        start += strspn(start, " ");
        g_string_append_printf(joined, "%s%s", joined->len && *start ? " " : "", start);
    }
    return joined->len ? hv_text_make_printable(joined->str, false) : nullptr;
}
