/* Work on one heap in a thread of its own, so that the recorder keeps polling meanwhile. */
#ifndef HV_PROFILE_RECORDER_HEAP_JOB_H
#define HV_PROFILE_RECORDER_HEAP_JOB_H

#include "heap/heap.h"
#include "profile/recorder/bands.h"
#include "profile/recorder/schedule.h"

#include <stdatomic.h>

/** What all captures of a recording share. */
struct hv_capture_settings {
    struct hv_band_options band_options;
    bool can_be_saved; /**< A snapshot also has the resident pages at the time of the copy. */
    GMutex analysis_lock;
};

/** The job owns its pointers, except `settings`. Until `is_finished`, other threads use only the
 *  atomic fields. */
struct hv_heap_job {
    struct hv_heap *heap;
    struct hv_error *error;
    GThread *thread;
    atomic_int tid; /**< Of `thread`, once it runs. */
    atomic_bool is_finished;

    unsigned program_number; /**< For the recorder's own use. */

    /* A capture. */
    struct hv_heap_options options;
    struct hv_capture_settings *settings;
    struct hv_capture_request request;
    atomic_bool has_copy, is_cancelled;
    struct hv_counters first_copy_counters; /**< Constant once `has_copy` is set. */
    atomic_int mutator_tid;                 /**< A thread that was stopped for the copy, or 0. */
    int64_t copy_time, analysis_start_time; /**< In monotonic microseconds. */
    uint64_t resident_bytes;
    struct hv_capture_result result;
    struct hv_bands *bands;

    /* A save. */
    char *path;
};

/** Captures a process and divides its heap into bands. The job takes `heap`, an earlier handle of
 *  that process; if it is nullptr, the job opens one with `options`, whose monitor must be
 *  thread-safe. */
struct hv_heap_job *hv_heap_job_start_capture(struct hv_heap *heap,
                                              const struct hv_heap_options *options,
                                              struct hv_capture_settings *settings,
                                              struct hv_capture_request request);

/** Saves the captured `heap`, which the job takes, as a snapshot. */
struct hv_heap_job *hv_heap_job_start_save(struct hv_heap *heap, const char *path);

/** Moves the job off the core of the thread that it stopped, or else of the main thread of `pid`.
 */
void hv_heap_job_avoid_program(const struct hv_heap_job *job, int pid);

/** Blocks until the job is finished. */
void hv_heap_job_join(struct hv_heap_job *job);
void hv_heap_job_free(struct hv_heap_job *job);
HV_DEFINE_AUTO(hv_heap_job, hv_heap_job_free)

#endif
