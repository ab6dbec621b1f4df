#include "profile/recorder/heap_job.h"

#include "profile/recorder/affinity.h"
#include "target/process/process.h"
#include "target/process/procfs.h"

#include <heapvis/snapshot.h>
#include <time.h>

/* On a core of its own, the analysis still competes with the program for caches and memory
 * bandwidth. This share of its CPU time is charged as the program's loss. */
constexpr double ANALYSIS_COST_FRACTION = 0.05;

static double read_thread_cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void record_copy(void *data)
{
    struct hv_heap_job *job = data;
    hv_counters_read(job->heap->runtime, &job->result.counters);
    if (!job->has_copy)
        job->first_copy_counters = job->result.counters;
    job->resident_bytes = hv_proc_read_resident_bytes(job->options.pid);
    const GArray *cpus = job->heap->program->source->cpus;
    job->mutator_tid = cpus->len ? g_array_index(cpus, struct hv_cpu, 0).tid : 0;
    job->copy_time = g_get_monotonic_time();
    job->has_copy = true;
}

/* One analysis uses every core but the program's, so two at once would take that as well. */
static void wait_for_analysis_lock(void *data)
{
    struct hv_heap_job *job = data;
    if (job->analysis_start_time)
        return;
    g_mutex_lock(&job->settings->analysis_lock);
    job->analysis_start_time = g_get_monotonic_time();
}

static bool should_continue(void *data, const char *, double)
{
    return !((struct hv_heap_job *)data)->is_cancelled;
}

static void forward_note(void *data, const char *message)
{
    hv_monitor_report_note(&((struct hv_heap_job *)data)->options.monitor, "%s", message);
}

/* Code and constants are mapped from their files on first use, which needs the process. The
 * analysis of its last copy can outlive it. */
static void map_constant_regions(struct hv_memory *memory)
{
    for (unsigned i = 0; i < memory->regions->len; i++) {
        const struct hv_region *region = memory->regions->pdata[i];
        if (region->path && !(region->flags & (HV_REGION_WRITE | HV_REGION_SHARED)))
            hv_memory_get_constant_bytes(memory, region->start, 1);
    }
}

/* If the analysis had to wait for a core, then the program can have waited for the analysis. */
static void estimate_cost(struct hv_heap_job *job, const struct hv_process *process)
{
    double cpu_seconds = read_thread_cpu_seconds();
    double analysis_seconds =
        (double)(g_get_monotonic_time() - MAX(job->analysis_start_time, job->copy_time)) /
        G_USEC_PER_SEC;
    job->result.cost_seconds = (double)process->total_paused_microseconds / G_USEC_PER_SEC +
                               cpu_seconds * ANALYSIS_COST_FRACTION;
    job->result.contention_seconds = CLAMP(analysis_seconds - cpu_seconds, 0, cpu_seconds);
    job->result.is_overloaded = analysis_seconds > 2 * cpu_seconds;
}

static struct hv_error *capture_bands(struct hv_heap_job *job)
{
    struct hv_heap *heap = job->heap;
    if (!heap) {
        HV_TRY(hv_heap_open(&job->options, &heap));
        job->heap = heap;
        heap->program->keeps_infos = true;
        /* The copy, for which the program is stopped, has every core. Later passes leave it one. */
        if (!job->options.threads)
            heap->worker_count = MAX(heap->worker_count - 1, 1);
    }
    struct hv_process *process = heap->program->source->process;
    hv_heap_discard_capture(heap);
    map_constant_regions(process->source.memory);
    heap->monitor = (struct hv_monitor){should_continue, forward_note, job};
    heap->prefault_timeout_microseconds = (int64_t)(job->request.timeout_seconds * G_USEC_PER_SEC);
    heap->on_copy = record_copy;
    heap->on_resume = wait_for_analysis_lock;
    heap->callback_data = job;
    process->total_paused_microseconds = 0;
    struct hv_error *error = job->settings->can_be_saved ? hv_heap_capture(heap) : nullptr;
    error = error ?: hv_bands_measure(heap, &job->settings->band_options, &job->bands);
    heap->monitor = job->options.monitor;
    heap->on_copy = heap->on_resume = nullptr;
    if (job->analysis_start_time)
        g_mutex_unlock(&job->settings->analysis_lock);
    HV_TRY(error);
    job->result.live_bytes = job->bands->total_bytes;
    estimate_cost(job, process);
    return nullptr;
}

static void *run_job(void *data)
{
    struct hv_heap_job *job = data;
    job->tid = gettid();
    job->error = job->path ? hv_snapshot_save(job->heap, nullptr, job->path) : capture_bands(job);
    job->is_finished = true;
    return nullptr;
}

static struct hv_heap_job *start_job(const struct hv_heap_job *prototype)
{
    struct hv_heap_job *job = g_memdup2(prototype, sizeof *job);
    GError *thread_error = nullptr;
    job->thread = g_thread_try_new("heapvis", run_job, job, &thread_error);
    if (!job->thread) {
        job->error = hv_error_from_glib(HV_NO_MEMORY, thread_error);
        job->is_finished = true;
    }
    return job;
}

struct hv_heap_job *hv_heap_job_start_capture(struct hv_heap *heap,
                                              const struct hv_heap_options *options,
                                              struct hv_capture_settings *settings,
                                              struct hv_capture_request request)
{
    return start_job(
        &(struct hv_heap_job){heap, .options = *options, .settings = settings, .request = request});
}

struct hv_heap_job *hv_heap_job_start_save(struct hv_heap *heap, const char *path)
{
    return start_job(&(struct hv_heap_job){heap, .path = g_strdup(path)});
}

void hv_heap_job_avoid_program(const struct hv_heap_job *job, int pid)
{
    if (job->tid && !job->is_finished)
        hv_affinity_avoid_thread(job->tid, job->mutator_tid ?: pid);
}

void hv_heap_job_join(struct hv_heap_job *job)
{
    g_clear_pointer(&job->thread, g_thread_join);
}

void hv_heap_job_free(struct hv_heap_job *job)
{
    if (!job)
        return;
    hv_heap_job_join(job);
    hv_heap_close(job->heap);
    hv_error_free(job->error);
    hv_bands_free(job->bands);
    g_free(job->path);
    g_free(job);
}
