#include "ghc/names/constructor_lookup.h"

#include "ghc/names/constructor_names.h"
#include "ghc/names/mangling.h"

constexpr size_t MAX_SUGGESTION_COUNT = 3;
constexpr size_t MAX_COMPARED_BYTES = 128;

/* "Main.Order", of the description "main:Main.Order". */
static const char *skip_package(const char *description)
{
    const char *colon = strchr(description, ':');
    return colon ? colon + 1 : description;
}

static const char *skip_module(const char *key)
{
    return hv_skip_module_prefix(key) ?: key;
}

bool hv_constructor_description_matches(const char *description, const char *name)
{
    const char *key = skip_package(description);
    return g_str_equal(description, name) || g_str_equal(key, name) ||
           g_str_equal(skip_module(key), name);
}

bool hv_constructor_matches(const struct hv_info *info, const char *name)
{
    return info->key && hv_constructor_description_matches(info->record.constructor, name);
}

/* Case-insensitive Levenshtein distance. */
static size_t compute_edit_distance(const char *a, const char *b)
{
    size_t column_count = strnlen(b, MAX_COMPARED_BYTES), row[MAX_COMPARED_BYTES + 1];
    for (size_t j = 0; j <= column_count; j++)
        row[j] = j;
    for (size_t i = 0; i < MAX_COMPARED_BYTES && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= column_count; j++) {
            size_t substitution = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(substitution, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[column_count];
}

/* A name that contains the requested one ranks before any misspelling: a pattern synonym often
 * wraps such a constructor. */
size_t hv_name_compute_distance(const char *requested, const char *name)
{
    constexpr size_t MIN_SUBSTRING_BYTES = 4;
    bool is_substring = strlen(requested) >= MIN_SUBSTRING_BYTES && strstr(name, requested);
    return MIN(2 * compute_edit_distance(requested, name), is_substring ? 1 : SIZE_MAX);
}

struct suggestion {
    size_t distance;
    const char *key;
};

static int compare_suggestions(const void *left, const void *right)
{
    const struct suggestion *a = left, *b = right;
    return a->distance != b->distance ? HV_COMPARE(a->distance, b->distance)
                                      : strcmp(a->key, b->key);
}

/* The names among `descriptions` that are nearest to `name`, as a new string; nullptr if none. */
static char *suggest_names(const GArray *descriptions, const char *name)
{
    const char *dot = strrchr(name, '.'), *requested = dot && dot[1] ? dot + 1 : name;
    g_autoptr(GArray) suggestions = g_array_new(false, false, sizeof(struct suggestion));
    HV_EACH (typeof(const char *), description, descriptions) {
        const char *key = skip_package(*description), *unqualified = hv_skip_module_prefix(key);
        if (unqualified)
            g_array_append_vals(
                suggestions,
                &(struct suggestion){hv_name_compute_distance(requested, unqualified), key}, 1);
    }
    g_array_sort(suggestions, compare_suggestions);

    const char *nearest[MAX_SUGGESTION_COUNT + 1] = {};
    size_t nearest_count = 0;
    HV_EACH (const struct suggestion, suggestion, suggestions)
        if (nearest_count < MAX_SUGGESTION_COUNT && !g_strv_contains(nearest, suggestion->key))
            nearest[nearest_count++] = suggestion->key;
    return nearest_count ? g_strjoinv(", ", (char **)nearest) : nullptr;
}

static bool contains_match(const GArray *descriptions, const char *name)
{
    HV_EACH (typeof(const char *), description, descriptions)
        if (hv_constructor_description_matches(*description, name))
            return true;
    return false;
}

struct hv_error *hv_constructor_check_name(struct hv_program *program, const char *name,
                                           const struct hv_monitor *monitor)
{
    /* Try the constructors found in the heap first: they need no file, and include GHCi's own. */
    g_autoptr(GArray) descriptions = g_array_new(false, false, sizeof(const char *));
    for (unsigned i = 0; i < program->infos->len; i++) {
        const struct hv_info *info = program->infos->pdata[i];
        if (info->key)
            g_array_append_vals(descriptions, &info->record.constructor, 1);
    }
    if (contains_match(descriptions, name))
        return nullptr;
    const GArray *defined = hv_program_get_constructor_names(program);
    if (contains_match(defined, name))
        return nullptr;

    g_autofree char *nearest =
        suggest_names(g_array_append_vals(descriptions, defined->data, defined->len), name);
    const char *separator = nearest ? "; the nearest names are " : "";
    if (defined->len)
        return hv_error_new(HV_NOT_FOUND, "%s has no constructor %s%s%s", program->source->name,
                            name, separator, nearest ?: "");
    hv_monitor_report_note(
        monitor,
        "%s has no value of %s, and does not record whether the program defines that "
        "constructor%s%s",
        program->source->name, name, separator, nearest ?: "");
    return nullptr;
}
