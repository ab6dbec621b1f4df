/* Builds the graph in one parallel pass. Each worker writes edges into chunks that it allocates
 * from one array, so the position of a node's edges depends on scheduling, but their order does
 * not. */
#include "analysis/graph/build_graph.h"

#include "base/limits.h"
#include "heap/site_counts.h"

static constexpr uint64_t CHUNK_EDGE_COUNT = 1 << 14;

struct writer {
    uint32_t *next, *end; /* The unused part of the current chunk. */
};

struct builder {
    const struct hv_scope *scope;
    struct hv_graph *graph;
    struct writer *writers;            /* By worker. */
    struct hv_static_targets *statics; /* By worker. */
    uint64_t edge_capacity;
    uint64_t allocated_count; /* Atomic. It exceeds `edge_capacity` after a failure. */
};

/* The output state for the edges of one closure. */
struct edge_list {
    const struct hv_live *live;
    struct hv_reader *reader;
    struct hv_static_targets *statics;
    uint32_t *next, *end;
    uint32_t last;
};

HV_INLINE void add_edge(struct edge_list *edges, hv_addr addr)
{
    uint32_t id = hv_edge_get_target(edges->live, edges->statics, edges->reader, addr);
    if (id != HV_NO_ID && id != edges->last && G_LIKELY(edges->next < edges->end))
        *edges->next++ = edges->last = id;
}

HV_INLINE void add_strong_edges(void *data, enum hv_pointer_kind pointer_kind,
                                const uint64_t *slots, size_t count, const struct hv_info *)
{
    if (!hv_pointer_is_strong(pointer_kind))
        return;
    struct edge_list *shared = data, edges = *shared; /* A local copy stays in registers. */
    for (size_t i = 0; i < count; i++)
        add_edge(&edges, hv_untag(slots[i]));
    shared->next = edges.next;
    shared->last = edges.last;
}

static bool allocate_chunk(struct builder *builder, struct writer *writer, uint64_t min_edge_count)
{
    uint64_t size = MAX(min_edge_count, CHUNK_EDGE_COUNT);
    uint64_t start = __atomic_fetch_add(&builder->allocated_count, size, __ATOMIC_RELAXED);
    if (start + size > builder->edge_capacity)
        return false;
    writer->next = builder->graph->edges + start;
    writer->end = writer->next + size;
    return true;
}

static void write_slice_edges(void *data, struct hv_pass pass)
{
    struct builder *builder = data;
    const struct hv_live *live = builder->scope->live;
    struct hv_graph graph = *builder->graph;
    struct writer *writer = &builder->writers[pass.worker];
    struct hv_weak_cursor weak_cursor = {};
    uint32_t id;
    for (struct hv_closure closure; hv_pass_next(&pass, &id, &closure);) {
        struct hv_weak_range weaks = hv_weak_cursor_find(&weak_cursor, live, id, closure.addr);
        const struct hv_info *info = closure.info;
        if (info->size_words && !info->record.ptrs && !info->record.srt && !weaks.count)
            continue;
        uint64_t max_edge_count =
            hv_closure_get_max_pointer_count(&closure) + weaks.count * HV_MAX_WEAK_EDGE_COUNT;
        if (G_UNLIKELY(max_edge_count > (uint64_t)(writer->end - writer->next)) &&
            !allocate_chunk(builder, writer, max_edge_count))
            return;

        struct edge_list edges = {
            live, pass.reader, &builder->statics[pass.worker], writer->next, writer->end, id,
        };
        hv_closure_visit_pointers(pass.reader, &closure, add_strong_edges, &edges);
        for (size_t i = 0; i < weaks.count; i++) {
            struct hv_weak_edges weak_edges = hv_weak_get_edges(pass.reader, &weaks.items[i]);
            add_strong_edges(&edges, HV_POINTER_FIELD, weak_edges.addrs, weak_edges.count, nullptr);
        }
        if (edges.next != writer->next) {
            graph.nodes[id] = writer->next - graph.edges;
            edges.next[-1] = edges.last | HV_GRAPH_FLAG_BIT;
            writer->next = edges.next;
        }
    }
}

/* The capacity counts towards the memory budget, so it is a close bound. The end of a chunk remains
 * unused if it is shorter than the next closure: at most a sixteenth of it for a small one. */
static uint32_t compute_edge_capacity(const struct hv_scope *scope)
{
    uint64_t small_count = 0,
             other_count = (uint64_t)scope->live->weaks->len * HV_MAX_WEAK_EDGE_COUNT;
    HV_EACH (const struct hv_counter_entry, site, scope->live->sites) {
        const struct hv_info *info = hv_site_get_info(scope->live->program, site);
        if (info->size_words && info->size_words <= CHUNK_EDGE_COUNT / 16)
            small_count += site->counter.count * (info->record.ptrs + (info->record.srt != 0));
        else if (info->class != HV_CLASS_BYTES)
            other_count += site->counter.bytes / 8;
    }
    uint64_t edge_count = small_count + 2 * other_count;
    return MIN(edge_count + edge_count / 8 + (scope->heap->worker_count + 1) * CHUNK_EDGE_COUNT,
               HV_MAX_GRAPH_SIZE);
}

struct hv_error *hv_build_reference_graph(const struct hv_scope *scope, struct hv_graph **out)
{
    uint32_t edge_capacity = compute_edge_capacity(scope);
    HV_AUTO(hv_graph) graph = nullptr;
    HV_TRY(hv_graph_new(scope->live->count, edge_capacity, &graph));
    g_autofree struct writer *writers = g_new0(struct writer, scope->heap->worker_count);
    for (unsigned i = 0; i < scope->heap->worker_count; i++)
        writers[i].next = writers[i].end = graph->edges;
    g_autofree struct hv_static_targets *statics = hv_static_targets_new(scope);
    struct builder builder = {scope,   graph,         writers,
                              statics, edge_capacity, .allocated_count = graph->edge_count};
    struct hv_scope full_scope = {scope->heap, scope->live, true, scope->filter};
    HV_TRY(hv_pass_run(&full_scope, "building the reference graph", write_slice_edges, &builder));
    if (builder.allocated_count > edge_capacity)
        return hv_graph_check_edge_count(UINT64_MAX);
    graph->edge_count = builder.allocated_count;
    graph->worker_count = scope->heap->worker_count;
    hv_append_graph_roots(scope->live, graph->roots);
    *out = g_steal_pointer(&graph);
    return nullptr;
}
