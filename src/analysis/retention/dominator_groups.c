#include "analysis/retention/dominator_groups.h"

#include "analysis/graph/tree_edges.h"
#include "base/parallel.h"

static constexpr uint32_t NODES_PER_JOB = 1 << 18;

struct totals {
    uint64_t retained, max_weight;
    uint32_t first_index, first_kind; /* The tree index and the kind of its first node. */
    uint32_t first_kind_count;        /* The number of nodes of `first_kind`. */
    uint32_t last_index;
    uint32_t uncounted_count, head_count, example;
    bool matches;

    /* Only in the sum over all workers. */
    uint32_t node_count;
    uint32_t subtree_size; /* In path groups. */
};

struct totals_pass {
    const struct hv_spanning_tree *spanning;
    const uint64_t *filter;
    struct totals *totals; /* By worker, then by path group. */
    /* By worker: the node count and the first tree index for each (path group, kind). */
    struct hv_counter_table *parts;
};

/* A group retains the sum of what its heads retain: the nodes whose dominator is in another
 * group. */
static void add_nodes(void *data, unsigned worker, size_t job)
{
    const struct totals_pass *pass = data;
    const struct hv_spanning_tree *spanning = pass->spanning;
    const struct hv_tree_node *nodes = spanning->nodes;
    const uint32_t *parents = spanning->tree->parents, *group_ids = spanning->group_ids;
    const uint64_t *weights = spanning->weights, *filter = pass->filter;
    struct totals *totals = pass->totals + (size_t)worker * spanning->groups->len;
    uint32_t counted_id_count = spanning->scope->statics ? UINT32_MAX : spanning->heap_count;
    uint32_t end = MIN((job + 1) * NODES_PER_JOB, spanning->tree->count);
    for (uint32_t index = MAX(job * NODES_PER_JOB, 1); index < end; index++) {
        struct hv_tree_node node = nodes[index];
        if (G_UNLIKELY(!node.selected))
            continue;
        uint32_t path_group = group_ids[index];
        struct totals *total = &totals[path_group];
        if (G_UNLIKELY(!total->first_index))
            total->first_index = index, total->first_kind = node.kind;
        total->last_index = index;
        if (G_LIKELY(node.kind == total->first_kind))
            total->first_kind_count++;
        else
            hv_counter_add(hv_counter_table_get(&pass->parts[worker], path_group, node.kind), index,
                           1);
        if (G_UNLIKELY(node.id >= counted_id_count))
            total->uncounted_count++;
        if (G_UNLIKELY(filter) && hv_set_has(filter, node.id))
            total->matches = true;
        if (path_group == group_ids[parents[index]])
            continue;
        total->head_count++;
        total->retained += weights[index];
        if (G_UNLIKELY(weights[index] > total->max_weight)) {
            total->max_weight = weights[index];
            total->example = index;
        }
    }
}

static void merge_totals(struct totals *sum, const struct totals *other)
{
    if (other->max_weight > sum->max_weight ||
        (other->max_weight == sum->max_weight && other->example < sum->example)) {
        sum->max_weight = other->max_weight;
        sum->example = other->example;
    }
    sum->first_index = MIN(sum->first_index ?: UINT32_MAX, other->first_index);
    sum->last_index = MAX(sum->last_index, other->last_index);
    sum->retained += other->retained;
    sum->uncounted_count += other->uncounted_count;
    sum->head_count += other->head_count;
    sum->matches |= other->matches;
}

/* Returns a new array by path group. `*parts` is a new array of `struct hv_counter_entry`. */
static struct totals *compute_group_totals(const struct hv_spanning_tree *spanning,
                                           const uint64_t *filter, GArray **parts)
{
    size_t job_count = spanning->tree->count / NODES_PER_JOB + 1, count = spanning->groups->len;
    unsigned worker_count = MIN(spanning->scope->heap->worker_count, job_count);
    g_autofree struct totals *by_worker = g_new0(struct totals, worker_count * count);
    struct totals_pass pass = {spanning, filter, by_worker, hv_counter_table_new(worker_count, 0)};
    hv_parallel_for(worker_count, job_count, add_nodes, &pass);

    struct totals *sums = g_new0(struct totals, count);
    for (size_t i = 0; i < worker_count * count; i++) {
        const struct totals *total = &by_worker[i];
        if (!total->first_index)
            continue;
        merge_totals(&sums[i % count], total);
        hv_counter_merge(hv_counter_table_get(pass.parts, i % count, total->first_kind),
                         (struct hv_counter){total->first_kind_count, 0, 1, total->first_index});
    }
    *parts = hv_counter_table_finish(pass.parts, worker_count);
    HV_EACH (const struct hv_counter_entry, part, *parts)
        sums[part->first].node_count += part->counter.count;
    for (size_t i = 0; i < count; i++)
        sums[i].matches |= !filter;
    sums[0].retained = spanning->weights[0];
    return sums;
}

static uint32_t get_closure_count(const struct totals *total)
{
    return total->node_count - total->uncounted_count;
}

static int compare_by_retained(const void *left, const void *right, void *data)
{
    const struct totals *totals = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = HV_COMPARE(totals[b].retained, totals[a].retained);
    return order ? order : HV_COMPARE(a, b);
}

static struct hv_dominator_group make_group(const struct hv_spanning_tree *spanning,
                                            const struct hv_path_group *path_group,
                                            const struct totals *total, GStringChunk *strings)
{
    struct hv_dominator_group group = {
        .example = hv_spanning_tree_make_label(spanning, total->example, strings),
        .field = hv_tree_edge_find_field(spanning, total->example),
        .entry_count = HV_NO_NUMBER,
        /* CAFs are counted, although they have no size. */
        .count = MAX(get_closure_count(total), total->head_count),
        .bytes = total->retained,
        .retained = total->retained,
        .kind_group = path_group->kind_group,
        .head_count = total->head_count,
        .first_index = total->first_index,
        .last_index = total->last_index,
        .is_nested = total->node_count > total->head_count,
        .matches = total->matches,
    };
    /* The label of a static closure names its binding, which does not describe a group of
     * several. */
    if (total->head_count > 1 && !hv_reader_is_in_heap(spanning->reader, group.example.addr)) {
        uint32_t kind = spanning->nodes[total->example].kind;
        const char *key = kind < spanning->kinds->count ? spanning->kinds->kinds[kind].key : "CAF";
        group.example = (struct hv_label){group.example.addr, group.example.info,
                                          g_string_chunk_insert_const(strings, key)};
    }
    if (total->head_count > 1)
        group.example.thread = nullptr;
    group.key = group.example.key;
    return group;
}

static int compare_parts(const void *left, const void *right)
{
    const struct hv_kind_count *a = left, *b = right;
    if (a->group != b->group)
        return HV_COMPARE(a->group, b->group);
    return a->count != b->count ? HV_COMPARE(b->count, a->count) : HV_COMPARE(a->kind, b->kind);
}

static void set_other_kinds(const struct hv_spanning_tree *spanning,
                            struct hv_dominator_group *group, GStringChunk *strings)
{
    struct hv_key_set keys = {hv_label_get_short_key(&group->example)};
    for (uint32_t i = 0; group->part_count > 1 && i < group->part_count; i++) {
        struct hv_label label =
            hv_spanning_tree_make_label(spanning, group->parts[i].tree_index, strings);
        if (!hv_key_set_add(&keys, hv_label_get_short_key(&label)))
            break;
    }
    group->example.other_kinds = hv_key_set_format(&keys, strings);
}

static void add_parts(const struct hv_spanning_tree *spanning, const GArray *entries,
                      const uint32_t *group_indices, struct hv_dominator_groups *groups)
{
    HV_EACH (struct hv_counter_entry, entry, entries) {
        struct hv_kind_count part = {group_indices[entry->first], entry->second,
                                     entry->counter.count, entry->counter.example};
        struct hv_dominator_group *group = &groups->groups[part.group];
        if (part.kind >= spanning->kinds->count)
            continue;
        if (hv_spanning_tree_get_class(spanning, part.kind) != HV_CLASS_INDIRECTION)
            g_array_append_val(groups->parts, part);
        else if (group->count > part.count)
            group->count -= part.count;
    }
    g_array_sort(groups->parts, compare_parts);
    HV_EACH (struct hv_kind_count, part, groups->parts)
        if (!groups->groups[part->group].part_count++)
            groups->groups[part->group].parts = part;
    for (uint32_t i = 1; i < groups->count; i++)
        set_other_kinds(spanning, &groups->groups[i], groups->strings);
}

struct hv_dominator_groups *hv_dominator_groups_from_tree(const struct hv_spanning_tree *spanning,
                                                          const uint64_t *filter)
{
    const struct hv_path_group *path_groups = (void *)spanning->groups->data;
    uint32_t count = spanning->groups->len;
    g_autoptr(GArray) parts = nullptr;
    g_autofree struct totals *totals = compute_group_totals(spanning, filter, &parts);
    g_autofree uint32_t *order = g_new(uint32_t, count);
    for (uint32_t i = count; i-- > 0;) {
        order[i] = i;
        totals[i].subtree_size++;
        if (i)
            totals[path_groups[i].parent].subtree_size += totals[i].subtree_size;
    }
    qsort_r(order, count, sizeof *order, compare_by_retained, totals);

    struct hv_dominator_groups *result = g_new(struct hv_dominator_groups, 1);
    *result = (struct hv_dominator_groups){
        .groups = g_new(struct hv_dominator_group, count),
        .count = count,
        .total_bytes = totals[0].retained,
        .parts = g_array_new(false, false, sizeof(struct hv_kind_count)),
        .strings = g_string_chunk_new(4096),
    };
    struct hv_dominator_group *groups = result->groups;
    groups[0] = (struct hv_dominator_group){
        .key = "all", .bytes = totals[0].retained, .retained = totals[0].retained, .end = 1};
    /* In this order a parent precedes its children, and its `end` grows as they are inserted. */
    g_autofree uint32_t *group_indices = g_new0(uint32_t, count);
    for (uint32_t i = 1; i < count; i++) {
        uint32_t path_group = order[i], parent = group_indices[path_groups[path_group].parent];
        uint32_t index = group_indices[path_group] = groups[parent].end;
        groups[parent].end += totals[path_group].subtree_size;
        groups[parent].bytes -= totals[path_group].retained;
        groups[index] =
            make_group(spanning, &path_groups[path_group], &totals[path_group], result->strings);
        result->closure_count += get_closure_count(&totals[path_group]);
        groups[index].path_group = path_group;
        groups[index].parent = parent;
        groups[index].depth = groups[parent].depth + 1;
        groups[index].end = index + 1;
    }
    add_parts(spanning, parts, group_indices, result);
    return result;
}

void hv_dominator_groups_free(struct hv_dominator_groups *groups)
{
    if (!groups)
        return;
    g_free(groups->groups);
    g_array_unref(groups->parts);
    g_string_chunk_free(groups->strings);
    g_free(groups);
}
