#include "analysis/graph/heap_index.h"

#include "analysis/graph/build_graph.h"
#include "analysis/graph/dominator_tree.h"
#include "analysis/graph/saved_graph.h"

/** A closure that retains 1/n of the heap gets its own group in the dominator tree. */
static constexpr unsigned SEPARATE_GROUP_DIVISOR = 100;

/** The parts that depend on whether static closures are in scope. */
struct index_variant {
    struct hv_scope scope; /**< `dominators` borrows it. */
    struct hv_saved_graph *graph;
    struct hv_spanning_tree *dominators;
};

/** Each pointer is nullptr until its part is cached. */
struct hv_index {
    struct hv_reader *reader;
    struct hv_kinds *kinds[2];        /**< Indexed by `by_info_table`. */
    struct index_variant variants[2]; /**< Indexed by the scope's `statics`. */
    struct hv_reverse_graph *reverse_graph;
    struct hv_kind_members *kind_members;
};

static void free_index(struct hv_index *index)
{
    for (size_t i = 0; i < G_N_ELEMENTS(index->variants); i++) {
        hv_spanning_tree_unref(index->variants[i].dominators);
        hv_saved_graph_free(index->variants[i].graph);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(index->kinds); i++)
        hv_kinds_free(index->kinds[i]);
    hv_reverse_graph_free(index->reverse_graph);
    hv_kind_members_free(index->kind_members);
    g_free(index->reader);
    g_free(index);
}

static struct hv_index *get_index(const struct hv_scope *scope)
{
    struct hv_live *live = scope->live;
    if (!live->index) {
        live->index = g_new0(struct hv_index, 1);
        live->free_index = free_index;
        live->index->variants[false].scope = (struct hv_scope){scope->heap, live};
        live->index->variants[true].scope = (struct hv_scope){scope->heap, live, .statics = true};
    }
    return live->index;
}

struct hv_reader *hv_index_get_reader(const struct hv_scope *scope)
{
    struct hv_index *index = get_index(scope);
    if (!index->reader)
        index->reader = hv_reader_new(scope->live->program);
    return index->reader;
}

struct hv_closure hv_index_load_closure(const struct hv_scope *scope, uint32_t id)
{
    return hv_live_load_closure(scope->live, hv_index_get_reader(scope), id);
}

const struct hv_kinds *hv_index_get_kinds(const struct hv_scope *scope, bool by_info_table)
{
    struct hv_index *index = get_index(scope);
    if (!index->kinds[by_info_table])
        index->kinds[by_info_table] = hv_kinds_new(scope->live, by_info_table);
    return index->kinds[by_info_table];
}

struct hv_error *hv_index_get_kind_members(const struct hv_scope *scope,
                                           const struct hv_kind_members **out)
{
    struct hv_index *index = get_index(scope);
    if (!index->kind_members) {
        const struct hv_kinds *kinds = hv_index_get_kinds(scope, false);
        HV_TRY(hv_kind_members_new(scope, kinds, &index->kind_members));
    }
    *out = index->kind_members;
    return nullptr;
}

struct hv_error *hv_index_get_graph(const struct hv_scope *scope, struct hv_graph **out)
{
    struct index_variant *variant = &get_index(scope)->variants[scope->statics];
    if (variant->graph)
        return hv_saved_graph_restore(variant->graph, out);
    HV_AUTO(hv_graph) graph = nullptr;
    HV_TRY(hv_build_reference_graph(scope, &graph));
    if (scope->heap->keep_index)
        HV_TRY(hv_saved_graph_new(graph, &variant->graph));
    *out = g_steal_pointer(&graph);
    return nullptr;
}

struct hv_error *hv_index_get_reverse_graph(const struct hv_scope *scope,
                                            const struct hv_reverse_graph **out)
{
    struct hv_index *index = get_index(scope);
    if (!index->reverse_graph) {
        HV_AUTO(hv_graph) graph = nullptr;
        HV_TRY(hv_index_get_graph(&index->variants[true].scope, &graph));
        HV_TRY(hv_reverse_graph_new(graph, &scope->heap->monitor, &index->reverse_graph));
    }
    *out = index->reverse_graph;
    return nullptr;
}

static struct hv_error *build_dominators(const struct hv_scope *scope,
                                         struct hv_spanning_tree **out)
{
    return hv_dominator_tree_new(scope, hv_index_get_kinds(scope, true), SEPARATE_GROUP_DIVISOR,
                                 out);
}

struct hv_error *hv_index_pin_dominators(const struct hv_scope *scope,
                                         const struct hv_spanning_tree **out)
{
    struct index_variant *variant = &get_index(scope)->variants[scope->statics];
    if (!variant->dominators)
        HV_TRY(build_dominators(&variant->scope, &variant->dominators));
    *out = variant->dominators;
    return nullptr;
}

struct hv_error *hv_index_get_dominators(const struct hv_scope *scope,
                                         struct hv_spanning_tree **out)
{
    struct index_variant *variant = &get_index(scope)->variants[scope->statics];
    if (!variant->dominators) {
        if (!scope->heap->keep_index)
            return build_dominators(&variant->scope, out);
        HV_TRY(build_dominators(&variant->scope, &variant->dominators));
    }
    *out = hv_spanning_tree_ref(variant->dominators);
    return nullptr;
}
