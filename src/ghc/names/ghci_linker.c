#include "ghc/names/ghci_linker.h"

#include "ghc/ghci/compiler_heap.h"
#include "ghc/names/names.h"
#include "target/elf/symbols.h"

static bool is_linker_library(const struct hv_region *region)
{
    return region->path && strstr(region->path, "/libHSghci-");
}

bool hv_linker_is_present(const struct hv_memory *memory)
{
    for (guint i = 0; i < memory->regions->len; i++)
        if (is_linker_library(memory->regions->pdata[i]))
            return true;
    return false;
}

hv_addr hv_linker_find_static_instance(struct hv_program *program, hv_addr info)
{
    struct hv_memory *memory = program->source->memory;
    const struct hv_module *module =
        program->source->build.version >= 902 && hv_linker_is_present(memory)
            ? hv_symbols_find_module(program->symbols, info)
            : nullptr;
    if (!module)
        return 0;
    struct hv_section data = hv_module_get_section(module, ".data");
    hv_addr start = hv_untag(data.start + 7);
    size_t count = data.end > start ? (data.end - start) / 8 : 0;
    const uint64_t *words = count ? hv_memory_get_bytes(memory, start, 8 * count) : nullptr;
    for (size_t i = 0; words && i < count; i++)
        if (words[i] == info)
            return start + 8 * i;
    return 0;
}

/* Lazy references. createBCOs, in GHCi.CreateBCO, ties the knot between the bindings of a module
 * with fixIO, so each refers to another through the thunk `array ! n`. Until one of those is
 * entered the array is a thunk too, and the bindings are in the list in fixIO's MVar. */

static bool is_linker_code(struct hv_program *program, hv_addr info)
{
    if (!hv_source_has_capability(program->source, HV_CAP_RUNTIME)) {
        const struct hv_origin *origin = hv_names_find_origin(program->names, info, 0);
        return origin && g_strcmp0(origin->module, "GHCi.CreateBCO") == 0;
    }
    const struct hv_region *code = hv_memory_find_region(program->source->memory, info);
    return code && is_linker_library(code);
}

static bool follow_pointer(struct hv_reader *reader, uint64_t pointer, struct hv_closure *out,
                           GHashTable *path)
{
    g_hash_table_add(path, GSIZE_TO_POINTER(hv_untag(pointer)));
    return !hv_closure_load_value(reader, hv_untag(pointer), out);
}

static hv_addr get_list_element(struct hv_reader *reader, uint64_t list, uint64_t index,
                                GHashTable *path)
{
    struct hv_closure cell;
    for (uint64_t i = 0; i <= index; i++, list = hv_closure_get_payload(&cell)[1])
        if (!follow_pointer(reader, list, &cell, path) || !hv_closure_is_named(&cell, ":") ||
            cell.info->record.ptrs != 2)
            return 0;
    return hv_untag(hv_closure_get_payload(&cell)[0]);
}

/* The reader may have loaded only the start of the array. */
static hv_addr get_array_element(struct hv_reader *reader, const struct hv_closure *array,
                                 uint64_t index)
{
    struct hv_span body = hv_closure_get_body(array);
    hv_addr element_addr = array->addr + 8 * (body.words - array->words + index);
    uint64_t element;
    return index < body.count &&
                   hv_memory_read_word(reader->program->source->memory, element_addr, &element)
               ? hv_untag(element)
               : 0;
}

static hv_addr find_binding_by_index(struct hv_reader *reader, struct hv_closure current,
                                     uint64_t index, GHashTable *path)
{
    constexpr int MAX_STEP_COUNT = 6;
    constexpr uint32_t MVAR_VALUE = 2;
    for (int step_count = 0; step_count < MAX_STEP_COUNT; step_count++) {
        const struct hv_info *info = current.info;
        if (info->class == HV_CLASS_ARRAY)
            return get_array_element(reader, &current, index);
        if (!info->size_words || !info->record.ptrs)
            return 0;
        if (info->class == HV_CLASS_MUTABLE && info->record.ptrs > MVAR_VALUE)
            return get_list_element(reader, hv_closure_get_payload(&current)[MVAR_VALUE], index,
                                    path);
        /* An Array has its bounds first. The thunk for one also points to a list of the code. */
        struct hv_closure next = current;
        for (uint32_t i = 0; i < info->record.ptrs; i++) {
            struct hv_closure field;
            if (follow_pointer(reader, hv_closure_get_payload(&current)[i], &field, path) &&
                (field.info->class != HV_CLASS_CONSTRUCTOR || hv_closure_is_named(&field, "Array")))
                next = field;
        }
        current = next;
    }
    return 0;
}

void hv_linker_resolve(struct hv_reader *reader, struct hv_closure *closure, GHashTable *path)
{
    uint64_t index = hv_closure_get_word(closure, 0);
    if (index >= HV_MAX_GHCI_NAMES || !is_linker_code(reader->program, closure->info->record.addr))
        return;
    g_hash_table_add(path, GSIZE_TO_POINTER(closure->addr));
    hv_addr addr = find_binding_by_index(reader, *closure, index, path);
    struct hv_closure binding;
    if (addr && follow_pointer(reader, addr, &binding, path))
        *closure = binding;
}

/* Names. The linker's state has a map from each Name to a ForeignPtr, which wraps a stable pointer
 * to the binding. That state is reachable from GHCi's main thread, through its session. */

/* GHC 9.2 renamed the state, and later releases keep the maps in a LinkerEnv, its first field. */
static enum hv_search_action find_state(void *state, const struct hv_closure *closure)
{
    static const char *const names[] = {"PersistentLinkerState", "LoaderState", nullptr};
    if (!hv_closure_is_one_of(closure, names))
        return HV_SEARCH_SKIP;
    *(struct hv_closure *)state = *closure;
    return HV_SEARCH_STOP;
}

/* The state can be a thunk over an older one, but unloading forces it. The older state's entries
 * are still valid: its ForeignPtrs prevent the reuse of their stable pointers. */
hv_addr hv_linker_find_table(struct hv_reader *reader, enum hv_linker_table table)
{
    constexpr size_t MAX_SEARCHED_CLOSURES = 4096;
    struct hv_closure state, field;
    if (!hv_compiler_search_session(reader, MAX_SEARCHED_CLOSURES, find_state, &state))
        return 0;
    if (hv_closure_load_field(reader, &state, 0, &field) &&
        hv_closure_is_named(&field, "LinkerEnv"))
        state = field;
    return hv_closure_load_field(reader, &state, table, &field) ? field.addr : 0;
}

/* A Name is its sort, an OccName and a SrcSpan. Only an external one comes from the user. */
static struct hv_origin read_name(struct hv_reader *reader, const struct hv_closure *name)
{
    struct hv_origin origin = {HV_ORIGIN_SYMBOL};
    struct hv_closure part, file;
    if (!hv_closure_is_named(name, "Name") || !hv_closure_load_field(reader, name, 0, &part) ||
        !hv_closure_is_named(&part, "External"))
        return origin;
    origin.name = hv_compiler_read_name(reader, name);
    /* The wrapper that evaluates the strict fields of the constructor P is "$WP". */
    if (origin.name && g_str_has_prefix(origin.name, "$W") && origin.name[2])
        origin.name += 2;

    if (!hv_closure_load_last_field(reader, name, &part) ||
        !hv_closure_load_field(reader, &part, 0, &part) ||
        !hv_closure_is_named(&part, "RealSrcSpan'") ||
        !hv_closure_load_field(reader, &part, 0, &file))
        return origin;
    const char *path = hv_compiler_read_fast_string(reader, &file);
    if (path && *path != '<') {
        origin.file = path;
        origin.line = (uint32_t)hv_closure_get_word(&part, 0);
    }
    return origin;
}

struct binding_search {
    struct hv_reader *reader;
    GHashTable *stable_pointers; /* Addresses, by the number of their stable pointer. */
    GHashTable *addresses;
    hv_binding_fn *visit;
    void *data;
};

/* At the prompt, `let f x = ...` binds f to a PAP with no arguments, which is identified by its
 * function. */
static hv_addr get_bound_closure(const struct binding_search *search,
                                 const struct hv_closure *reference)
{
    void *addr = g_hash_table_lookup(search->stable_pointers,
                                     GSIZE_TO_POINTER(hv_closure_get_word(reference, 0)));
    struct hv_closure closure;
    if (!hv_closure_is_named(reference, "ForeignPtr") ||
        hv_closure_load_value(search->reader, GPOINTER_TO_SIZE(addr), &closure))
        return 0;
    struct hv_span arguments = hv_closure_get_body(&closure);
    return closure.info->record.type == HV_PAP && !arguments.count ? hv_untag(arguments.words[-1])
                                                                   : closure.addr;
}

static void match_binding(void *data, const struct hv_closure *tip)
{
    const struct binding_search *search = data;
    struct hv_closure pair, name, reference;
    if (!hv_closure_load_field(search->reader, tip, 0, &pair) ||
        !hv_closure_load_field(search->reader, &pair, 1, &reference))
        return;
    hv_addr addr = get_bound_closure(search, &reference);
    if ((!search->addresses || g_hash_table_contains(search->addresses, GSIZE_TO_POINTER(addr))) &&
        hv_closure_load_field(search->reader, &pair, 0, &name))
        search->visit(search->data, addr, &name);
}

void hv_linker_visit_bindings(struct hv_reader *reader, GHashTable *addresses, hv_binding_fn *visit,
                              void *data)
{
    hv_addr bindings = hv_linker_find_table(reader, HV_LINKER_CLOSURES);
    if (!bindings)
        return;
    g_autoptr(GHashTable) stable_pointers = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const struct hv_root, root, reader->program->capture->roots)
        if (root->kind == HV_ROOT_STABLE)
            g_hash_table_insert(stable_pointers, GSIZE_TO_POINTER(root->number),
                                GSIZE_TO_POINTER(root->addr));
    hv_compiler_visit_map(
        reader, bindings, match_binding,
        &(struct binding_search){reader, stable_pointers, addresses, visit, data});
}

/* Of two names for one closure, prefers the one from a file, and then the alphabetically first. */
static bool is_preferred_name(const struct hv_origin *origin, const struct hv_origin *other)
{
    if (!origin->name || g_str_equal(origin->name, "it"))
        return false;
    return !other || (!origin->file != !other->file ? origin->file != nullptr
                                                    : strcmp(origin->name, other->name) < 0);
}

static void index_binding(void *data, hv_addr addr, const struct hv_closure *name)
{
    GHashTable *index = data;
    GArray *names = g_hash_table_lookup(index, GSIZE_TO_POINTER(addr));
    if (!names)
        g_hash_table_insert(index, GSIZE_TO_POINTER(addr),
                            names = g_array_new(false, false, sizeof *name));
    g_array_append_vals(names, name, 1);
}

GHashTable *hv_linker_index_bindings(struct hv_reader *reader)
{
    GHashTable *index =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);
    if (hv_source_has_capability(reader->program->source, HV_CAP_FULL_HEAP))
        hv_linker_visit_bindings(reader, nullptr, index_binding, index);
    return index;
}

bool hv_linker_read_name(struct hv_reader *reader, GHashTable *index, hv_addr addr,
                         struct hv_origin *out)
{
    /* A partial snapshot has no linker state, but stores the names that its views use. */
    if (!hv_source_has_capability(reader->program->source, HV_CAP_FULL_HEAP)) {
        const struct hv_origin *saved = hv_names_find_static(reader->program->names, addr);
        if (saved)
            *out = *saved;
        return saved;
    }
    const GArray *names = g_hash_table_lookup(index, GSIZE_TO_POINTER(addr));
    bool is_found = false;
    for (guint i = 0; names && i < names->len; i++) {
        struct hv_origin origin = read_name(reader, &g_array_index(names, struct hv_closure, i));
        if (is_preferred_name(&origin, is_found ? out : nullptr)) {
            *out = origin;
            is_found = true;
        }
    }
    return is_found;
}
