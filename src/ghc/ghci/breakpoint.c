#include "ghc/ghci/breakpoint.h"

#include "base/limits.h"
#include "ghc/closure/buffer_contents.h"
#include "ghc/closure/bytecode.h"
#include "ghc/ghci/compiler_heap.h"

constexpr size_t MAX_SEARCHED_CLOSURES = 1 << 20;

/* The pointers of a ModBreaks (GHC.ByteCode.Types). */
enum { BREAK_ARRAY, SPANS, VARIABLE_NAMES, DECLARATIONS, COST_CENTRES, BREAK_INFOS };

/* A variable's offset counts the return address and the BCO of its frame. */
constexpr uint64_t FRAME_HEADER_WORDS = 2;

struct hv_breakpoint_tables {
    struct hv_reader *reader;
    GHashTable *modules; /* A copy of each ModBreaks closure, by the address of its break array. */
};

struct hv_breakpoint_tables *hv_breakpoint_tables_new(struct hv_reader *reader)
{
    return g_memdup2(&(struct hv_breakpoint_tables){reader}, sizeof(struct hv_breakpoint_tables));
}

void hv_breakpoint_tables_free(struct hv_breakpoint_tables *tables)
{
    if (tables)
        g_clear_pointer(&tables->modules, g_hash_table_unref);
    g_free(tables);
}

/* The break array is a ForeignPtr, whose address is a StablePtr to a box around the array. */
static void add_module(struct hv_breakpoint_tables *tables, const struct hv_closure *module)
{
    struct hv_reader *reader = tables->reader;
    struct hv_closure reference, array;
    if (!hv_closure_load_field(reader, module, BREAK_ARRAY, &reference) ||
        !hv_closure_is_named(&reference, "ForeignPtr"))
        return;
    HV_EACH (const struct hv_root, root, reader->program->capture->roots)
        if (root->kind == HV_ROOT_STABLE && root->number == hv_closure_get_word(&reference, 0) &&
            !hv_closure_load_value(reader, root->addr, &array) &&
            hv_closure_load_field(reader, &array, 0, &array))
            g_hash_table_insert(tables->modules, (void *)array.addr,
                                g_memdup2(module, sizeof *module));
}

static enum hv_search_action visit_linkables(void *data, const struct hv_closure *closure)
{
    static const char *const parents[] = {
        "HomeModLinkable", "Just", "LM", "Linkable", ":", ":|", "BCOs", "CompiledByteCode", nullptr,
    };
    if (hv_closure_is_named(closure, "ModBreaks"))
        add_module(data, closure);
    return hv_closure_is_one_of(closure, parents) ? HV_SEARCH_EXPAND : HV_SEARCH_SKIP;
}

static enum hv_search_action visit_session(void *data, const struct hv_closure *closure)
{
    const struct hv_breakpoint_tables *tables = data;
    if (!hv_closure_is_named(closure, "HomeModInfo"))
        return hv_compiler_leads_to_home_modules(closure) ? HV_SEARCH_EXPAND : HV_SEARCH_SKIP;
    struct hv_closure linkable;
    if (hv_closure_load_last_field(tables->reader, closure, &linkable))
        hv_compiler_search(tables->reader, linkable.addr, MAX_SEARCHED_CLOSURES, visit_linkables,
                           data);
    return HV_SEARCH_SKIP;
}

static const struct hv_closure *find_module(struct hv_breakpoint_tables *tables, hv_addr array)
{
    if (!tables->modules) {
        tables->modules = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
        hv_compiler_search_session(tables->reader, MAX_SEARCHED_CLOSURES, visit_session, tables);
    }
    return g_hash_table_lookup(tables->modules, (void *)array);
}

/* Loads element `index` of the Array in pointer `field` of `module`. */
static bool load_element(struct hv_reader *reader, const struct hv_closure *module, uint32_t field,
                         uint32_t index, struct hv_closure *out)
{
    struct hv_closure array;
    uint64_t max_array_words = reader->max_array_words;
    reader->max_array_words = (uint64_t)index + 1;
    bool is_loaded = hv_closure_load_field(reader, module, field, &array) &&
                     hv_closure_is_named(&array, "Array") &&
                     hv_closure_load_last_field(reader, &array, &array) &&
                     array.info->class == HV_CLASS_ARRAY;
    reader->max_array_words = max_array_words;
    struct hv_span elements = is_loaded ? hv_closure_get_body(&array) : (struct hv_span){};
    return index < elements.count &&
           !hv_closure_load_value(reader, hv_untag(elements.words[index]), out);
}

/* The words of an IntMap's Bin are a prefix and a mask, and the word of a Tip is its key. */
static bool load_break_info(struct hv_reader *reader, const struct hv_closure *module, uint32_t key,
                            struct hv_closure *out)
{
    constexpr int MAX_DEPTH = 64;
    bool is_loaded = hv_closure_load_field(reader, module, BREAK_INFOS, out);
    for (int depth = 0; is_loaded && depth < MAX_DEPTH && hv_closure_is_named(out, "Bin"); depth++)
        is_loaded = hv_closure_load_field(reader, out, !!(key & hv_closure_get_word(out, 1)), out);
    return is_loaded && hv_closure_is_named(out, "Tip") && hv_closure_get_word(out, 0) == key &&
           hv_closure_load_field(reader, out, 0, out) && hv_closure_is_named(out, "CgBreakInfo");
}

static bool read_span(struct hv_reader *reader, const struct hv_closure *module, uint32_t tick,
                      struct hv_breakpoint *out)
{
    struct hv_closure span, file;
    if (!load_element(reader, module, SPANS, tick, &span) ||
        !hv_closure_load_field(reader, &span, 0, &span) ||
        !hv_closure_is_named(&span, "RealSrcSpan'") ||
        !hv_closure_load_field(reader, &span, 0, &file))
        return false;
    out->span =
        (struct hv_source_span){hv_closure_get_word(&span, 0), hv_closure_get_word(&span, 1),
                                hv_closure_get_word(&span, 2), hv_closure_get_word(&span, 3)};
    out->file = hv_compiler_read_fast_string(reader, &file);
    return out->file;
}

static const char *read_declaration(struct hv_reader *reader, const struct hv_closure *module,
                                    uint32_t tick)
{
    struct hv_closure list;
    g_autoptr(GArray) names = load_element(reader, module, DECLARATIONS, tick, &list)
                                  ? hv_closure_load_list(reader, &list)
                                  : nullptr;
    if (!names || !names->len)
        return nullptr;
    g_autoptr(GString) text = g_string_new(nullptr);
    HV_EACH (const struct hv_closure, name, names) {
        struct hv_char_cursor characters = {reader, name->addr};
        g_string_append(text, text->len ? "." : "");
        for (gunichar character;
             text->len < HV_MAX_NAME_BYTES && hv_char_cursor_next(&characters, &character);)
            g_string_append_unichar(text, character);
        if (!characters.at_nil)
            return nullptr;
    }
    return hv_string_intern(text->str);
}

/* `cgb_vars`, the last pointer but one of a CgBreakInfo, is parallel to the tick's names. Each
 * element is Nothing, or Just a pair of a variable and its offset. */
static void read_variables(struct hv_reader *reader, const struct hv_closure *module,
                           struct hv_break_indexes indexes, struct hv_breakpoint *out)
{
    struct hv_closure list, info, offset;
    if (!load_element(reader, module, VARIABLE_NAMES, indexes.tick, &list) ||
        !load_break_info(reader, module, indexes.info, &info))
        return;
    g_autoptr(GArray) names = hv_closure_load_list(reader, &list);
    g_autoptr(GArray) slots = hv_closure_load_list_field(reader, &info, info.info->record.ptrs - 2);
    if (!names || !slots || names->len != slots->len)
        return;
    for (guint i = 0; i < slots->len && out->variable_count < HV_MAX_BREAKPOINT_VARIABLES; i++) {
        const char *name =
            hv_compiler_read_name(reader, &g_array_index(names, struct hv_closure, i));
        if (!name ||
            !hv_closure_load_field(reader, &g_array_index(slots, struct hv_closure, i), 0,
                                   &offset) ||
            !hv_closure_load_field(reader, &offset, 1, &offset) ||
            offset.info->class != HV_CLASS_CONSTRUCTOR)
            continue;
        uint64_t word = hv_closure_get_word(&offset, 0);
        word = hv_closure_is_named(&offset, "W16#") ? (uint16_t)word : word;
        if (word >= FRAME_HEADER_WORDS)
            out->variables[out->variable_count++] =
                (struct hv_breakpoint_variable){name, word - FRAME_HEADER_WORDS};
    }
}

bool hv_breakpoint_read(struct hv_breakpoint_tables *tables, const struct hv_closure *bco,
                        struct hv_breakpoint *out)
{
    struct hv_reader *reader = tables->reader;
    const struct hv_source *source = reader->program->source;
    struct hv_bytecode bytecode;
    if (!hv_bytecode_decode(reader, bco, &bytecode) ||
        bytecode.break_info >= bytecode.pointers.count)
        return false;
    uint64_t size_bytes = bytecode.code.end - bytecode.code.start;
    const uint16_t *code = hv_memory_get_bytes(source->memory, bytecode.code.start, size_bytes);
    struct hv_break_indexes indexes;
    if (!hv_bytecode_decode_break_indexes(&source->build, code, size_bytes / 2, &indexes))
        return false;
    const struct hv_closure *module =
        find_module(tables, hv_untag(bytecode.pointers.words[bytecode.break_info]));
    *out = (struct hv_breakpoint){};
    if (!module || !read_span(reader, module, indexes.tick, out))
        return false;
    out->declaration = read_declaration(reader, module, indexes.tick);
    read_variables(reader, module, indexes, out);
    return true;
}
