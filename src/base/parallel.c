#include "base/parallel.h"

#include "base/file_mapping.h"
#include "base/limits.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct worker {
    const struct hv_jobs *jobs;
    atomic_size_t *next_index;
    pthread_rwlock_t *start_lock;
    unsigned id;
    bool is_started;
    pthread_t thread;
    struct hv_error *error;
    size_t error_index;
};

unsigned hv_parallel_get_worker_count(unsigned requested)
{
    cpu_set_t allowed;
    if (!requested)
        requested = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return MIN(requested, HV_MAX_WORKERS);
}

static size_t get_batch_size(const struct hv_jobs *jobs)
{
    return MAX(jobs->batch_size, 1);
}

static struct hv_error *run_batch(const struct hv_jobs *jobs, unsigned worker_id, size_t start)
{
    for (size_t index = start; index < MIN(start + get_batch_size(jobs), jobs->count); index++) {
        if (jobs->run)
            jobs->run(jobs->data, worker_id, index);
        else if (jobs->try_run)
            HV_TRY(jobs->try_run(jobs->data, worker_id, index));
    }
    hv_file_mappings_wait_for_eviction();
    return hv_monitor_report_progress(worker_id == 0 ? jobs->monitor : nullptr, jobs->stage,
                                      (double)start / (double)jobs->count);
}

static void *run_worker(void *data)
{
    struct worker *worker = data;
    const struct hv_jobs *jobs = worker->jobs;
    for (size_t index;
         (index = atomic_fetch_add(worker->next_index, get_batch_size(jobs))) < jobs->count;) {
        struct hv_error *error = run_batch(jobs, worker->id, index);
        if (error) {
            atomic_store(worker->next_index, jobs->count);
            worker->error_index = index;
            worker->error = error;
        }
    }
    return nullptr;
}

static void *run_thread(void *data)
{
    struct worker *worker = data;
    pthread_rwlock_rdlock(worker->start_lock);
    pthread_rwlock_unlock(worker->start_lock);
    return run_worker(worker);
}

/* While a job prefaults memory, each change to the address space waits for a scheduler tick. So no
 * job starts until every stack is mapped, and the threads are not GLib's, which begin by creating a
 * malloc arena. If a thread cannot be created, the other workers run its jobs. */
static void start_threads(struct worker *workers, unsigned count)
{
    pthread_rwlock_wrlock(workers->start_lock);
    for (unsigned i = 1; i < count; i++) {
        workers[i] = (struct worker){workers->jobs, workers->next_index, workers->start_lock, i};
        workers[i].is_started =
            !pthread_create(&workers[i].thread, nullptr, run_thread, &workers[i]);
    }
    pthread_rwlock_unlock(workers->start_lock);
}

/* Returns the error of the lowest index, and frees the others. */
static struct hv_error *take_first_error(struct worker *workers, unsigned count)
{
    struct worker *first = workers;
    for (struct worker *worker = workers; worker < workers + count; worker++)
        if (worker->error && (!first->error || worker->error_index < first->error_index))
            first = worker;
    struct hv_error *error = g_steal_pointer(&first->error);
    for (unsigned i = 0; i < count; i++)
        hv_error_free(workers[i].error);
    return error;
}

struct hv_error *hv_parallel_run(const struct hv_jobs *jobs)
{
    atomic_size_t next_index = 0;
    pthread_rwlock_t start_lock = PTHREAD_RWLOCK_INITIALIZER;
    struct worker workers[HV_MAX_WORKERS] = {{jobs, &next_index, &start_lock}};
    size_t batch_count = (jobs->count + get_batch_size(jobs) - 1) / get_batch_size(jobs);
    unsigned count =
        MIN(MIN(jobs->workers, HV_MAX_WORKERS), batch_count + (jobs->serial_task != nullptr));
    start_threads(workers, count);
    const struct hv_task *task = jobs->serial_task;
    workers[0].error = task ? task->run(task->data) : nullptr;
    if (workers[0].error)
        atomic_store(&next_index, jobs->count);
    run_worker(&workers[0]);
    for (unsigned i = 1; i < count; i++)
        if (workers[i].is_started)
            pthread_join(workers[i].thread, nullptr);
    return take_first_error(workers, count);
}

void hv_parallel_for(unsigned worker_count, size_t count, hv_job_fn *run, void *data)
{
    hv_error_free(hv_parallel_run(&(struct hv_jobs){count, run, data, worker_count}));
}

struct hv_error *hv_parallel_try_for(unsigned worker_count, size_t count,
                                     hv_fallible_job_fn *try_run, void *data)
{
    return hv_parallel_run(
        &(struct hv_jobs){count, nullptr, data, worker_count, .try_run = try_run});
}
