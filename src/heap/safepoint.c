#include "heap/safepoint.h"

#include "base/limits.h"
#include "ghc/rts/capability.h"
#include "target/process/process.h"
#include "target/process/procfs.h"

/* Whether a signal such as SIGSTOP has stopped the process, so that waiting changes nothing. */
static bool is_stopped_by_signal(const struct hv_process *process)
{
    return hv_proc_read_state(process->live_tid) == 'T';
}

/* A capture during a collection copies up to twice as much, so it is worth waiting for about as
 * long as a copy takes. `on_copy` reads counters that are invalid during a collection. */
static int64_t compute_collection_deadline(const struct hv_heap *heap)
{
    constexpr int64_t MIN_WAIT_MICROSECONDS = 50'000;
    constexpr uint64_t COPIED_BYTES_PER_MICROSECOND = 4000;
    const struct hv_region *region = heap->program->source->memory->heap;
    if (heap->runtime->skips_collection_wait)
        return 0;
    if (heap->on_copy || !region)
        return INT64_MAX;
    return g_get_monotonic_time() + MIN_WAIT_MICROSECONDS +
           (int64_t)((region->end - region->start) / COPIED_BYTES_PER_MICROSECOND);
}

static bool should_wait_for_collection(const struct hv_heap *heap)
{
    const struct hv_runtime *runtime = heap->runtime;
    const struct hv_process *process = heap->program->source->process;
    return process && hv_runtime_is_collecting(runtime) &&
           (g_get_monotonic_time() < runtime->collection_deadline ||
            hv_runtime_is_compacting(runtime)) &&
           !(process->pause && process->is_group_stopped) && !is_stopped_by_signal(process);
}

/* Does not stop the process, which would only prolong the collection. */
static struct hv_error *wait_for_collection(struct hv_heap *heap, int64_t deadline)
{
    constexpr unsigned POLL_MICROSECONDS = 200;
    while (should_wait_for_collection(heap) && g_get_monotonic_time() < deadline) {
        HV_TRY(hv_monitor_report_progress(&heap->monitor, "waiting for a collection to end", -1));
        g_usleep(POLL_MICROSECONDS);
    }
    return nullptr;
}

struct hv_error *hv_retry_until_consistent(struct hv_heap *heap,
                                           struct hv_error *(*attempt)(void *data,
                                                                       unsigned attempt_count),
                                           void *data)
{
    constexpr unsigned MAX_ATTEMPT_COUNT = 300;
    constexpr unsigned MAX_IDLE_ATTEMPT_COUNT = 50;
    /* Enough for a capture to accept a state that persists. */
    constexpr unsigned MAX_STOPPED_ATTEMPT_COUNT = 12;
    constexpr unsigned MAX_BACKOFF_MICROSECONDS = 10'000;
    const struct hv_source *source = heap->program->source;
    int64_t deadline = g_get_monotonic_time() + (int64_t)HV_MAX_RETRY_SECONDS * G_USEC_PER_SEC;
    heap->runtime->collection_deadline = compute_collection_deadline(heap);
    for (unsigned attempt_count = 0, idle_attempt_count = 0, stopped_attempt_count = 0;;
         attempt_count++) {
        HV_TRY(wait_for_collection(heap, deadline));
        HV_AUTO(hv_error) error = attempt(data, attempt_count);
        if (hv_error_code(error) != HV_TORN)
            return g_steal_pointer(&error);
        if (!hv_source_has_capability(source, HV_CAP_LIVE_TARGET))
            return hv_error_new(HV_TORN,
                                "the heap in %s cannot be read: %s; dump it again, or use "
                                "'heapvis snapshot', which waits for a consistent state",
                                source->name, hv_error_message(error));
        stopped_attempt_count +=
            source->process->is_group_stopped || is_stopped_by_signal(source->process);
        if (stopped_attempt_count == MAX_STOPPED_ATTEMPT_COUNT)
            return hv_error_new(HV_TORN,
                                "%s is stopped in a state that cannot be read: %s; resume it with "
                                "'kill -CONT %d'",
                                source->name, hv_error_message(error), source->process->pid);
        idle_attempt_count += hv_heap_is_target_idle(heap);
        if (attempt_count == MAX_ATTEMPT_COUNT || idle_attempt_count == MAX_IDLE_ATTEMPT_COUNT ||
            g_get_monotonic_time() > deadline)
            return hv_error_new(
                HV_TORN,
                "no consistent capture of %s after %u attempts: %s; try again when it "
                "is less busy",
                source->name, attempt_count + 1, hv_error_message(error));
        HV_TRY(hv_monitor_report_progress(&heap->monitor, "waiting for a consistent heap", -1));
        g_usleep(MIN(100 * (attempt_count + 1), MAX_BACKOFF_MICROSECONDS));
    }
}

bool hv_heap_is_in_runtime_code(const struct hv_heap *heap)
{
    bool has_owner = false;
    HV_EACH (const hv_addr, capability, heap->runtime->capabilities) {
        if (hv_runtime_get_running_thread(heap->runtime, *capability))
            return false;
        has_owner |= hv_capability_read_owner(heap->runtime, *capability) != 0;
    }
    return has_owner && !hv_heap_is_target_idle(heap) && !heap->is_gc_suspended;
}

struct hv_error *hv_heap_begin_epoch(struct hv_heap *heap)
{
    struct hv_runtime *runtime = heap->runtime;
    struct hv_source *source = heap->program->source;
    if (source->process) {
        hv_memory_invalidate(source->memory);
        g_array_set_size(heap->program->capture->groups, 0);
        HV_TRY(hv_process_refresh(source->process));
        hv_program_invalidate_infos(heap->program);
    }
    HV_AUTO(hv_reader) reader = hv_reader_new(heap->program);
    HV_TRY(hv_runtime_locate(runtime, reader));
    bool can_resume = source->process && !source->process->is_group_stopped;
    runtime->is_in_collection = hv_runtime_is_collecting(runtime)
                                    ? !should_wait_for_collection(heap)
                                    : !can_resume && hv_heap_is_in_runtime_code(heap);
    return hv_runtime_check_collector(runtime);
}

bool hv_heap_is_target_idle(const struct hv_heap *heap)
{
    const GArray *cpus = heap->program->source->cpus;
    HV_EACH (const struct hv_cpu, cpu, cpus)
        if (!hv_cpu_is_in_system_call(cpu))
            return false;
    return true;
}
