/* Detects accumulated thunks: nested in a chain, or as the elements of a container. */
#include "analysis/common/neighbours.h"
#include "analysis/report/detectors/activity.h"
#include "analysis/report/detectors/holder.h"
#include "analysis/report/detectors/thunk_advice.h"
#include "ghc/closure/variable.h"

/** The minimum number of thunks in a suspect. */
static constexpr uint64_t MIN_THUNK_COUNT = 100;
/** The minimum if no single thunk retains most of the bytes. */
static constexpr uint64_t MIN_BALANCED_THUNK_COUNT = 16;
/** The minimum if, moreover, they are at rest and in the fields of constructors. */
static constexpr uint64_t MIN_STORED_THUNK_COUNT = 3;
/** A group is a thunk group if 1/n of its closures are thunks... */
static constexpr uint64_t THUNK_GROUP_DIVISOR = 4;
/** ...or if its thunks are nested this deep. */
static constexpr uint32_t THUNK_GROUP_DEPTH = 100;
/** The nesting depth from which thunks are reported as a chain. */
static constexpr uint32_t MIN_CHAIN_DEPTH = 10;
/** A chain of this depth is an accumulation, whichever thunks it consists of. */
static constexpr uint32_t LONG_CHAIN_DEPTH = 1000;
/** A loop allocates its thunks at a few sites: this many have `LOOP_PERCENT` of them. */
static constexpr size_t LOOP_SITE_COUNT = 3;
static constexpr uint64_t LOOP_PERCENT = 90;
/** Evaluating a thunk that retains at most this frees little memory. */
static constexpr uint64_t SMALL_THUNK_BYTES = 64;
/** A container with this many entries is itself the cause if they contain small thunks. */
static constexpr uint64_t MIN_ENTRY_COUNT = 1000;
/** The number of closures at the start of a chain from which its example is chosen. */
static constexpr unsigned SPINE_SAMPLE_LENGTH = 64;

/* Statistics of one dominator group. */
struct thunk_stats {
    uint64_t bytes; /* Its retained size, minus that of other suspects. */
    uint32_t thunk_count;
    uint32_t depth;    /* The maximum nesting depth of its thunks. */
    uint32_t shape_id; /* The first group with the same sequence of kinds from the roots. */
};

/* The thunk groups whose parents have one `shape_id`, such as those in the lazy fields of a
 * record. */
struct cluster {
    struct hv_counter counter; /* Its `example` is the largest group. */
    uint64_t max_head_bytes;
    uint32_t depth;
    uint64_t total_thunk_count; /* Includes the thunks of descendant groups. */
};

/* Stores the maximum nesting depth of the thunks of each path group in `max_depths`. The result is
 * valid only for the groups that `ranges` of tree indices cover. */
static struct hv_error *measure_depths(const struct hv_spanning_tree *spanning,
                                       const GArray *ranges, uint32_t *max_depths)
{
    HV_AUTO_PAGES uint32_t *depths = nullptr; /* Only nonzero depths are written. */
    HV_TRY(hv_graph_allocate_array(spanning->tree->count, sizeof *depths, 0, &depths));
    g_autofree bool *is_thunk = g_new(bool, spanning->static_kind + 1);
    for (uint32_t kind = 0; kind <= spanning->static_kind; kind++)
        is_thunk[kind] = hv_spanning_tree_get_class(spanning, kind) == HV_CLASS_THUNK;
    const uint32_t *parents = spanning->tree->parents, *group_ids = spanning->group_ids;
    const struct hv_tree_node *nodes = spanning->nodes;
    HV_EACH (const struct hv_extent, range, ranges) {
        for (uint32_t index = range->start, end = range->end; index < end; index++) {
            uint32_t parent = parents[index], group = group_ids[index];
            uint32_t depth = is_thunk[nodes[index].kind];
            if (max_depths[group] && group_ids[parent] == group)
                depth += depths[parent];
            if (depth) {
                depths[index] = depth;
                max_depths[group] = MAX(max_depths[group], depth);
            }
        }
    }
    return nullptr;
}

/* Sets the `depth` of each group. Only those with nested thunks need a scan of their nodes. */
static struct hv_error *set_depths(const struct hv_detector_context *context,
                                   struct thunk_stats *stats)
{
    const struct hv_dominator_groups *groups = context->groups;
    g_autoptr(GArray) ranges = hv_extents_new();
    for (uint32_t i = 1; i < groups->count; i++)
        if (stats[i].thunk_count > 1 && groups->groups[i].is_nested)
            hv_dominator_group_add_range(&groups->groups[i], ranges);
    hv_extents_merge(ranges);
    g_autofree uint32_t *depths = g_new0(uint32_t, groups->count);
    HV_TRY(measure_depths(context->tree, ranges, depths));
    for (uint32_t i = 1; i < groups->count; i++)
        stats[i].depth = MAX(depths[groups->groups[i].path_group], stats[i].thunk_count > 0);
    return nullptr;
}

static struct thunk_stats *compute_thunk_stats(const struct hv_detector_context *context,
                                               const bool *explained)
{
    const struct hv_dominator_groups *groups = context->groups;
    struct thunk_stats *stats = g_new0(struct thunk_stats, groups->count);
    HV_EACH (struct hv_kind_count, part, groups->parts)
        if (hv_spanning_tree_get_class(context->tree, part->kind) == HV_CLASS_THUNK)
            stats[part->group].thunk_count += part->count;
    for (uint32_t i = groups->count - 1; i > 0; i--) {
        stats[i].bytes = explained[i] ? 0 : stats[i].bytes + groups->groups[i].bytes;
        stats[groups->groups[i].parent].bytes += stats[i].bytes;
    }
    struct hv_counter_table *shapes = hv_counter_table_new(1, 0);
    for (uint32_t i = 1; i < groups->count; i++) {
        const struct hv_dominator_group *group = &groups->groups[i];
        struct hv_counter *shape =
            hv_counter_table_get(shapes, stats[group->parent].shape_id, group->kind_group);
        hv_counter_add(shape, i, 1);
        stats[i].shape_id = shape->example;
    }
    hv_counter_table_free(shapes, 1);
    return stats;
}

static bool is_thunk_group(const struct hv_dominator_group *group, const struct thunk_stats *stats)
{
    return stats->thunk_count && (stats->thunk_count >= group->count / THUNK_GROUP_DIVISOR ||
                                  stats->depth >= THUNK_GROUP_DEPTH);
}

static void add_to_cluster(struct cluster *cluster, const struct hv_dominator_group *groups,
                           uint32_t index, const struct thunk_stats *stats)
{
    const struct hv_dominator_group *group = &groups[index];
    hv_counter_merge(&cluster->counter,
                     (struct hv_counter){stats->thunk_count, stats->bytes, stats->bytes, index});
    cluster->depth = MAX(cluster->depth, stats->depth);
    cluster->max_head_bytes = MAX(cluster->max_head_bytes, stats->bytes / group->head_count);
}

/* Thunks that refer to the table that contains them are a memo table, which is intentionally
 * lazy. */
static bool is_memo_table(const struct hv_detector_context *context,
                          const struct hv_dominator_group *thunks)
{
    hv_addr table = context->groups->groups[thunks->parent].example.addr;
    struct hv_neighbours neighbours =
        hv_find_neighbours(context->tree->reader, thunks->example.addr);
    return hv_neighbours_contain(&neighbours, table);
}

/* Small thunks in the fields of a container's entries take a constant size for each entry. The
 * container would be large without them, so they are a detail of it: see largest.c. */
static bool is_detail_of_container(const struct hv_detector_context *context,
                                   const struct cluster *cluster)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    const struct hv_dominator_group *entries = &groups[groups[cluster->counter.example].parent];
    if (entries->head_count < MIN_ENTRY_COUNT ||
        entries->example.info->class != HV_CLASS_CONSTRUCTOR)
        return false;
    while (entries->head_count >= MIN_ENTRY_COUNT &&
           entries->example.info->class == HV_CLASS_CONSTRUCTOR)
        entries = &groups[entries->parent];
    return entries->entry_count >= (int64_t)MIN_ENTRY_COUNT &&
           cluster->counter.bytes <= entries->retained / 2;
}

/* The state of a Handle is a thunk until its first use, and its buffers exist regardless. */
static bool is_handle_state(const struct hv_dominator_group *groups, uint32_t index)
{
    uint32_t owner = groups[groups[index].parent].parent;
    return owner && hv_info_is_handle(groups[owner].example.info);
}

static uint64_t get_min_thunk_count(const struct hv_detector_context *context,
                                    const struct cluster *cluster)
{
    if (cluster->max_head_bytes > cluster->counter.bytes / 2)
        return MIN_THUNK_COUNT;
    const struct hv_dominator_group *groups = context->groups->groups,
                                    *thunks = &groups[cluster->counter.example];
    bool is_stored =
        thunks->parent && groups[thunks->parent].example.info->class == HV_CLASS_CONSTRUCTOR &&
        hv_detector_get_activity(context, cluster->counter.example) == HV_ACTIVITY_AT_REST;
    return is_stored ? MIN_STORED_THUNK_COUNT : MIN_BALANCED_THUNK_COUNT;
}

static bool is_suspect(const struct hv_detector_context *context, const struct cluster *cluster)
{
    uint64_t count = cluster->counter.count, bytes = cluster->counter.bytes;
    if (bytes < context->min_bytes ||
        is_handle_state(context->groups->groups, cluster->counter.example) ||
        (count < MIN_THUNK_COUNT && count < get_min_thunk_count(context, cluster)))
        return false;
    if (cluster->depth >= MIN_CHAIN_DEPTH || bytes > count * SMALL_THUNK_BYTES)
        return true;
    return bytes / 2 >= context->min_bytes && !is_detail_of_container(context, cluster) &&
           !is_memo_table(context, &context->groups->groups[cluster->counter.example]);
}

static int compare_entries_by_descending_bytes(const void *left, const void *right)
{
    return HV_COMPARE(((const struct hv_counter_entry *)right)->counter.bytes,
                      ((const struct hv_counter_entry *)left)->counter.bytes);
}

/* Returns whether the thunks in the subtree of group `index` come from one loop. */
static bool is_from_loop(const struct hv_detector_context *context, uint32_t index)
{
    struct hv_counter_table *counts = hv_counter_table_new(1, 0);
    uint64_t total_count = 0, loop_count = 0;
    const struct hv_dominator_group *groups = context->groups->groups;
    for (const struct hv_dominator_group *group = &groups[index];
         group < &groups[groups[index].end]; group++) {
        for (uint32_t i = 0; i < group->part_count; i++) {
            const struct hv_kind_count *part = &group->parts[i];
            if (hv_spanning_tree_get_class(context->tree, part->kind) != HV_CLASS_THUNK)
                continue;
            hv_counter_add(hv_counter_table_get(counts, part->kind, 0), 0, part->count);
            total_count += part->count;
        }
    }
    g_autoptr(GArray) sites = hv_counter_table_finish(counts, 1);
    g_array_sort(sites, compare_entries_by_descending_bytes);
    for (size_t i = 0; i < MIN(sites->len, LOOP_SITE_COUNT); i++)
        loop_count += g_array_index(sites, struct hv_counter_entry, i).counter.bytes;
    return 100 * loop_count >= LOOP_PERCENT * total_count;
}

/* The unevaluated parts of a constant, or of a parser's or compiler's result, are ordinary lazy
 * evaluation. */
static bool is_accumulation(const struct hv_detector_context *context,
                            const struct cluster *cluster)
{
    uint32_t largest = cluster->counter.example;
    switch (hv_detector_get_activity(context, largest)) {
    case HV_ACTIVITY_CONSTANT:
        return cluster->depth >= MIN_CHAIN_DEPTH && is_from_loop(context, largest);
    case HV_ACTIVITY_IN_USE:
        return cluster->counter.bytes / HV_IN_USE_SIZE_FACTOR >= context->min_bytes &&
               (cluster->depth >= LONG_CHAIN_DEPTH || is_from_loop(context, largest));
    default:
        return true;
    }
}

/* A kind with a more precise origin has more weight, since selector and library thunks usually
 * accompany those of user code. */
static uint64_t get_kind_weight(const struct hv_kind *kind)
{
    if (kind->info->class != HV_CLASS_THUNK)
        return 0;
    return kind->origin && kind->origin->file ? 8 : hv_info_is_compiled(kind->info) ? 4 : 1;
}

struct largest_child {
    const struct hv_detector_context *context;
    uint32_t parent, index; /**< In the dominator tree. */
};

static void compare_children(void *data, enum hv_pointer_kind, const uint64_t *slots, size_t count,
                             const struct hv_info *)
{
    struct largest_child *largest = data;
    const uint64_t *weights = largest->context->tree->weights;
    for (size_t i = 0; i < count; i++) {
        uint32_t index = hv_detector_get_tree_index(largest->context, hv_untag(slots[i]));
        if (index > largest->parent &&
            (!largest->index || weights[index] > weights[largest->index]))
            largest->index = index;
    }
}

/* Returns the tree index of a thunk that links the chain at `head`, or 0. The operands of the links
 * can be more numerous, but evaluating them would leave the chain. */
static uint32_t find_link_thunk(const struct hv_detector_context *context, hv_addr head)
{
    const struct hv_spanning_tree *spanning = context->tree;
    struct hv_counter_table *scores = hv_counter_table_new(1, 0);
    struct hv_counter best = {};
    uint32_t index = hv_detector_get_tree_index(context, head);
    for (unsigned i = 0; index && i < SPINE_SAMPLE_LENGTH; i++) {
        uint32_t kind = spanning->nodes[index].kind;
        if (kind < spanning->kinds->count) {
            struct hv_counter *score = hv_counter_table_get(scores, kind, 0);
            hv_counter_add(score, index, get_kind_weight(&spanning->kinds->kinds[kind]));
            best = score->bytes > best.bytes ? *score : best;
        }
        struct hv_closure closure = hv_spanning_tree_load_closure(spanning, index);
        struct largest_child largest = {context, index};
        hv_closure_visit_pointers(spanning->reader, &closure, compare_children, &largest);
        index = largest.index;
    }
    hv_counter_table_free(scores, 1);
    return best.example;
}

/* Returns the tree index of a thunk of the most frequent kind in the subtree of group `index`. */
static uint32_t find_example_thunk(const struct hv_detector_context *context, uint32_t index)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    uint64_t best_score = 0;
    uint32_t tree_index = 0;
    for (const struct hv_dominator_group *group = &groups[index];
         group < &groups[groups[index].end]; group++) {
        for (const struct hv_kind_count *part = group->parts;
             part && part < group->parts + group->part_count; part++) {
            uint64_t score =
                part->count * get_kind_weight(&context->tree->kinds->kinds[part->kind]);
            if (score > best_score) {
                best_score = score;
                tree_index = part->tree_index;
            }
        }
    }
    return tree_index;
}

static void report_cluster(struct hv_detector_context *context, const struct cluster *cluster)
{
    uint32_t largest = cluster->counter.example;
    uint32_t link = cluster->depth < MIN_CHAIN_DEPTH
                        ? 0
                        : find_link_thunk(context, context->groups->groups[largest].example.addr);
    hv_addr example = hv_spanning_tree_load_closure(
                          context->tree, link ? link : find_example_thunk(context, largest))
                          .addr;
    struct hv_suspect *suspect = hv_detector_add_suspect(
        context, "thunks", example, cluster->total_thunk_count, cluster->counter.bytes);
    const char *nesting =
        cluster->depth < MIN_CHAIN_DEPTH
            ? ""
            : hv_detector_format(context, ", chained %s deep,",
                                 hv_detector_format_count(context, cluster->depth));
    suspect->summary = hv_detector_format(
        context, "%s thunks%s hold %s", hv_detector_format_count(context, suspect->count), nesting,
        hv_detector_format_bytes(context, suspect->bytes));
    suspect->contents = hv_detector_format_contents(context, largest);
    hv_suspect_set_thunk_advice(context, suspect);
}

/* Clusters can be nested; only the outermost is reported. */
struct hv_error *hv_detect_thunks(struct hv_detector_context *context, bool *explained)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    uint32_t count = context->groups->count;
    g_autofree struct thunk_stats *stats = compute_thunk_stats(context, explained);
    HV_TRY(set_depths(context, stats));
    g_autofree struct cluster *clusters = g_new0(struct cluster, count);
    g_autofree struct cluster *outermost = g_new0(struct cluster, count);
    for (uint32_t i = 1; i < count; i++)
        if (is_thunk_group(&groups[i], &stats[i]))
            add_to_cluster(&clusters[stats[groups[i].parent].shape_id], groups, i, &stats[i]);

    for (uint32_t i = 1; i < count;) {
        uint32_t shape_id = stats[groups[i].parent].shape_id;
        if (explained[i]) {
            i = groups[i].end;
        } else if (is_thunk_group(&groups[i], &stats[i]) &&
                   is_suspect(context, &clusters[shape_id])) {
            add_to_cluster(&outermost[shape_id], groups, i, &stats[i]);
            explained[i] = true;
            for (uint32_t end = groups[i].end; i < end; i++)
                outermost[shape_id].total_thunk_count += stats[i].thunk_count;
        } else {
            i++;
        }
    }
    for (uint32_t shape_id = 0; shape_id < count; shape_id++)
        if (is_suspect(context, &outermost[shape_id]) &&
            is_accumulation(context, &outermost[shape_id]))
            report_cluster(context, &outermost[shape_id]);
    return nullptr;
}
