#include "session/browser/ranking.h"

#include "analysis/graph/graph_array.h"
#include "base/radix_sort.h"

static constexpr uint32_t NO_BUCKET = UINT32_MAX;

HV_INLINE uint32_t get_bucket(const struct hv_spanning_tree *dominators, enum hv_ranking_key key,
                              uint32_t index)
{
    if (!dominators->nodes[index].selected)
        return NO_BUCKET;
    if (key == HV_RANK_BY_KIND)
        return dominators->nodes[index].kind;
    uint32_t group = dominators->group_ids[index];
    return group == dominators->group_ids[dominators->tree->parents[index]] ? NO_BUCKET : group;
}

static bool is_sorted(const uint64_t *weights, const uint32_t *nodes, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++)
        if (weights[nodes[i - 1]] < weights[nodes[i]])
            return false;
    return true;
}

/* An item has the complement of the size in words in its high half, so sizes over 32 GB tie. */
static struct hv_error *sort_bucket(const uint64_t *weights, uint32_t *nodes, uint32_t count)
{
    HV_AUTO_PAGES uint64_t *items = nullptr;
    HV_TRY(hv_graph_allocate_array(count, 2 * sizeof *items, 0, &items));
    uint64_t varying_bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        items[i] = ~MIN(weights[nodes[i]] / 8, UINT32_MAX) << 32 | nodes[i];
        varying_bits |= items[i] ^ items[0];
    }
    hv_radix_sort(items, items + count, count, 1, varying_bits >> 32 << 32);
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = (uint32_t)items[i];
    return nullptr;
}

struct hv_error *hv_ranking_new(const struct hv_spanning_tree *dominators, enum hv_ranking_key key,
                                struct hv_ranking **out)
{
    const uint32_t node_count = dominators->tree->count;
    const uint32_t bucket_count =
        key == HV_RANK_BY_KIND ? dominators->static_kind + 1 : dominators->groups->len;
    HV_AUTO(hv_ranking) ranking = g_new0(struct hv_ranking, 1);
    /* A counting sort. `offsets[b + 1]` is the cursor of bucket `b`, and so ends as its end. */
    uint32_t *offsets = ranking->offsets = g_new0(uint32_t, bucket_count + 2);
    for (uint32_t index = 1; index < node_count; index++) {
        uint32_t bucket = get_bucket(dominators, key, index);
        if (bucket != NO_BUCKET)
            offsets[bucket + 2]++;
    }
    for (uint32_t bucket = 0; bucket < bucket_count; bucket++)
        offsets[bucket + 2] += offsets[bucket + 1];
    uint32_t ranked_count = offsets[bucket_count + 1];
    HV_TRY(hv_graph_allocate_array(ranked_count + 1, sizeof *ranking->nodes, 0, &ranking->nodes));
    for (uint32_t index = 1; index < node_count; index++) {
        uint32_t bucket = get_bucket(dominators, key, index);
        if (bucket != NO_BUCKET)
            ranking->nodes[offsets[bucket + 1]++] = index;
    }

    for (uint32_t bucket = 0; bucket < bucket_count; bucket++) {
        uint32_t *nodes = ranking->nodes + offsets[bucket];
        uint32_t count = offsets[bucket + 1] - offsets[bucket];
        if (is_sorted(dominators->weights, nodes, count))
            continue;
        HV_TRY(hv_monitor_report_progress(&dominators->scope->heap->monitor, "sorting by size",
                                          (double)offsets[bucket] / ranked_count));
        HV_TRY(sort_bucket(dominators->weights, nodes, count));
    }
    *out = g_steal_pointer(&ranking);
    return nullptr;
}

void hv_ranking_free(struct hv_ranking *ranking)
{
    if (!ranking)
        return;
    g_free(ranking->offsets);
    hv_pages_free(ranking->nodes);
    g_free(ranking);
}
