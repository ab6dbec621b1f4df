#include "session/browser/scheduler.h"

#include "ghc/types/layouts.h"
#include "session/browser/views/views.h"

/** How long a request waits for its view, so that a small heap shows no pending page. */
static constexpr int64_t REQUEST_WAIT_US = 40000;
/** A part is completed without a signal, so a wait for one is bounded by this. */
static constexpr int64_t POLL_INTERVAL_US = 10000;

enum job_kind : uint8_t { LOAD_HEAP, BUILD_PARTS, FIND_HOLDERS, OPEN_VIEW };

struct job {
    enum job_kind kind;
    bool is_prefetch; /* It is repeated if it is cancelled. */
    char *location;   /* For OPEN_VIEW. */
    bool is_cancelled_by_user, keeps_cancellation;
    struct hv_listing *listing;
    struct hv_error *error;
};

struct hv_scheduler {
    struct hv_browser_capture *capture;
    struct hv_monitor monitor; /* The user's. */
    GThread *browser_thread, *thread;
    GAsyncQueue *notes;

    GThread *_Atomic reporting_thread; /* `thread`, as set by itself. */
    const char *_Atomic stage;
    _Atomic double fraction;
    atomic_bool is_cancelled;

    GMutex lock; /* Guards the following fields. */
    GCond job_finished;
    bool is_running, should_stop;
    GQueue queue;         /* The jobs to run, the next one first. */
    struct job *running;  /* Or nullptr. */
    struct job *awaited;  /* The build of the parts, the requested view, or nullptr. */
    GHashTable *finished; /* The jobs whose view has not been taken, by location. */
    unsigned awaited_count;
    struct hv_error *parts_error; /* Also of the load. */
};

static struct job *create_job(enum job_kind kind, const char *location, bool is_prefetch)
{
    struct job *job = g_new(struct job, 1);
    *job = (struct job){kind, is_prefetch, g_strdup(location)};
    return job;
}

static void free_job(void *data)
{
    struct job *job = data;
    hv_listing_free(job->listing);
    hv_error_free(job->error);
    g_free(job->location);
    g_free(job);
}

struct hv_scheduler *hv_scheduler_new(struct hv_browser_capture *capture, struct hv_monitor monitor)
{
    struct hv_scheduler *scheduler = g_new(struct hv_scheduler, 1);
    *scheduler = (struct hv_scheduler){
        .capture = capture,
        .monitor = monitor,
        .browser_thread = g_thread_self(),
        .notes = g_async_queue_new_full(g_free),
        .finished = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, free_job),
    };
    g_mutex_init(&scheduler->lock);
    g_cond_init(&scheduler->job_finished);
    return scheduler;
}

void hv_scheduler_free(struct hv_scheduler *scheduler)
{
    g_queue_clear_full(&scheduler->queue, free_job);
    g_hash_table_unref(scheduler->finished);
    hv_error_free(scheduler->parts_error);
    g_async_queue_unref(scheduler->notes);
    g_cond_clear(&scheduler->job_finished);
    g_mutex_clear(&scheduler->lock);
    g_free(scheduler);
}

/* The monitor */

static bool report_progress(void *data, const char *stage, double fraction)
{
    struct hv_scheduler *scheduler = data;
    const struct hv_monitor *monitor = &scheduler->monitor;
    if (g_thread_self() == scheduler->browser_thread)
        return !monitor->progress || monitor->progress(monitor->data, stage, fraction);
    if (g_thread_self() == scheduler->reporting_thread) {
        scheduler->stage = hv_string_intern(stage);
        scheduler->fraction = fraction;
    }
    return !scheduler->is_cancelled;
}

static void report_note(void *data, const char *note)
{
    struct hv_scheduler *scheduler = data;
    if (g_thread_self() == scheduler->browser_thread)
        hv_monitor_report_note(&scheduler->monitor, "%s", note);
    else
        g_async_queue_push(scheduler->notes, g_strdup(note));
}

struct hv_monitor hv_scheduler_get_monitor(struct hv_scheduler *scheduler)
{
    return (struct hv_monitor){report_progress, report_note, scheduler};
}

/* The background thread */

static struct hv_error *run_job(struct hv_browser_capture *capture, struct job *job)
{
    switch (job->kind) {
    case LOAD_HEAP:
        return hv_browser_capture_load(capture);
    case BUILD_PARTS:
        return hv_browser_capture_build_parts(capture);
    case FIND_HOLDERS:
        return hv_browser_capture_find_holders(capture);
    default:
        return hv_browser_run_view(capture, job->location, &job->listing);
    }
}

/* The caller holds the lock. */
static void finish_job(struct hv_scheduler *scheduler, struct job *job)
{
    bool is_awaited = job == scheduler->awaited;
    bool is_cancelled = hv_error_code(job->error) == HV_CANCELLED;
    bool is_essential = job->kind == LOAD_HEAP || job->kind == BUILD_PARTS;
    if (is_cancelled && !is_essential && !job->is_cancelled_by_user &&
        (is_awaited || job->is_prefetch)) {
        g_clear_pointer(&job->error, hv_error_free);
        bool is_superseded = scheduler->awaited && !is_awaited;
        g_queue_push_nth(&scheduler->queue, job, is_superseded);
        return;
    }
    if (is_awaited) {
        scheduler->awaited = nullptr;
        scheduler->awaited_count++;
    }
    if (is_essential && job->error) {
        scheduler->parts_error = g_steal_pointer(&job->error);
        g_queue_clear_full(&scheduler->queue, free_job);
    }
    if (job->kind == OPEN_VIEW && (!is_cancelled || job->keeps_cancellation))
        g_hash_table_replace(scheduler->finished, job->location, job);
    else
        free_job(job);
}

static void *run_jobs(void *data)
{
    struct hv_scheduler *scheduler = data;
    scheduler->reporting_thread = g_thread_self();
    HV_LOCK(&scheduler->lock);
    while (!scheduler->should_stop && scheduler->queue.length) {
        struct job *job = scheduler->running = g_queue_pop_head(&scheduler->queue);
        scheduler->is_cancelled = job->is_cancelled_by_user;
        scheduler->stage = nullptr;
        g_mutex_unlock(&scheduler->lock);
        job->error = run_job(scheduler->capture, job);
        g_mutex_lock(&scheduler->lock);
        scheduler->running = nullptr;
        finish_job(scheduler, job);
        g_cond_broadcast(&scheduler->job_finished);
    }
    scheduler->is_running = false;
    return nullptr;
}

/* The browser's thread */

static void join_thread(struct hv_scheduler *scheduler)
{
    if (!scheduler->thread)
        return;
    g_thread_join(g_steal_pointer(&scheduler->thread));
    if (scheduler->capture->heap)
        hv_program_set_shared(scheduler->capture->heap->program, false);
}

/* Joins a thread that has finished, and starts one if there are jobs. The caller holds the lock. */
static void resume_jobs(struct hv_scheduler *scheduler)
{
    if (scheduler->is_running)
        return;
    join_thread(scheduler);
    if (!scheduler->queue.length)
        return;
    if (scheduler->capture->built_parts) {
        /* A shared program loads no layouts. If this is cancelled, their values have no labels. */
        hv_error_free(hv_program_load_all_layouts(scheduler->capture->heap->program));
        hv_program_set_shared(scheduler->capture->heap->program, true);
    }
    scheduler->is_running = true;
    scheduler->should_stop = false;
    scheduler->thread = g_thread_new("explorer", run_jobs, scheduler);
}

void hv_scheduler_start_load(struct hv_scheduler *scheduler)
{
    HV_LOCK(&scheduler->lock);
    scheduler->awaited = create_job(LOAD_HEAP, nullptr, false);
    g_queue_push_tail(&scheduler->queue, scheduler->awaited);
    resume_jobs(scheduler);
}

struct hv_error *hv_scheduler_finish_load(struct hv_scheduler *scheduler)
{
    hv_scheduler_stop(scheduler);
    return g_steal_pointer(&scheduler->parts_error);
}

void hv_scheduler_start(struct hv_scheduler *scheduler, const char *const *locations)
{
    HV_LOCK(&scheduler->lock);
    scheduler->awaited = create_job(BUILD_PARTS, nullptr, false);
    g_queue_push_tail(&scheduler->queue, scheduler->awaited);
    if (scheduler->capture->is_updatable)
        g_queue_push_tail(&scheduler->queue, create_job(FIND_HOLDERS, nullptr, true));
    for (; *locations; locations++)
        g_queue_push_tail(&scheduler->queue, create_job(OPEN_VIEW, *locations, true));
    resume_jobs(scheduler);
}

void hv_scheduler_stop(struct hv_scheduler *scheduler)
{
    g_mutex_lock(&scheduler->lock);
    scheduler->should_stop = scheduler->is_cancelled = true;
    g_mutex_unlock(&scheduler->lock);
    join_thread(scheduler);
    scheduler->is_cancelled = false;
    scheduler->capture->parts = scheduler->capture->built_parts;
}

/* The caller holds the lock. */
static bool can_cancel(const struct hv_scheduler *scheduler)
{
    return scheduler->awaited && scheduler->awaited->kind != BUILD_PARTS;
}

void hv_scheduler_cancel(struct hv_scheduler *scheduler, const char *shown_location)
{
    HV_LOCK(&scheduler->lock);
    if (!can_cancel(scheduler))
        return;
    struct job *job = scheduler->awaited;
    job->is_cancelled_by_user = scheduler->is_cancelled = true;
    job->keeps_cancellation = g_strcmp0(job->location, shown_location) == 0;
}

void hv_scheduler_collect(struct hv_scheduler *scheduler)
{
    scheduler->capture->parts = scheduler->capture->built_parts;
    for (char *note; (note = g_async_queue_try_pop(scheduler->notes)); g_free(note))
        hv_monitor_report_note(&scheduler->monitor, "%s", note);
    HV_LOCK(&scheduler->lock);
    resume_jobs(scheduler);
}

void hv_scheduler_wait(struct hv_scheduler *scheduler)
{
    HV_LOCK(&scheduler->lock);
    resume_jobs(scheduler);
    if (scheduler->awaited)
        g_cond_wait_until(&scheduler->job_finished, &scheduler->lock,
                          g_get_monotonic_time() + POLL_INTERVAL_US);
}

static int compare_location(const void *job, const void *location)
{
    return g_strcmp0(((const struct job *)job)->location, location);
}

/* Makes the view the awaited job, and the next to run. The caller holds the lock. */
static void request_view(struct hv_scheduler *scheduler, const char *location)
{
    struct job *previous = scheduler->awaited, *running = scheduler->running;
    if (previous && compare_location(previous, location) == 0)
        return;
    if (previous && !previous->is_prefetch && g_queue_remove(&scheduler->queue, previous))
        free_job(previous);
    if (running && compare_location(running, location) == 0) {
        scheduler->awaited = running;
        return;
    }
    const GList *link = g_queue_find_custom(&scheduler->queue, location, compare_location);
    scheduler->awaited = link ? link->data : create_job(OPEN_VIEW, location, false);
    g_queue_remove(&scheduler->queue, scheduler->awaited);
    g_queue_push_head(&scheduler->queue, scheduler->awaited);
    scheduler->is_cancelled = true;
}

struct hv_error *hv_scheduler_take_listing(struct hv_scheduler *scheduler, const char *location,
                                           struct hv_listing **out)
{
    HV_LOCK(&scheduler->lock);
    if (!g_hash_table_contains(scheduler->finished, location)) {
        request_view(scheduler, location);
        resume_jobs(scheduler);
        int64_t deadline_us = g_get_monotonic_time() + REQUEST_WAIT_US;
        while (scheduler->awaited &&
               g_cond_wait_until(&scheduler->job_finished, &scheduler->lock, deadline_us))
            continue;
    }
    struct job *job = g_hash_table_lookup(scheduler->finished, location);
    *out = job ? g_steal_pointer(&job->listing) : nullptr;
    struct hv_error *error = job ? g_steal_pointer(&job->error) : nullptr;
    g_hash_table_remove(scheduler->finished, location);
    return error;
}

struct hv_error *hv_scheduler_check_parts(struct hv_scheduler *scheduler)
{
    HV_LOCK(&scheduler->lock);
    const struct hv_error *error = scheduler->parts_error;
    return error ? hv_error_new(hv_error_code(error), "the heap has no index: %s",
                                hv_error_message(error))
                 : nullptr;
}

struct hv_scheduler_status hv_scheduler_get_status(struct hv_scheduler *scheduler)
{
    HV_LOCK(&scheduler->lock);
    const char *stage = scheduler->awaited == scheduler->running ? scheduler->stage : nullptr;
    return (struct hv_scheduler_status){
        .stage = scheduler->awaited ? stage ?: "analysing" : nullptr,
        .fraction = stage ? scheduler->fraction : -1,
        .can_cancel = can_cancel(scheduler),
        .is_running = scheduler->is_running,
        .change_count =
            scheduler->awaited_count + __builtin_popcount(scheduler->capture->built_parts),
    };
}
