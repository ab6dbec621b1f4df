/* Components are traversed in the address order of their heads. The collector lays closures out
 * breadth first, so consecutive components read a few nearly sequential streams of the heap, where
 * a depth-first search of the whole graph would miss the cache at every closure.
 *
 * A balanced tree would be one component, and so one thread's work. A large component is therefore
 * split: the targets of its pending edges become further heads, which the next round traverses.
 * A spilled heap is the exception, since each round would read nearly all of it again. */
#include "analysis/graph/build_forest.h"

#include "analysis/graph/forest_heads.h"
#include "analysis/graph/references.h"
#include "base/file_mapping.h"
#include "base/parallel.h"
#include "ghc/closure/shape_cache.h"

/** A component is split at a multiple of this many nodes... */
static constexpr uint32_t SPLIT_INTERVAL = 1 << 14;
/** ...if it has this many for each pending edge, which bounds the number of further heads. */
static constexpr uint32_t NODES_PER_SPLIT_EDGE = 64;
/** The hardware prefetcher does not follow as many streams as a tree has levels. */
static constexpr size_t PREFETCHED_LINE_COUNT = 3;

/** An edge that has yet to be followed. */
struct pending_edge {
    hv_addr addr;
    uint32_t source_depth; /**< 0 for the pseudo-edge to the head, which is not an exit. */
    uint32_t mark;
};

/** What the edges of a closure have besides its `struct hv_shape`. */
struct shape_edges {
    const uint32_t *marks; /**< By pointer index. */
    hv_addr srt;
};

struct worker {
    struct builder *builder;
    unsigned index;
    struct hv_reader *reader;
    struct hv_static_targets *statics;
    struct hv_graph_vector stack; /* struct pending_edge */
    struct hv_forest_stream stream;
    /* Of heap closures. A `value` is a kind, and `flags` means an SRT or a longer header. */
    struct hv_shape_cache shapes;
    struct shape_edges shape_edges[HV_SHAPE_CACHE_SIZE];
};

struct builder {
    const struct hv_spanning_tree *spanning;
    const struct hv_live *live, *heads;
    struct hv_forest *forest;
    struct worker *workers;
    hv_addr *split_heads; /* Of the components that follow those of `heads`. */
    uint32_t split_count; /* Atomic. */
    uint32_t round_start; /* The index in `split_heads` of the current round's first. */
    bool splits_components;
};

/* Pushing edges */

/** Collects edges in their order, which is the reverse of the stack's. */
struct edge_list {
    struct pending_edge *next;
    uint32_t source_depth;
    const uint32_t *marks; /* By pointer index, or nullptr. */
};

static void append_edges(void *data, enum hv_pointer_kind pointer_kind, const uint64_t *slots,
                         size_t count, const struct hv_info *)
{
    struct edge_list *edges = data;
    const uint32_t *marks = pointer_kind == HV_POINTER_FIELD ? edges->marks : nullptr;
    for (size_t i = 0; hv_pointer_is_strong(pointer_kind) && i < count; i++)
        if (marks || !i || slots[i] != slots[i - 1]) /* An array can repeat one element. */
            *edges->next++ = (struct pending_edge){hv_untag(slots[i]), edges->source_depth,
                                                   marks ? marks[i] : 0};
}

/* Returns an empty list at the top of the stack; its `next` is nullptr if out of memory. It leaves
 * room beyond `max_count` edges for those of a shape. */
static struct edge_list begin_edge_list(struct hv_graph_vector *stack, size_t max_count,
                                        uint32_t source_depth)
{
    if (!hv_graph_vector_reserve(stack, max_count + HV_MAX_SHAPE_WORDS + 1,
                                 sizeof(struct pending_edge)))
        return (struct edge_list){};
    return (struct edge_list){(struct pending_edge *)stack->items + stack->count, source_depth};
}

static void push_edge_list(struct hv_graph_vector *stack, const struct edge_list *edges)
{
    struct pending_edge *first = (struct pending_edge *)stack->items + stack->count;
    size_t count = edges->next - first;
    for (size_t i = 0; i < count / 2; i++) {
        struct pending_edge edge = first[i];
        first[i] = first[count - 1 - i];
        first[count - 1 - i] = edge;
    }
    stack->count += count;
}

/* In this file, a function that returns a bool returns false if out of memory. */

static bool push_weak_edges(struct worker *worker, struct hv_weak_range weaks)
{
    struct edge_list edges =
        begin_edge_list(&worker->stack, weaks.count * HV_MAX_WEAK_EDGE_COUNT, 1);
    if (!edges.next)
        return false;
    for (size_t i = 0; i < weaks.count; i++) {
        struct hv_weak_edges weak_edges = hv_weak_get_edges(worker->reader, &weaks.items[i]);
        append_edges(&edges, HV_POINTER_FIELD, weak_edges.addrs, weak_edges.count, nullptr);
    }
    push_edge_list(&worker->stack, &edges);
    return true;
}

/* Adding nodes and exits */

static void cache_shape(struct worker *worker, const struct hv_closure *closure,
                        const uint32_t *marks)
{
    static const uint32_t no_marks[HV_MAX_SHAPE_WORDS];
    const struct hv_info *info = closure->info;
    const struct hv_kinds *kinds = worker->builder->spanning->kinds;
    if (!hv_closure_has_shape(closure) || info->index >= kinds->info_count ||
        kinds->by_info[info->index] == HV_NO_KIND)
        return;
    struct hv_shape *shape = hv_shape_cache_get(&worker->shapes, closure->words[0]);
    *shape = hv_shape_make(closure, kinds->by_info[info->index]);
    shape->flags = shape->pointer_start != 1 || info->record.srt;
    worker->shape_edges[shape - worker->shapes.entries] =
        (struct shape_edges){marks ?: no_marks, hv_untag(info->record.srt)};
}

/* Adds the closure `id`, which is the target of `edge`, and pushes its edges. */
static bool add_node(struct worker *worker, uint32_t id, struct pending_edge edge)
{
    const struct hv_spanning_tree *spanning = worker->builder->spanning;
    struct hv_closure closure;
    enum hv_decode_status status = hv_closure_load(worker->reader, edge.addr, &closure);
    g_assert(status == HV_DECODE_OK); /* Every live closure decodes. */
    struct hv_graph_vector *nodes = &worker->stream.nodes;
    struct edge_list edges = begin_edge_list(
        &worker->stack, hv_closure_get_max_pointer_count(&closure), edge.source_depth + 1);
    if (!edges.next || !hv_graph_vector_reserve(nodes, 1, sizeof(struct hv_forest_node)))
        return false;

    bool is_counted = id < spanning->heap_count || spanning->scope->statics;
    uint32_t size = is_counted ? MIN(closure.size_words, HV_MAX_LABEL_SIZE) : 0;
    ((struct hv_forest_node *)nodes->items)[nodes->count++] = (struct hv_forest_node){
        {id, hv_spanning_tree_find_kind(spanning, id, &closure), is_counted},
        edges.source_depth,
        hv_forest_label_make(size, edge.mark),
    };
    if (closure.info->class == HV_CLASS_BYTES)
        return true;
    edges.marks = hv_record_fields_get_marks(spanning->fields, closure.info);
    hv_closure_visit_pointers(worker->reader, &closure, append_edges, &edges);
    push_edge_list(&worker->stack, &edges);
    if (id < spanning->heap_count)
        cache_shape(worker, &closure, edges.marks);
    return true;
}

HV_INLINE bool add_exit(struct worker *worker, struct hv_exit exit)
{
    struct hv_graph_vector *exits = &worker->stream.exits;
    if (!hv_graph_vector_reserve(exits, 1, sizeof exit))
        return false;
    ((struct hv_exit *)exits->items)[exits->count++] = exit;
    return true;
}

/* Returns the new component. */
static uint32_t add_split_head(struct builder *builder, hv_addr addr)
{
    uint32_t index = __atomic_fetch_add(&builder->split_count, 1, __ATOMIC_RELAXED);
    builder->split_heads[index] = addr;
    return builder->heads->count + index;
}

/* Follows any edge, which leads to a node unless `is_split` or its target is a head. `position` is
 * the number of nodes in the component so far. */
static bool follow_edge(struct worker *worker, struct pending_edge edge, uint32_t position,
                        bool is_split)
{
    struct builder *builder = worker->builder;
    const struct hv_live *live = builder->live;
    uint32_t id = edge.source_depth
                      ? hv_edge_get_target(live, worker->statics, worker->reader, edge.addr)
                      : hv_live_get_id(live, edge.addr);
    if (id == HV_NO_ID)
        return true;
    bool is_static = id >= live->heap_count;
    uint32_t component = is_static ? id - live->heap_count + builder->heads->heap_count
                                   : hv_live_get_id(builder->heads, edge.addr);
    if (!edge.source_depth || (component == HV_NO_ID && !is_split))
        return add_node(worker, id, edge);
    return add_exit(worker,
                    (struct hv_exit){
                        component == HV_NO_ID ? add_split_head(builder, edge.addr) : component,
                        {position},
                        {edge.source_depth},
                        is_static ? 0 : edge.mark,
                    });
}

/* Follows edges as follow_edge() does, for as long as they need no decoding and no allocation, and
 * the stream has fewer than `max_node_count` nodes. This is the inner loop. */
static void follow_simple_edges(struct worker *worker, size_t first_node, size_t max_node_count)
{
    const struct hv_live live = *worker->builder->live, heads = *worker->builder->heads;
    const uint8_t *heap = worker->reader->heap;
    struct hv_graph_vector *exits = &worker->stream.exits;
    struct hv_forest_node *nodes = worker->stream.nodes.items;
    struct hv_forest_node *node = nodes + worker->stream.nodes.count;
    struct hv_forest_node *nodes_end = nodes + MIN(max_node_count, worker->stream.nodes.capacity);
    struct pending_edge *bottom = worker->stack.items, *top = bottom + worker->stack.count;
    struct pending_edge *top_limit = bottom + worker->stack.capacity - HV_MAX_SHAPE_WORDS;
    while (top > bottom && top < top_limit && node < nodes_end) {
        struct pending_edge edge = top[-1];
        uint64_t offset = edge.addr - live.heap_start;
        if (offset >= live.heap_bytes) {
            if (!edge.source_depth ||
                hv_edge_get_target(&live, worker->statics, worker->reader, edge.addr) != HV_NO_ID)
                break;
            top--;
            continue;
        }
        uint32_t component = hv_live_get_id(&heads, edge.addr);
        if (component != HV_NO_ID && edge.source_depth) {
            if (G_UNLIKELY(exits->count == exits->capacity))
                break;
            ((struct hv_exit *)exits->items)[exits->count++] = (struct hv_exit){
                component, {node - nodes - first_node}, {edge.source_depth}, edge.mark};
            top--;
            continue;
        }
        uint32_t id = hv_live_get_id(&live, edge.addr), depth = edge.source_depth + 1;
        if (G_UNLIKELY(id == HV_NO_ID))
            break;
        const uint64_t *words = (const void *)(heap + offset);
#pragma GCC unroll 3
        for (size_t line = 1; line <= PREFETCHED_LINE_COUNT; line++)
            __builtin_prefetch(heap + offset + 64 * line);
        const struct hv_shape *shape = hv_shape_cache_get(&worker->shapes, words[0]);
        if (G_UNLIKELY(shape->info_pointer != words[0]))
            break;
        top--;
        *node++ = (struct hv_forest_node){
            {id, shape->value, true}, depth, hv_forest_label_make(shape->size_words, edge.mark)};
        /* With a branch, the processor reads the fields without waiting for the shape. */
        const uint64_t *payload = words + 1;
        const struct shape_edges *edges = &worker->shape_edges[shape - worker->shapes.entries];
        if (G_UNLIKELY(shape->flags)) {
            payload = words + shape->pointer_start;
            if (edges->srt)
                *top++ = (struct pending_edge){edges->srt, depth};
        }
        const uint32_t *marks = edges->marks;
        for (size_t i = shape->pointer_end - shape->pointer_start; i-- > 0;)
            *top++ = (struct pending_edge){hv_untag(payload[i]), depth, marks[i]};
    }
    worker->stream.nodes.count = node - nodes;
    worker->stack.count = top - bottom;
}

/* The head is at `addr`, and the stack has its weak edges. */
static bool add_component(struct worker *worker, hv_addr addr, struct hv_component *component)
{
    struct hv_graph_vector *stack = &worker->stack;
    const struct hv_forest_stream *stream = &worker->stream;
    size_t first_node = stream->nodes.count, first_exit = stream->exits.count;
    struct edge_list edges = begin_edge_list(stack, 1, 0);
    if (!edges.next)
        return false;
    *edges.next = (struct pending_edge){addr};
    stack->count++;
    bool is_ok = true;
    bool is_split = false;
    for (size_t split_point = SPLIT_INTERVAL; is_ok;) {
        if (!is_split)
            follow_simple_edges(worker, first_node, first_node + split_point);
        if (!stack->count)
            break;
        size_t position = stream->nodes.count - first_node;
        if (position >= split_point) {
            is_split = worker->builder->splits_components &&
                       stack->count <= position / NODES_PER_SPLIT_EDGE;
            split_point += SPLIT_INTERVAL;
        }
        is_ok = follow_edge(worker, ((struct pending_edge *)stack->items)[--stack->count], position,
                            is_split);
    }
    stack->count = 0;
    *component = (struct hv_component){worker->index, first_node, stream->nodes.count - first_node,
                                       first_exit, stream->exits.count - first_exit};
    return is_ok;
}

/* Rounds */

static void add_components_in_slice(void *data, struct hv_pass pass)
{
    struct builder *builder = data;
    struct worker *worker = &builder->workers[pass.worker];
    struct hv_weak_cursor weak_cursor = {};
    uint32_t component;
    for (hv_addr addr; hv_pass_next_addr(&pass, &component, &addr);) {
        struct hv_weak_range weaks =
            hv_weak_cursor_find(&weak_cursor, builder->heads, component, addr);
        if ((weaks.count && !push_weak_edges(worker, weaks)) ||
            !add_component(worker, addr, &builder->forest->components[component]))
            return;
    }
}

static void add_split_component(void *data, unsigned worker, size_t job)
{
    struct builder *builder = data;
    size_t index = builder->round_start + job;
    add_component(&builder->workers[worker], builder->split_heads[index],
                  &builder->forest->components[builder->heads->count + index]);
}

static struct hv_error *run_rounds(struct builder *builder)
{
    const char *stage = "following references";
    const struct hv_heap *heap = builder->spanning->scope->heap;
    struct hv_scope head_scope = {heap, (struct hv_live *)builder->heads, .statics = true};
    HV_TRY(hv_pass_run(&head_scope, stage, add_components_in_slice, builder));
    while (builder->round_start < builder->split_count) {
        uint32_t round_end = builder->split_count;
        HV_TRY(
            hv_parallel_run(&(struct hv_jobs){round_end - builder->round_start, add_split_component,
                                              builder, heap->worker_count, &heap->monitor, stage}));
        builder->round_start = round_end;
    }
    builder->forest->component_count = builder->heads->count + builder->split_count;
    return nullptr;
}

/* Growing a stream copies it, so each starts with more than its share. */
static struct hv_forest_stream reserve_stream(const struct hv_forest *forest)
{
    struct hv_forest_stream stream = {};
    hv_graph_vector_reserve(
        &stream.nodes,
        MIN(2 * (size_t)forest->node_count / forest->worker_count, forest->node_count),
        sizeof(struct hv_forest_node));
    hv_graph_vector_reserve(&stream.exits,
                            6 * (size_t)forest->component_count / forest->worker_count,
                            sizeof(struct hv_exit));
    return stream;
}

static struct hv_error *add_components(const struct hv_spanning_tree *spanning,
                                       const struct hv_live *heads, struct hv_forest *forest)
{
    const struct hv_scope *scope = spanning->scope;
    HV_AUTO_PAGES hv_addr *split_heads = nullptr;
    HV_TRY(hv_graph_allocate_array(forest->component_count - heads->count, sizeof *split_heads, 0,
                                   &split_heads));
    g_autofree struct hv_static_targets *statics = hv_static_targets_new(scope);
    g_autofree struct worker *workers = g_new(struct worker, forest->worker_count);
    struct builder builder = {spanning,
                              scope->live,
                              heads,
                              forest,
                              workers,
                              split_heads,
                              .splits_components = !hv_file_mappings_exceed_budget()};
    for (unsigned i = 0; i < forest->worker_count; i++)
        workers[i] = (struct worker){&builder, i, hv_reader_new(scope->live->program), &statics[i],
                                     .stream = reserve_stream(forest)};
    struct hv_error *error = run_rounds(&builder);
    for (unsigned i = 0; i < forest->worker_count; i++) {
        forest->streams[i] = workers[i].stream;
        error = error ? error : hv_graph_vector_check(&workers[i].stack);
        error = error ? error : hv_graph_vector_check(&workers[i].stream.nodes);
        error = error ? error : hv_graph_vector_check(&workers[i].stream.exits);
        hv_graph_vector_clear(&workers[i].stack);
        g_free(workers[i].reader);
    }
    return error ? error : hv_graph_check_edge_count(hv_forest_count_exits(forest));
}

struct hv_error *hv_build_forest(const struct hv_spanning_tree *spanning, struct hv_forest **out)
{
    const struct hv_scope *scope = spanning->scope;
    HV_TRY(hv_graph_check_node_count(scope->live->count));
    HV_AUTO(hv_forest_heads) heads = nullptr;
    HV_TRY(hv_forest_heads_new(scope->live, scope->heap->worker_count, &heads));
    uint32_t max_component_count = heads->set.count + scope->live->count / NODES_PER_SPLIT_EDGE;
    HV_AUTO(hv_forest) forest = nullptr;
    HV_TRY(
        hv_forest_new(scope->live->count, max_component_count, scope->heap->worker_count, &forest));
    hv_append_graph_roots(&heads->set, forest->roots);
    HV_TRY(add_components(spanning, &heads->set, forest));
    *out = g_steal_pointer(&forest);
    return nullptr;
}
