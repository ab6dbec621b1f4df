/* Prints origins, and parses GHC's source spans. */
#include "target/origin.h"

static bool is_nonempty(const char *text)
{
    return text && *text;
}

char *hv_origin_format_qualified(const struct hv_origin *origin)
{
    if (!origin || (!is_nonempty(origin->module) && !is_nonempty(origin->name)))
        return nullptr;
    return g_strconcat(origin->source == HV_ORIGIN_NEAR_SYMBOL ? "near " : "",
                       origin->module ? origin->module : "",
                       is_nonempty(origin->module) && is_nonempty(origin->name) ? "." : "",
                       origin->name, nullptr);
}

char *hv_origin_format_location(const struct hv_origin *origin)
{
    if (!origin || !is_nonempty(origin->file))
        return nullptr;
    return origin->line ? g_strdup_printf("%s:%" PRIu32, origin->file, origin->line)
                        : g_strdup(origin->file);
}

char *hv_origin_format_short(const struct hv_origin *origin)
{
    if (!origin || origin->source == HV_ORIGIN_NEAR_SYMBOL)
        return hv_origin_format_qualified(origin);
    return is_nonempty(origin->name) ? g_strdup(origin->name) : hv_origin_format_location(origin);
}

char *hv_origin_format(const struct hv_origin *origin)
{
    g_autofree char *name = hv_origin_format_qualified(origin);
    g_autofree char *location = hv_origin_format_location(origin);
    if (name && location)
        return g_strdup_printf("%s (%s)", name, location);
    return name ? g_steal_pointer(&name) : g_steal_pointer(&location);
}

/* Returns the colon before the coordinates. It searches backwards: a path can contain colons. */
static const char *find_coordinates(const char *span)
{
    const char *last = strrchr(span, ':');
    return !last || last[1] == '(' ? last : memrchr(span, ':', last - span);
}

/* Skips `prefix`, and parses the number after it. */
static bool parse_coordinate(const char **text, const char *prefix, uint32_t *out)
{
    if (!g_str_has_prefix(*text, prefix) || !g_ascii_isdigit((*text)[strlen(prefix)]))
        return false;
    char *end;
    guint64 number = g_ascii_strtoull(*text + strlen(prefix), &end, 10);
    *text = end;
    *out = number;
    return number < UINT32_MAX;
}

/* `text` follows the first line number: ":C", ":C1-C2" or ",C1)-(L2,C2)". Ends are inclusive. */
static void parse_columns(struct hv_origin *origin, const char *text)
{
    uint32_t column, end_line = origin->line, end_column;
    if (parse_coordinate(&text, ":", &column)) {
        if (!parse_coordinate(&text, "-", &end_column))
            end_column = column;
    } else if (!parse_coordinate(&text, ",", &column) ||
               !parse_coordinate(&text, ")-(", &end_line) ||
               !parse_coordinate(&text, ",", &end_column)) {
        return;
    }
    origin->column = column;
    origin->end_line = end_line;
    origin->end_column = end_column + 1;
}

void hv_origin_set_span(struct hv_origin *origin, GStringChunk *strings, const char *span)
{
    const char *colon = span ? find_coordinates(span) : nullptr;
    if (!colon || colon == span)
        return;
    const char *line = colon + 1 + (colon[1] == '(');
    if (!g_ascii_isdigit(*line))
        return;
    g_autofree char *file = g_strndup(span, colon - span);
    origin->file = g_string_chunk_insert_const(strings, file);
    if (parse_coordinate(&line, "", &origin->line))
        parse_columns(origin, line);
    else
        origin->line = 0;
}
