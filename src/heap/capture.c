/* Copies the full heap and walks it. A process is stopped only for the copy; the walk follows, and
 * also checks that the copy is consistent. */
#include "ghc/rts/blocks.h"
#include "ghc/rts/capability.h"
#include "ghc/rts/ghc_debug_roots.h"
#include "ghc/rts/running_threads.h"
#include "ghc/rts/segments.h"
#include "heap/bounded_walk.h"
#include "heap/collection_repair.h"
#include "heap/exclusion.h"
#include "heap/live_set.h"
#include "heap/safepoint.h"
#include "heap/walk_check.h"
#include "target/memory_copy.h"
#include "target/process/process.h"
#include "target/process/residency.h"

struct capture {
    struct hv_heap *heap;
    unsigned attempt_count, step_count, missed_safepoint_count;
    GArray *candidates; /* struct hv_root: possible pointers of running threads. */
    uint64_t previous_undecoded_count;
    bool reads_residency;
    int64_t prefault_expiry_time; /* In monotonic microseconds. */
};

static GArray *read_used_extents(const struct hv_runtime *runtime, struct hv_error **error)
{
    struct hv_source *source = runtime->program->source;
    GArray *groups = g_array_set_size(runtime->program->capture->groups, 0);
    const struct hv_region *heap = source->memory->heap;
    *error = hv_blocks_read(source, heap->start, heap->end, runtime->is_in_collection, groups);
    return hv_blocks_get_extents(groups);
}

/* A capability allocates in the order of its nursery's list, so the blocks that follow the current
 * one have nothing live (allocateMightFail in rts/sm/Storage.c). The chunks of +RTS -n that no
 * capability has taken are in no such list. */
static void subtract_unused_nursery(const struct hv_runtime *runtime, GArray *extents)
{
    g_autoptr(GArray) unused = hv_extents_new();
    HV_EACH (const hv_addr, capability, runtime->capabilities) {
        struct hv_capability_state state = hv_capability_read_state(runtime, *capability);
        hv_blocks_add_nursery_tail(runtime->program->source, state.allocation_blocks[0].descriptor,
                                   unused);
    }
    hv_extents_merge(unused);
    hv_extents_subtract(extents, unused);
}

/* The limit on a process's memory outside the heap that is copied. */
static uint64_t get_data_budget_bytes(const GArray *heap_extents)
{
    constexpr uint64_t MIN_BYTES = 256 << 20;
    return MAX(hv_extents_sum_bytes(heap_extents), MIN_BYTES);
}

/* Incurs the page faults of the copy, or its disk writes, while the process is still running. */
static struct hv_error *prefault_copy(struct hv_heap *heap)
{
    struct hv_source *source = heap->program->source;
    if (hv_source_has_capability(source, HV_CAP_LIVE_TARGET))
        HV_TRY(hv_process_refresh(source->process));
    HV_AUTO(hv_error) ignored_error = nullptr;
    g_autoptr(GArray) extents = read_used_extents(heap->runtime, &ignored_error);
    source->memory->needs_precopy = false;
    int64_t timeout_microseconds = heap->prefault_timeout_microseconds;
    int64_t deadline_us =
        timeout_microseconds ? g_get_monotonic_time() + timeout_microseconds : INT64_MAX;
    HV_TRY(hv_source_prepare_copy(source, source->memory->heap, extents, heap->worker_count,
                                  deadline_us));
    return hv_source_has_capability(source, HV_CAP_LIVE_TARGET)
               ? hv_process_prefault_data(source->process, get_data_budget_bytes(extents),
                                          heap->worker_count)
               : nullptr;
}

/* A long wait for a consistent heap is normally a major collection, which moves the heap to other
 * pages. If this fails, the copy incurs the page faults; but it waits for the end of a collection,
 * during which it would be larger. */
static void repeat_expired_prefault(struct capture *capture)
{
    struct hv_runtime *runtime = capture->heap->runtime;
    int64_t now = g_get_monotonic_time();
    bool is_overdue = now >= runtime->collection_deadline && hv_runtime_is_collecting(runtime);
    if (now < capture->prefault_expiry_time && !is_overdue)
        return;
    capture->prefault_expiry_time = INT64_MAX;
    HV_AUTO(hv_error) error = prefault_copy(capture->heap);
    if (error)
        runtime->collection_deadline = INT64_MAX;
}

static struct hv_error *copy_heap(struct capture *capture)
{
    constexpr uint64_t COPIED_BYTES_PER_MICROSECOND = 100;
    struct hv_heap *heap = capture->heap;
    struct hv_source *source = heap->program->source;
    struct hv_error *error;
    g_autoptr(GArray) extents = read_used_extents(heap->runtime, &error);
    HV_TRY(error);
    bool is_live = hv_source_has_capability(source, HV_CAP_LIVE_TARGET);
    if (is_live && !heap->runtime->is_in_collection)
        subtract_unused_nursery(heap->runtime, extents);
    uint64_t size_bytes = hv_extents_sum_bytes(extents);
    if (is_live) {
        source->capture_time_us = g_get_real_time();
        source->process->deadline += (int64_t)(size_bytes / COPIED_BYTES_PER_MICROSECOND);
        hv_process_copy_data(source->process, get_data_budget_bytes(extents),
                             heap->copy_worker_count);
    }
    HV_TRY(hv_source_copy_heap(source, extents, heap->copy_worker_count));

    HV_AUTO(hv_reader) reader = hv_reader_new(heap->program);
    HV_TRY(hv_runtime_read(heap->runtime, reader));
    HV_TRY(hv_runtime_add_remaining_roots(heap->runtime, reader));
    return hv_running_threads_record_roots(heap->runtime, reader,
                                           g_array_set_size(capture->candidates, 0));
}

static struct hv_error *repair_copy(const struct hv_heap *heap)
{
    return heap->runtime->is_in_collection
               ? hv_collection_repair_heap(heap->runtime, &heap->monitor)
               : nullptr;
}

/* A repair modifies most pages, which a mapping of the core would keep in anonymous memory. */
static struct hv_error *unmap_core_for_repair(const struct hv_heap *heap)
{
    struct hv_region *region = heap->program->source->memory->heap;
    if (!heap->runtime->is_in_collection || !region->mapped)
        return nullptr;
    struct hv_error *error;
    g_autoptr(GArray) extents = read_used_extents(heap->runtime, &error);
    HV_TRY(error);
    hv_region_free_local_copy(region);
    return hv_region_prefault(region, extents, heap->worker_count, INT64_MAX);
}

/* The copy of a core is writable only until it is finished, and that of a process only after. */
static struct hv_error *copy_core(struct capture *capture)
{
    HV_TRY(hv_heap_begin_epoch(capture->heap));
    HV_TRY(unmap_core_for_repair(capture->heap));
    HV_TRY(copy_heap(capture));
    HV_TRY(repair_copy(capture->heap));
    return hv_source_finish_copy(capture->heap->program->source);
}

/* A thread is usually between safepoints only briefly, as in a system call of the runtime. */
static struct hv_error *check_safepoints(struct capture *capture)
{
    /* After these, the thread is taken to remain in C code or in one loop. */
    constexpr unsigned MAX_MISSED_SAFEPOINT_COUNT = 5;
    if (capture->missed_safepoint_count == MAX_MISSED_SAFEPOINT_COUNT ||
        hv_running_threads_are_at_safepoints(capture->heap->runtime))
        return nullptr;
    capture->missed_safepoint_count++;
    capture->step_count = 0;
    return hv_error_new(HV_TORN, "a thread was not at a function entry");
}

static struct hv_error *copy_while_stopped(void *data)
{
    /* After these, the program is taken to be busy in the scheduler. */
    constexpr unsigned MAX_SCHEDULER_RETRIES = 8;
    struct capture *capture = data;
    struct hv_heap *heap = capture->heap;
    HV_TRY(hv_heap_begin_epoch(heap));
    if (!heap->runtime->is_in_collection && capture->attempt_count < MAX_SCHEDULER_RETRIES &&
        hv_heap_is_in_runtime_code(heap))
        return hv_error_new(HV_TORN, "it is in the runtime's own code");
    HV_TRY(check_safepoints(capture));
    HV_TRY(copy_heap(capture));
    if (heap->on_copy)
        heap->on_copy(heap->callback_data);
    return nullptr;
}

/* A register can contain anything. It is treated as a pointer if its target is allocated, and the
 * closures that it reaches decode. */
static void add_valid_candidates(const struct capture *capture)
{
    constexpr size_t MAX_VALIDATED_CLOSURES = 2000;
    struct hv_program *program = capture->heap->program;
    HV_AUTO(hv_reader) reader = hv_reader_new(program);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const struct hv_root, candidate, capture->candidates) {
        struct hv_bounded_walk walk = {.budget = MAX_VALIDATED_CLOSURES};
        if (!g_hash_table_add(seen, (void *)candidate->addr) ||
            hv_segments_is_free_space(program, candidate->addr))
            continue;
        hv_bounded_walk_run(reader, candidate, 1, &walk);
        if (!walk.has_decode_error)
            g_array_append_vals(program->capture->roots, candidate, 1);
    }
}

/* The collector retains an entire compact region if any closure in it is live. */
static void flag_retained_regions(const struct hv_live *live)
{
    struct hv_source *source = live->program->source;
    const GArray *groups = live->program->capture->groups;
    g_autoptr(GHashTable) owners = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const struct hv_block_group, group, groups)
        if (group->flags & HV_BLOCK_COMPACT &&
            hv_live_count_range(live, group->start, hv_block_group_get_end(group)))
            g_hash_table_add(owners, (void *)hv_blocks_find_compact_owner(source, group));
    HV_EACH (struct hv_block_group, group, groups)
        if (group->flags & HV_BLOCK_COMPACT &&
            g_hash_table_contains(owners, (void *)hv_blocks_find_compact_owner(source, group)))
            group->flags |= HV_BLOCK_RETAINED;
}

/* Undecodable closures indicate a torn copy, unless two consecutive attempts have equally many. */
static struct hv_error *check_consistency(struct capture *capture, const struct hv_live *live)
{
    constexpr unsigned MIN_ATTEMPT_COUNT = 3;
    const struct hv_process *process = capture->heap->program->source->process;
    if (!live->undecoded)
        return nullptr;
    if (!process)
        return live->decode_error_counts[HV_DECODE_MOVING]
                   ? hv_error_new(HV_TORN, "it was moving closures")
                   : nullptr;
    HV_TRY(hv_process_check_alive(process));
    bool is_persistent =
        live->undecoded == capture->previous_undecoded_count &&
        !live->decode_error_counts[HV_DECODE_MOVING] &&
        (hv_heap_is_target_idle(capture->heap) || capture->attempt_count >= MIN_ATTEMPT_COUNT);
    capture->previous_undecoded_count = live->undecoded;
    return is_persistent ? nullptr
                         : hv_error_new(HV_TORN, "%" PRIu64 " closures could not be decoded",
                                        live->undecoded);
}

static struct hv_error *walk_copy(struct capture *capture)
{
    struct hv_heap *heap = capture->heap;
    add_valid_candidates(capture);
    HV_AUTO(hv_live) live = nullptr;
    HV_TRY(hv_live_walk(heap->program, heap->program->capture->roots, heap->worker_count,
                        &heap->monitor, &live));
    HV_TRY(check_consistency(capture, live));
    HV_TRY(hv_live_check_layout(live, heap->runtime));
    flag_retained_regions(live);
    heap->live = g_steal_pointer(&live);
    return nullptr;
}

static void *read_residency(void *process)
{
    return hv_residency_read(((const struct hv_process *)process)->pid);
}

/* The resident pages are read before the process has time to change or exit: during the walk,
 * unless that is confined to one core. */
static struct hv_error *capture_process(struct capture *capture)
{
    struct hv_heap *heap = capture->heap;
    struct hv_source *source = heap->program->source;
    HV_TRY(hv_exclusion_run(heap->runtime, &capture->step_count, copy_while_stopped, capture));
    g_clear_pointer(&source->residency, hv_residency_free);
    GThread *thread = capture->reads_residency && heap->worker_count > 1
                          ? g_thread_try_new("heapvis", read_residency, source->process, nullptr)
                          : nullptr;
    if (capture->reads_residency && !thread)
        source->residency = read_residency(source->process);
    if (heap->on_resume)
        heap->on_resume(heap->callback_data);
    struct hv_error *error =
        hv_source_finish_copy(source) ?: repair_copy(heap) ?: walk_copy(capture);
    if (thread)
        source->residency = g_thread_join(thread);
    return error;
}

static struct hv_error *attempt_capture(void *data, unsigned attempt_count)
{
    struct capture *capture = data;
    struct hv_source *source = capture->heap->program->source;
    capture->attempt_count = attempt_count;
    if (source->process)
        hv_memory_release_spills(source->memory);
    if (source->memory->needs_precopy)
        HV_TRY(prefault_copy(capture->heap));
    else
        repeat_expired_prefault(capture);
    if (source->process)
        return capture_process(capture);
    HV_TRY(copy_core(capture));
    return walk_copy(capture);
}

static struct hv_error *capture_raw(struct hv_heap *heap, bool reads_residency)
{
    constexpr int64_t PREFAULT_LIFETIME_MICROSECONDS = 10'000;
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct hv_root));
    HV_TRY(prefault_copy(heap));
    struct capture capture = {heap, .candidates = candidates, .reads_residency = reads_residency,
                              .prefault_expiry_time =
                                  g_get_monotonic_time() + PREFAULT_LIFETIME_MICROSECONDS};
    return hv_retry_until_consistent(heap, attempt_capture, &capture);
}

static struct hv_error *load_and_walk(struct hv_heap *heap)
{
    struct hv_source *source = heap->program->source;
    if (source->methods->load_heap)
        HV_TRY(source->methods->load_heap(source, heap->worker_count));
    source->methods->read_capture(source, heap->program->capture);
    hv_debug_roots_complete(heap->program);
    /* A source that pauses its target serves one request at a time, and nothing is printed during
     * the pause. */
    bool is_paused = hv_source_has_capability(source, HV_CAP_PAUSES_TARGET);
    if (is_paused)
        source->capture_time_us = g_get_real_time();
    return hv_live_walk(heap->program, heap->program->capture->roots,
                        is_paused ? 1 : heap->worker_count, is_paused ? nullptr : &heap->monitor,
                        &heap->live);
}

static struct hv_error *capture_described(struct hv_heap *heap)
{
    struct hv_source *source = heap->program->source;
    HV_AUTO(hv_error) error = load_and_walk(heap);
    HV_AUTO(hv_error) resume_error = hv_source_has_capability(source, HV_CAP_PAUSES_TARGET)
                                         ? source->methods->resume_target(source)
                                         : nullptr;
    return error ? g_steal_pointer(&error) : g_steal_pointer(&resume_error);
}

static struct hv_error *capture_heap(struct hv_heap *heap, bool reads_residency)
{
    if (heap->live)
        return nullptr;
    HV_TRY(hv_monitor_report_progress(&heap->monitor, "reading the heap", -1));
    struct hv_error *error = hv_heap_check_result(
        heap, heap->runtime ? capture_raw(heap, reads_residency) : capture_described(heap));
    if (error)
        g_clear_pointer(&heap->live, hv_live_unref);
    else
        heap->live->is_full_heap = true;
    return error;
}

struct hv_error *hv_heap_capture(struct hv_heap *heap)
{
    return capture_heap(heap, true);
}

struct hv_error *hv_heap_capture_closures(struct hv_heap *heap)
{
    return capture_heap(heap, false);
}
