/* builtin/layouts.txt is a sequence of records, in the byte order of their first three words:
 *
 *     # - releases PACKAGE VERSION...
 *
 *     # MODULE NAME PACKAGE COMPILERS FIRST_VERSION LAST_VERSION [FIRST_VERSION LAST_VERSION]...
 *     constructor PACKAGE MODULE NAME ...
 *
 * The first kind lists the releases that were checked. The second is a layout in the encoding of
 * model/layout_table.h, for those of the releases that are in one of its ranges. A package that is
 * wired into the compiler has the releases of "ghc". COMPILERS is `any`, or for a layout with sized
 * integers, `packed` (from GHC 9.2) or `unpacked`. */
#include "ghc/types/builtin_layouts.h"

#include "ghc/layout.h"
#include "model/layout_encoding.h"

static const char TABLE[] = {
#embed "src/ghc/types/builtin/layouts.txt" suffix(, 0)
};
static const char *const TABLE_END = TABLE + sizeof TABLE - 1;

constexpr unsigned FIRST_PACKING_VERSION = 902;
constexpr unsigned FIRST_SORTING_VERSION = 1000; /* It sorts non-pointer fields by size. */

/* A release that the table lists. */
struct release {
    char *package, *version;
};

struct builtin_layouts {
    const struct hv_build *build;
    GHashTable *releases_by_unit; /* The value is nullptr for any other unit. */
    struct hv_layout_table *parsed;
};

/* The first record that starts after `position`, at the text that follows its "# "; or TABLE_END.
 */
static const char *find_next_record(const char *position)
{
    while ((position = memchr(position, '\n', TABLE_END - position)))
        if (*++position == '#')
            return position + strlen("# ");
    return TABLE_END;
}

/* The first record that starts with `key`, if there is one; otherwise any that does not. */
static const char *find_first_record(const char *key)
{
    size_t low = 0, high = TABLE_END - TABLE, key_length = strlen(key);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const char *record = find_next_record(TABLE + middle);
        if (record < TABLE_END && strncmp(record, key, key_length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return find_next_record(TABLE + low);
}

/* The words of a record's first line that follow `key`, as a new vector; nullptr if the record has
 * another key. */
static char **split_header(const char *record, const char *key)
{
    size_t key_length = strlen(key);
    if (strncmp(record, key, key_length) != 0)
        return nullptr;
    g_autofree char *rest = g_strndup(record + key_length, strcspn(record + key_length, "\n"));
    return g_strsplit(rest, " ", -1);
}

static bool is_release_checked(const char *package, const char *version)
{
    g_autofree char *key = g_strdup_printf("- releases %s ", package);
    g_auto(GStrv) versions = split_header(find_first_record(key), key);
    return versions && g_strv_contains((const char *const *)versions, version);
}

/* `conditions` is COMPILERS and the ranges. */
static bool is_applicable(char *const *conditions, const struct hv_build *build,
                          const char *version)
{
    const char *compilers = build->version >= FIRST_PACKING_VERSION ? "packed" : "unpacked";
    if (strcmp(conditions[0], "any") != 0 && strcmp(conditions[0], compilers) != 0)
        return false;
    for (char *const *range = conditions + 1; *range; range += 2)
        if (strverscmp(range[0], version) <= 0 && strverscmp(version, range[1]) <= 0)
            return true;
    return false;
}

/* Parses the layout of `record`, with `unit` in place of `package`, and adds it to `table`. */
static const struct hv_constructor_layout *
add_layout(struct hv_layout_table *table, const char *record, const char *package, const char *unit)
{
    const char *start = strchr(record, '\n') + 1, *next = find_next_record(start);
    g_autoptr(GString) text = g_string_new("heapvis-types 1\n");
    g_string_append_len(text, start, next - start - (next < TABLE_END ? strlen("# ") : 0));
    g_string_append(text, "end\n");
    g_autofree char *placeholder = g_strconcat("constructor ", package, " ", nullptr);
    g_autofree char *replacement = g_strconcat("constructor ", unit, " ", nullptr);
    g_string_replace(text, placeholder, replacement, 0);

    /* `unit` comes from the target, and can be too long. */
    size_t index = hv_layout_table_get_count(table);
    HV_AUTO(hv_error) error = hv_layout_table_append_text(table, text->str, text->len);
    return error ? nullptr : hv_layout_table_get(table, index);
}

/* A unit is NAME-VERSION with an optional "-HASH", or for a wired-in package only NAME. Each part
 * of NAME has a letter. Returns the length of NAME, and sets `version` to a new string or nullptr.
 */
static size_t parse_unit(const char *unit, char **version)
{
    *version = nullptr;
    for (const char *hyphen = unit; (hyphen = strchr(hyphen, '-')); hyphen++) {
        size_t length = strcspn(hyphen + 1, "-");
        if (length == strspn(hyphen + 1, "0123456789.")) {
            *version = g_strndup(hyphen + 1, length);
            return hyphen - unit;
        }
    }
    return strlen(unit);
}

static struct release *identify_release(const char *unit, const struct hv_build *build)
{
    if (unit[strspn(unit, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-")])
        return nullptr;
    bool is_wired_in = hv_package_is_wired_in(unit);
    g_autofree char *version = nullptr;
    g_autofree char *package = g_strndup(unit, parse_unit(unit, &version));
    if (is_wired_in)
        version = hv_build_format_version(build);
    if (!version || !is_release_checked(is_wired_in ? "ghc" : package, version))
        return nullptr;
    struct release *release = g_new(struct release, 1);
    *release = (struct release){g_steal_pointer(&package), g_steal_pointer(&version)};
    return release;
}

static void free_release(void *data)
{
    struct release *release = data;
    if (release) {
        g_free(release->package);
        g_free(release->version);
        g_free(release);
    }
}

/* Most constructors of a large program belong to other packages, and cost only this lookup. */
static const struct release *get_release(struct builtin_layouts *layouts, const char *unit)
{
    void *release;
    if (!g_hash_table_lookup_extended(layouts->releases_by_unit, unit, nullptr, &release)) {
        release = identify_release(unit, layouts->build);
        g_hash_table_insert(layouts->releases_by_unit, g_strdup(unit), release);
    }
    return release;
}

/* Whether a field is smaller than a word, or is a sum, whose selector is from GHC 10.0. */
/* NOLINTNEXTLINE(misc-no-recursion): the table has limited the depth of a layout. */
static bool has_sub_word_field(const struct hv_constructor_layout *layout)
{
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct hv_field *field = &layout->fields[i];
        if (field->kind == HV_FIELD_SUM ||
            (field->kind == HV_FIELD_UNPACKED && has_sub_word_field(field->constructors)) ||
            (field->kind == HV_FIELD_PRIMITIVE && field->primitive != HV_PRIMITIVE_CHAR &&
             hv_primitive_get_size_bytes(field->primitive) < sizeof(uint64_t)))
            return true;
    }
    return false;
}

static const struct hv_constructor_layout *look_up_layout(struct builtin_layouts *layouts,
                                                          const struct hv_info *info)
{
    const struct release *release = get_release(layouts, info->package);
    if (!release)
        return nullptr;
    const struct hv_constructor_layout *layout =
        hv_layout_table_find(layouts->parsed, info->package, info->module, info->name);
    if (layout)
        return layout;

    g_autofree char *key =
        g_strconcat(info->module, " ", info->name, " ", release->package, " ", nullptr);
    for (const char *record = find_first_record(key);; record = find_next_record(record)) {
        g_auto(GStrv) conditions = split_header(record, key);
        if (!conditions)
            return nullptr;
        if (is_applicable(conditions, layouts->build, release->version))
            return add_layout(layouts->parsed, record, release->package, info->package);
    }
}

/* The table comes from compilers that keep fields in source order. */
static const struct hv_constructor_layout *find_layout(void *data, const struct hv_info *info)
{
    struct builtin_layouts *layouts = data;
    const struct hv_constructor_layout *layout = look_up_layout(layouts, info);
    return layout && layouts->build->version >= FIRST_SORTING_VERSION && has_sub_word_field(layout)
               ? nullptr
               : layout;
}

static void free_layouts(void *data)
{
    struct builtin_layouts *layouts = data;
    g_hash_table_unref(layouts->releases_by_unit);
    hv_layout_table_free(layouts->parsed);
    g_free(layouts);
}

struct hv_layout_provider hv_builtin_layouts_make_provider(const struct hv_build *build)
{
    struct builtin_layouts *layouts = g_new(struct builtin_layouts, 1);
    *layouts = (struct builtin_layouts){
        build, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_release),
        hv_layout_table_new()};
    return (struct hv_layout_provider){.find = find_layout, .free = free_layouts, .data = layouts};
}
