/* The synchronous, incremental and background census. Each is a job that replaces the heap's
 * monitor while it runs, to observe progress and to cancel the pass. */
#include "analysis/census/aggregate.h"
#include "analysis/census/moved_lines.h"
#include "heap/heap.h"

#include <stdatomic.h>

static constexpr int64_t PARTIAL_RESULT_INTERVAL_US = 100 * 1000;

struct hv_census_job {
    struct hv_heap *heap;
    struct hv_census_options options;
    struct hv_monitor monitor; /**< The heap's original monitor. */
    struct hv_aggregation *_Atomic aggregation;
    atomic_bool cancelled, finished;

    hv_census_fn *on_partial;
    void *data;
    int64_t next_result_time_us;

    GThread *thread;
};

static void report_partial_result(struct hv_census_job *job)
{
    double fraction = hv_aggregation_get_progress(job->aggregation);
    if (fraction == 0 || fraction == 1 || g_get_monotonic_time() < job->next_result_time_us)
        return;
    HV_AUTO(hv_table) partial = hv_aggregation_make_table(job->aggregation);
    job->cancelled = !job->on_partial(job->data, partial, fraction);
    job->next_result_time_us = g_get_monotonic_time() + PARTIAL_RESULT_INTERVAL_US;
}

static bool forward_progress(void *data, const char *stage, double fraction)
{
    struct hv_census_job *job = data;
    if (job->on_partial)
        report_partial_result(job);
    return !job->cancelled &&
           (!job->monitor.progress || job->monitor.progress(job->monitor.data, stage, fraction));
}

static void forward_note(void *data, const char *message)
{
    const struct hv_census_job *job = data;
    hv_monitor_report_note(&job->monitor, "%s", message);
}

/* Returns a `struct hv_error *`. */
static void *run_job(void *data)
{
    struct hv_census_job *job = data;
    job->monitor = job->heap->monitor;
    job->heap->monitor = (struct hv_monitor){forward_progress, forward_note, job};
    struct hv_aggregation *aggregation = nullptr;
    struct hv_error *error = hv_aggregation_new(job->heap, &job->options, &aggregation);
    job->aggregation = aggregation;
    if (!error)
        error = hv_aggregation_run(aggregation);
    job->heap->monitor = job->monitor;
    job->finished = true;
    return error;
}

static struct hv_error *finish_job(struct hv_census_job *job, struct hv_error *error,
                                   struct hv_table **out)
{
    if (!error && out) {
        *out = hv_aggregation_make_table(job->aggregation);
        hv_census_set_build_identity(*out, job->heap->program);
    }
    hv_aggregation_free(job->aggregation);
    return error;
}

struct hv_error *hv_census_incremental(struct hv_heap *heap,
                                       const struct hv_census_options *options,
                                       hv_census_fn *on_partial, void *data, struct hv_table **out)
{
    struct hv_census_job job = {heap, HV_OPTIONS_READ(hv_census_options, options),
                                .on_partial = on_partial, .data = data};
    HV_TRY(finish_job(&job, run_job(&job), out));
    /* The first result can always be used to cancel, even if it is the complete one. */
    if (on_partial && !on_partial(data, *out, 1) && !job.next_result_time_us) {
        g_clear_pointer(out, hv_table_free);
        return hv_error_new(HV_CANCELLED, "cancelled");
    }
    return nullptr;
}

struct hv_error *hv_census(struct hv_heap *heap, const struct hv_census_options *options,
                           struct hv_table **out)
{
    return hv_census_incremental(heap, options, nullptr, nullptr, out);
}

static void free_job(struct hv_census_job *job)
{
    g_strfreev((char **)job->options.roots);
    g_free((char *)job->options.where);
    g_free(job);
}

struct hv_error *hv_census_start(struct hv_heap *heap, const struct hv_census_options *options,
                                 struct hv_census_job **out)
{
    struct hv_census_job *job = g_new0(struct hv_census_job, 1);
    job->heap = heap;
    job->options = HV_OPTIONS_READ(hv_census_options, options);
    job->options.roots = (const char *const *)g_strdupv((char **)job->options.roots);
    job->options.where = g_strdup(job->options.where);
    GError *error = nullptr;
    job->thread = g_thread_try_new("heapvis census", run_job, job, &error);
    if (error) {
        free_job(job);
        return hv_error_from_glib(HV_SYSTEM, error);
    }
    *out = job;
    return nullptr;
}

bool hv_census_poll(struct hv_census_job *job, double *fraction)
{
    bool finished = job->finished;
    if (fraction)
        *fraction = hv_aggregation_get_progress(job->aggregation);
    return finished;
}

struct hv_table *hv_census_partial(struct hv_census_job *job)
{
    return hv_aggregation_make_table(job->aggregation);
}

void hv_census_cancel(struct hv_census_job *job)
{
    job->cancelled = true;
}

struct hv_error *hv_census_finish(struct hv_census_job *job, struct hv_table **out)
{
    struct hv_error *error = finish_job(job, g_thread_join(job->thread), out);
    free_job(job);
    return error;
}
