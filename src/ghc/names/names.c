/* Chooses among the info-table map, cost centres, DWARF and symbols, and caches each result. */
#include "ghc/names/names.h"

#include "ghc/closure/info_table.h"
#include "ghc/names/ipe.h"
#include "ghc/names/mangling.h"
#include "target/elf/symbols.h"
#include "target/memory_copy.h"

/* What the address of a lookup denotes. */
enum lookup_kind { INFO, COST_CENTRES, STATIC_CLOSURE, CODE, LOOKUP_KIND_COUNT };

struct hv_names {
    struct hv_program *program;
    GHashTable *origins[LOOKUP_KIND_COUNT]; /* From an address to its origin, or to nullptr. */
    GHashTable *bindings;                   /* From "Module.name" to the symbols that match it. */
    GHashTable *maps;                       /* From a module to its info-table map. */
    GStringChunk *strings;
    GMutex lock;
};

struct hv_names *hv_names_new(struct hv_program *program)
{
    struct hv_names *names = g_new0(struct hv_names, 1);
    names->program = program;
    for (int i = 0; i < LOOKUP_KIND_COUNT; i++)
        names->origins[i] = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    names->bindings =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    names->maps = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)hv_ipe_free);
    names->strings = g_string_chunk_new(HV_PAGE_BYTES);
    g_mutex_init(&names->lock);
    return names;
}

void hv_names_free(struct hv_names *names)
{
    if (!names)
        return;
    for (int i = 0; i < LOOKUP_KIND_COUNT; i++)
        g_hash_table_unref(names->origins[i]);
    g_hash_table_unref(names->bindings);
    g_hash_table_unref(names->maps);
    g_string_chunk_free(names->strings);
    g_mutex_clear(&names->lock);
    g_free(names);
}

/* 0 if it is missing. */
static uint64_t read_constant_word(const struct hv_names *names, hv_addr base, size_t index)
{
    uint64_t word = 0;
    const void *bytes = hv_memory_get_constant_bytes(names->program->source->memory,
                                                     base + index * sizeof word, sizeof word);
    if (bytes)
        memcpy(&word, bytes, sizeof word);
    return word;
}

static const char *read_constant_string(const struct hv_names *names, hv_addr base, size_t index)
{
    const char *text = hv_memory_get_string(names->program->source->memory,
                                            read_constant_word(names, base, index));
    return text ? g_string_chunk_insert_const(names->strings, text) : nullptr;
}

/* Each function below consults one source, and returns whether it set `out`. */

static struct hv_ipe *get_map_at(struct hv_names *names, hv_addr addr)
{
    const struct hv_module *module = hv_symbols_find_module(names->program->symbols, addr);
    struct hv_ipe *map = g_hash_table_lookup(names->maps, module);
    if (module && !map) {
        struct hv_source *source = names->program->source;
        struct hv_section code = hv_module_get_section(module, ".text");
        struct hv_section data = hv_module_get_section(module, ".data");
        /* The file is faster to scan, but its pointers are valid only without relocation. */
        if (module->bias)
            data.bytes = nullptr;
        map = hv_ipe_scan(source->memory, &source->build, (struct hv_extent){code.start, code.end},
                          data);
        g_hash_table_insert(names->maps, (void *)module, map);
    }
    return map;
}

static bool find_in_map(struct hv_names *names, hv_addr info, struct hv_origin *out)
{
    struct hv_ipe *map = get_map_at(names, info);
    return map && hv_ipe_find(map, info, names->strings, out);
}

/* A stack's innermost cost centre; rts/prof/CCS.h has the same fields in every release. Stacks are
 * in the heap, of which a view copies little, but they never move or change their top. */
static hv_addr read_innermost_centre(const struct hv_names *names, hv_addr stack)
{
    enum { STACK_TOP = 1 };
    hv_addr centre = read_constant_word(names, stack, STACK_TOP);
    if (!centre)
        hv_source_read(names->program->source, stack + STACK_TOP * sizeof centre, &centre,
                       sizeof centre);
    return centre;
}

static bool find_in_cost_centres(struct hv_names *names, hv_addr stack, struct hv_origin *out)
{
    enum { LABEL = 1, MODULE = 2, SPAN = 3 };
    hv_addr centre = read_innermost_centre(names, stack);
    const char *span = centre ? read_constant_string(names, centre, SPAN) : nullptr;
    if (!span || g_str_equal(span, "<built-in>"))
        return false;
    *out = (struct hv_origin){
        .source = HV_ORIGIN_COST_CENTRE,
        .name = read_constant_string(names, centre, LABEL),
        .module = read_constant_string(names, centre, MODULE),
    };
    hv_origin_set_span(out, names->strings, span);
    return true;
}

/* GHC names every argument closure "sat", which is uninformative. */
static bool demangle_binding(struct hv_names *names, const char *symbol, struct hv_origin *out)
{
    struct hv_origin origin = {.source = HV_ORIGIN_SYMBOL};
    if (!hv_demangle_symbol(symbol, names->strings, &origin) || g_str_equal(origin.name, "sat"))
        return false;
    origin.name = hv_binding_get_source_name(origin.name, names->strings);
    *out = origin;
    return true;
}

static bool find_in_symbols(struct hv_names *names, hv_addr addr, struct hv_origin *out)
{
    return demangle_binding(names, hv_symbols_find_at(names->program->symbols, addr).name, out);
}

/* The runtime's code in Cmm counts as Haskell too, but has no module. */
static bool find_in_dwarf(struct hv_names *names, hv_addr addr, struct hv_origin *out)
{
    struct hv_code_location location;
    struct hv_origin origin = {.source = HV_ORIGIN_DWARF};
    if (!hv_symbols_find_location(names->program->symbols, addr, &location) ||
        !hv_demangle_symbol(location.exported_symbol, names->strings, &origin))
        return false;
    origin.name = location.function;
    origin.file = location.file;
    origin.line = location.line;
    *out = origin;
    return true;
}

static bool is_constructor_name(const char *name)
{
    return g_unichar_isupper(g_utf8_get_char(name)) || strchr(":([", name[0]) ||
           g_str_has_prefix(name, "$W");
}

/* A binding's local closures directly precede it, so the next symbol is often the enclosing
 * binding. A constructor has no local closures, and identifies only the module. */
static bool infer_from_next_symbol(struct hv_names *names, hv_addr addr, struct hv_origin *out)
{
    constexpr int MAX_SKIPPED_SYMBOLS = 256; /* Symbols of other local closures. */
    struct hv_symbols *symbols = names->program->symbols;
    struct hv_symbol symbol = hv_symbols_find_at(symbols, addr);
    for (int i = 0; i < MAX_SKIPPED_SYMBOLS; i++) {
        if (symbol.name &&
            (g_str_has_prefix(symbol.name, "stg_") || !g_str_has_suffix(symbol.name, "_info")))
            return false;
        if (demangle_binding(names, symbol.name, out)) {
            out->source = HV_ORIGIN_NEAR_SYMBOL;
            if (is_constructor_name(out->name))
                out->name = nullptr;
            return true;
        }
        symbol = hv_symbols_find_next(symbols, symbol.name ? symbol.addr : addr);
        if (!symbol.name)
            return false;
    }
    return false;
}

/* A frame such as "stg_block_takemvar" shows why a thread is blocked. The names of the runtime's
 * thunks are generic, so they are not used. */
static bool find_runtime_frame(struct hv_names *names, hv_addr info, struct hv_origin *out)
{
    const char *symbol = hv_symbols_find_at(names->program->symbols, info).name;
    if (!symbol || !g_str_has_prefix(symbol, "stg_") || !g_str_has_suffix(symbol, "_info") ||
        hv_type_get_class(hv_info_read_type(names->program, info)) != HV_CLASS_FRAME)
        return false;
    gssize length = (gssize)(strlen(symbol) - strlen("_info"));
    *out = (struct hv_origin){HV_ORIGIN_SYMBOL,
                              g_string_chunk_insert_len(names->strings, symbol, length)};
    return true;
}

/* stg_ap_2_upd_info to stg_ap_7_upd_info, in rts/StgStdThunks.cmm. */
static bool find_application_thunk(struct hv_names *names, hv_addr info, struct hv_origin *out)
{
    struct hv_symbol symbol = hv_symbols_find_at(names->program->symbols, info);
    if (symbol.addr != info || !symbol.name ||
        !g_pattern_match_simple("stg_ap_?_upd_info", symbol.name))
        return false;
    *out = (struct hv_origin){HV_ORIGIN_APPLICATION};
    return true;
}

static bool find_c_symbol(struct hv_names *names, hv_addr ip, struct hv_origin *out)
{
    const char *symbol = hv_symbols_find_at(names->program->symbols, ip).name;
    *out = (struct hv_origin){.source = HV_ORIGIN_SYMBOL, .name = symbol};
    return symbol;
}

static bool has_name_or_file(const struct hv_origin *origin)
{
    return origin->name || origin->file;
}

/* The origin of the code at `addr`, without heuristics. `info` is its info pointer, or 0 if
 * unknown. A map entry can have only a module and a type. */
static bool find_exact_origin(struct hv_names *names, hv_addr info, hv_addr addr,
                              struct hv_origin *out)
{
    struct hv_origin mapped = {};
    bool in_map = info && find_in_map(names, info, &mapped);
    if (has_name_or_file(&mapped) ||
        !(find_in_dwarf(names, addr, out) || find_in_symbols(names, addr, out))) {
        *out = mapped;
        return in_map;
    }
    out->type = mapped.type;
    return true;
}

static bool find_info(struct hv_names *names, hv_addr info, struct hv_origin *out)
{
    bool is_exact = find_exact_origin(names, info, info, out);
    if (is_exact && has_name_or_file(out))
        return true;
    const char *type = is_exact ? out->type : nullptr;
    bool is_inferred = infer_from_next_symbol(names, info, out);
    out->type = type;
    return is_inferred || is_exact || find_runtime_frame(names, info, out) ||
           find_application_thunk(names, info, out);
}

static bool find_code(struct hv_names *names, hv_addr ip, struct hv_origin *out)
{
    const struct hv_ipe *map = get_map_at(names, ip);
    bool is_exact = find_exact_origin(names, map ? hv_ipe_find_enclosing(map, ip) : 0, ip, out);
    return (is_exact && has_name_or_file(out)) || infer_from_next_symbol(names, ip, out) ||
           is_exact || find_c_symbol(names, ip, out);
}

/* The info pointer of a static function or CAF, which a CAF saves when it is entered; or 0. */
static hv_addr get_static_info_pointer(struct hv_names *names, hv_addr closure)
{
    enum { SAVED_INFO = 2 }; /* In StgIndStatic, after `indirectee` and `static_link`. */
    hv_addr pointer = read_constant_word(names, closure, 0);
    const struct hv_info *info = hv_program_get_info(names->program, pointer, closure, 0);
    switch (info ? info->record.type : HV_INVALID_OBJECT) {
    case HV_FUN_STATIC:
    case HV_THUNK_STATIC:
        return pointer;
    case HV_IND_STATIC:
        return read_constant_word(names, closure, names->program->layout.header_words + SAVED_INFO);
    default:
        return 0;
    }
}

static bool find_static(struct hv_names *names, hv_addr closure, struct hv_origin *out)
{
    hv_addr code = get_static_info_pointer(names, closure);
    bool has_location = code && find_exact_origin(names, code, code, out) && has_name_or_file(out);
    struct hv_symbol symbol = hv_symbols_find_at(names->program->symbols, closure);
    struct hv_origin symbol_origin = {.source = HV_ORIGIN_SYMBOL};
    if (symbol.addr != closure || !hv_demangle_symbol(symbol.name, names->strings, &symbol_origin))
        return has_location;
    if (has_location) {
        symbol_origin.type = out->type;
        symbol_origin.file = out->file;
        symbol_origin.line = out->line;
    }
    *out = symbol_origin;
    return true;
}

static bool query_source(struct hv_names *names, hv_addr addr, struct hv_origin *out)
{
    struct hv_source *source = names->program->source;
    HV_LOCK(&names->program->lock);
    const struct hv_origin *origin =
        source->methods->find_origin ? source->methods->find_origin(source, addr) : nullptr;
    if (origin)
        *out = *origin;
    return origin;
}

static const struct hv_origin *look_up_origin(struct hv_names *names, enum lookup_kind kind,
                                              hv_addr addr)
{
    static bool (*const finders[LOOKUP_KIND_COUNT])(struct hv_names *, hv_addr,
                                                    struct hv_origin *) = {
        [INFO] = find_info,
        [COST_CENTRES] = find_in_cost_centres,
        [STATIC_CLOSURE] = find_static,
        [CODE] = find_code,
    };
    if (!addr)
        return nullptr;
    HV_LOCK(&names->lock);
    void *result = nullptr;
    if (g_hash_table_lookup_extended(names->origins[kind], GSIZE_TO_POINTER(addr), nullptr,
                                     &result))
        return result;
    struct hv_origin origin = {};
    if (hv_source_has_capability(names->program->source, HV_CAP_RUNTIME)
            ? finders[kind](names, addr, &origin)
            : query_source(names, addr, &origin))
        result = g_memdup2(&origin, sizeof origin);
    g_hash_table_insert(names->origins[kind], GSIZE_TO_POINTER(addr), result);
    return result;
}

const struct hv_origin *hv_names_find_origin(struct hv_names *names, hv_addr info,
                                             hv_addr cost_centres)
{
    const struct hv_origin *code = look_up_origin(names, INFO, info);
    const struct hv_origin *centre = look_up_origin(names, COST_CENTRES, cost_centres);
    if (code && code->source == HV_ORIGIN_APPLICATION)
        code = nullptr;
    if (!code || !centre)
        return code ? code : centre;
    bool is_exact = code->source != HV_ORIGIN_NEAR_SYMBOL && has_name_or_file(code);
    /* A cost centre with no location is the one that all of a module's CAFs share. */
    return is_exact && (code->source == HV_ORIGIN_IPE || !centre->file) ? code : centre;
}

const struct hv_origin *hv_names_find_application(struct hv_names *names, hv_addr info)
{
    const struct hv_origin *origin = look_up_origin(names, INFO, info);
    return origin && origin->source == HV_ORIGIN_APPLICATION ? origin : nullptr;
}

const struct hv_origin *hv_names_find_static(struct hv_names *names, hv_addr addr)
{
    return look_up_origin(names, STATIC_CLOSURE, addr);
}

const struct hv_origin *hv_names_find_code(struct hv_names *names, hv_addr ip)
{
    return look_up_origin(names, CODE, ip);
}

bool hv_names_is_info_map_entry(struct hv_names *names, hv_addr addr)
{
    HV_LOCK(&names->lock);
    const struct hv_ipe *map = get_map_at(names, addr);
    return map && hv_ipe_contains(map, addr);
}

/* The main package's symbol if there is one, and otherwise one from each package that has it. */
static GArray *find_binding(struct hv_names *names, const char *module, const char *name)
{
    g_autofree char *encoded_module = hv_z_encode(module);
    g_autofree char *encoded_name = hv_z_encode(name);
    g_autofree char *suffix =
        g_strconcat("_", encoded_module, "_", encoded_name, "_closure", nullptr);
    g_autoptr(GArray) candidates = hv_symbols_find_by_suffix(names->program->symbols, suffix + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *matches = g_array_new(false, false, sizeof(struct hv_symbol));
    HV_EACH (struct hv_symbol, symbol, candidates) {
        if (g_str_equal(symbol->name, suffix + 1))
            return g_array_append_vals(g_array_set_size(matches, 0), symbol, 1);
        /* An executable can contain a copy of a library's closure, and the copy is the one in
         * use. */
        if (g_str_has_suffix(symbol->name, suffix) && g_hash_table_add(seen, (void *)symbol->name))
            g_array_append_vals(matches, symbol, 1);
    }
    return matches;
}

static GArray *query_source_binding(struct hv_names *names, const char *module, const char *name)
{
    struct hv_source *source = names->program->source;
    struct hv_symbol symbol = {.addr = source->methods->find_binding
                                           ? source->methods->find_binding(source, module, name)
                                           : 0};
    return g_array_append_vals(g_array_new(false, false, sizeof symbol), &symbol, symbol.addr != 0);
}

static struct hv_error *create_ambiguity_error(const char *qualified, const GArray *matches)
{
    g_autoptr(GString) list = g_string_new(nullptr);
    HV_EACH (struct hv_symbol, symbol, matches)
        g_string_append_printf(list, "\n  %#" PRIx64 " is %s", symbol->addr, symbol->name);
    return hv_error_new(HV_NOT_FOUND, "several packages have a %s; give its address instead:%s",
                        qualified, list->str);
}

/* Up to three bindings called `name`, in any module, as a new string; nullptr if there are none. */
static char *suggest_bindings(struct hv_names *names, const char *name)
{
    constexpr unsigned MAX_SUGGESTION_COUNT = 3;
    if (!hv_source_has_capability(names->program->source, HV_CAP_RUNTIME))
        return nullptr;
    g_autofree char *encoded = hv_z_encode(name);
    g_autofree char *suffix = g_strconcat("_", encoded, "_closure", nullptr);
    g_autoptr(GArray) symbols = hv_symbols_find_by_suffix(names->program->symbols, suffix);
    const char *suggestions[MAX_SUGGESTION_COUNT + 1] = {};
    unsigned suggestion_count = 0;
    HV_EACH (const struct hv_symbol, symbol, symbols) {
        struct hv_origin origin;
        if (suggestion_count == MAX_SUGGESTION_COUNT ||
            !hv_demangle_symbol(symbol->name, names->strings, &origin) ||
            !g_str_equal(origin.name, name))
            continue;
        g_autofree char *qualified = g_strconcat(origin.module, ".", name, nullptr);
        if (!g_strv_contains(suggestions, qualified))
            suggestions[suggestion_count++] =
                g_string_chunk_insert_const(names->strings, qualified);
    }
    return suggestion_count ? g_strjoinv(", ", (char **)suggestions) : nullptr;
}

struct hv_error *hv_names_find_binding(struct hv_names *names, const char *qualified, hv_addr *out)
{
    const char *name =
        g_utf8_validate(qualified, -1, nullptr) ? hv_skip_module_prefix(qualified) : nullptr;
    if (!name)
        return hv_error_new(HV_USAGE, "%s is not a binding with its module, such as App.cache",
                            qualified);
    HV_LOCK(&names->lock);
    GArray *matches = g_hash_table_lookup(names->bindings, qualified);
    if (!matches) {
        g_autofree char *module = g_strndup(qualified, name - 1 - qualified);
        matches = hv_source_has_capability(names->program->source, HV_CAP_RUNTIME)
                      ? find_binding(names, module, name)
                      : query_source_binding(names, module, name);
        g_hash_table_insert(names->bindings, g_strdup(qualified), matches);
    }
    if (matches->len > 1)
        return create_ambiguity_error(qualified, matches);
    g_autofree char *suggestions = matches->len ? nullptr : suggest_bindings(names, name);
    if (suggestions)
        return hv_error_new(HV_NOT_FOUND, "%s has no exported binding %s, but it has %s",
                            names->program->source->name, qualified, suggestions);
    if (!matches->len)
        return hv_error_new(HV_NOT_FOUND,
                            "%s has no symbol for %s: only exported top-level bindings in an "
                            "unstripped program have one; export it, or find its value with "
                            "con:NAME, and a record's field with con:NAME/FIELD",
                            names->program->source->name, qualified);
    *out = g_array_index(matches, struct hv_symbol, 0).addr;
    return nullptr;
}
