#include "analysis/census/moved_lines.h"

#include "ghc/build_identity.h"

struct located_name {
    const char *text;
    size_t stem_length; /**< Includes the colon after the file name. */
    size_t file_offset; /**< Set only for a span. */
    unsigned line, end_line;
    unsigned column; /**< 0 unless the location is a span. */
    bool is_new;
    bool is_in_both; /**< The other build has a name with the same text. */
};

/* Parses the text after the colon that ends the file name. */
static bool parse_location(const char *text, struct located_name *name)
{
    unsigned numbers[4] = {};
    size_t number_count = 0;
    char pattern[sizeof "(0,0)-(0,0)]"] = {};
    for (size_t length = 0; *text; length++) {
        bool is_number = g_ascii_isdigit(*text);
        if (length == sizeof pattern - 1 || (is_number && number_count == G_N_ELEMENTS(numbers)))
            return false;
        pattern[length] = is_number ? '0' : *text++;
        if (is_number)
            numbers[number_count++] = g_ascii_strtoull(text, (char **)&text, 10);
    }
    name->line = numbers[0];
    name->column = numbers[1];
    name->end_line = number_count == 4 ? numbers[2] : numbers[0];
    static const char *const patterns[] = {"0)", "0:0]", "0:0-0]", "(0,0)-(0,0)]", nullptr};
    return g_strv_contains(patterns, pattern);
}

static bool parse_name(const char *text, struct located_name *out)
{
    *out = (struct located_name){text};
    const char *colon = strrchr(text, ':');
    if (colon && !parse_location(colon + 1, out)) {
        colon = memrchr(text, ':', colon - text);
        if (colon && !parse_location(colon + 1, out))
            return false;
    }
    if (!colon)
        return false;
    out->stem_length = colon + 1 - text;
    const char *bracket = out->column ? memmem(text, out->stem_length, " [", 2) : nullptr;
    out->file_offset = bracket ? bracket - text : 0;
    return true;
}

bool hv_name_has_location(const char *name)
{
    return parse_name(name, &(struct located_name){});
}

static void append_located_names(GArray *located, const GPtrArray *names,
                                 const GPtrArray *other_names, bool is_new)
{
    g_autoptr(GHashTable) others = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < other_names->len; i++)
        g_hash_table_add(others, other_names->pdata[i]);
    for (size_t i = 0; i < names->len; i++) {
        struct located_name name;
        if (!parse_name(names->pdata[i], &name))
            continue;
        name.is_new = is_new;
        name.is_in_both = g_hash_table_contains(others, name.text);
        g_array_append_val(located, name);
    }
}

/* Compares the stems from the given offsets on. */
static int compare_stems(const struct located_name *a, size_t a_offset,
                         const struct located_name *b, size_t b_offset)
{
    size_t a_length = a->stem_length - a_offset, b_length = b->stem_length - b_offset;
    return a_length != b_length ? HV_COMPARE(a_length, b_length)
                                : memcmp(a->text + a_offset, b->text + b_offset, a_length);
}

/* By stem, then old before new, then by line and column. */
static int compare_names(const void *left, const void *right)
{
    const struct located_name *a = left, *b = right;
    return compare_stems(a, 0, b, 0)              ?:
           HV_COMPARE(a->is_new, b->is_new)       ?:
           HV_COMPARE(a->line, b->line)           ?:
           HV_COMPARE(a->column, b->column)       ?: strcmp(a->text, b->text);
}

/* By file, then by first line. */
static int compare_spans(const void *left, const void *right)
{
    const struct located_name *a = left, *b = right;
    return compare_stems(a, a->file_offset, b, b->file_offset) ?: HV_COMPARE(a->line, b->line);
}

/* The same order, except that `name` equals a span that contains its first line. */
static int compare_with_enclosing_span(const void *name, const void *enclosing)
{
    const struct located_name *span = enclosing;
    struct located_name key = *(const struct located_name *)name;
    if (key.line > span->line && key.line <= span->end_line)
        key.line = span->line;
    return compare_spans(&key, span);
}

/* A .prof file does not identify its build, but it has the span of each top-level binding. If that
 * span is unchanged, the lines inside it have not moved, even if each run enters different ones. */
static void remove_names_in_unchanged_bindings(GArray *located)
{
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(struct located_name));
    HV_EACH (struct located_name, name, located)
        if (name->column == 1 && name->is_in_both && name->is_new)
            g_array_append_vals(spans, name, 1);
    if (!spans->len)
        return;
    g_array_sort(spans, compare_spans);
    size_t kept_count = 0;
    HV_EACH (struct located_name, name, located)
        if (!bsearch(name, spans->data, spans->len, sizeof *name, compare_with_enclosing_span))
            g_array_index(located, struct located_name, kept_count++) = *name;
    g_array_set_size(located, kept_count);
}

static bool is_uniform_shift(const struct located_name *old, const struct located_name *new,
                             size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (new[i].line - old[i].line != new->line - old->line || new[i].column != old[i].column)
            return false;
    return new->line != old->line;
}

/* Pairs `count` old and new names of one stem, in order. Names that both builds have are paired
 * with themselves, unless all lines shifted equally: then old line 11 and new line 11 are
 * unrelated. */
static void pair_names(const struct located_name *old, const struct located_name *new, size_t count,
                       GHashTable *matches)
{
    bool is_shifted = is_uniform_shift(old, new, count);
    for (const struct located_name *end = old + count; old < end; old++) {
        if (old->is_in_both && !is_shifted)
            continue;
        while (new->is_in_both && !is_shifted)
            new++;
        g_hash_table_insert(matches, (char *)old->text, (char *)new++->text);
    }
}

GHashTable *hv_moved_lines_match(const GPtrArray *old_names, const GPtrArray *new_names)
{
    g_autoptr(GArray) located = g_array_new(false, false, sizeof(struct located_name));
    append_located_names(located, old_names, new_names, false);
    append_located_names(located, new_names, old_names, true);
    remove_names_in_unchanged_bindings(located);
    g_array_sort(located, compare_names);

    GHashTable *matches = g_hash_table_new(g_str_hash, g_str_equal);
    const struct located_name *names = (const void *)located->data;
    for (size_t start = 0, end = 0; start < located->len; start = end) {
        size_t old_count = 0;
        for (; end < located->len && compare_stems(&names[start], 0, &names[end], 0) == 0; end++)
            old_count += !names[end].is_new;
        if (end - start == 2 * old_count)
            pair_names(&names[start], &names[start + old_count], old_count, matches);
    }
    return matches;
}

void hv_census_set_build_identity(struct hv_table *census, struct hv_program *program)
{
    for (size_t row = 0; row < hv_table_row_count(census) && !census->build_identity; row++)
        if (hv_name_has_location(hv_table_cell(census, row, "key")->text))
            census->build_identity = hv_build_identity_create(program);
}
