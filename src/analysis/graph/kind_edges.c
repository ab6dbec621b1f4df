/* An edge counts the size of each target once; otherwise a million slices of one buffer would
 * exceed the heap size. Most targets have one referrer. For the others, each of the largest kinds
 * has a set of the targets that it has counted, and any other kind has a counter for each target.
 *
 * Nearly every pointer is between two closures of fixed size, so a worker counts by pairs of info
 * pointers, and decodes only the first pointer of each pair. */
#include "analysis/graph/kind_edges.h"

#include "analysis/common/children.h"
#include "analysis/common/locality.h"
#include "analysis/common/top_k.h"
#include "analysis/graph/graph_array.h"
#include "analysis/graph/heap_index.h"
#include "base/file_mapping.h"
#include "base/radix_sort.h"
#include "ghc/closure/shape_cache.h"
#include "heap/closure_flags.h"

static constexpr size_t MAX_TARGET_SET_COUNT = 64;
static constexpr size_t BATCH_REFERENCE_COUNT = 128;
static constexpr size_t DEFERRED_BATCHES_PER_JOB = 512;

struct reference {
    hv_addr pointer;  /**< Untagged. */
    uint32_t from;    /**< The kind of its source. */
    bool is_filtered; /**< Only a target in the scope's filter is counted. */
    bool is_simple;   /**< It is not filtered, and its target is certain to be live. */
};
static_assert(sizeof(struct reference) == 2 * sizeof(uint64_t));

/** The pointers from one kind to the heap closures of one info table, of fixed size. */
struct pair {
    hv_addr info_pointer;
    uint32_t from, to;
    uint64_t count, target_count;
    hv_addr example;
    uint64_t size_bytes;
};

struct worker {
    struct count_context *context;
    /** Keyed by the source kind, and by a word with the target kind in its high half. The low half
     *  is 0, or the id plus 1 of a target that is counted separately. */
    struct hv_counter_table *counters;
    struct hv_pointer_resolver resolver;
    struct hv_shape_cache sources; /**< The `value` of each is its kind. */
    struct pair pairs[2048];       /**< A direct-mapped cache. */
    /** References wait here while their targets are prefetched. */
    struct reference batch[BATCH_REFERENCE_COUNT + HV_MAX_SHAPE_WORDS];
};

struct count_context {
    const struct hv_scope *scope;
    const struct hv_kinds *kinds;
    uint64_t **counted_targets; /**< By kind: a set of ids, or nullptr. */
    struct worker *workers;
    /** In a spilled heap each distant target would cost a page fault, so those references are
     *  counted after the pass, in address order. */
    bool defers_distant;
    struct hv_graph_vector deferred; /**< struct reference */
    GMutex deferred_lock;
};

/* Counting one reference */

HV_INLINE struct pair *get_pair(struct worker *worker, uint32_t from, hv_addr info_pointer)
{
    return &worker->pairs[(info_pointer / 8 + from * 197) % G_N_ELEMENTS(worker->pairs)];
}

static void flush_pair(const struct worker *worker, const struct pair *pair)
{
    if (pair->count)
        hv_counter_merge(
            hv_counter_table_get(worker->counters, pair->from, (uint64_t)pair->to << 32),
            (struct hv_counter){pair->count, pair->target_count * pair->size_bytes,
                                pair->size_bytes, pair->example});
}

static void cache_pair(struct worker *worker, uint32_t from, uint32_t to,
                       const struct hv_closure *target)
{
    struct pair *pair = get_pair(worker, from, target->words[0]);
    flush_pair(worker, pair);
    *pair =
        (struct pair){target->words[0], from, to, .example = UINT64_MAX, 8 * target->size_words};
}

/* Whether the info pointer of a heap closure gives its kind and its size. */
static bool has_fixed_kind(const struct hv_reader *reader, const struct hv_closure *closure)
{
    return closure->info->size_words && closure->info->class != HV_CLASS_INDIRECTION &&
           hv_reader_is_in_heap(reader, closure->addr) && reader->program->layout.header_words == 1;
}

HV_NOINLINE static void decode_and_count(struct worker *worker, struct reference reference)
{
    const struct count_context *context = worker->context;
    const struct hv_scope *scope = context->scope;
    const struct hv_reader *reader = worker->resolver.reader;
    struct hv_closure child;
    if (!hv_child_load(&worker->resolver, reference.pointer, &child) ||
        (!scope->statics && !hv_reader_is_in_heap(reader, child.addr)))
        return;
    uint32_t id = hv_child_get_id(&worker->resolver, child.addr);
    if (id == HV_NO_ID || (reference.is_filtered && !hv_set_has(scope->filter, id)))
        return;
    uint32_t to = hv_kinds_lookup(context->kinds, &child);
    uint64_t *counted_targets = context->counted_targets[reference.from];
    bool is_owned = child.addr == reference.pointer && hv_closure_is_owned(scope->live, child.addr);
    bool is_new = is_owned || (counted_targets && hv_set_try_add(counted_targets, id));
    uint64_t key = (uint64_t)to << 32 | (is_owned || counted_targets ? 0 : id + 1);
    uint64_t size_bytes = 8 * child.size_words;
    hv_counter_merge(hv_counter_table_get(worker->counters, reference.from, key),
                     (struct hv_counter){1, is_new ? size_bytes : 0, size_bytes, child.addr});
    if (counted_targets && has_fixed_kind(reader, &child))
        cache_pair(worker, reference.from, to, &child);
}

/* Prefetches the sets of the targets that have several referrers, in two steps. */
static void prefetch_target_sets(const struct count_context *context, const struct hv_live *live,
                                 const struct reference *references, size_t count)
{
    const struct reference *shared[BATCH_REFERENCE_COUNT + HV_MAX_SHAPE_WORDS];
    size_t shared_count = 0;
    for (size_t i = 0; i < count; i++) {
        shared[shared_count] = &references[i];
        shared_count += !hv_closure_is_owned(live, references[i].pointer);
    }
    for (size_t i = 0; i < shared_count; i++)
        hv_live_prefetch_id(live, shared[i]->pointer);
    for (size_t i = 0; i < shared_count; i++) {
        const uint64_t *set = context->counted_targets[shared[i]->from];
        if (set)
            __builtin_prefetch(
                &set[live->ranks[(shared[i]->pointer - live->heap_start) / 512] / 64]);
    }
}

/* Their targets are in the heap. `count` is at most the capacity of a batch. */
static void count_references(struct worker *worker, const struct reference *references,
                             size_t count)
{
    const struct count_context *context = worker->context;
    const struct hv_live live = *context->scope->live; /* Local copies stay in registers. */
    const uint8_t *heap = worker->resolver.reader->heap;
    prefetch_target_sets(context, &live, references, count);
    for (const struct reference *reference = references; reference < references + count;
         reference++) {
        hv_addr addr = reference->pointer;
        hv_addr info_pointer = reference->is_simple
                                   ? *(const uint64_t *)(heap + (addr - live.heap_start))
                                   : UINT64_MAX;
        struct pair *pair = get_pair(worker, reference->from, info_pointer);
        if (G_UNLIKELY(pair->info_pointer != info_pointer || pair->from != reference->from)) {
            decode_and_count(worker, *reference);
            continue;
        }
        pair->count++;
        pair->example = MIN(pair->example, addr);
        pair->target_count +=
            hv_closure_is_owned(&live, addr) ||
            hv_set_try_add(context->counted_targets[reference->from], hv_live_get_id(&live, addr));
    }
}

/* The pass over the sources */

static void defer_references(struct count_context *context, const struct reference *references,
                             size_t count)
{
    struct hv_graph_vector *deferred = &context->deferred;
    HV_LOCK(&context->deferred_lock);
    if (!hv_graph_vector_reserve(deferred, count, sizeof *references))
        return;
    memcpy((struct reference *)deferred->items + deferred->count, references,
           count * sizeof *references);
    deferred->count += count;
}

/* Counts the worker's batch up to `end`. `addr` is that of the last source. */
HV_NOINLINE static void count_batch(struct worker *worker, struct reference *end, hv_addr addr)
{
    struct reference *near_end = end;
    for (struct reference *next = end; worker->context->defers_distant && next-- > worker->batch;) {
        if (hv_addr_is_near(next->pointer, addr))
            continue;
        struct reference distant = *next;
        *next = *--near_end;
        *near_end = distant;
    }
    if (near_end < end)
        defer_references(worker->context, near_end, end - near_end);
    count_references(worker, worker->batch, near_end - worker->batch);
}

/* The state of the inner loop. */
struct source {
    struct worker *worker;
    const uint8_t *heap;
    hv_addr heap_start;
    uint64_t heap_bytes;
    bool has_statics;
    struct reference reference; /* Its `pointer` is unset. */
    struct reference *batch_end;
};

HV_INLINE void add_pointer(struct source *source, uint64_t pointer)
{
    struct reference reference = source->reference;
    reference.pointer = hv_untag(pointer);
    uint64_t offset = reference.pointer - source->heap_start;
    if (offset < source->heap_bytes) {
        __builtin_prefetch(source->heap + offset);
        *source->batch_end++ = reference;
        return;
    }
    /* The value of a CAF can be in the heap. */
    hv_addr value =
        hv_pointer_resolver_get_static(&source->worker->resolver, reference.pointer)->value.addr;
    if (G_UNLIKELY(source->has_statics || value - source->heap_start < source->heap_bytes))
        decode_and_count(source->worker, reference);
}

HV_INLINE void count_full_batch(struct source *source, hv_addr addr)
{
    if (G_LIKELY(source->batch_end < source->worker->batch + BATCH_REFERENCE_COUNT))
        return;
    count_batch(source->worker, source->batch_end, addr);
    source->batch_end = source->worker->batch;
}

struct visit {
    struct source source;
    hv_addr addr;
};

static void add_pointers(void *data, enum hv_pointer_kind pointer_kind, const uint64_t *slots,
                         size_t count, const struct hv_info *)
{
    struct visit *visit = data;
    visit->source.reference.is_simple &= pointer_kind != HV_POINTER_WEAK_VALUE;
    for (size_t i = 0; hv_pointer_is_data(pointer_kind) && i < count; i++) {
        add_pointer(&visit->source, slots[i]);
        count_full_batch(&visit->source, visit->addr);
    }
}

/* Returns the new end of the batch. */
HV_NOINLINE static struct reference *decode_and_add_pointers(struct visit visit)
{
    struct worker *worker = visit.source.worker;
    struct hv_reader *reader = worker->resolver.reader;
    struct hv_closure closure;
    if (hv_closure_load(reader, visit.addr, &closure) || closure.info->class == HV_CLASS_BYTES ||
        closure.info->class == HV_CLASS_INDIRECTION)
        return visit.source.batch_end;
    uint32_t kind = visit.source.reference.from = hv_kinds_lookup(worker->context->kinds, &closure);
    hv_closure_visit_pointers(reader, &closure, add_pointers, &visit);
    if (has_fixed_kind(reader, &closure) && hv_closure_has_shape(&closure))
        *hv_shape_cache_get(&worker->sources, closure.words[0]) = hv_shape_make(&closure, kind);
    return visit.source.batch_end;
}

static void count_slice(void *data, struct hv_pass pass)
{
    const struct count_context *context = data;
    const struct hv_live live = *pass.slice.live; /* A local copy stays in registers. */
    pass.slice.live = &live;
    struct worker *worker = &context->workers[pass.worker];
    const uint64_t *filter = context->scope->filter;
    struct source source = {
        worker,          pass.reader->heap,       live.heap_start,
        live.heap_bytes, context->scope->statics, .reference.is_simple = !live.undecoded,
        worker->batch};
    hv_addr addr = 0;
    for (uint32_t id; hv_slice_next(&pass.slice, &id, &addr);) {
        if (G_UNLIKELY(filter)) {
            source.reference.is_filtered = !hv_set_has(filter, id);
            source.reference.is_simple = !source.reference.is_filtered && !live.undecoded;
        }
        const uint64_t *words =
            id < live.heap_count ? hv_live_get_words(source.heap, addr - live.heap_start) : nullptr;
        const struct hv_shape *shape =
            words ? hv_shape_cache_get(&worker->sources, words[0]) : nullptr;
        if (G_UNLIKELY(!words || shape->info_pointer != words[0])) {
            source.batch_end = decode_and_add_pointers((struct visit){source, addr});
            continue;
        }
        source.reference.from = shape->value;
        const uint64_t *end = words + shape->pointer_end;
        for (const uint64_t *slot = words + shape->pointer_start; slot < end; slot++)
            add_pointer(&source, *slot);
        count_full_batch(&source, addr);
    }
    count_batch(worker, source.batch_end, addr);
}

static void count_deferred_batch(void *data, unsigned worker, size_t job)
{
    const struct count_context *context = data;
    size_t first = job * BATCH_REFERENCE_COUNT;
    count_references(&context->workers[worker], (struct reference *)context->deferred.items + first,
                     MIN(BATCH_REFERENCE_COUNT, context->deferred.count - first));
}

static struct hv_error *sort_deferred_references(const struct hv_graph_vector *deferred)
{
    HV_AUTO_PAGES struct reference *scratch = nullptr;
    HV_TRY(hv_graph_allocate_array(deferred->count, sizeof *scratch, 0, &scratch));
    hv_radix_sort(deferred->items, (void *)scratch, deferred->count, 2,
                  -hv_file_mappings_get_window_bytes());
    return nullptr;
}

static struct hv_error *run_passes(struct count_context *context)
{
    const char *stage = "following pointers";
    const struct hv_heap *heap = context->scope->heap;
    HV_TRY(hv_pass_run(context->scope, stage, count_slice, context));
    HV_TRY(hv_graph_vector_check(&context->deferred));
    if (!context->deferred.count)
        return nullptr;
    HV_TRY(sort_deferred_references(&context->deferred));
    return hv_parallel_run(&(struct hv_jobs){
        context->deferred.count / BATCH_REFERENCE_COUNT + 1, count_deferred_batch, context,
        heap->worker_count, &heap->monitor, stage, .batch_size = DEFERRED_BATCHES_PER_JOB});
}

static uint64_t **create_target_sets(const struct hv_live *live, const struct hv_kinds *kinds)
{
    struct hv_top_k top = {MAX_TARGET_SET_COUNT};
    for (uint32_t i = 0; i < kinds->count; i++)
        if (kinds->kinds[i].heap.count)
            hv_top_k_offer(&top, (struct hv_top_k_item){kinds->kinds[i].heap.bytes, i});
    g_autoptr(GArray) largest = hv_top_k_finish(&top, 1);
    uint64_t **sets = g_new0(uint64_t *, kinds->count + 1);
    HV_EACH (struct hv_top_k_item, kind, largest)
        sets[kind->tie_breaker] = hv_set_new(live);
    return sets;
}

/* Results */

static int compare_edges(const void *left, const void *right)
{
    const struct hv_kind_edge *a = left, *b = right;
    return a->counter.bytes != b->counter.bytes ? HV_COMPARE(b->counter.bytes, a->counter.bytes)
                                                : HV_COMPARE(b->counter.count, a->counter.count);
}

static GArray *merge_into_edges(const GArray *entries)
{
    GArray *edges = g_array_new(false, false, sizeof(struct hv_kind_edge));
    struct hv_kind_edge *last = nullptr;
    HV_EACH (struct hv_counter_entry, entry, entries) {
        struct hv_kind_edge edge = {entry->first, entry->second >> 32, entry->counter};
        if ((uint32_t)entry->second)
            edge.counter.bytes = edge.counter.max;
        if (last && last->from == edge.from && last->to == edge.to) {
            hv_counter_merge(&last->counter, edge.counter);
        } else {
            g_array_append_val(edges, edge);
            last = &g_array_index(edges, struct hv_kind_edge, edges->len - 1);
        }
    }
    g_array_sort(edges, compare_edges); /* The sort is stable, so ties stay in key order. */
    return edges;
}

struct hv_error *hv_count_kind_edges(const struct hv_scope *scope, const struct hv_kinds **kinds,
                                     GArray **edges)
{
    *kinds = hv_index_get_kinds(scope, false);
    unsigned worker_count = scope->heap->worker_count;
    g_autofree uint64_t **sets = create_target_sets(scope->live, *kinds);
    g_autofree struct worker *workers = g_new0(struct worker, worker_count);
    struct hv_counter_table *counters = hv_counter_table_new(worker_count, 0);
    struct count_context context = {scope, *kinds, sets, workers, hv_file_mappings_exceed_budget()};
    for (unsigned i = 0; i < worker_count; i++) {
        workers[i].context = &context;
        workers[i].counters = &counters[i];
        workers[i].resolver.reader = hv_reader_new(scope->live->program);
        workers[i].resolver.live = scope->live;
    }
    g_mutex_init(&context.deferred_lock);
    struct hv_error *error = run_passes(&context);
    g_mutex_clear(&context.deferred_lock);
    hv_graph_vector_clear(&context.deferred);
    for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
        for (size_t i = 0; i < G_N_ELEMENTS(worker->pairs); i++)
            flush_pair(worker, &worker->pairs[i]);
        g_free(worker->resolver.reader);
    }
    for (uint32_t i = 0; i < (*kinds)->count; i++)
        g_free(sets[i]);
    g_autoptr(GArray) entries = hv_counter_table_finish(counters, worker_count);
    *edges = merge_into_edges(entries);
    return error;
}
