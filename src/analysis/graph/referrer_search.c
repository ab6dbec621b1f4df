#include "analysis/graph/referrer_search.h"

#include "base/parallel.h"
#include "base/radix_sort.h"

/** Looking up a node's cross edges costs about as much as a forward search of this many nodes. */
static constexpr uint32_t NODES_PER_LOOKUP = 64;
static constexpr uint32_t MIN_LOOKUP_LIMIT = 1000;

struct search {
    const struct hv_spanning_tree *dominators;
    uint64_t *indices; /* The set of the tree indices whose referrers are searched for. */
    uint64_t *ids;     /* The result. */
    GArray *pending;   /* uint32_t: additions to `indices`; nullptr unless it is transitive. */
};

/* If the search is transitive, the dominators of the node are added too. */
static void add_referrer(const struct search *search, uint32_t index)
{
    for (; index; index = search->dominators->tree->parents[index]) {
        hv_set_add(search->ids, search->dominators->nodes[index].id);
        if (!search->pending || !hv_set_try_add(search->indices, index))
            return;
        g_array_append_val(search->pending, index);
    }
}

/* Follows the edges into the targets and, if the search is transitive, into their dominators. */
static void follow_first_edges(const struct search *search, const GArray *targets)
{
    const struct hv_tree *tree = search->dominators->tree;
    HV_EACH (const uint32_t, id, targets) {
        uint32_t index = hv_tree_get_index(tree, *id);
        hv_set_add(search->ids, *id);
        hv_set_add(search->indices, index);
        add_referrer(search, tree->parents[index]);
    }
    if (search->pending)
        g_array_set_size(search->pending, 0);
    for (unsigned i = 0; i < HV_MAX_WORKERS; i++) {
        const struct hv_graph_vector vector = search->dominators->cross_edges[i];
        const struct hv_cross_edge *edges = vector.items;
        for (size_t j = 0; j < vector.count; j++)
            if (G_UNLIKELY(hv_set_has(search->indices, edges[j].target)))
                add_referrer(search, edges[j].source);
    }
}

static struct hv_error *sort_by_target(void *cross_edges, unsigned, size_t stream)
{
    static_assert(offsetof(struct hv_cross_edge, target) == 4 && G_BYTE_ORDER == G_LITTLE_ENDIAN);
    const struct hv_graph_vector *edges = (const struct hv_graph_vector *)cross_edges + stream;
    HV_AUTO_PAGES uint64_t *scratch = nullptr;
    HV_TRY(hv_graph_allocate_array(edges->count, sizeof *scratch, 0, &scratch));
    hv_radix_sort(edges->items, scratch, edges->count, 1, (uint64_t)UINT32_MAX << 32);
    return nullptr;
}

static void follow_sorted_edges(const struct search *search, const struct hv_graph_vector *vector,
                                uint32_t target)
{
    const struct hv_cross_edge *edges = vector->items;
    size_t low = 0;
    for (size_t high = vector->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (edges[middle].target < target)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < vector->count && edges[low].target == target; low++)
        add_referrer(search, edges[low].source);
}

/* Returns false if there are too many pending nodes, or too little memory. */
static bool follow_pending_edges(const struct search *search, struct hv_graph_vector *cross_edges)
{
    unsigned stream_count = search->dominators->scope->heap->worker_count;
    uint32_t lookup_limit =
        MAX(search->dominators->tree->count / NODES_PER_LOOKUP, MIN_LOOKUP_LIMIT);
    if (search->pending->len > lookup_limit)
        return false;
    HV_AUTO(hv_error) error =
        hv_parallel_try_for(stream_count, stream_count, sort_by_target, cross_edges);
    for (unsigned i = 0; i < search->pending->len; i++) {
        if (error || search->pending->len > lookup_limit)
            return false;
        for (unsigned stream = 0; stream < stream_count; stream++)
            follow_sorted_edges(search, &cross_edges[stream],
                                g_array_index(search->pending, uint32_t, i));
    }
    return true;
}

uint64_t *hv_dominator_tree_find_referrers(const struct hv_spanning_tree *dominators,
                                           const GArray *targets)
{
    g_autofree uint64_t *indices = g_new0(uint64_t, dominators->tree->count / 64 + 1);
    struct search search = {dominators, indices, hv_set_new(dominators->scope->live)};
    follow_first_edges(&search, targets);
    return search.ids;
}

uint64_t *hv_dominator_tree_find_retainers(struct hv_spanning_tree *dominators,
                                           const GArray *targets)
{
    g_autofree uint64_t *indices = g_new0(uint64_t, dominators->tree->count / 64 + 1);
    g_autofree uint64_t *ids = hv_set_new(dominators->scope->live);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint32_t));
    struct search search = {dominators, indices, ids, pending};
    follow_first_edges(&search, targets);
    return !pending->len || follow_pending_edges(&search, dominators->cross_edges)
               ? g_steal_pointer(&ids)
               : nullptr;
}
