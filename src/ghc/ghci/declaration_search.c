#include "ghc/ghci/declaration_search.h"

#include "ghc/ghci/compiler_heap.h"

constexpr size_t MAX_SEARCHED_CLOSURES = 1 << 20;

struct search {
    struct hv_reader *reader;
    GHashTable *names;
    GHashTable *modules; /* The set of the names of their modules. */
    hv_declaration_fn *visit;
    void *data;
    struct hv_closure scope;
};

static enum hv_search_action continue_search(const struct search *search)
{
    return g_hash_table_size(search->names) ? HV_SEARCH_SKIP : HV_SEARCH_STOP;
}

static void match_declaration(const struct search *search, const struct hv_closure *closure)
{
    struct hv_declaration declaration = {*closure, .scope = search->scope};
    void *value;
    if (hv_closure_load_field(search->reader, closure, 0, &declaration.name) &&
        g_hash_table_steal_extended(search->names, (void *)declaration.name.addr, nullptr, &value))
        search->visit(search->data, &declaration, value);
}

static enum hv_search_action visit_declarations(void *data, const struct hv_closure *closure)
{
    static const char *const parents[] = {
        ":",      "ATyCon",    "AlgTyCon",    "TyCon", "DataTyCon", "(,)",
        "Tuple2", "IfaceData", "IfDataTyCon", "AnId",  nullptr,
    };
    static const char *const declarations[] = {"MkData", "IfCon", "Id", "IfaceId", nullptr};
    struct search *search = data;
    if (hv_closure_is_one_of(closure, declarations)) {
        match_declaration(search, closure);
        return continue_search(search);
    }
    return closure->addr == search->scope.addr || closure->info->class == HV_CLASS_THUNK ||
                   hv_closure_is_one_of(closure, parents)
               ? HV_SEARCH_EXPAND
               : HV_SEARCH_SKIP;
}

/* False only if the interface is known to be of another module, which saves searching it. */
static bool is_requested_interface(const struct search *search, const struct hv_closure *interface)
{
    struct hv_closure module;
    if (!hv_closure_load_field(search->reader, interface, 0, &module) ||
        !hv_closure_is_named(&module, "Module") ||
        !hv_closure_load_last_field(search->reader, &module, &module))
        return true;
    const char *name = hv_compiler_read_fast_string(search->reader, &module);
    return !name || g_hash_table_contains(search->modules, name);
}

static enum hv_search_action visit_session(void *data, const struct hv_closure *closure)
{
    struct search *search = data;
    /* GHC 9.12 renamed ModIface, and 9.14 moved its declarations to an IfacePublic. */
    bool is_interface = hv_closure_is_named(closure, "ModIface") ||
                        hv_closure_is_named(closure, "IfacePublic") ||
                        (hv_closure_is_named(closure, "PrivateModIface") &&
                         search->reader->program->source->build.version < 914);
    if (is_interface ? is_requested_interface(search, closure)
                     : hv_closure_is_named(closure, "InteractiveContext")) {
        search->scope = *closure;
        hv_compiler_search(search->reader, closure->addr, MAX_SEARCHED_CLOSURES, visit_declarations,
                           search);
        return continue_search(search);
    }
    return !is_interface && (hv_compiler_leads_to_home_modules(closure) ||
                             hv_closure_is_named(closure, "PrivateModIface"))
               ? HV_SEARCH_EXPAND
               : HV_SEARCH_SKIP;
}

void hv_compiler_find_declarations(struct hv_reader *reader, GHashTable *names,
                                   hv_declaration_fn *visit, void *data)
{
    g_autoptr(GHashTable) modules = g_hash_table_new(nullptr, nullptr);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *addr; g_hash_table_iter_next(&iterator, &addr, nullptr);) {
        struct hv_closure name;
        if (!hv_closure_load(reader, (hv_addr)addr, &name))
            g_hash_table_add(modules, (void *)hv_compiler_read_module(reader, &name));
    }
    if (g_hash_table_size(names))
        hv_compiler_search_session(reader, MAX_SEARCHED_CLOSURES, visit_session,
                                   &(struct search){reader, names, modules, visit, data});
}
