/* Parallel loops. The calling thread is always worker 0. */
#ifndef HV_BASE_PARALLEL_H
#define HV_BASE_PARALLEL_H

#include "base/base.h"

/** `requested`, or the number of usable cores if that is 0; at most HV_MAX_WORKERS. */
unsigned hv_parallel_get_worker_count(unsigned requested);

typedef void hv_job_fn(void *data, unsigned worker, size_t index);
typedef struct hv_error *hv_fallible_job_fn(void *data, unsigned worker, size_t index);

struct hv_task {
    struct hv_error *(*run)(void *data);
    void *data;
};

struct hv_jobs {
    size_t count;
    hv_job_fn *run;
    void *data;
    unsigned workers; /**< `worker` is below this. */
    const struct hv_monitor *monitor;
    const char *stage;
    hv_fallible_job_fn *try_run; /**< In place of `run`. */
    size_t batch_size;           /**< A worker takes this many consecutive indices; 0 for 1. */
    /** Independent work for the calling thread, before it takes any job; or nullptr. */
    const struct hv_task *serial_task;
};

/** Runs the job once for each index below `count`, starting them in order. No batch starts after a
 *  job has failed or the monitor, which can be nullptr, has cancelled. Returns the error of the
 *  serial task, or else of the lowest index. */
[[nodiscard]] struct hv_error *hv_parallel_run(const struct hv_jobs *jobs);

/** hv_parallel_run() with no monitor. */
void hv_parallel_for(unsigned worker_count, size_t count, hv_job_fn *run, void *data);
[[nodiscard]] struct hv_error *hv_parallel_try_for(unsigned worker_count, size_t count,
                                                   hv_fallible_job_fn *try_run, void *data);

#endif
