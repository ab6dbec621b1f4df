#include "analysis/graph/dominator_tree.h"

#include "analysis/graph/build_forest.h"
#include "analysis/graph/forest_dominators.h"
#include "base/parallel.h"
#include "heap/memory/usage.h"

static struct hv_error *add_foreign_weights(const struct hv_spanning_tree *spanning)
{
    const GArray *allocations;
    HV_TRY(hv_heap_get_foreign_allocations(spanning->scope->heap, &allocations));
    HV_EACH (const struct hv_foreign_allocation, allocation, allocations) {
        uint32_t index = hv_spanning_tree_find_heap_closure(spanning, allocation->owner);
        if (index)
            spanning->weights[index] += allocation->size_bytes;
    }
    return nullptr;
}

/* Completes `weights` and `selected`, and replaces each label in `group_ids` with a field mark. */
static void sum_subtrees(const struct hv_spanning_tree *spanning,
                         const struct hv_field_marker *marker)
{
    const uint32_t *parents = spanning->tree->parents;
    uint32_t *labels = spanning->group_ids;
    uint64_t *weights = spanning->weights;
    for (uint32_t index = spanning->tree->count - 1; index > 0; index--) {
        uint32_t mark = hv_forest_label_get_mark(labels[index]), parent = parents[index];
        uint64_t size_words = hv_forest_label_get_size(labels[index]);
        if (G_UNLIKELY(size_words == HV_MAX_LABEL_SIZE))
            size_words = hv_spanning_tree_load_closure(spanning, index).size_words;
        uint64_t weight = weights[index] + 8 * size_words;
        weights[index] = weight;
        weights[parent] += weight;
        if (G_UNLIKELY(!size_words))
            spanning->nodes[index].selected = weight > 0;
        labels[index] = mark & HV_FIELD_MARK_TRANSFER ? 0 : mark;
        if (G_UNLIKELY(mark & HV_FIELD_MARK_TRANSFER))
            hv_field_marker_add_edge(marker, 0, parent, index, mark);
    }
    spanning->nodes[0].selected = weights[0] > 0;
}

struct exit_pass {
    const struct hv_forest *forest;
    const struct hv_field_marker *marker;
    struct hv_graph_vector *cross_edges; /* By stream. */
};

/* Marks the target of each exit of a stream, and collects the exits whose source is not its
 * dominator. Targets are scattered, so this prefetches their nodes. */
static void visit_exits(void *data, unsigned worker, size_t stream)
{
    constexpr size_t PREFETCH_DISTANCE = 12;
    const struct exit_pass *pass = data;
    const struct hv_exit *exits = pass->forest->streams[stream].exits.items;
    const uint32_t *parents = pass->marker->tree->parents;
    struct hv_graph_vector edges = {};
    size_t exit_count = pass->forest->streams[stream].exits.count;
    for (size_t i = hv_graph_vector_reserve(&edges, exit_count, sizeof(struct hv_cross_edge))
                        ? exit_count
                        : 0;
         i-- > 0;) {
        if (i >= PREFETCH_DISTANCE) {
            const struct hv_exit *upcoming = &exits[i - PREFETCH_DISTANCE];
            __builtin_prefetch(&parents[upcoming->target_index]);
            __builtin_prefetch(&pass->marker->marks[upcoming->label ? upcoming->target_index : 0]);
        }
        struct hv_cross_edge edge = {exits[i].source_index, exits[i].target_index};
        if (!edge.source)
            continue;
        ((struct hv_cross_edge *)edges.items)[edges.count] = edge;
        edges.count += parents[edge.target] != edge.source;
        if (exits[i].label)
            hv_field_marker_add_edge(pass->marker, worker, edge.source, edge.target,
                                     exits[i].label);
    }
    pass->cross_edges[stream] = edges;
}

static struct hv_error *annotate_nodes(struct hv_spanning_tree *spanning,
                                       const struct hv_forest *forest)
{
    const struct hv_scope *scope = spanning->scope;
    HV_TRY(hv_graph_allocate_array(spanning->tree->count, sizeof *spanning->weights,
                                   forest->worker_count, &spanning->weights));
    HV_TRY(add_foreign_weights(spanning));
    struct hv_field_marker marker;
    hv_field_marker_init(&marker, spanning->fields, scope, spanning->tree, spanning->group_ids);
    sum_subtrees(spanning, &marker);
    struct exit_pass pass = {forest, &marker, spanning->cross_edges};
    hv_parallel_for(forest->worker_count, forest->worker_count, visit_exits, &pass);
    hv_field_marker_finish(&marker);
    for (unsigned i = 0; i < forest->worker_count; i++)
        HV_TRY(hv_graph_vector_check(&spanning->cross_edges[i]));
    return nullptr;
}

struct hv_error *hv_dominator_tree_new(const struct hv_scope *scope, const struct hv_kinds *kinds,
                                       unsigned separate_weight_divisor,
                                       struct hv_spanning_tree **out)
{
    HV_AUTO(hv_spanning_tree) spanning = nullptr;
    HV_TRY(hv_spanning_tree_new(scope, kinds, &spanning));
    HV_AUTO(hv_forest) forest = nullptr;
    HV_TRY(hv_build_forest(spanning, &forest));
    HV_TRY(hv_forest_compute_dominators(forest, &scope->heap->monitor, &spanning->tree,
                                        &spanning->nodes, &spanning->group_ids));
    HV_TRY(annotate_nodes(spanning, forest));
    g_clear_pointer(&forest, hv_forest_free);
    HV_TRY(hv_spanning_tree_group_paths(spanning, spanning->weights[0] / separate_weight_divisor,
                                        false));
    *out = g_steal_pointer(&spanning);
    return nullptr;
}
