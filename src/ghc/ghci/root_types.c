#include "ghc/ghci/root_types.h"

#include "ghc/ghci/compiler_heap.h"
#include "ghc/ghci/declaration_search.h"
#include "ghc/ghci/type_term.h"
#include "ghc/names/ghci_linker.h"

struct lookup {
    struct hv_reader *reader;
    GHashTable *types; /* By the address of a root's value; nullptr until it is found. */
    GPtrArray *allocations;
};

/* 0 unless the root needs a type, and can be a container. */
static hv_addr find_untyped_value(struct hv_reader *reader, const struct hv_root *root)
{
    struct hv_closure value;
    return !root->type && !hv_closure_load_value(reader, root->addr, &value) &&
                   value.info->class == HV_CLASS_CONSTRUCTOR && value.info->record.ptrs
               ? value.addr
               : 0;
}

static void add_name(void *names, hv_addr addr, const struct hv_closure *name)
{
    g_hash_table_insert(names, (void *)name->addr, (void *)addr);
}

/* An Id and an IfaceId both have their type after their Name. */
static void add_type(void *data, const struct hv_declaration *declaration, void *addr)
{
    const struct lookup *lookup = data;
    struct hv_closure type;
    if (!hv_closure_load_field(lookup->reader, &declaration->record, 1, &type))
        return;
    struct hv_type_term term = hv_compiler_read_type(lookup->reader, &type, lookup->allocations);
    if (!term.argument_count || g_hash_table_lookup(lookup->types, addr))
        return;
    void *copy = g_memdup2(&term, sizeof term);
    g_ptr_array_add(lookup->allocations, copy);
    g_hash_table_insert(lookup->types, addr, copy);
}

void hv_ghci_read_root_types(struct hv_reader *reader, GArray *roots, GPtrArray *allocations)
{
    if (!hv_linker_is_present(reader->program->source->memory))
        return;
    g_autoptr(GHashTable) types = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const struct hv_root, root, roots) {
        hv_addr addr = find_untyped_value(reader, root);
        if (addr)
            g_hash_table_insert(types, (void *)addr, nullptr);
    }
    if (!g_hash_table_size(types))
        return;
    g_autoptr(GHashTable) names = g_hash_table_new(nullptr, nullptr);
    hv_linker_visit_bindings(reader, types, add_name, names);
    hv_compiler_find_declarations(reader, names, add_type,
                                  &(struct lookup){reader, types, allocations});
    HV_EACH (struct hv_root, root, roots)
        root->type =
            root->type ?: g_hash_table_lookup(types, (void *)find_untyped_value(reader, root));
}
