/* Stops a process briefly, and guarantees that it resumes.
 *
 * - PTRACE_SEIZE and PTRACE_INTERRUPT send no signal, and leave no state if the tracer dies.
 * - The tracer is a thread, which exits if a pause leaves any thread attached, such as one in an
 *   uninterruptible system call. The kernel then detaches that thread.
 * - Stops are waited for with WNOWAIT. Consuming one would dequeue its signal, which would be lost
 *   if heapvis were killed before injecting it again.
 * - A thread in a group-stop, as after SIGSTOP, is never resumed, and detaching leaves it stopped.
 * - Job-control signals are deferred until the pause ends.
 * - PTRACE_INTERRUPT wakes a blocked system call, so it is sent only to a thread that the caller's
 *   filter has accepted immediately before. */
#include "target/process/process.h"

#include "base/limits.h"
#include "target/job_control.h"
#include "target/process/procfs.h"
#include "target/process/system_call.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

struct hv_pause {
    struct hv_process *process;
    hv_paused_fn *work;
    void *data;
    GHashTable *seized;       /* From a thread id to its pending signal. */
    bool has_attached_thread; /* Some thread could not be detached. */
    int64_t stop_time;        /* Of the first interrupt, in monotonic microseconds; or 0. */
    struct hv_error *error;
};

enum stop_result { STOP_COMPLETE, STOP_BY_JOB_CONTROL, STOP_THREAD_EXITED, STOP_TIMED_OUT };

/* The tracer must reap a traced thread that has exited. The exception is the leader, which can be
 * this process's own child: its status then belongs to the code that started it. */
static void reap_thread(struct hv_pause *pause, int tid)
{
    g_hash_table_remove(pause->seized, GINT_TO_POINTER(tid));
    pause->has_attached_thread = true;
    if (tid != pause->process->pid)
        waitpid(tid, nullptr, __WALL | WNOHANG);
}

static enum stop_result wait_for_stop(struct hv_pause *pause, int tid)
{
    constexpr unsigned SPIN_ATTEMPT_COUNT = 20;
    constexpr unsigned POLL_INTERVAL_MICROSECONDS = 20;
    siginfo_t event;
    for (unsigned attempt = 0;; attempt++) {
        event.si_pid = 0;
        int wait_result =
            waitid(P_PID, tid, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL);
        if (!wait_result && event.si_pid && event.si_code == CLD_TRAPPED)
            break;
        /* The leader of an exiting process is not reported while it has other threads. */
        if (wait_result || event.si_pid ||
            (attempt % 128 == 127 && hv_proc_read_state(tid) == 'Z')) {
            reap_thread(pause, tid);
            return STOP_THREAD_EXITED;
        }
        if (g_get_monotonic_time() > pause->process->deadline)
            return STOP_TIMED_OUT;
        if (attempt >= SPIN_ATTEMPT_COUNT)
            g_usleep(POLL_INTERVAL_MICROSECONDS);
    }
    int signal_number = event.si_status & 0xff;
    bool is_interrupt = event.si_status >> 8 == PTRACE_EVENT_STOP;
    g_hash_table_insert(pause->seized, GINT_TO_POINTER(tid),
                        GINT_TO_POINTER(is_interrupt ? 0 : signal_number));
    return is_interrupt && signal_number != SIGTRAP ? STOP_BY_JOB_CONTROL : STOP_COMPLETE;
}

static struct hv_error *make_traced_error(int pid, int tracer)
{
    g_autofree char *name = hv_proc_read_status_text(tracer, "Name");
    /* Another heapvis detaches soon. */
    bool is_transient = !name || strcmp(name, "heapvis") == 0;
    return hv_error_new(is_transient ? HV_TORN : HV_DENIED,
                        "process %d is already traced by process %d (%s); detach that first", pid,
                        tracer, name ? name : "exited");
}

/* Adds the thread to `seized`, unless it has exited. It keeps running. */
static struct hv_error *seize_thread(struct hv_pause *pause, int tid)
{
    if (g_hash_table_contains(pause->seized, GINT_TO_POINTER(tid)))
        return nullptr;
    /* Another tracer can detach between PTRACE_SEIZE and the read of TracerPid. */
    constexpr int MAX_ATTEMPT_COUNT = 5;
    for (int attempt = 1; ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) != 0; attempt++) {
        char state = errno == ESRCH ? 'X' : hv_proc_read_state(tid);
        if (!state || state == 'Z' || state == 'X')
            return nullptr;
        int tracer = (int)hv_proc_read_status_number(tid, "TracerPid");
        if (tracer)
            return make_traced_error(pause->process->pid, tracer);
        if (attempt == MAX_ATTEMPT_COUNT)
            return hv_process_make_permission_error(pause->process->pid);
    }
    g_hash_table_insert(pause->seized, GINT_TO_POINTER(tid), nullptr);
    return nullptr;
}

static struct hv_error *make_timeout_error(int pid)
{
    return hv_error_new(HV_LIMIT,
                        "process %d could not be read within the stop time limit, and "
                        "was resumed; try again, or draw less, or take a snapshot and read that",
                        pid);
}

struct hv_error *hv_process_check_traceable(const struct hv_process *process)
{
    int tracer = (int)hv_proc_read_status_number(process->pid, "TracerPid");
    return tracer ? make_traced_error(process->pid, tracer) : nullptr;
}

static struct hv_error *complete_stop(struct hv_pause *pause, int tid)
{
    int pid = pause->process->pid;
    enum stop_result stop_result = wait_for_stop(pause, tid);
    if (stop_result == STOP_TIMED_OUT)
        return make_timeout_error(pid);
    pause->process->is_group_stopped |= stop_result == STOP_BY_JOB_CONTROL;
    struct hv_cpu cpu;
    if (stop_result != STOP_THREAD_EXITED && hv_cpu_read_tracee(tid, &cpu))
        g_array_append_val(pause->process->source.cpus, cpu);
    return nullptr;
}

static void start_deadline(struct hv_pause *pause)
{
    if (pause->stop_time)
        return;
    pause->stop_time = g_get_monotonic_time();
    pause->process->deadline = pause->stop_time + (int64_t)HV_MAX_STOP_SECONDS * G_USEC_PER_SEC;
}

/* Appends `tid` to `interrupted_tids` if `filter` accepts it. The kernel has no conditional
 * interrupt, so all slow work comes first, and the thread's state is then checked again. */
static struct hv_error *interrupt_thread(struct hv_pause *pause, int tid,
                                         hv_interrupt_filter_fn *filter, void *user_data,
                                         GArray *interrupted_tids)
{
    HV_AUTO_FD fd = hv_system_call_open(pause->process->pid, tid);
    if (fd < 0 && errno == EACCES)
        return hv_process_make_permission_error(pause->process->pid);
    struct hv_system_call_text text = hv_system_call_read(fd);
    struct hv_cpu call;
    enum hv_thread_run_state state = hv_system_call_parse(tid, &text, &call);
    if (state == HV_THREAD_EXITED ||
        !filter(user_data, tid, state == HV_THREAD_BLOCKED ? &call : nullptr))
        return nullptr;
    HV_TRY(seize_thread(pause, tid));
    start_deadline(pause);
    bool is_accepted = strcmp(hv_system_call_read(fd).bytes, text.bytes) == 0 &&
                       (state == HV_THREAD_BLOCKED || filter(user_data, tid, nullptr));
    if (is_accepted && ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr) == 0)
        g_array_append_val(interrupted_tids, tid);
    return nullptr;
}

/* The index of thread `tid` in the source's `cpus`, or -1. */
static int find_cpu_index(const struct hv_process *process, int tid)
{
    const GArray *cpus = process->source.cpus;
    for (unsigned i = 0; i < cpus->len; i++)
        if (g_array_index(cpus, struct hv_cpu, i).tid == tid)
            return (int)i;
    return -1;
}

bool hv_process_is_stopped(const struct hv_process *process, int tid)
{
    return find_cpu_index(process, tid) >= 0;
}

struct hv_error *hv_process_stop_threads(struct hv_process *process, const GArray *tids,
                                         hv_interrupt_filter_fn *filter, void *user_data)
{
    g_autoptr(GArray) interrupted_tids = g_array_new(false, false, sizeof(int));
    HV_EACH (const int, tid, tids)
        if (!hv_process_is_stopped(process, *tid))
            HV_TRY(interrupt_thread(process->pause, *tid, filter, user_data, interrupted_tids));
    HV_EACH (const int, tid, interrupted_tids)
        HV_TRY(complete_stop(process->pause, *tid));
    return nullptr;
}

static void detach_threads(struct hv_pause *pause)
{
    /* A thread that is running or exiting is detached by the kernel when the tracer exits. */
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, pause->seized);
    for (void *tid, *pending_signal; g_hash_table_iter_next(&iterator, &tid, &pending_signal);)
        pause->has_attached_thread |=
            ptrace(PTRACE_DETACH, GPOINTER_TO_INT(tid), nullptr, pending_signal) != 0;
}

struct hv_error *hv_process_step_thread(struct hv_process *process, int tid,
                                        hv_interrupt_filter_fn *filter, void *user_data)
{
    constexpr unsigned RUN_MICROSECONDS = 10;
    GHashTable *seized = process->pause->seized;
    if (process->is_group_stopped)
        return nullptr;
    g_array_remove_index_fast(process->source.cpus, find_cpu_index(process, tid));
    if (ptrace(PTRACE_CONT, tid, nullptr, g_hash_table_lookup(seized, GINT_TO_POINTER(tid))) != 0)
        return nullptr;
    g_hash_table_insert(seized, GINT_TO_POINTER(tid), nullptr);
    g_usleep(RUN_MICROSECONDS);
    g_autoptr(GArray) tids = g_array_append_val(g_array_new(false, false, sizeof tid), tid);
    return hv_process_stop_threads(process, tids, filter, user_data);
}

static struct hv_error *run_pause(struct hv_pause *pause)
{
    constexpr int64_t NO_DEADLINE = INT64_MAX / 2; /* `work` can add to it. */
    struct hv_process *process = pause->process;
    process->deadline = NO_DEADLINE;
    process->pause = pause;
    struct hv_error *error = pause->work(pause->data);
    process->pause = nullptr;
    detach_threads(pause);
    int64_t end = g_get_monotonic_time();
    process->paused_microseconds = pause->stop_time ? end - pause->stop_time : 0;
    process->total_paused_microseconds += process->paused_microseconds;
    if (end <= process->deadline)
        return error;
    hv_error_free(error);
    return make_timeout_error(process->pid);
}

struct tracer {
    hv_step_fn *step;
    void *data;
    int tid;
    bool is_done, has_attached_thread;
};

static _Thread_local struct tracer *current_tracer;

static void *run_tracer(void *data)
{
    struct tracer *tracer = current_tracer = data;
    tracer->tid = gettid();
    prctl(PR_SET_TIMERSLACK, 1); /* The default slack adds 50 us to each sleep. */
    while (!tracer->is_done && !tracer->has_attached_thread)
        tracer->is_done = !tracer->step(tracer->data);
    return nullptr;
}

struct hv_error *hv_process_run_on_tracer(struct hv_process *process, hv_step_fn *step, void *data)
{
    for (bool is_done = false; !is_done;) {
        struct tracer tracer = {step, data};
        GError *thread_error = nullptr;
        GThread *thread = g_thread_try_new("heapvis", run_tracer, &tracer, &thread_error);
        if (!thread)
            return hv_error_from_glib(HV_NO_MEMORY, thread_error);
        g_thread_join(thread);
        /* Joining a thread does not wait for the kernel to detach its tracees. */
        while (tracer.has_attached_thread && tgkill(getpid(), tracer.tid, 0) == 0 &&
               g_get_monotonic_time() < process->deadline)
            sched_yield();
        if (tracer.has_attached_thread)
            hv_job_control_restore();
        is_done = tracer.is_done;
    }
    return nullptr;
}

/* While a thread remains attached, job-control signals stay deferred until the tracer exits. */
static bool run_pause_step(void *data)
{
    struct hv_pause *pause = data;
    if (!current_tracer->has_attached_thread)
        hv_job_control_defer();
    pause->error = run_pause(pause);
    current_tracer->has_attached_thread |= pause->has_attached_thread;
    if (!current_tracer->has_attached_thread)
        hv_job_control_restore();
    return false;
}

struct hv_error *hv_process_pause(struct hv_process *process, hv_paused_fn *work, void *data)
{
    struct pollfd exit_event = {process->pidfd, POLLIN};
    if (poll(&exit_event, 1, 0) > 0)
        return hv_process_check_alive(process);
    g_autoptr(GHashTable) seized = g_hash_table_new(nullptr, nullptr);
    struct hv_pause pause = {process, work, data, seized};
    process->is_group_stopped = false;
    g_array_set_size(process->blocked_threads, 0);
    g_array_set_size(process->source.cpus, 0);

    if (current_tracer)
        run_pause_step(&pause);
    else
        HV_TRY(hv_process_run_on_tracer(process, run_pause_step, &pause));
    return hv_process_prefer_exit_error(process, pause.error);
}
