#include "analysis/retention/retainer_paths.h"

#include "analysis/graph/build_graph.h"
#include "analysis/graph/heap_index.h"
#include "analysis/graph/path_tree.h"
#include "analysis/graph/tree_edges.h"

/* The search */

static bool is_fallback_root(const struct hv_path_query *query, uint32_t id)
{
    return query->fallback_roots && hv_set_has(query->fallback_roots, id);
}

/* Moves the fallback roots to the end of `roots`, and returns their count. */
static uint32_t defer_roots(GArray *roots, const struct hv_path_query *query)
{
    g_autoptr(GArray) deferred = g_array_new(false, false, sizeof(uint32_t));
    uint32_t kept_count = 0;
    HV_EACH (uint32_t, id, roots) {
        if (is_fallback_root(query, *id))
            g_array_append_val(deferred, *id);
        else
            g_array_index(roots, uint32_t, kept_count++) = *id;
    }
    g_array_append_vals(g_array_set_size(roots, kept_count), deferred->data, deferred->len);
    return deferred->len;
}

/* Returns whether a graph without `statics` would omit the edges to one of `targets`. */
static bool contains_static_leaf(const struct hv_scope *scope, const uint64_t *targets)
{
    for (uint32_t id = scope->live->heap_count; id < scope->live->count; id++) {
        if (!hv_set_has(targets, id))
            continue;
        struct hv_closure closure = hv_index_load_closure(scope, id);
        if (!hv_static_closure_has_pointers(hv_index_get_reader(scope), &closure))
            return true;
    }
    return false;
}

static struct hv_error *build_path_tree(const struct hv_scope *scope,
                                        const struct hv_path_query *query,
                                        struct hv_spanning_tree **out)
{
    const struct hv_kinds *kinds = hv_index_get_kinds(scope, true);
    struct hv_scope graph_scope = {scope->heap, scope->live,
                                   scope->statics || contains_static_leaf(scope, query->targets)};
    struct hv_graph *graph;
    if (graph_scope.statics == scope->statics)
        graph_scope.filter = (uint64_t *)query->retainers;
    HV_TRY(graph_scope.filter ? hv_build_reference_graph(&graph_scope, &graph)
                              : hv_index_get_graph(&graph_scope, &graph));
    struct hv_tree *tree;
    HV_TRY(hv_graph_compute_shortest_paths(graph, defer_roots(graph->roots, query),
                                           &scope->heap->monitor, &tree));
    return hv_path_tree_new(scope, kinds, tree, query->targets, graph_scope.filter, out);
}

/* Clusters */

struct cluster {
    uint64_t count, bytes;
    uint32_t nearest_index; /* The tree index of the target that is closest to a root. */
};

static int compare_clusters(const void *left, const void *right)
{
    const struct cluster *a = left, *b = right;
    int order = HV_COMPARE(b->bytes, a->bytes);
    order = order ? order : HV_COMPARE(b->count, a->count);
    return order ? order : HV_COMPARE(a->nearest_index, b->nearest_index);
}

struct clustering {
    const struct hv_spanning_tree *spanning;
    bool per_target;
    struct hv_counter_table *counters;
};

/* Returns the size that all heap closures of `kind` have, or 0 if each must be decoded. */
static uint64_t get_uniform_size(const struct hv_spanning_tree *spanning, uint32_t kind,
                                 uint32_t id)
{
    if (id >= spanning->scope->live->heap_count || kind >= spanning->kinds->count)
        return 0;
    const struct hv_counter *counter = &spanning->kinds->kinds[kind].heap;
    return counter->bytes == counter->count * counter->max ? counter->max : 0;
}

static uint64_t read_counted_size(const struct hv_spanning_tree *spanning, struct hv_reader *reader,
                                  uint32_t index, hv_addr addr)
{
    struct hv_closure closure;
    return hv_spanning_tree_is_counted(spanning, index) && !hv_closure_load(reader, addr, &closure)
               ? closure.size_words * 8
               : 0;
}

/* `max` is constant, so a counter's `example` is the lowest tree index. */
static void add_targets(const struct clustering *clustering, unsigned worker,
                        struct cluster targets)
{
    const struct hv_spanning_tree *spanning = clustering->spanning;
    uint32_t group = spanning->group_ids[targets.nearest_index],
             kind = spanning->nodes[targets.nearest_index].kind;
    bool is_representative =
        kind == g_array_index(spanning->groups, struct hv_path_group, group).kind_group;
    uint64_t variant = clustering->per_target ? targets.nearest_index
                       : is_representative    ? 0
                                              : kind + 1;
    hv_counter_merge(hv_counter_table_get(&clustering->counters[worker], group, variant),
                     (struct hv_counter){targets.count, targets.bytes, 1, targets.nearest_index});
}

/* Adjacent closures are usually in the same cluster, so they are summed before the counter table is
 * updated. */
static void cluster_slice(void *data, struct hv_pass pass)
{
    const struct clustering *clustering = data;
    const struct hv_spanning_tree *spanning = clustering->spanning;
    const struct hv_live live = *pass.slice.live; /* Local copies stay in registers. */
    const struct hv_tree tree = *spanning->tree;
    pass.slice.live = &live;
    struct cluster pending = {};
    uint64_t uniform_bytes = 0;
    uint32_t id, group = 0, kind = HV_NO_KIND;
    for (hv_addr addr; hv_pass_next_addr(&pass, &id, &addr);) {
        uint32_t index = hv_tree_get_index(&tree, id);
        if (!index)
            continue;
        if (spanning->nodes[index].kind != kind || spanning->group_ids[index] != group ||
            clustering->per_target) {
            if (pending.count)
                add_targets(clustering, pass.worker, pending);
            pending = (struct cluster){.nearest_index = index};
            kind = spanning->nodes[index].kind;
            group = spanning->group_ids[index];
            uniform_bytes = get_uniform_size(spanning, kind, id);
        }
        pending.count++;
        pending.bytes +=
            uniform_bytes ? uniform_bytes : read_counted_size(spanning, pass.reader, index, addr);
        pending.nearest_index = MIN(pending.nearest_index, index);
    }
    if (pending.count)
        add_targets(clustering, pass.worker, pending);
}

/* Appends to `clusters`, and sorts it. */
static struct hv_error *cluster_targets(const struct hv_spanning_tree *spanning,
                                        const struct hv_path_query *query, GArray *clusters)
{
    const struct hv_scope *scope = spanning->scope;
    unsigned worker_count = scope->heap->worker_count;
    struct clustering clustering = {spanning, query->per_target,
                                    hv_counter_table_new(worker_count, spanning->groups->len)};
    struct hv_scope targets = {scope->heap, scope->live, true, (uint64_t *)query->targets};
    struct hv_error *error = hv_pass_run(&targets, "clustering paths", cluster_slice, &clustering);
    g_autoptr(GArray) entries = hv_counter_table_finish(clustering.counters, worker_count);
    HV_EACH (struct hv_counter_entry, entry, entries) {
        struct cluster cluster = {entry->counter.count, entry->counter.bytes,
                                  entry->counter.example};
        g_array_append_val(clusters, cluster);
    }
    g_array_sort(clusters, compare_clusters);
    return error;
}

/* Steps */

/* The consecutive ancestors of a node that are in its path group, including the node. */
struct run {
    uint32_t head, length;
};

static bool is_indirection(const struct hv_spanning_tree *spanning, uint32_t index)
{
    return hv_spanning_tree_get_class(spanning, spanning->nodes[index].kind) ==
           HV_CLASS_INDIRECTION;
}

/* Returns the run that ends at `end`. Many paths can share a run of millions of nodes, so
 * `run_cache` memoizes the result at checkpoint indices, where later walks stop. */
static struct run find_run(const struct hv_spanning_tree *spanning, GHashTable *run_cache,
                           uint32_t end)
{
    /* A prime, since the indices of a run often have a constant stride. */
    constexpr uint32_t CHECKPOINT_INTERVAL = 1021;
    const uint32_t *parents = spanning->tree->parents, *group_ids = spanning->group_ids;
    struct checkpoint {
        uint32_t index, distance;
    };
    g_autoptr(GArray) checkpoints = g_array_new(false, false, sizeof(struct checkpoint));
    const struct run *cached = nullptr;
    uint32_t index = end, distance = 0;
    for (; group_ids[parents[index]] == group_ids[index]; index = parents[index]) {
        if (index % CHECKPOINT_INTERVAL == 0) {
            cached = g_hash_table_lookup(run_cache, GUINT_TO_POINTER(index));
            if (cached)
                break;
            g_array_append_vals(checkpoints, &(struct checkpoint){index, distance}, 1);
        }
        distance += !is_indirection(spanning, index);
    }
    struct run run = {cached ? cached->head : index, distance + (cached ? cached->length : 1)};
    HV_EACH (struct checkpoint, checkpoint, checkpoints)
        g_hash_table_insert(
            run_cache, GUINT_TO_POINTER(checkpoint->index),
            g_memdup2(&(struct run){run.head, run.length - checkpoint->distance}, sizeof run));
    return run;
}

static bool is_wait_queue(const struct hv_closure *from, const struct hv_info *to)
{
    return from->info->class == HV_CLASS_MUTABLE &&
           (to->record.type == HV_PRIM || to->record.type == HV_MUT_PRIM) &&
           from->info->record.type != HV_MUT_VAR_CLEAN &&
           from->info->record.type != HV_MUT_VAR_DIRTY;
}

/* Sets the step's `via` and `frame` from how its parent refers to the node at `index`. */
static void describe_reference(const struct hv_spanning_tree *spanning, uint32_t index,
                               struct hv_path_step *step, GStringChunk *strings)
{
    struct hv_tree_edge edge = hv_tree_edge_find(spanning, index);
    if (!edge.parent.info || edge.status == HV_TREE_EDGE_NOT_SEARCHED)
        return;
    if (edge.frame) {
        step->frame =
            hv_names_find_origin(spanning->reader->program->names, edge.frame->record.addr, 0);
        g_autofree char *name = hv_origin_format(step->frame);
        const char *frame = edge.pointer_kind == HV_POINTER_SRT ? "the SRT of a frame" : "a frame";
        const char *separator = !name                                          ? nullptr
                                : step->frame->source == HV_ORIGIN_NEAR_SYMBOL ? " "
                                                                               : " of ";
        step->via = hv_strings_move_into(strings, g_strconcat(frame, separator, name, nullptr));
    } else if (edge.status == HV_TREE_EDGE_ABSENT) {
        step->via = "a weak pointer, as its key";
    } else if (edge.pointer_kind == HV_POINTER_SRT) {
        step->via = "its SRT";
    } else if (edge.pointer_kind == HV_POINTER_ARGUMENT) {
        step->via = "an argument";
    } else if (is_wait_queue(&edge.parent, step->label.info)) {
        step->via = "its queue of waiting threads";
    }
}

/* Lists the other kinds among the last nodes of the run from `head` to `index`. */
static const char *format_other_kinds(const struct hv_spanning_tree *spanning, uint32_t head,
                                      uint32_t index, const char *excluded_key,
                                      GStringChunk *strings)
{
    constexpr int MAX_INSPECTED_COUNT = 32;
    struct hv_key_set keys = {excluded_key};
    for (int i = 0; i < MAX_INSPECTED_COUNT && index != head;
         i++, index = spanning->tree->parents[index]) {
        uint32_t kind = spanning->nodes[index].kind;
        if (kind == spanning->nodes[head].kind && kind != spanning->static_kind)
            continue;
        struct hv_label label = hv_spanning_tree_make_label(spanning, index, strings);
        if (label.info->class != HV_CLASS_INDIRECTION &&
            !hv_key_set_add(&keys, hv_label_get_short_key(&label)))
            break;
    }
    return hv_key_set_format(&keys, strings);
}

static struct hv_path_step make_step(const struct hv_spanning_tree *spanning, struct run run,
                                     GStringChunk *strings)
{
    struct hv_path_step step = {hv_spanning_tree_make_label(spanning, run.head, strings),
                                .count = run.length,
                                .field = hv_tree_edge_find_field(spanning, run.head)};
    if (hv_spanning_tree_is_counted(spanning, run.head))
        step.bytes = hv_spanning_tree_load_closure(spanning, run.head).size_words * 8;
    describe_reference(spanning, run.head, &step, strings);
    return step;
}

static GArray *build_steps(const struct hv_spanning_tree *spanning, GHashTable *run_cache,
                           uint32_t target, GStringChunk *strings)
{
    const uint32_t *parents = spanning->tree->parents;
    GArray *steps = g_array_new(false, false, sizeof(struct hv_path_step));
    struct hv_path_step step = make_step(spanning, (struct run){target, 1}, strings);
    g_array_append_val(steps, step);
    for (uint32_t index = parents[target]; index;) {
        struct run run = find_run(spanning, run_cache, index);
        step = make_step(spanning, run, strings);
        step.label.other_kinds = format_other_kinds(spanning, run.head, index,
                                                    hv_label_get_short_key(&step.label), strings);
        g_array_prepend_val(steps, step);
        index = parents[run.head];
    }
    return steps;
}

/* Roots */

static GHashTable *index_roots_by_address(const struct hv_live *live)
{
    GHashTable *roots = g_hash_table_new(g_int64_hash, g_int64_equal);
    HV_EACH (struct hv_root, root, live->roots)
        if (!g_hash_table_contains(roots, &root->addr))
            g_hash_table_insert(roots, &root->addr, root);
    return roots;
}

char *hv_root_describe(const struct hv_root *root, const struct hv_label *label)
{
    if (!root)
        return g_strdup("a weak pointer with a static key");
    switch (root->kind) {
    case HV_ROOT_THREAD:
        return g_strdup(label->thread ? label->thread : "a thread");
    case HV_ROOT_STABLE:
        return g_strdup_printf("stable pointer sp:%" PRIu64, root->number);
    case HV_ROOT_SPARK:
        return g_strdup("a spark");
    case HV_ROOT_CAF:
        return g_strdup("the runtime's list of CAFs");
    case HV_ROOT_REGISTER:
        return g_strdup_printf("a register of thread %" PRIu64, root->number);
    case HV_ROOT_SAVED:
        return g_strdup_printf("saved object %" PRIu64, root->number);
    case HV_ROOT_NAMED:
        return g_strdup(root->name);
    default:
        return g_strdup("the runtime");
    }
}

static void clear_path(void *path)
{
    g_array_unref(((struct hv_path *)path)->steps);
}

GArray *hv_path_array_new(void)
{
    GArray *paths = g_array_new(false, false, sizeof(struct hv_path));
    g_array_set_clear_func(paths, clear_path);
    return paths;
}

struct hv_error *hv_paths_find(const struct hv_scope *scope, const struct hv_path_query *query,
                               struct hv_paths **out)
{
    HV_AUTO(hv_spanning_tree) spanning = nullptr;
    g_autoptr(GArray) clusters = g_array_new(false, false, sizeof(struct cluster));
    if (hv_set_count(scope->live, query->targets) > 0) {
        HV_TRY(build_path_tree(scope, query, &spanning));
        HV_TRY(cluster_targets(spanning, query, clusters));
    }
    g_autoptr(GHashTable) run_cache = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    g_autoptr(GHashTable) roots = index_roots_by_address(scope->live);

    struct hv_paths *paths = g_new0(struct hv_paths, 1);
    paths->paths = hv_path_array_new();
    paths->strings = g_string_chunk_new(4096);
    HV_EACH (struct cluster, cluster, clusters) {
        g_assert(spanning);
        paths->count += cluster->count;
        paths->bytes += cluster->bytes;
        if (paths->paths->len == query->max_paths) {
            paths->omitted_count++;
            continue;
        }
        struct hv_path path = {
            cluster->count, cluster->bytes,
            .steps = build_steps(spanning, run_cache, cluster->nearest_index, paths->strings)};
        struct hv_path_step *first = &g_array_index(path.steps, struct hv_path_step, 0);
        const struct hv_root *root = g_hash_table_lookup(roots, &first->label.addr);
        path.root = hv_strings_move_into(paths->strings, hv_root_describe(root, &first->label));
        first->label.thread = nullptr; /* `path.root` already names the thread. */
        g_array_append_val(paths->paths, path);
    }
    *out = paths;
    return nullptr;
}

void hv_paths_free(struct hv_paths *paths)
{
    if (!paths)
        return;
    g_array_unref(paths->paths);
    g_string_chunk_free(paths->strings);
    g_free(paths);
}
