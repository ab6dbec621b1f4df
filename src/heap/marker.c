#include "heap/marker.h"

#include "base/byte_vector.h"
#include "base/page_allocator.h"
#include "ghc/closure/selector_thunk.h"
#include "heap/closure_flags.h"
#include "heap/site_counts.h"

constexpr size_t PREFETCHED_BLOCK_COUNT = 6;
constexpr int BATCH_BLOCK_COUNT = 64;

struct hv_error *hv_marker_new(const struct hv_live *live, struct hv_weak_tracker *weaks,
                               struct hv_counter_table *sites, struct hv_marker **out)
{
    struct hv_marker *marker = *out = g_new0(struct hv_marker, 1);
    marker->live = live;
    marker->weaks = weaks;
    marker->reader = hv_reader_new(live->program);
    marker->is_queued = g_malloc0(live->heap_bytes / HV_BLOCK_BYTES);
    marker->statics = g_array_new(false, false, sizeof(hv_addr));
    marker->sites = sites;
    marker->selectees = g_array_new(false, false, sizeof(struct hv_root));
    marker->undecodable = g_array_new(false, false, sizeof(struct hv_decode_failure));
    hv_shape_cache_get(&marker->shapes, 0)->info_pointer = UINT64_MAX; /* 0 is no info pointer. */
    return hv_live_allocate_array(live, HV_BYTES_PER_BITS_WORD, sizeof *marker->chunks,
                                  &marker->chunks);
}

void hv_marker_free(struct hv_marker *marker)
{
    if (!marker)
        return;
    g_free(marker->reader);
    hv_pages_free(marker->chunks);
    g_free(marker->queue);
    g_free(marker->is_queued);
    g_array_unref(marker->statics);
    g_array_unref(marker->selectees);
    g_array_unref(marker->undecodable);
    g_free(marker);
}

/* Making closures pending */

static void reserve_queue(struct hv_marker *marker, size_t extra_count)
{
    if (marker->tail + extra_count <= marker->capacity)
        return;
    size_t count = marker->tail - marker->head;
    marker->capacity = MAX(marker->capacity, 2 * (count + extra_count));
    marker->queue = g_renew(uint32_t, marker->queue, marker->capacity);
    memmove(marker->queue, marker->queue + marker->head, count * sizeof *marker->queue);
    marker->head = 0;
    marker->tail = count;
}

HV_INLINE struct hv_chunk_targets get_target(uint64_t offset)
{
    return (struct hv_chunk_targets){offset / HV_BYTES_PER_BITS_WORD, UINT64_C(1)
                                                                          << offset / 8 % 64};
}

/* Returns the new end of the queue. */
HV_INLINE uint32_t *add_pending(struct hv_marker_chunk *chunks, uint8_t *is_queued, uint32_t *tail,
                                struct hv_chunk_targets targets)
{
    struct hv_marker_chunk *chunk = &chunks[targets.chunk];
    chunk->flags |= chunk->pending & targets.mask;
    chunk->pending |= targets.mask;
    size_t block = targets.chunk / HV_CHUNKS_PER_BLOCK;
    if (G_UNLIKELY(!is_queued[block])) {
        is_queued[block] = true;
        *tail++ = block;
    }
    return tail;
}

void hv_marker_add_targets(struct hv_marker *marker, struct hv_chunk_targets targets)
{
    reserve_queue(marker, 1);
    marker->tail =
        add_pending(marker->chunks, marker->is_queued, marker->queue + marker->tail, targets) -
        marker->queue;
}

void hv_marker_take_targets(struct hv_marker *marker, size_t block, GArray *targets)
{
    marker->is_queued[block] = false;
    for (size_t i = block * HV_CHUNKS_PER_BLOCK; i < (block + 1) * HV_CHUNKS_PER_BLOCK; i++) {
        if (!marker->chunks[i].pending)
            continue;
        g_array_append_vals(targets, &(struct hv_chunk_targets){i, marker->chunks[i].pending}, 1);
        marker->chunks[i].pending = 0;
    }
}

/* Makes the distant closures pending, except for the last `kept_count`. */
static void add_distant_closures(struct hv_marker *marker, size_t kept_count)
{
    size_t count = marker->distant_count - kept_count;
    if (!count)
        return;
    reserve_queue(marker, count);
    struct hv_marker_chunk *chunks = marker->chunks;
    uint8_t *is_queued = marker->is_queued;
    uint32_t *tail = marker->queue + marker->tail;
    for (size_t i = 0; i < count; i++)
        tail = add_pending(chunks, is_queued, tail, get_target(marker->distant[i]));
    marker->tail = tail - marker->queue;
    memmove(marker->distant, marker->distant + count, kept_count * sizeof *marker->distant);
    marker->distant_count = kept_count;
}

HV_COLD static void add_static(struct hv_marker *marker, hv_addr addr)
{
    marker->statics_seen[addr / 8 % HV_STATIC_CACHE_SIZE] = addr;
    if (addr)
        g_array_append_val(marker->statics, addr);
}

HV_INLINE void add_static_once(struct hv_marker *marker, hv_addr addr)
{
    if (G_UNLIKELY(marker->statics_seen[addr / 8 % HV_STATIC_CACHE_SIZE] != addr))
        add_static(marker, addr);
}

void hv_marker_add_pointers(struct hv_marker *marker, const uint64_t *pointers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (hv_reader_is_in_heap(marker->reader, pointers[i]))
            hv_marker_add_targets(marker, get_target(pointers[i] - marker->reader->heap_start));
        else
            add_static_once(marker, hv_untag(pointers[i]));
    }
}

/* Scanning any closure */

/* A weak pointer is a reference to its target, although it does not retain it. */
static void add_visited_pointers(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                                 size_t count, const struct hv_info *)
{
    struct hv_marker *marker = data;
    if (hv_pointer_is_strong(kind)) {
        hv_marker_add_pointers(marker, slots, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct hv_chunk_targets target = get_target(slots[i] - marker->reader->heap_start);
        if (hv_reader_is_in_heap(marker->reader, slots[i]))
            marker->chunks[target.chunk].flags |= target.mask;
    }
}

static void scan_selector(struct hv_marker *marker, const struct hv_closure *thunk)
{
    hv_addr selectee = hv_untag(hv_closure_get_payload(thunk)[0]);
    hv_addr referent = marker->follows_selectees
                           ? selectee
                           : hv_selector_thunk_get_referent(marker->reader, thunk);
    if (referent != selectee)
        g_array_append_vals(marker->selectees, &(struct hv_root){HV_ROOT_RUNTIME, selectee}, 1);
    hv_marker_add_pointers(marker, &referent, 1);
}

static void flush_shape(const struct hv_marker *marker, const struct hv_shape *shape)
{
    if (!shape->value)
        return;
    struct hv_reader *reader = marker->reader;
    const struct hv_info *info = hv_reader_get_info(reader, shape->info_pointer, 0, 0);
    const uint8_t *example =
        (const void *)marker->shape_sites[shape - marker->shapes.entries].example;
    uint64_t size_bytes = 8 * (uint64_t)shape->size_words;
    hv_counter_merge(hv_counter_table_get(marker->sites, hv_site_make_key(info, false), 0),
                     (struct hv_counter){shape->value, shape->value * size_bytes, size_bytes,
                                         reader->heap_start + (example - reader->heap)});
}

void hv_marker_flush_sites(struct hv_marker *marker)
{
    for (size_t i = 0; i < HV_SHAPE_CACHE_SIZE; i++)
        flush_shape(marker, &marker->shapes.entries[i]);
}

/* In a profiled program the info table alone does not give the site, so no shape is cached. */
static void record_heap_closure(struct hv_marker *marker, const struct hv_closure *closure)
{
    bool is_searchable = hv_info_is_searchable(closure->info);
    struct hv_chunk_targets self = get_target(closure->addr - marker->reader->heap_start);
    if (is_searchable)
        marker->chunks[self.chunk].flags |= hv_closure_flags_swap(self.mask);
    if (!hv_closure_has_shape(closure) || marker->live->program->layout.header_words > 1)
        return;
    struct hv_shape *shape = hv_shape_cache_get(&marker->shapes, closure->words[0]);
    flush_shape(marker, shape);
    *shape = hv_shape_make(closure, 0);
    marker->shape_sites[shape - marker->shapes.entries] =
        (struct hv_shape_site){closure->words, is_searchable ? UINT64_MAX : 0};
}

/* Handles any closure, including an invalid one. Returns its size in words, or 0. */
HV_NOINLINE static uint64_t scan_closure(struct hv_marker *marker, hv_addr addr)
{
    struct hv_reader *reader = marker->reader;
    struct hv_closure closure;
    enum hv_decode_status status = hv_closure_load(reader, addr, &closure);
    if (status) {
        g_array_append_vals(marker->undecodable, &(struct hv_decode_failure){addr, status}, 1);
        return 0;
    }
    if (hv_reader_is_in_heap(reader, addr))
        record_heap_closure(marker, &closure);
    else if (!hv_static_set_add(marker->live->static_set, &marker->static_cache, addr))
        return 0;
    hv_site_count_closure(marker->sites, reader, &closure);
    if (closure.info->record.type == HV_THUNK_SELECTOR)
        scan_selector(marker, &closure);
    else if ((status = hv_closure_visit_pointers(reader, &closure, add_visited_pointers, marker)))
        g_array_append_vals(marker->undecodable, &(struct hv_decode_failure){addr, status}, 1);
    else if (closure.info->record.type == HV_WEAK)
        hv_weak_tracker_add(marker->weaks, addr);
    return closure.size_words;
}

/* The inner loop */

/** The state of the scan of one chunk. */
struct chunk_scan {
    struct hv_marker *marker;
    hv_addr heap_start;
    uint64_t heap_bytes;
    size_t chunk;
    const uint64_t *words;
    bool has_pages; /**< Any closure with a shape that starts in the chunk can be read. */
    uint64_t *distant_end;
    uint64_t reached, shared, searchable; /**< Closures of the chunk. */
    uint64_t size_words;
};

HV_INLINE void follow_pointer(struct chunk_scan *scan, uint64_t pointer)
{
    uint64_t offset = pointer - scan->heap_start;
    struct hv_chunk_targets target = get_target(offset);
    if (offset >= scan->heap_bytes) {
        add_static_once(scan->marker, hv_untag(pointer));
    } else if (target.chunk != scan->chunk) {
        __builtin_prefetch(&scan->marker->chunks[target.chunk]);
        *scan->distant_end++ = offset;
    } else {
        scan->shared |= scan->reached & target.mask;
        scan->reached |= target.mask;
    }
}

HV_INLINE void scan_closures(struct chunk_scan *scan, uint64_t closures)
{
    struct hv_marker *marker = scan->marker;
    for (; closures; closures &= closures - 1) {
        const uint64_t *words = scan->words + __builtin_ctzll(closures);
        struct hv_shape *shape;
        if (G_UNLIKELY(!scan->has_pages ||
                       (shape = hv_shape_cache_get(&marker->shapes, words[0]))->info_pointer !=
                           words[0])) {
            scan->size_words +=
                scan_closure(marker, scan->heap_start + scan->chunk * HV_BYTES_PER_BITS_WORD +
                                         8 * (words - scan->words));
            continue;
        }
        struct hv_shape_site *site = &marker->shape_sites[shape - marker->shapes.entries];
        shape->value++;
        if (G_UNLIKELY(words < site->example))
            site->example = words;
        scan->searchable |= closures & -closures & site->searchable_mask;
        scan->size_words += shape->size_words;
        const uint64_t *end = words + shape->pointer_end;
        for (const uint64_t *slot = words + shape->pointer_start; slot < end; slot++)
            follow_pointer(scan, *slot);
    }
}

/* Then the next blocks are known, and hv_marker_scan_batch() prefetches them. */
HV_INLINE bool has_long_queue(const struct hv_marker *marker)
{
    return marker->tail - marker->head > PREFETCHED_BLOCK_COUNT;
}

/* A list tends to continue at higher addresses, past the page where the hardware would stop. */
HV_INLINE void prefetch_upcoming_chunk(const uint64_t *words)
{
#pragma GCC unroll 8
    for (size_t offset = 0; offset < HV_BYTES_PER_BITS_WORD; offset += 64)
        __builtin_prefetch((const char *)words + HV_PAGE_BYTES / 2 + offset);
}

/* Returns the previous marks. */
HV_INLINE uint64_t add_marks(const struct hv_marker *marker, uint64_t *word, uint64_t added)
{
    if (!marker->is_exclusive)
        return __atomic_fetch_or(word, added, __ATOMIC_RELAXED);
    uint64_t previous = *word;
    *word = previous | added;
    return previous;
}

/* Also scans the closures in the chunk that those which are pending lead to. Returns the size in
 * words of all that it has scanned. */
static uint64_t scan_chunk(struct hv_marker *marker, size_t index)
{
    const struct hv_reader *reader = marker->reader;
    struct hv_marker_chunk *chunk = &marker->chunks[index];
    uint64_t start = index * HV_BYTES_PER_BITS_WORD, end = start + HV_BYTES_PER_BITS_WORD;
    static_assert(8 * HV_MAX_SHAPE_WORDS <= HV_BYTES_PER_BITS_WORD);
    struct chunk_scan scan = {
        marker,
        reader->heap_start,
        reader->heap_bytes,
        index,
        (const void *)(reader->heap + start),
        hv_reader_has_page(reader, start) && end < reader->heap_bytes &&
            hv_reader_has_page(reader, end),
        marker->distant + marker->distant_count,
        chunk->pending,
    };
    chunk->pending = 0;
    if (!has_long_queue(marker))
        prefetch_upcoming_chunk(scan.words);
    uint64_t *word = &marker->live->bits[index];
    bool has_weak_key = marker->weaks->has_key[index / HV_CHUNKS_PER_BLOCK];
    while (scan.reached) {
        uint64_t marks = add_marks(marker, word, scan.reached);
        uint64_t claimed = scan.reached & ~marks;
        scan.shared |= scan.reached & marks;
        scan.reached = 0;
        if (G_UNLIKELY(has_weak_key))
            hv_weak_tracker_add_marks(marker->weaks, index, claimed);
        scan_closures(&scan, claimed);
    }
    marker->distant_count = scan.distant_end - marker->distant;
    chunk->flags |= scan.shared | hv_closure_flags_swap(scan.searchable);
    return scan.size_words;
}

static void scan_block(struct hv_marker *marker, size_t block)
{
    size_t first_chunk = block * HV_CHUNKS_PER_BLOCK;
    marker->is_queued[block] = false;
    unsigned pending_chunks = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < HV_CHUNKS_PER_BLOCK; i++)
        pending_chunks |= (marker->chunks[first_chunk + i].pending != 0) << i;
    uint64_t size_words = 0;
    for (; pending_chunks; pending_chunks &= pending_chunks - 1)
        size_words += scan_chunk(marker, first_chunk + __builtin_ctz(pending_chunks));
    if (marker->is_exclusive)
        marker->live->block_bytes[block] += 8 * size_words;
    else
        __atomic_fetch_add(&marker->live->block_bytes[block], 8 * size_words, __ATOMIC_RELAXED);
}

static void prefetch_block_state(const struct hv_marker *marker, size_t block)
{
    size_t first_chunk = block * HV_CHUNKS_PER_BLOCK;
    __builtin_prefetch(&marker->live->bits[first_chunk], 1);
    __builtin_prefetch(&marker->live->block_bytes[block], 1);
    __builtin_prefetch(&marker->chunks[first_chunk]);
    __builtin_prefetch(&marker->chunks[first_chunk + HV_CHUNKS_PER_BLOCK - 1]);
    __builtin_prefetch(&marker->reader->present[block * HV_BLOCK_BYTES / HV_PAGE_BYTES]);
}

HV_INLINE uint64_t get_unmarked_pending(const struct hv_marker *marker, size_t chunk)
{
    return marker->chunks[chunk].pending &
           ~__atomic_load_n(&marker->live->bits[chunk], __ATOMIC_RELAXED);
}

/* A byte of a mask is a cache line of the heap. */
static void prefetch_closures(const struct hv_marker *marker, size_t block)
{
    uint64_t lines = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < HV_CHUNKS_PER_BLOCK; i += 2) {
        size_t chunk = block * HV_CHUNKS_PER_BLOCK + i;
        uint64_t masks[] = {get_unmarked_pending(marker, chunk),
                            get_unmarked_pending(marker, chunk + 1)};
        lines |= (uint64_t)hv_bytes16_get_high_bits((hv_bytes16)(hv_bytes16_load(masks) != 0))
                 << 8 * i;
    }
    const uint8_t *start = marker->reader->heap + block * HV_BLOCK_BYTES;
    for (; lines; lines &= lines - 1)
        __builtin_prefetch(start + 64 * (size_t)__builtin_ctzll(lines));
}

void hv_marker_scan_batch(struct hv_marker *marker)
{
    for (GArray *statics = marker->statics; statics->len;) {
        hv_addr addr = g_array_index(statics, hv_addr, statics->len - 1);
        g_array_set_size(statics, statics->len - 1);
        scan_closure(marker, addr);
    }
    for (int i = 0; i < BATCH_BLOCK_COUNT && marker->head < marker->tail; i++) {
        if (has_long_queue(marker)) {
            prefetch_block_state(marker, marker->queue[marker->head + PREFETCHED_BLOCK_COUNT]);
            prefetch_closures(marker, marker->queue[marker->head + PREFETCHED_BLOCK_COUNT / 2]);
        }
        scan_block(marker, marker->queue[marker->head++]);
        if (!has_long_queue(marker))
            add_distant_closures(marker, 0);
        else if (marker->distant_count >= HV_MAX_DISTANT_COUNT)
            add_distant_closures(marker, HV_MAX_DISTANT_COUNT / 4);
    }
    add_distant_closures(marker, 0);
}
