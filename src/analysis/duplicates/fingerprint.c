/* A closure's fingerprint depends on its children's. The order of block_order.h finds most children
 * finished, and the others are searched for depth first, in three phases.
 *
 * 1. All workers search to a limited depth. They defer a closure that needs a distant shared one,
 *    which is then finished in its own block, where its descendants are in the cache.
 * 2. They search again from the deferred closures, and follow every pointer.
 * 3. One worker finishes those that were too deep or met a search: long lists and cycles.
 *
 * Workers can race on a closure, but they store the same values. */
#include "analysis/duplicates/fingerprint.h"

#include "analysis/common/locality.h"
#include "analysis/duplicates/block_order.h"
#include "base/parallel.h"
#include "ghc/closure/shape_cache.h"

constexpr size_t MAX_PARALLEL_DEPTH = 200;
/** In blocks, after one whose children needed no prefetching. */
constexpr unsigned SKIPPED_PREFETCH_COUNT = 7;

struct phase {
    enum hv_value_state pending_state; /**< Of the closures that it has yet to visit. */
    enum hv_value_state visited_state; /**< Of those that it is searching, or has deferred. */
    const char *stage;
};

static const struct phase first_phase = {HV_VALUE_UNVISITED, HV_VALUE_DEFERRED, "comparing values"};
static const struct phase shared_phase = {HV_VALUE_DEFERRED, HV_VALUE_SERIAL,
                                          "comparing shared values"};
static const struct phase serial_phase = {HV_VALUE_SERIAL, HV_VALUE_ON_STACK,
                                          "comparing long lists"};

struct search {
    const struct hv_heap *heap;
    const struct hv_hasher *prototype; /**< Each worker's hasher starts as a copy of it. */
    struct frame *deep_stack;          /**< Only in the last phase, which has no depth limit. */
    uint8_t *is_claimed;               /**< See block_order.h. */
    /** The union of the states of its deferred closures: by block, and then for the static ones. */
    uint8_t *deferred_states;
};

struct worker {
    struct search *search;
    struct phase phase;
    struct hv_hasher hasher;
    /** A cache by address. Loading a closure checks each of its pages, which would take quadratic
     *  time if it were repeated whenever a large closure is resumed. */
    struct hv_closure large_closures[16];
    /** Of plain constructors in the heap. A `value` is the index of a rule, and `flags` is whether
     *  that is of a cons cell. */
    struct hv_shape_cache shapes;
};

struct frame {
    hv_addr addr;
    uint32_t id;
    uint32_t visited_count; /**< Of a large closure's children. */
};

HV_INLINE void store_result(const struct hv_values *values, uint32_t id,
                            struct hv_hash_result result)
{
    __atomic_store_n(&values->weights[id], MIN(result.weight, UINT32_MAX), __ATOMIC_RELAXED);
    __atomic_store_n(&values->fingerprints[id], result.fingerprint, __ATOMIC_RELEASE);
}

/* A closure's state only increases, and another worker can have finished it. */
HV_INLINE void raise_state(const struct worker *worker, uint32_t id, enum hv_value_state state)
{
    uint64_t *fingerprint = &worker->hasher.values.fingerprints[id];
    for (uint64_t current = __atomic_load_n(fingerprint, __ATOMIC_RELAXED);
         current < state && !__atomic_compare_exchange_n(fingerprint, &current, state, false,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED);)
        ;
}

static void defer_closure(const struct worker *worker, struct frame frame,
                          enum hv_value_state state)
{
    const struct hv_live *live = worker->hasher.values.live;
    size_t block = MIN(frame.addr - live->heap_start, live->heap_bytes) / HV_BLOCK_BYTES;
    uint8_t *states = &worker->search->deferred_states[block];
    raise_state(worker, frame.id, state);
    if (!(__atomic_load_n(states, __ATOMIC_RELAXED) & state))
        __atomic_fetch_or(states, state, __ATOMIC_RELAXED);
}

static struct hv_closure *get_large_closure(struct worker *worker, hv_addr addr)
{
    return &worker->large_closures[addr / HV_BLOCK_BYTES % G_N_ELEMENTS(worker->large_closures)];
}

/* Hashing starts from the first child, so a large closure is hashed only after all are visited. */
static struct hv_hash_result hash_large_closure(struct worker *worker, struct frame *frame,
                                                struct hv_closure closure)
{
    struct hv_hasher *hasher = &worker->hasher;
    *get_large_closure(worker, closure.addr) = closure;
    struct hv_span fields = hv_value_get_fields(&closure);
    for (; frame->visited_count < fields.count; frame->visited_count++) {
        struct hv_value_child child = hv_values_get_child(&hasher->values, &hasher->resolver,
                                                          fields.words[frame->visited_count]);
        if (child.fingerprint == worker->phase.pending_state)
            return (struct hv_hash_result){child.fingerprint, .child_addr = child.addr};
    }
    return hv_hash_closure(hasher, frame->id, &closure);
}

HV_NOINLINE static struct hv_hash_result decode_and_hash(struct worker *worker, struct frame *frame)
{
    struct hv_hasher *hasher = &worker->hasher;
    if (frame->visited_count && get_large_closure(worker, frame->addr)->addr == frame->addr)
        return hash_large_closure(worker, frame, *get_large_closure(worker, frame->addr));
    struct hv_closure closure;
    if (hv_closure_load_live(hasher->resolver.reader, frame->addr, &closure))
        return (struct hv_hash_result){HV_VALUE_CYCLIC};
    if (closure.size_words > HV_MAX_SHAPE_WORDS)
        return hash_large_closure(worker, frame, closure);
    const struct hv_hash_rule *rule = hv_hasher_get_rule(hasher, &closure);
    if (rule->is_plain && hv_reader_is_in_heap(hasher->resolver.reader, frame->addr)) {
        struct hv_shape *shape = hv_shape_cache_get(&worker->shapes, closure.words[0]);
        *shape = hv_shape_make(&closure, closure.info->index);
        shape->flags = rule->builtin == HV_BUILTIN_CONS;
    }
    return hv_hash_closure(hasher, frame->id, &closure);
}

HV_INLINE struct hv_hash_result hash_frame(struct worker *worker, const struct hv_values *values,
                                           struct frame *frame)
{
    struct hv_hasher *hasher = &worker->hasher;
    uint64_t offset = frame->addr - values->live->heap_start;
    if (G_UNLIKELY(offset >= values->live->heap_bytes))
        return decode_and_hash(worker, frame);
    const uint64_t *words = (const void *)(hasher->resolver.reader->heap + offset);
    const struct hv_shape *shape = hv_shape_cache_get(&worker->shapes, words[0]);
    if (G_UNLIKELY(shape->info_pointer != words[0]))
        return decode_and_hash(worker, frame);
    const struct hv_hash_rule *rule = &hasher->rules[shape->value];
    const uint64_t *fields = words + shape->pointer_start;
    /* With a constant count the loop is unrolled, and each field's branches are predicted apart. */
    if (shape->flags)
        return hv_hash_fields(values, &hasher->resolver, rule, frame->id, shape->size_words,
                              (struct hv_span){fields, 2});
    return hv_hash_fields(values, &hasher->resolver, rule, frame->id, shape->size_words,
                          (struct hv_span){fields, shape->pointer_end - shape->pointer_start});
}

HV_INLINE bool defers_child(const struct worker *worker, const struct hv_values *values,
                            hv_addr addr, hv_addr child_addr)
{
    return worker->phase.pending_state == HV_VALUE_UNVISITED &&
           hv_reader_is_in_heap(worker->hasher.resolver.reader, child_addr) &&
           !hv_closure_is_owned(values->live, child_addr) && !hv_addr_is_near(addr, child_addr);
}

/* Finishes or defers the frame's closure, or else returns false with the child to visit first. */
HV_INLINE bool visit_frame(struct worker *worker, const struct hv_values *values,
                           struct frame *frame, hv_addr *child_addr)
{
    struct hv_hash_result result = hash_frame(worker, values, frame);
    if (G_LIKELY(!hv_fingerprint_is_state(result.fingerprint)) ||
        result.fingerprint == HV_VALUE_INDIRECTION) {
        store_result(values, frame->id, result);
    } else if (result.fingerprint == worker->phase.pending_state &&
               !defers_child(worker, values, frame->addr, result.child_addr)) {
        *child_addr = result.child_addr;
        return false;
    } else if (result.fingerprint < HV_VALUE_ON_STACK) {
        defer_closure(worker, *frame, MAX(result.fingerprint, worker->phase.visited_state));
    } else {
        store_result(values, frame->id, (struct hv_hash_result){HV_VALUE_CYCLIC});
    }
    return true;
}

static void search_depth_first(struct worker *worker, hv_addr addr, uint32_t id)
{
    const struct hv_values values = worker->hasher.values; /* A local copy stays in registers. */
    struct frame shallow_stack[MAX_PARALLEL_DEPTH];
    struct frame *stack = worker->search->deep_stack ?: shallow_stack;
    *stack = (struct frame){addr, id};
    for (size_t depth = 1; depth;) {
        if (visit_frame(worker, &values, &stack[depth - 1], &addr)) {
            depth--;
            continue;
        }
        raise_state(worker, stack[depth - 1].id, worker->phase.visited_state);
        struct frame child = {addr, hv_child_get_id(&worker->hasher.resolver, addr)};
        if (stack != shallow_stack || depth < MAX_PARALLEL_DEPTH)
            stack[depth++] = child;
        else
            defer_closure(worker, child, HV_VALUE_SERIAL);
    }
}

/* Appends the heap offsets that the words from offset `start` up to `end` can be distant pointers
 * to. Returns the new end of `offsets`. */
HV_INLINE uint64_t *append_distant_offsets(const struct hv_reader *reader, uint64_t start,
                                           uint64_t end, uint64_t *offsets)
{
    const uint64_t *words = (const void *)reader->heap;
    const uint64_t heap_start = reader->heap_start, heap_bytes = reader->heap_bytes;
    for (uint64_t i = start / 8; i < end / 8; i++) {
        uint64_t offset = *offsets = words[i] - heap_start;
        offsets += (offset < heap_bytes) & !hv_addr_is_near(offset, end);
    }
    return offsets;
}

/* The same for a block's remaining closures that are pending, except the last. */
static uint64_t *list_distant_offsets(const struct worker *worker, struct hv_block_cursor cursor,
                                      uint64_t *offsets)
{
    const struct hv_values *values = &worker->hasher.values;
    const struct hv_reader *reader = worker->hasher.resolver.reader;
    uint64_t end = hv_block_cursor_peek(&cursor, values->live) - reader->heap_start;
    if (worker->phase.pending_state == HV_VALUE_UNVISITED)
        return append_distant_offsets(reader, end - end % HV_BLOCK_BYTES, end, offsets);
    for (; !hv_block_cursor_is_empty(cursor); hv_block_cursor_pop(&cursor)) {
        uint64_t start = hv_block_cursor_peek(&cursor, values->live) - reader->heap_start;
        if (hv_values_load_fingerprint(values, cursor.end_id - 1) == worker->phase.pending_state)
            offsets = append_distant_offsets(reader, start, end, offsets);
        end = start;
    }
    return offsets;
}

/* Prefetches the fingerprints that distant pointers in the rest of a block lead to. Any word can be
 * taken for a pointer, so nothing is decoded, and the cache misses of each step overlap. Returns
 * whether the targets are scattered, so that the hardware would not have prefetched them. */
static bool prefetch_children(const struct worker *worker, struct hv_block_cursor cursor)
{
    constexpr size_t MIN_JUMP_COUNT = 12;
    const struct hv_hasher *hasher = &worker->hasher;
    const struct hv_live *live = hasher->values.live;
    const uint64_t *words = (const void *)hasher->resolver.reader->heap;
    uint64_t offsets[HV_BLOCK_BYTES / 8];
    size_t count = list_distant_offsets(worker, cursor, offsets) - offsets;
    size_t jump_count = 0;
    for (size_t i = 0; i < count; i++) {
        jump_count += i && !hv_addr_is_near(offsets[i], offsets[i - 1]);
        uint32_t id = hv_live_get_heap_id(live, live->heap_start + offsets[i]);
        __builtin_prefetch(&hasher->values.fingerprints[MIN(id, live->count)]);
        __builtin_prefetch(&live->flags[offsets[i] / 512]);
        __builtin_prefetch(&words[offsets[i] / 8]);
    }
    return jump_count >= MIN_JUMP_COUNT;
}

/* Returns the block to continue with if it has suspended this one, and otherwise an empty one. */
static struct hv_block_cursor hash_block(struct worker *worker, struct hv_block_order *order,
                                         struct hv_block_cursor cursor)
{
    const struct hv_values values = worker->hasher.values;
    for (; !hv_block_cursor_is_empty(cursor); hv_block_cursor_pop(&cursor)) {
        struct frame frame = {hv_block_cursor_peek(&cursor, values.live), cursor.end_id - 1};
        hv_addr child_addr;
        if (hv_values_load_fingerprint(&values, frame.id) != worker->phase.pending_state ||
            G_LIKELY(visit_frame(worker, &values, &frame, &child_addr)))
            continue;
        /* A shared child can be in an earlier block, whose other closures would need this one. And
         * a large closure would be resumed from its first child each time. */
        if (hv_closure_is_owned(values.live, child_addr) && !frame.visited_count) {
            struct hv_block_cursor next = hv_block_order_descend(order, cursor, child_addr);
            if (!hv_block_cursor_is_empty(next))
                return next;
        }
        search_depth_first(worker, frame.addr, frame.id);
    }
    return cursor;
}

static void hash_range(struct worker *worker, size_t job)
{
    __attribute__((cleanup(hv_block_order_release))) struct hv_block_order order =
        hv_block_order_make(worker->hasher.values.live, worker->search->is_claimed, job);
    unsigned skipped_count = 0;
    for (struct hv_block_cursor cursor;
         !hv_block_cursor_is_empty(cursor = hv_block_order_next(&order));) {
        if (skipped_count)
            skipped_count--;
        else if (!prefetch_children(worker, cursor))
            skipped_count = SKIPPED_PREFETCH_COUNT;
        while (!hv_block_cursor_is_empty(cursor))
            cursor = hash_block(worker, &order, cursor);
    }
}

static void hash_static_closures(struct worker *worker)
{
    const struct hv_values *values = &worker->hasher.values;
    for (uint32_t id = values->live->heap_count; id < values->live->count; id++)
        if (hv_values_load_fingerprint(values, id) == worker->phase.pending_state)
            search_depth_first(worker, hv_live_get_addr(values->live, id), id);
}

static void run_job(void *data, unsigned worker_index, size_t job)
{
    struct worker *worker = &((struct worker *)data)[worker_index];
    if (job == 0)
        hash_static_closures(worker);
    else
        hash_range(worker, job - 1);
}

static struct hv_error *run_phase(struct search *search, struct phase phase)
{
    const struct hv_live *live = search->prototype->values.live;
    unsigned worker_count = search->deep_stack ? 1 : search->heap->worker_count;
    g_autofree struct worker *workers = g_new(struct worker, worker_count);
    for (unsigned i = 0; i < worker_count; i++) {
        workers[i] = (struct worker){search, phase, *search->prototype};
        workers[i].hasher.buffer_leaves = g_array_new(false, false, sizeof(struct hv_buffer_leaf));
        workers[i].hasher.resolver.reader = hv_reader_new(live->program);
    }
    struct hv_error *error =
        hv_parallel_run(&(struct hv_jobs){1 + hv_block_order_get_job_count(live), run_job, workers,
                                          worker_count, &search->heap->monitor, phase.stage});
    for (unsigned i = 0; i < worker_count; i++) {
        g_autoptr(GArray) part = workers[i].hasher.buffer_leaves;
        g_array_append_vals(search->prototype->buffer_leaves, part->data, part->len);
        g_free(workers[i].hasher.resolver.reader);
    }
    return error;
}

/* Leaves unclaimed only the blocks that have closures in `state`. False if there are none. */
static bool select_blocks(const struct search *search, size_t block_count,
                          enum hv_value_state state)
{
    for (size_t block = 0; block < block_count; block++)
        search->is_claimed[block] = !(search->deferred_states[block] & state);
    return memchr(search->is_claimed, false, block_count);
}

struct hv_error *hv_compute_fingerprints(const struct hv_heap *heap,
                                         const struct hv_hasher *prototype)
{
    const struct hv_values *values = &prototype->values;
    size_t block_count = values->live->heap_bytes / HV_BLOCK_BYTES + 1;
    g_autofree uint8_t *is_claimed = g_malloc0(block_count), *states = g_malloc0(block_count);
    struct search search = {heap, prototype, .is_claimed = is_claimed, .deferred_states = states};
    HV_TRY(run_phase(&search, first_phase));
    if (select_blocks(&search, block_count, HV_VALUE_DEFERRED))
        HV_TRY(run_phase(&search, shared_phase));
    if (select_blocks(&search, block_count, HV_VALUE_SERIAL)) {
        size_t size_bytes = values->live->count * sizeof(struct frame);
        HV_AUTO_PAGES struct frame *stack = hv_pages_new(size_bytes, HV_PAGES_DENSE);
        if (!stack)
            return hv_pages_make_error(size_bytes, serial_phase.stage);
        search.deep_stack = stack;
        HV_TRY(run_phase(&search, serial_phase));
    }
    HV_EACH (struct hv_buffer_leaf, leaf, prototype->buffer_leaves)
        store_result(values, leaf->owner_id,
                     (struct hv_hash_result){leaf->fingerprint, .weight = leaf->weight});
    return nullptr;
}
