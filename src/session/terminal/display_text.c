#include "session/terminal/display_text.h"

#include "base/text_format.h"

#include <wchar.h>

static const struct {
    gunichar symbol;
    const char *ascii;
} ASCII_SYMBOLS[] = {
    {U'…', "..."}, {U'·', "|"}, {U'›', ">"},  {U'▸', "+"},  {U'▾', "-"}, {U'─', "-"}, {U'█', "#"},
    {U'▌', ":"},   {U'×', "x"}, {U'←', "<-"}, {U'→', "->"}, {U'↑', "^"}, {U'↓', "v"},
};

static int measure_character(const char *character)
{
    return wcwidth((wchar_t)g_utf8_get_char(character));
}

static void append_substitute(GString *out, gunichar character)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ASCII_SYMBOLS); i++) {
        if (ASCII_SYMBOLS[i].symbol == character) {
            g_string_append(out, ASCII_SYMBOLS[i].ascii);
            return;
        }
    }
    g_string_append_printf(out, "\\%u", character);
}

char *hv_display_text_sanitize(const char *text)
{
    g_autofree char *printable = hv_text_make_printable(text, false);
    GString *out = g_string_sized_new(strlen(printable));
    for (const char *at = printable; *at; at = g_utf8_next_char(at)) {
        if (measure_character(at) >= 0)
            g_string_append_unichar(out, g_utf8_get_char(at));
        else
            append_substitute(out, g_utf8_get_char(at));
    }
    return g_string_free(out, false);
}

int hv_display_text_measure(const char *text)
{
    g_autofree char *sanitized = hv_display_text_sanitize(text);
    int width = 0;
    for (const char *at = sanitized; *at; at = g_utf8_next_char(at))
        width += measure_character(at);
    return width;
}

/* The end of the longest prefix of `sanitized` that fits in `max_width`. */
static char *find_prefix_end(char *sanitized, int max_width)
{
    char *end = sanitized;
    while (*end && (max_width -= measure_character(end)) >= 0)
        end = g_utf8_next_char(end);
    return end;
}

/* The ellipsis, or an empty string if it would leave no column for text. */
static char *make_ellipsis(int max_width)
{
    return hv_display_text_sanitize(hv_display_text_measure(HV_ELLIPSIS) < max_width ? HV_ELLIPSIS
                                                                                     : "");
}

char *hv_display_text_truncate(const char *text, int max_width)
{
    g_autofree char *sanitized = hv_display_text_sanitize(text);
    if (!*find_prefix_end(sanitized, max_width))
        return g_steal_pointer(&sanitized);
    g_autofree char *ellipsis = make_ellipsis(max_width);
    *find_prefix_end(sanitized, max_width - hv_display_text_measure(ellipsis)) = '\0';
    return g_strconcat(sanitized, ellipsis, nullptr);
}

char *hv_display_text_truncate_start(const char *text, int max_width)
{
    g_autofree char *sanitized = hv_display_text_sanitize(text);
    int excess_width = hv_display_text_measure(sanitized) - max_width;
    if (excess_width <= 0)
        return g_steal_pointer(&sanitized);
    g_autofree char *ellipsis = make_ellipsis(max_width);
    excess_width += hv_display_text_measure(ellipsis);
    const char *start = sanitized;
    for (; *start && (excess_width > 0 || measure_character(start) == 0);
         start = g_utf8_next_char(start))
        excess_width -= measure_character(start);
    return g_strconcat(ellipsis, start, nullptr);
}

static void wrap_paragraph(char *sanitized, int max_width, GPtrArray *lines)
{
    char *start = sanitized;
    do {
        char *end = find_prefix_end(start, max_width);
        char *space = *end ? memrchr(start, ' ', end - start + 1) : nullptr;
        if (space && space > start + strspn(start, " "))
            end = space;
        else if (*end && end == start)
            end = g_utf8_next_char(end);
        g_ptr_array_add(lines, g_strndup(start, end - start));
        start = end + (*end == ' ');
    } while (*start);
}

void hv_display_text_wrap(const char *text, int max_width, GPtrArray *lines)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        g_autofree char *sanitized = hv_display_text_sanitize(*paragraph);
        wrap_paragraph(sanitized, max_width, lines);
    }
}
