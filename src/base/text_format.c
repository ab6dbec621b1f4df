#include "base/text_format.h"

#include <math.h>

char *hv_text_make_printable(const char *text, bool keep_newlines)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_sized_new(strlen(valid));
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_isprint(character) || (keep_newlines && character == '\n'))
            g_string_append_unichar(out, character);
        else
            g_string_append_printf(out, "\\%u", character);
    }
    return g_string_free(out, false);
}

char *hv_text_truncate(const char *text, size_t max_characters)
{
    if ((size_t)g_utf8_strlen(text, -1) <= max_characters)
        return g_strdup(text);
    g_autofree char *start = g_utf8_substring(text, 0, (glong)max_characters - 1);
    return g_strconcat(start, g_str_has_suffix(start, HV_ELLIPSIS) ? "" : HV_ELLIPSIS, nullptr);
}

char *hv_text_format_excerpt(const char *text, const char *location)
{
    constexpr long CONTEXT_CHARACTERS = 60;
    long position = g_utf8_pointer_to_offset(text, location);
    g_autofree char *raw_before =
        g_utf8_substring(text, MAX(0, position - CONTEXT_CHARACTERS), position);
    g_autofree char *raw_after =
        g_utf8_substring(location, 0, MIN(g_utf8_strlen(location, -1), CONTEXT_CHARACTERS));
    g_autofree char *before = hv_text_make_printable(raw_before, false);
    g_autofree char *after = hv_text_make_printable(raw_after, false);
    return g_strdup_printf("    %s%s\n    %*s^", before, after, (int)g_utf8_strlen(before, -1), "");
}

char *hv_format_count(int64_t count)
{
    GString *out = g_string_new(nullptr);
    g_string_printf(out, "%" PRId64, count);
    for (gssize at = (gssize)out->len - 3; at > (count < 0); at -= 3)
        g_string_insert_c(out, at, ',');
    return g_string_free(out, false);
}

char *hv_format_quantity(uint64_t count, const char *noun)
{
    g_autofree char *number = hv_format_count((int64_t)count);
    return g_strdup_printf("%s %s%s", number, noun, count == 1 ? "" : "s");
}

/* Not g_format_size(), whose output follows the locale and has no sign. */
char *hv_format_bytes(int64_t bytes)
{
    if (bytes > -1000 && bytes < 1000)
        return g_strdup_printf("%" PRId64 " B", bytes);
    const char *unit = "kMGTPE";
    double amount = (double)bytes / 1000;
    for (; fabs(amount) >= 999.95; unit++)
        amount /= 1000;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strdup_printf("%s %cB", g_ascii_formatd(digits, sizeof digits, "%.1f", amount), *unit);
}

char *hv_format_seconds(double seconds)
{
    long long rounded = llround(seconds);
    if (rounded >= 3600)
        return g_strdup_printf("%lld h %lld min", rounded / 3600, rounded / 60 % 60);
    if (rounded >= 120)
        return g_strdup_printf("%lld min %lld s", rounded / 60, rounded % 60);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, seconds < 1 ? "%.3f" : "%.2f", seconds);
    return g_strconcat(digits, " s", nullptr);
}
