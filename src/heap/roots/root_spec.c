#include "heap/roots/root_spec.h"

#include "heap/roots/field_path.h"

#include <heapvis/heap.h>

static bool parse_number(const char *text, unsigned base, uint64_t *out)
{
    return g_ascii_string_to_unsigned(text, base, 0, UINT64_MAX, out, nullptr);
}

static bool parse_address(const char *digits, struct hv_root_spec *out)
{
    g_auto(GStrv) parts = g_strsplit(digits, "@", 2);
    out->has_collection_count = parts[0] && parts[1];
    return parts[0] && parse_number(parts[0], 16, &out->number) &&
           (!out->has_collection_count || parse_number(parts[1], 10, &out->collections));
}

static bool is_identifier_character(const char *character)
{
    return *character &&
           (g_unichar_isalnum(g_utf8_get_char(character)) || strchr("_'", *character));
}

/* A module, a dot, and a name or an operator. */
static bool is_binding(const char *text)
{
    if (!g_utf8_validate(text, -1, nullptr) || !g_unichar_isupper(g_utf8_get_char(text)) ||
        strpbrk(text, " \t\n"))
        return false;
    while (is_identifier_character(text))
        text = g_utf8_next_char(text);
    return text[0] == '.' && text[1];
}

static const char *skip_prefix(const char *text, const char *prefix)
{
    return g_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : nullptr;
}

static bool parse_base(const char *text, struct hv_root_spec *out)
{
    const char *rest;
    *out = (struct hv_root_spec){HV_ROOT_SPEC_ADDRESS};
    if ((rest = skip_prefix(text, "0x")))
        return parse_address(rest, out);
    out->kind = HV_ROOT_SPEC_STABLE;
    if ((rest = skip_prefix(text, "sp:"))) /* `show` prints a Ptr in hexadecimal. */
        return skip_prefix(rest, "0x") ? parse_number(rest + 2, 16, &out->number)
                                       : parse_number(rest, 10, &out->number);
    out->kind = HV_ROOT_SPEC_SAVED;
    if ((rest = skip_prefix(text, "saved:")))
        return parse_number(rest, 10, &out->number);
    out->kind = HV_ROOT_SPEC_THREAD;
    if ((rest = skip_prefix(text, "thread:"))) {
        out->identifier = parse_number(rest, 10, &out->number) ? nullptr : rest;
        return *rest;
    }
    rest = skip_prefix(text, "con:");
    out->kind = rest ? HV_ROOT_SPEC_CONSTRUCTOR : HV_ROOT_SPEC_BINDING;
    out->identifier = rest ? rest : text;
    return rest ? *rest : is_binding(text);
}

/* The slash that starts the path, or nullptr. A slash is part of an operator unless it is next to
 * an identifier or a bracket: "con::/:/1" is field 1 of `:/:`. A thread has no fields, and its
 * label can contain anything. */
static const char *find_path_separator(const char *text)
{
    if (skip_prefix(text, "thread:") || !g_utf8_validate(text, -1, nullptr))
        return nullptr;
    for (const char *slash = text; *slash && (slash = strchr(slash + 1, '/'));)
        if (is_identifier_character(g_utf8_prev_char(slash)) || strchr(")]", slash[-1]) ||
            is_identifier_character(slash + 1) || slash[1] == '(')
            return slash;
    return nullptr;
}

static bool parse_unnamed(const char *text, struct hv_root_spec *out)
{
    const char *slash = find_path_separator(text);
    g_autofree char *base = g_strndup(text, slash ? (size_t)(slash - text) : strlen(text));
    g_assert(base);
    g_auto(GStrv) steps = slash ? hv_path_split(slash + 1) : nullptr;
    if ((slash && !steps) || !parse_base(base, out))
        return false;
    out->text = hv_string_intern(text);
    out->base = hv_string_intern(base);
    out->path = slash ? hv_string_intern(slash + 1) : nullptr;
    out->identifier = hv_string_intern(out->identifier);
    return true;
}

static struct hv_error *create_syntax_error(const char *text)
{
    const char *root = strchr(text, '=') ? strchr(text, '=') + 1 : text;
    g_autofree char *qualified = g_strconcat("Main.", root, nullptr);
    struct hv_root_spec spec;
    if (parse_unnamed(qualified, &spec) &&
        g_regex_match_simple("^Main\\.[\\p{Ll}_][\\w']*$", spec.base, 0, 0))
        return hv_error_new(HV_USAGE, "'%s' is not a root; a binding needs its module, as in %s",
                            text, qualified);
    return hv_error_new(HV_USAGE,
                        "'%s' is not a root; give an address (0x42001f0030), sp:N, Module.name, "
                        "thread:N, con:Name or saved:N, optionally after NAME= and before /FIELD",
                        text);
}

/* Both a name and a root can contain an equals sign: "x == y=sp:3", "con::=". */
static struct hv_error *parse_spec(const char *text, struct hv_root_spec *out)
{
    const char *equals = strchr(text, '=');
    if (skip_prefix(text, "con:") || skip_prefix(text, "thread:"))
        equals = nullptr;
    while (equals && (equals == text || !parse_unnamed(equals + 1, out)))
        equals = strchr(equals + 1, '=');
    if (!equals && !parse_unnamed(text, out))
        return create_syntax_error(text);
    g_autofree char *name = equals ? g_utf8_make_valid(text, equals - text) : nullptr;
    out->name = hv_string_intern(name);
    return nullptr;
}

struct hv_error *hv_root_specs_parse(const char *const *texts, GArray **out)
{
    g_autoptr(GArray) specs = g_array_new(false, false, sizeof(struct hv_root_spec));
    for (; texts && *texts; texts++) {
        struct hv_root_spec spec;
        HV_TRY(parse_spec(*texts, &spec));
        g_array_append_val(specs, spec);
    }
    *out = g_steal_pointer(&specs);
    return nullptr;
}

bool hv_root_has_path(const char *text)
{
    struct hv_root_spec spec;
    HV_AUTO(hv_error) error = parse_spec(text, &spec);
    return !error && spec.path;
}

struct hv_error *hv_root_check(const char *root)
{
    struct hv_root_spec spec;
    return parse_spec(root, &spec);
}
