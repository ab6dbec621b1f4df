/* Divides the work among markers. A heap that is on disk needs a stricter order than theirs: see
 * sweep_heap(). */
#include "heap/mark.h"

#include "base/file_mapping.h"
#include "base/parallel.h"
#include "heap/marker.h"

#include <stdatomic.h>

/** Each marker needs a 32nd of the heap's size in memory. */
constexpr unsigned MAX_MARKER_COUNT = 8;
/** Keys below this are counted without hashing. */
constexpr size_t DIRECT_SITE_COUNT = 4096;
constexpr int64_t PROGRESS_MICROSECONDS = 100'000;

struct walk {
    struct hv_live *live;
    const struct hv_monitor *monitor;
    struct hv_weak_tracker *weaks;
    struct hv_marker *markers[MAX_MARKER_COUNT];
    unsigned marker_count;
    atomic_uint idle_count;
    atomic_bool cancelled;
    struct hv_error *error; /* Set only by worker 0. */

    GMutex lock; /* Guards the following fields. */
    GCond changed;
    GArray *offered; /* struct hv_chunk_targets: work that any marker can acquire. */
    unsigned busy_count;
};

/* Sharing work */

/* Other markers start to run only after an offer, so this also updates `is_exclusive`. */
static void offer_work(struct walk *walk, struct hv_marker *marker)
{
    constexpr size_t MIN_OFFERED_BLOCK_COUNT = 4;
    size_t count = (marker->tail - marker->head) / 2;
    if (!walk->idle_count)
        return;
    HV_LOCK(&walk->lock);
    if (count >= MIN_OFFERED_BLOCK_COUNT && !walk->offered->len) {
        marker->tail -= count;
        for (size_t i = 0; i < count; i++)
            hv_marker_take_targets(marker, marker->queue[marker->tail + i], walk->offered);
        g_cond_signal(&walk->changed);
    }
    marker->is_exclusive = walk->busy_count == 1 && !walk->offered->len;
}

static void take_offered_work(struct walk *walk, struct hv_marker *marker)
{
    HV_EACH (const struct hv_chunk_targets, targets, walk->offered)
        hv_marker_add_targets(marker, *targets);
    g_array_set_size(walk->offered, 0);
}

static void report_progress(struct walk *walk, unsigned worker_index)
{
    if (worker_index == 0 && !walk->error &&
        (walk->error = hv_monitor_report_progress(walk->monitor, "marking live closures", -1)))
        walk->cancelled = true;
}

/* Waits for offered work, and takes it. False once all markers are idle. */
static bool acquire_work(struct walk *walk, struct hv_marker *marker, unsigned worker_index)
{
    HV_LOCK(&walk->lock);
    while (!walk->offered->len && walk->busy_count) {
        walk->idle_count++;
        g_cond_wait_until(&walk->changed, &walk->lock,
                          g_get_monotonic_time() + PROGRESS_MICROSECONDS);
        walk->idle_count--;
        report_progress(walk, worker_index);
    }
    if (!walk->offered->len)
        return false;
    take_offered_work(walk, marker);
    walk->busy_count++;
    marker->is_exclusive = false;
    return true;
}

/* Job 0 starts with the roots, and the others wait for it to offer work. */
static void run_marker(void *data, unsigned worker_index, size_t job)
{
    struct walk *walk = data;
    struct hv_marker *marker = walk->markers[job];
    for (bool is_busy = job == 0 || acquire_work(walk, marker, worker_index); is_busy;
         is_busy = acquire_work(walk, marker, worker_index)) {
        while (hv_marker_has_work(marker) && !walk->cancelled) {
            hv_marker_scan_batch(marker);
            offer_work(walk, marker);
            report_progress(walk, worker_index);
        }
        HV_LOCK(&walk->lock);
        if (--walk->busy_count == 0)
            g_cond_broadcast(&walk->changed);
    }
}

/* A chain of weak pointers takes one short round for each, so a round starts without threads. */
static void drain_work(struct walk *walk)
{
    constexpr unsigned SERIAL_BATCH_COUNT = 2;
    walk->markers[0]->is_exclusive = true;
    for (unsigned i = 0; i < SERIAL_BATCH_COUNT; i++)
        hv_marker_scan_batch(walk->markers[0]);
    report_progress(walk, 0);
    if (!hv_marker_has_work(walk->markers[0]))
        return;
    walk->busy_count = 1;
    hv_parallel_for(walk->marker_count, walk->marker_count, run_marker, walk);
}

/* Sweeping a heap that is on disk */

static void defer_blocks(struct walk *walk, size_t start, size_t end)
{
    for (unsigned i = 0; i < walk->marker_count; i++)
        memset(walk->markers[i]->is_queued + start, true, end - start);
}

/* Scans all that is or becomes pending in a range of blocks. False if there was nothing to scan. */
static bool drain_window(struct walk *walk, size_t start, size_t end)
{
    for (size_t block = start; block < end; block++) {
        for (unsigned i = 0; i < walk->marker_count; i++)
            hv_marker_take_targets(walk->markers[i], block, walk->offered);
        take_offered_work(walk, walk->markers[0]);
    }
    if (!hv_marker_has_work(walk->markers[0]))
        return false;
    drain_work(walk);
    return true;
}

/* Scans one window of the heap at a time, which fits in memory, and defers the others. The
 * collector copies a closure after one of its referrers, so few sweeps are needed. They alternate
 * in direction, and are limited in number because each reads all that can be pending. */
static void sweep_heap(struct walk *walk, const GArray *pointers)
{
    constexpr unsigned MAX_SWEEP_COUNT = 32;
    size_t block_count = walk->live->heap_bytes / HV_BLOCK_BYTES;
    size_t window_block_count = hv_file_mappings_get_window_bytes() / HV_BLOCK_BYTES;
    size_t window_count = block_count / window_block_count + 1;
    defer_blocks(walk, 0, block_count);
    hv_marker_add_pointers(walk->markers[0], (const void *)pointers->data, pointers->len);
    bool has_scanned = true;
    for (unsigned sweep = 0; sweep < MAX_SWEEP_COUNT && has_scanned; sweep++) {
        has_scanned = false;
        for (size_t i = 0; i < window_count && !walk->cancelled; i++) {
            size_t start = (sweep % 2 ? window_count - 1 - i : i) * window_block_count;
            size_t end = MIN(start + window_block_count, block_count);
            has_scanned |= drain_window(walk, start, end);
            defer_blocks(walk, start, end);
        }
    }
    if (!walk->cancelled)
        drain_window(walk, 0, block_count);
}

/* Only the first round sweeps: there can be a round for each weak pointer. */
static void run_rounds(struct walk *walk, const GArray *roots)
{
    g_autoptr(GArray) pointers = g_array_new(false, false, sizeof(uint64_t));
    HV_EACH (const struct hv_root, root, roots) {
        if (root->kind == HV_ROOT_WEAK)
            hv_weak_tracker_add(walk->weaks, root->addr);
        else
            g_array_append_val(pointers, root->addr);
    }
    const struct hv_region *heap = walk->live->program->source->memory->heap;
    if (heap && (heap->spill || heap->mapped)) {
        sweep_heap(walk, pointers);
        g_array_set_size(pointers, 0);
    }
    struct hv_marker *marker = walk->markers[0];
    do {
        hv_marker_add_pointers(marker, (const void *)pointers->data, pointers->len);
        drain_work(walk);
        hv_weak_tracker_resolve(walk->weaks, marker->reader, g_array_set_size(pointers, 0));
    } while (pointers->len && !walk->cancelled);
}

/* Collecting the markers' results */

static void merge_flags(void *data, unsigned, size_t slice)
{
    const struct walk *walk = data;
    uint64_t *flags = walk->live->flags;
    hv_addr start = walk->live->heap_start + slice * HV_MEGABLOCK_BYTES;
    if (!hv_live_sum_bytes(walk->live, start, start + HV_MEGABLOCK_BYTES))
        return;
    for (unsigned i = 0; i < walk->marker_count; i++) {
        const struct hv_marker_chunk *chunks = walk->markers[i]->chunks;
        for (size_t word = slice * HV_WORDS_PER_SLICE; word < (slice + 1) * HV_WORDS_PER_SLICE;
             word++)
            flags[word] |= chunks[word].flags;
    }
}

static void record_decode_failures(const struct walk *walk)
{
    struct hv_live *live = walk->live;
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    for (unsigned i = 0; i < walk->marker_count; i++) {
        HV_EACH (const struct hv_decode_failure, failure, walk->markers[i]->undecodable) {
            if (!g_hash_table_add(seen, (void *)failure->addr))
                continue;
            live->undecoded++;
            live->decode_error_counts[failure->status]++;
            struct hv_closure closure;
            uint64_t offset = failure->addr - live->heap_start;
            if (offset < live->heap_bytes &&
                hv_closure_load(walk->markers[i]->reader, failure->addr, &closure))
                live->bits[offset / HV_BYTES_PER_BITS_WORD] &= ~(UINT64_C(1) << offset / 8 % 64);
        }
    }
}

static void collect_results(struct walk *walk)
{
    struct hv_live *live = walk->live;
    hv_parallel_for(walk->marker_count, hv_live_get_slice_count(live, false), merge_flags, walk);
    record_decode_failures(walk);
    for (unsigned i = 0; i < walk->marker_count; i++) {
        struct hv_marker *marker = walk->markers[i];
        hv_marker_flush_sites(marker);
        g_array_append_vals(live->frontier, marker->selectees->data, marker->selectees->len);
    }
    if (live->frontier->len)
        hv_weak_tracker_list_dormant(walk->weaks, live->frontier);
}

static struct hv_error *run_walk(struct walk *walk, const GArray *roots, bool follows_selectees,
                                 struct hv_counter_table *sites)
{
    for (unsigned i = 0; i < walk->marker_count; i++) {
        HV_TRY(hv_marker_new(walk->live, walk->weaks, &sites[i], &walk->markers[i]));
        walk->markers[i]->follows_selectees = follows_selectees;
    }
    run_rounds(walk, roots);
    HV_TRY(walk->error);
    collect_results(walk);
    return nullptr;
}

struct hv_error *hv_mark_reachable(struct hv_live *live, const GArray *roots,
                                   const struct hv_mark_options *options)
{
    HV_AUTO(hv_weak_tracker) weaks = hv_weak_tracker_new(live);
    g_autoptr(GArray) offered = g_array_new(false, false, sizeof(struct hv_chunk_targets));
    struct walk walk = {live, options->monitor, weaks,
                        .marker_count = CLAMP(options->worker_count, 1, MAX_MARKER_COUNT),
                        .offered = offered};
    g_mutex_init(&walk.lock);
    g_cond_init(&walk.changed);
    struct hv_counter_table *sites = hv_counter_table_new(walk.marker_count, DIRECT_SITE_COUNT);
    struct hv_error *error = run_walk(&walk, roots, options->follows_selectees, sites);
    live->sites = hv_counter_table_finish(sites, walk.marker_count);
    for (unsigned i = 0; i < walk.marker_count; i++)
        hv_marker_free(walk.markers[i]);
    g_cond_clear(&walk.changed);
    g_mutex_clear(&walk.lock);
    return error;
}
