#include "profile/recorder/peak_store.h"

/* A growing program has a new peak at every capture, and most are never saved. */
constexpr int64_t SAVE_DELAY_MICROSECONDS = 5'000'000;
constexpr int64_t IDLE_TO_SAVE_TIME_RATIO = 10;

struct hv_heap *hv_peak_store_replace(struct hv_peak_store *store, struct hv_heap *heap)
{
    struct hv_heap *previous = store->unsaved;
    if (!previous)
        store->unsaved_since = g_get_monotonic_time();
    store->unsaved = heap;
    return previous;
}

static struct hv_error *open_snapshot(const struct hv_peak_store *store, const char *path,
                                      struct hv_heap **out)
{
    struct hv_heap_options options = *store->options;
    options.path = path;
    return hv_heap_open(&options, out);
}

/* The file's name would mean nothing in a report. */
static struct hv_error *open_temporary_snapshot(struct hv_peak_store *store, const char *path)
{
    g_clear_pointer(&store->saved, hv_heap_close);
    HV_TRY(open_snapshot(store, path, &store->saved));
    struct hv_source *source = store->saved->program->source;
    g_free(source->name);
    source->name = g_strdup("the peak of the run");
    return nullptr;
}

static void record_save_outcome(struct hv_peak_store *store, struct hv_error *error)
{
    hv_error_free(store->error);
    store->error = hv_error_prefix(error, "the peak was not saved");
    int64_t now = g_get_monotonic_time();
    int64_t save_microseconds = store->save_start_time ? now - store->save_start_time : 0;
    store->next_save_time =
        now + (error ? SAVE_DELAY_MICROSECONDS : 0) + save_microseconds * IDLE_TO_SAVE_TIME_RATIO;
    store->save_start_time = 0;
}

static void start_save(struct hv_peak_store *store)
{
    g_autofree char *temporary_path = nullptr;
    GError *error = nullptr;
    HV_AUTO_FD fd =
        store->path ? -1 : g_file_open_tmp("heapvis-XXXXXX.hvs", &temporary_path, &error);
    if (error) {
        record_save_outcome(store, hv_error_from_glib(HV_SYSTEM, error));
        return;
    }
    store->save_start_time = g_get_monotonic_time();
    store->save_job = hv_heap_job_start_save(g_steal_pointer(&store->unsaved),
                                             store->path ? store->path : temporary_path);
}

/* After a failure the heap is kept for another attempt: a full disk may have space by then. */
static void complete_save(struct hv_peak_store *store)
{
    HV_AUTO(hv_heap_job) job = g_steal_pointer(&store->save_job);
    hv_heap_job_join(job);
    struct hv_error *error = g_steal_pointer(&job->error);
    if (!error && !store->path)
        error = open_temporary_snapshot(store, job->path);
    if (!store->path)
        unlink(job->path);
    if (error && !store->unsaved)
        store->unsaved = g_steal_pointer(&job->heap);
    store->has_snapshot |= !error;
    record_save_outcome(store, error);
}

static bool is_save_due(const struct hv_peak_store *store, enum hv_save_urgency urgency)
{
    int64_t now = g_get_monotonic_time();
    if (urgency == HV_SAVE_NOW && !store->error)
        return true;
    return now >= store->next_save_time &&
           (urgency != HV_SAVE_DEFERRED || now >= store->unsaved_since + SAVE_DELAY_MICROSECONDS);
}

void hv_peak_store_poll(struct hv_peak_store *store, enum hv_save_urgency urgency)
{
    if (store->save_job && store->save_job->is_finished)
        complete_save(store);
    if (store->unsaved && !store->save_job && is_save_due(store, urgency))
        start_save(store);
}

void hv_peak_store_discard_unsaved(struct hv_peak_store *store)
{
    if (!store->unsaved)
        return;
    g_clear_pointer(&store->unsaved, hv_heap_close);
    hv_monitor_report_note(&store->options->monitor,
                           "the largest sample is not saved: too little memory is available "
                           "beside the program");
}

struct hv_error *hv_peak_store_finish(struct hv_peak_store *store, struct hv_heap **out)
{
    if (store->save_job)
        complete_save(store);
    if (store->unsaved)
        start_save(store);
    if (store->save_job)
        complete_save(store);
    hv_heap_close(store->unsaved);
    HV_AUTO(hv_heap) saved = store->saved;
    if (out)
        *out = nullptr;
    HV_TRY(store->error);
    if (out && store->path && store->has_snapshot)
        return open_snapshot(store, store->path, out);
    if (out)
        *out = g_steal_pointer(&saved);
    return nullptr;
}
