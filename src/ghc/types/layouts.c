#include "ghc/types/layouts.h"

#include "ghc/ghci/ghci_layouts.h"
#include "ghc/types/layout_resolver.h"
#include "ghc/types/layout_search.h"

/* The outcome of a load for one info table. It outlives the `struct hv_info`. */
struct outcome {
    struct hv_info_record record;
    const struct hv_constructor_layout *layout;
    char *failure;
};

struct hv_layout_resolver {
    struct hv_layout_provider providers[HV_LAYOUT_PROVIDER_COUNT];
    struct hv_layout_search *search; /* nullptr if there are no files to search. */
    GHashTable *outcomes;            /* By info pointer. */
    struct hv_monitor monitor;
    bool no_types, has_reported;
};

static void free_outcome(void *data)
{
    struct outcome *outcome = data;
    g_free(outcome->failure);
    g_free(outcome);
}

struct hv_layout_resolver *hv_layout_resolver_new(void)
{
    struct hv_layout_resolver *resolver = g_new0(struct hv_layout_resolver, 1);
    resolver->outcomes = g_hash_table_new_full(nullptr, nullptr, nullptr, free_outcome);
    return resolver;
}

void hv_layout_resolver_free(struct hv_layout_resolver *resolver)
{
    if (!resolver)
        return;
    for (size_t i = 0; i < HV_LAYOUT_PROVIDER_COUNT; i++)
        if (resolver->providers[i].free)
            resolver->providers[i].free(resolver->providers[i].data);
    hv_layout_search_free(resolver->search);
    g_hash_table_unref(resolver->outcomes);
    g_free(resolver);
}

static const struct hv_constructor_layout *query_provider(const struct hv_layout_resolver *resolver,
                                                          enum hv_layout_provider_kind kind,
                                                          const struct hv_info *info)
{
    const struct hv_layout_provider *provider = &resolver->providers[kind];
    const struct hv_constructor_layout *layout =
        provider->find ? provider->find(provider->data, info) : nullptr;
    const struct hv_info_record *record = &info->record;
    return layout && hv_constructor_layout_matches(layout, record->ptrs, record->nptrs, record->tag)
               ? layout
               : nullptr;
}

/* The runtime's own constructors have no package, and a class's dictionary has no fields to name.
 * Where a snapshot has omitted the unpacked words, a layout would show zeros as values. */
static bool can_have_layout(const struct hv_info *info)
{
    return info->class == HV_CLASS_CONSTRUCTOR && *info->package &&
           !g_str_has_prefix(info->name, "C:") && !info->record.has_omitted_words;
}

bool hv_package_is_wired_in(const char *package)
{
    static const char *const PACKAGES[] = {"ghc-prim", "ghc-bignum",       "ghc-internal",
                                           "base",     "integer-wired-in", nullptr};
    return g_strv_contains(PACKAGES, package);
}

/* GHCi can unload code, and put another info table at its address. Descriptions are interned. */
static const struct outcome *find_outcome(const struct hv_layout_resolver *resolver,
                                          const struct hv_info_record *record)
{
    const struct outcome *outcome = g_hash_table_lookup(resolver->outcomes, (void *)record->addr);
    return outcome && outcome->record.constructor == record->constructor &&
                   outcome->record.ptrs == record->ptrs && outcome->record.nptrs == record->nptrs &&
                   outcome->record.tag == record->tag
               ? outcome
               : nullptr;
}

static bool has_ghci_provider(const struct hv_layout_resolver *resolver)
{
    return !resolver->no_types && resolver->providers[HV_LAYOUT_PROVIDER_GHCI].find;
}

void hv_layout_resolver_attach(const struct hv_layout_resolver *resolver, struct hv_info *info)
{
    if (!can_have_layout(info))
        return;
    const struct outcome *outcome = find_outcome(resolver, &info->record);
    const struct hv_constructor_layout *layout =
        outcome ? outcome->layout : query_provider(resolver, HV_LAYOUT_PROVIDER_SNAPSHOT, info);
    bool can_load = !outcome && (resolver->search || has_ghci_provider(resolver));
    if (!layout && !outcome && (!can_load || hv_package_is_wired_in(info->package)))
        layout = query_provider(resolver, HV_LAYOUT_PROVIDER_BUILTIN, info);
    info->constructor_layout = layout;
    info->is_layout_pending = !layout && can_load;
    if (layout)
        info->record.nullary = layout->is_nullary && info->record.nptrs == 1;
}

static void attach_missing_layouts(struct hv_program *program)
{
    for (unsigned i = 0; i < program->infos->len; i++) {
        struct hv_info *info = program->infos->pdata[i];
        if (!info->constructor_layout)
            hv_layout_resolver_attach(program->layout_resolver, info);
    }
}

void hv_program_set_layout_provider(struct hv_program *program, enum hv_layout_provider_kind kind,
                                    struct hv_layout_provider provider)
{
    program->layout_resolver->providers[kind] = provider;
    attach_missing_layouts(program);
}

struct hv_error *hv_program_configure_layouts(struct hv_program *program,
                                              const struct hv_heap_options *options)
{
    struct hv_layout_resolver *resolver = program->layout_resolver;
    resolver->monitor = options->monitor;
    resolver->no_types = options->no_types;
    if (hv_source_has_capability(program->source, HV_CAP_RUNTIME))
        resolver->providers[HV_LAYOUT_PROVIDER_GHCI] = hv_ghci_layouts_create_provider(program);
    bool has_files = hv_source_has_capability(program->source, HV_CAP_RUNTIME) ||
                     (options->type_paths && *options->type_paths);
    if (has_files && !options->no_types)
        HV_TRY(hv_layout_search_new(program->source, options->type_paths, options->path,
                                    &options->monitor, &resolver->search));
    attach_missing_layouts(program);
    return nullptr;
}

static GPtrArray *collect_pending(const struct hv_info *const *infos, size_t info_count)
{
    GPtrArray *pending = g_ptr_array_new();
    for (size_t i = 0; i < info_count; i++)
        if (infos[i] && infos[i]->is_layout_pending)
            g_ptr_array_add(pending, (void *)infos[i]);
    return pending;
}

static void record_outcome(struct hv_layout_resolver *resolver, struct hv_info *info,
                           const struct hv_constructor_layout *layout, char *failure)
{
    struct outcome outcome = {info->record, layout, failure};
    g_hash_table_insert(resolver->outcomes, (void *)info->record.addr,
                        g_memdup2(&outcome, sizeof outcome));
    hv_layout_resolver_attach(resolver, info);
}

/* A file can describe an older version of an interpreted module, so only GHCi is asked. */
static void load_interpreted_layouts(struct hv_program *program, const GPtrArray *infos)
{
    struct hv_layout_resolver *resolver = program->layout_resolver;
    const struct hv_layout_provider *provider = &resolver->providers[HV_LAYOUT_PROVIDER_GHCI];
    if (provider->prepare)
        provider->prepare(provider->data, (const struct hv_info *const *)infos->pdata, infos->len);
    for (unsigned i = 0; i < infos->len; i++) {
        struct hv_info *info = infos->pdata[i];
        if (!hv_info_is_interpreted(program, info))
            continue;
        const struct hv_constructor_layout *layout =
            query_provider(resolver, HV_LAYOUT_PROVIDER_GHCI, info);
        record_outcome(resolver, info, layout,
                       layout ? nullptr : g_strdup("its declaration could not be read from GHCi"));
    }
}

static struct hv_error *load_compiled_layouts(struct hv_layout_resolver *resolver,
                                              const GPtrArray *infos)
{
    g_autoptr(GArray) queries = hv_layout_queries_new();
    for (unsigned i = 0; i < infos->len; i++) {
        const struct hv_info *info = infos->pdata[i];
        struct hv_layout_query query = {info->package, info->module, info->name, &info->record};
        g_array_append_val(queries, query);
    }
    if (resolver->search && infos->len) {
        HV_TRY(hv_layout_search_run(resolver->search, HV_SEARCH_SUPPLIED, queries));
        HV_TRY(hv_layout_search_run(resolver->search, HV_SEARCH_DISCOVERED, queries));
    }
    for (unsigned i = 0; i < infos->len; i++) {
        struct hv_info *info = infos->pdata[i];
        struct hv_layout_query *query = &g_array_index(queries, struct hv_layout_query, i);
        record_outcome(resolver, info,
                       query->layout ?: query_provider(resolver, HV_LAYOUT_PROVIDER_BUILTIN, info),
                       g_steal_pointer(&query->failure));
    }
    return nullptr;
}

struct hv_error *hv_program_load_layouts(struct hv_program *program,
                                         const struct hv_info *const *infos, size_t info_count)
{
    g_autoptr(GPtrArray) pending = collect_pending(infos, info_count);
    load_interpreted_layouts(program, pending);
    g_autoptr(GPtrArray) compiled =
        collect_pending((const struct hv_info *const *)pending->pdata, pending->len);
    return load_compiled_layouts(program->layout_resolver, compiled);
}

/* An inspection of a GHCi also resolves the compiler's own constructors, and seldom shows them. */
enum load_cost : uint8_t { COST_NONE, COST_INTERFACE, COST_COMPILER_INTERFACE };

static enum load_cost get_load_cost(const struct hv_program *program, const struct hv_info *info)
{
    if (hv_info_is_interpreted(program, info))
        return COST_NONE;
    /* The unit is "ghc", or from GHC 9.8 "ghc-9.8.4-inplace". */
    const char *package = info->package;
    return g_str_equal(package, "ghc") ||
                   (g_str_has_prefix(package, "ghc-") && g_ascii_isdigit(package[4]))
               ? COST_COMPILER_INTERFACE
               : COST_INTERFACE;
}

struct hv_error *hv_program_load_first_layouts(struct hv_program *program, size_t info_count)
{
    g_autoptr(GPtrArray) pending = collect_pending(
        (const struct hv_info *const *)program->infos->pdata, MIN(info_count, program->infos->len));
    enum load_cost min_cost = COST_COMPILER_INTERFACE;
    for (unsigned i = 0; i < pending->len; i++)
        min_cost = MIN(min_cost, get_load_cost(program, pending->pdata[i]));
    for (unsigned i = pending->len; i-- > 0;)
        if (get_load_cost(program, pending->pdata[i]) > min_cost)
            g_ptr_array_remove_index_fast(pending, i);
    return hv_program_load_layouts(program, (const struct hv_info *const *)pending->pdata,
                                   pending->len);
}

struct hv_error *hv_program_load_all_layouts(struct hv_program *program)
{
    return hv_program_load_layouts(program, (const struct hv_info *const *)program->infos->pdata,
                                   program->infos->len);
}

size_t hv_program_prefetch_layouts(struct hv_program *program)
{
    const struct hv_layout_resolver *resolver = program->layout_resolver;
    const struct hv_layout_provider *provider = &resolver->providers[HV_LAYOUT_PROVIDER_GHCI];
    size_t info_count = program->infos->len;
    if (has_ghci_provider(resolver) && provider->prepare) {
        g_autoptr(GPtrArray) pending =
            collect_pending((const struct hv_info *const *)program->infos->pdata, info_count);
        provider->prepare(provider->data, (const struct hv_info *const *)pending->pdata,
                          pending->len);
    }
    return info_count;
}

void hv_program_report_unknown_layout(struct hv_program *program, const struct hv_info *info)
{
    struct hv_layout_resolver *resolver = program->layout_resolver;
    if (resolver->has_reported || resolver->no_types || info->constructor_layout ||
        !can_have_layout(info))
        return;
    resolver->has_reported = true;
    const struct outcome *outcome = find_outcome(resolver, &info->record);
    const char *cause = outcome && outcome->failure ? outcome->failure
                        : resolver->search          ? "no interface file was found for its module"
                                                    : "the source has no layout for it";
    hv_monitor_report_note(&resolver->monitor,
                           "the fields of %s are shown raw: %s; supply types with --types PATH or "
                           "'heapvis extract-types'",
                           info->key, cause);
}
