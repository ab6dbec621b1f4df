/* A running process as a source. It is never written to.
 *
 * During a pause its memory is fetched on demand. At other times hv_memory_get_bytes() returns only
 * pages from the last pause, and read-only pages. */
#ifndef HV_TARGET_PROCESS_PROCESS_H
#define HV_TARGET_PROCESS_PROCESS_H

#include "target/source.h"

/** A thread that is left blocked in a system call during a pause. */
struct hv_blocked_thread {
    int tid;
    int64_t context_switch_count;
    hv_addr stack_pointer;
};

/** Large reads of the heap fail once `is_invalid` returns true. It is called from any thread. */
struct hv_copy_guard {
    bool (*is_invalid)(void *user_data);
    void *user_data;
};

struct hv_process {
    struct hv_source source;
    int pid;
    int live_tid;           /**< hv_proc_find_live_thread(), as of the last refresh. */
    int pidfd;              /**< Detects an exit despite pid reuse; or -1. */
    int memory_fd;          /**< /proc/PID/mem if there is no process_vm_readv(); otherwise -1. */
    struct hv_pause *pause; /**< nullptr outside a pause, when writable memory is not fetched. */
    int64_t deadline;       /**< Monotonic microseconds, after which a pause reads nothing. */
    int64_t paused_microseconds;       /**< For how long the last pause had any thread stopped. */
    int64_t total_paused_microseconds; /**< The sum over all pauses. */
    GArray *blocked_threads;           /**< struct hv_blocked_thread, of the last pause. */
    bool is_group_stopped;             /**< The last pause found a thread stopped by a signal. */
    struct hv_copy_guard copy_guard;

    size_t pthread_tid_offset;     /**< Cache of pthread.c; 0 until it is known. */
    GHashTable *tids_by_inner_tid; /**< Cache of pthread.c. */
    GHashTable *io_manager_fds;    /**< Cache of hv_is_io_manager_fd(). */
};

[[nodiscard]] struct hv_error *hv_process_open(int pid, struct hv_source **out);

/** Rereads the mappings. Unchanged regions keep their local copies. */
[[nodiscard]] struct hv_error *hv_process_refresh(struct hv_process *process);

/** During a pause, copies private writable memory outside the heap: static closures and malloc
 *  buffers. Regions that would exceed `budget_bytes` are skipped. */
void hv_process_copy_data(struct hv_process *process, uint64_t budget_bytes, unsigned worker_count);
/** Prefaults the destination of that copy. */
[[nodiscard]] struct hv_error *
hv_process_prefault_data(struct hv_process *process, uint64_t budget_bytes, unsigned worker_count);

/** Fails with HV_NOT_FOUND if it has exited. */
[[nodiscard]] struct hv_error *hv_process_check_alive(const struct hv_process *process);
/** Returns `error`, or frees it and returns the exit error if the process has exited. Either
 *  argument can be nullptr. */
[[nodiscard]] struct hv_error *hv_process_prefer_exit_error(const struct hv_process *process,
                                                            struct hv_error *error);
/** Returns the error for EPERM, with advice for this machine. */
[[nodiscard]] struct hv_error *hv_process_make_permission_error(int pid);
/** The advice in that error, for a value of kernel.yama.ptrace_scope (0 if there is no Yama). */
const char *hv_get_ptrace_advice(int yama_scope, bool is_other_user);

/* ptrace_stop.c */

typedef struct hv_error *hv_paused_fn(void *data);

/** Calls `work`, which can stop threads, and then resumes them all.
 *
 *  `work` runs on the tracer thread while the caller waits, and must not write any output. */
[[nodiscard]] struct hv_error *hv_process_pause(struct hv_process *process, hv_paused_fn *work,
                                                void *data);

/** Fails if the process has another tracer. */
[[nodiscard]] struct hv_error *hv_process_check_traceable(const struct hv_process *process);

/** Decides whether to interrupt thread `tid`, which is blocked in `call`, or running if that is
 *  nullptr. For a running thread it is also the last check before the interrupt, so the time that
 *  it takes adds to the race with that thread. */
typedef bool hv_interrupt_filter_fn(void *user_data, int tid, const struct hv_cpu *call);

/** From `work`: stops those of `tids`, an array of int, that `filter` accepts, and appends their
 *  registers to the source's `cpus`. Threads that have exited or are stopped are skipped. */
[[nodiscard]] struct hv_error *hv_process_stop_threads(struct hv_process *process,
                                                       const GArray *tids,
                                                       hv_interrupt_filter_fn *filter,
                                                       void *user_data);

/** Whether the source's `cpus` has thread `tid`. */
bool hv_process_is_stopped(const struct hv_process *process, int tid);

/** From `work`: resumes the stopped thread `tid` for a few microseconds, and stops it again if
 *  `filter` accepts it. This reorders `cpus`, and makes fetched pages stale. It does nothing if
 *  `is_group_stopped`. */
[[nodiscard]] struct hv_error *hv_process_step_thread(struct hv_process *process, int tid,
                                                      hv_interrupt_filter_fn *filter,
                                                      void *user_data);

typedef bool hv_step_fn(void *data);

/** Calls `step` until it returns false, on one tracer thread that all of its pauses share. The
 *  caller waits. A step must return soon after a pause has failed. */
[[nodiscard]] struct hv_error *hv_process_run_on_tracer(struct hv_process *process,
                                                        hv_step_fn *step, void *data);

/* blocked_thread.c */

/** Appends thread `tid` to `blocked_threads`. False if it is not blocked in a system call. */
bool hv_process_record_blocked_thread(struct hv_process *process, int tid);

/** Whether any of `blocked_threads` has been scheduled since it was recorded. */
bool hv_process_has_blocked_thread_run(const struct hv_process *process);

/** Whether the thread was stopped in a system call. */
static inline bool hv_cpu_is_in_system_call(const struct hv_cpu *cpu)
{
    return hv_cpu_get_system_call(cpu) != HV_SYSTEM_CALL_NONE;
}

#endif
