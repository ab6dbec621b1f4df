/* The linker maps the Name of each interpreted constructor to its info table, and that Name
 * identifies the declaration. */
#include "ghc/ghci/ghci_layouts.h"

#include "ghc/ghci/compiler_heap.h"
#include "ghc/ghci/declaration.h"
#include "ghc/ghci/declaration_search.h"
#include "ghc/ghci/fixity.h"
#include "ghc/names/ghci_linker.h"

struct provider {
    struct hv_program *program;
    struct hv_layout_table *table;
    GHashTable *layouts; /* By info pointer. nullptr if the declaration could not be read. */
};

struct lookup {
    struct provider *provider;
    struct hv_reader *reader;
    GHashTable *infos_by_addr; /* The requested info tables. */
    GHashTable *infos_by_name; /* Those whose declaration is yet to be found, by Name address. */
};

/* Compiled code is in a mapped file, and has a closure type such as CONSTR_1_0 for small sizes. */
bool hv_info_is_interpreted(const struct hv_program *program, const struct hv_info *info)
{
    const struct hv_memory *memory = program->source->memory;
    if (info->record.type != HV_CONSTR ||
        !hv_source_has_capability(program->source, HV_CAP_RUNTIME))
        return false;
    const struct hv_region *region = hv_memory_find_region(memory, info->record.addr);
    return region && (!region->path || region->flags & (HV_REGION_WRITE | HV_REGION_SHARED));
}

/* An entry is `(Name, ItblPtr)`, and an ItblPtr is a boxed info pointer. */
static void match_info_table(void *data, const struct hv_closure *tip)
{
    struct lookup *lookup = data;
    struct hv_reader *reader = lookup->reader;
    struct hv_closure pair, name, pointer;
    if (!hv_closure_load_field(reader, tip, 0, &pair) ||
        !hv_closure_load_field(reader, &pair, 1, &pointer))
        return;
    const struct hv_info *info =
        g_hash_table_lookup(lookup->infos_by_addr, (void *)hv_closure_get_word(&pointer, 0));
    if (!info || !hv_closure_load_field(reader, &pair, 0, &name))
        return;
    g_hash_table_insert(lookup->infos_by_name, (void *)name.addr, (void *)info);
}

static void add_layout(void *data, const struct hv_declaration *declaration, void *value)
{
    const struct lookup *lookup = data;
    const struct hv_info *info = value;
    int precedence =
        hv_compiler_find_precedence(lookup->reader, &declaration->scope, &declaration->name);
    g_hash_table_insert(lookup->provider->layouts, (void *)info->record.addr,
                        (void *)hv_declaration_read_layout(lookup->reader, &declaration->record,
                                                           info, precedence,
                                                           lookup->provider->table));
}

/* An earlier result is replaced, since it can be from an attempt that saw an inconsistent heap. */
static void read_layouts(void *data, const struct hv_info *const *infos, size_t info_count)
{
    struct provider *provider = data;
    g_autoptr(GHashTable) infos_by_addr = g_hash_table_new(nullptr, nullptr);
    for (size_t i = 0; i < info_count; i++) {
        void *addr = (void *)infos[i]->record.addr;
        if (hv_info_is_interpreted(provider->program, infos[i])) {
            g_hash_table_insert(infos_by_addr, addr, (void *)infos[i]);
            g_hash_table_insert(provider->layouts, addr, nullptr);
        }
    }
    if (!g_hash_table_size(infos_by_addr))
        return;
    HV_AUTO(hv_reader) reader = hv_reader_new(provider->program);
    g_autoptr(GHashTable) infos_by_name = g_hash_table_new(nullptr, nullptr);
    struct lookup lookup = {provider, reader, infos_by_addr, infos_by_name};
    hv_compiler_visit_map(reader, hv_linker_find_table(reader, HV_LINKER_INFO_TABLES),
                          match_info_table, &lookup);
    hv_compiler_find_declarations(reader, infos_by_name, add_layout, &lookup);
}

static const struct hv_constructor_layout *find_layout(void *data, const struct hv_info *info)
{
    const struct provider *provider = data;
    return g_hash_table_lookup(provider->layouts, (void *)info->record.addr);
}

static void free_provider(void *data)
{
    struct provider *provider = data;
    g_hash_table_unref(provider->layouts);
    hv_layout_table_free(provider->table);
    g_free(provider);
}

struct hv_layout_provider hv_ghci_layouts_create_provider(struct hv_program *program)
{
    struct provider *provider = g_new(struct provider, 1);
    *provider =
        (struct provider){program, hv_layout_table_new(), g_hash_table_new(nullptr, nullptr)};
    return (struct hv_layout_provider){read_layouts, find_layout, free_provider, provider};
}
