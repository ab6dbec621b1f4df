/* Z-encoding (GHC.Utils.Encoding) and the parts of a symbol (GHC.Cmm.CLabel). */
#include "ghc/names/mangling.h"

/* A character, followed by its two-character escape. */
static const char escapes[][4] = {
    "(ZL", ")ZR", "[ZM", "]ZN", ":ZC", "ZZZ", "zzz", "&za", "|zb",  "^zc", "$zd", "=ze", ">zg",
    "#zh", ".zi", "<zl", "-zm", "!zn", "+zp", "'zq", "/zs", "\\zr", "*zt", "_zu", "%zv",
};

static void encode_character(GString *out, gunichar character)
{
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++) {
        if ((gunichar)escapes[i][0] == character) {
            g_string_append(out, escapes[i] + 1);
            return;
        }
    }
    if (character < 128 && g_ascii_isalnum(character)) {
        g_string_append_c(out, (char)character);
        return;
    }
    char hex[sizeof "ffffffff"];
    g_snprintf(hex, sizeof hex, "%x", character);
    g_string_append_printf(out, "z%s%sU", g_ascii_isdigit(hex[0]) ? "" : "0", hex);
}

char *hv_z_encode(const char *name)
{
    GString *out = g_string_new(nullptr);
    for (; *name; name = g_utf8_next_char(name))
        encode_character(out, g_utf8_get_char(name));
    return g_string_free(out, false);
}

/* Each of these decodes the escape at `in`, and returns what follows it, or nullptr. */

/* "z3bbU" is λ. */
static const char *decode_code_point(const char *in, GString *out)
{
    char *end = nullptr;
    guint64 code = g_ascii_strtoull(in + 1, &end, 16);
    if (*end != 'U' || !code || code > UINT32_MAX || !g_unichar_validate(code))
        return nullptr;
    g_string_append_unichar(out, code);
    return end + 1;
}

/* "Z3T" is (,,) and "Z3H" is (#,,#). */
static const char *decode_tuple(const char *in, GString *out)
{
    constexpr unsigned MAX_TUPLE_ARITY = 64;
    char *end = nullptr;
    guint64 arity = g_ascii_strtoull(in + 1, &end, 10);
    if ((*end != 'T' && *end != 'H') || arity > MAX_TUPLE_ARITY)
        return nullptr;
    g_autofree char *commas = g_strnfill(MAX(arity, 1) - 1, ',');
    if (*end == 'T')
        g_string_append_printf(out, "(%s)", commas);
    else
        g_string_append_printf(out, "(#%s#)", arity == 1 ? " " : commas);
    return end + 1;
}

static const char *decode_escape(const char *in, GString *out)
{
    if (g_ascii_isdigit(in[1]))
        return in[0] == 'z' ? decode_code_point(in, out) : decode_tuple(in, out);
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++) {
        if (g_str_has_prefix(in, escapes[i] + 1)) {
            g_string_append_c(out, escapes[i][0]);
            return in + 2;
        }
    }
    return nullptr;
}

char *hv_z_decode(const char *encoded)
{
    GString *out = g_string_new(nullptr);
    while (encoded && *encoded) {
        if (*encoded == 'z' || *encoded == 'Z')
            encoded = decode_escape(encoded, out);
        else if (g_ascii_isalnum(*encoded))
            g_string_append_c(out, *encoded++);
        else
            encoded = nullptr;
    }
    return g_string_free(out, !encoded);
}

/* The symbol without its suffix, as a new string; nullptr if the suffix is not GHC's. */
static char *strip_suffix(const char *symbol)
{
    static const char *const suffixes[] = {"_con_info", "_info", "_closure", "_slow"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(symbol, suffixes[i]))
            return g_strndup(symbol, strlen(symbol) - strlen(suffixes[i]));
    return nullptr;
}

static bool is_module_start(const char *text)
{
    return g_unichar_isupper(g_utf8_get_char(text));
}

bool hv_demangle_symbol(const char *symbol, GStringChunk *strings, struct hv_origin *origin)
{
    /* [package_]Module_name[_unique]: the main package is omitted, and only a local name, which
     * -fexpose-internal-symbols shows, has a unique. */
    constexpr int MAX_PART_COUNT = 4;
    g_autofree char *stem =
        symbol && !g_str_has_prefix(symbol, "stg_") ? strip_suffix(symbol) : nullptr;
    if (!stem)
        return false;
    g_auto(GStrv) encoded = g_strsplit(stem + (stem[0] == '_'), "_", MAX_PART_COUNT);
    g_autoptr(GPtrArray) decoded = g_ptr_array_new_with_free_func(g_free);
    for (char **part = encoded; *part; part++) {
        char *text = **part ? hv_z_decode(*part) : nullptr;
        if (!text)
            return false;
        g_ptr_array_add(decoded, text);
    }
    char **parts = (char **)decoded->pdata;
    size_t module_index = decoded->len > 2 && is_module_start(parts[1]);
    if (decoded->len < 2 || decoded->len > module_index + 3)
        return false;
    /* GHC wraps the program's `main` in a module that it calls ":Main". */
    const char *module_name = parts[module_index] + g_str_equal(parts[module_index], ":Main");
    if (!is_module_start(module_name))
        return false;
    origin->package = module_index ? g_string_chunk_insert_const(strings, parts[0]) : "main";
    origin->module = g_string_chunk_insert_const(strings, module_name);
    origin->name = g_string_chunk_insert_const(strings, parts[module_index + 1]);
    return true;
}

/* A selector is "$fld:Constructor:field" from GHC 9.8. Before that it is "$sel:field:Constructor",
 * with DuplicateRecordFields. */
const char *hv_binding_get_source_name(const char *name, GStringChunk *strings)
{
    for (;; name += strlen("$w")) {
        const char *first = strchr(name, ':'), *second = first ? strchr(first + 1, ':') : nullptr;
        if (second && second[1] && g_str_has_prefix(name, "$fld:"))
            return second + 1;
        if (second && g_str_has_prefix(name, "$sel:"))
            return g_string_chunk_insert_len(strings, first + 1, second - first - 1);
        if (!(g_str_has_prefix(name, "$w") || g_str_has_prefix(name, "$s")) || !name[2])
            return name;
    }
}

const char *hv_skip_module_prefix(const char *qualified)
{
    const char *name = qualified;
    while (is_module_start(name)) {
        const char *end = name;
        while (*end == '_' || *end == '\'' || g_unichar_isalnum(g_utf8_get_char(end)))
            end = g_utf8_next_char(end);
        if (end[0] != '.' || !end[1])
            break;
        name = end + 1;
    }
    return name == qualified ? nullptr : name;
}
