/* Opening each thread's file in /proc would be a quarter of the cost of a tick, so the files stay
 * open, and the threads are listed again only when one has started or exited. */
#include "profile/sampler/thread_states.h"

#include "ghc/rts/running_threads.h"
#include "target/process/procfs.h"

#include <fcntl.h>

constexpr unsigned MAX_OPEN_FILES = 256;

struct cpu_usage {
    int64_t user_ticks, system_ticks;
};

struct thread {
    int tid;
    int stat_fd;            /* Or -1. */
    struct cpu_usage usage; /* At the last hv_thread_states_find_running(). */
    /* The count of voluntary context switches, or -1; and the times when it was first seen. */
    int64_t block_count, run_nanoseconds_at_block;
    struct cpu_usage usage_at_block;
    /* At the last hv_thread_states_find_running(), if `block_count` is not -1. */
    bool is_computing;
};

struct hv_thread_states {
    int pid;
    GArray *threads;
};

static void close_thread(void *thread)
{
    hv_fd_release_(&((struct thread *)thread)->stat_fd);
}

struct hv_thread_states *hv_thread_states_new(int pid)
{
    struct hv_thread_states states = {pid, g_array_new(false, false, sizeof(struct thread))};
    g_array_set_clear_func(states.threads, close_thread);
    return g_memdup2(&states, sizeof states);
}

void hv_thread_states_free(struct hv_thread_states *states)
{
    g_array_unref(states->threads);
    g_free(states);
}

static int open_stat(int pid, int tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/stat", pid, tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void list_threads(struct hv_thread_states *states)
{
    g_autoptr(GArray) tids = hv_proc_list_threads(states->pid);
    GArray *threads = g_array_set_size(states->threads, 0);
    HV_EACH (const int, tid, tids) {
        struct thread thread = {*tid,
                                threads->len < MAX_OPEN_FILES ? open_stat(states->pid, *tid) : -1,
                                .block_count = -1};
        g_array_append_val(threads, thread);
    }
}

/* Field `number` of /proc/PID/stat, as numbered in proc(5); 0 if it is missing. */
static int64_t parse_stat_field(const char *name_end, int number)
{
    constexpr int STATE_FIELD = 3;
    const char *separator = name_end;
    for (int field = STATE_FIELD; separator && field <= number; field++)
        separator = strchr(separator + 1, ' ');
    return separator ? g_ascii_strtoll(separator, nullptr, 10) : 0;
}

/* Adds the thread to `tids` if it is running. Returns the process's thread count, or 0 if the
 * thread has exited. */
static int64_t check_thread(int pid, struct thread *thread, GArray *tids)
{
    constexpr int USER_TIME_FIELD = 14;
    constexpr int SYSTEM_TIME_FIELD = 15;
    constexpr int THREADS_FIELD = 20;
    HV_AUTO_FD temporary_fd = thread->stat_fd < 0 ? open_stat(pid, thread->tid) : -1;
    char stat[512] = ""; /* "tid (name) state ..." */
    const char *name_end = pread(MAX(thread->stat_fd, temporary_fd), stat, sizeof stat - 1, 0) > 0
                               ? strrchr(stat, ')')
                               : nullptr;
    if (name_end && g_str_has_prefix(name_end, ") R") && !strstr(stat, " (" HV_TIMER_THREAD ") "))
        g_array_append_val(tids, thread->tid);
    thread->usage = (struct cpu_usage){parse_stat_field(name_end, USER_TIME_FIELD),
                                       parse_stat_field(name_end, SYSTEM_TIME_FIELD)};
    return parse_stat_field(name_end, THREADS_FIELD);
}

/* False if the list of threads is out of date. */
static bool check_threads(const struct hv_thread_states *states, GArray *tids)
{
    bool is_current = states->threads->len > 0;
    g_array_set_size(tids, 0);
    HV_EACH (struct thread, thread, states->threads)
        is_current &= check_thread(states->pid, thread, tids) == states->threads->len;
    return is_current;
}

static struct thread *find_thread(const struct hv_thread_states *states, int tid)
{
    HV_EACH (struct thread, thread, states->threads)
        if (thread->tid == tid)
            return thread;
    return nullptr;
}

static int64_t read_run_nanoseconds(int tid)
{
    g_autofree char *text = hv_proc_read(tid, "schedstat", nullptr);
    return text ? g_ascii_strtoll(text, nullptr, 10) : 0;
}

static void update_is_computing(struct thread *thread)
{
    constexpr int64_t MIN_RUN_NANOSECONDS = 2'000'000;
    int tid = thread->tid;
    const struct cpu_usage *usage = &thread->usage, *start = &thread->usage_at_block;
    int64_t run_nanoseconds = read_run_nanoseconds(tid);
    int64_t block_count = hv_proc_read_status_number(tid, "voluntary_ctxt_switches");
    if (block_count != thread->block_count) {
        thread->block_count = block_count;
        thread->run_nanoseconds_at_block = run_nanoseconds;
        thread->usage_at_block = *usage;
    }
    /* User and system time have a resolution of 10 ms. Within that, the thread's totals decide. */
    int64_t excess_user_ticks =
        (usage->user_ticks - start->user_ticks) - (usage->system_ticks - start->system_ticks);
    thread->is_computing =
        run_nanoseconds - thread->run_nanoseconds_at_block >= MIN_RUN_NANOSECONDS &&
        (excess_user_ticks ? excess_user_ticks > 0 : usage->user_ticks > usage->system_ticks);
}

/* A thread is updated here, whatever it is running. If only samples of C code paid that delay, they
 * would be shifted into the code that follows. */
void hv_thread_states_find_running(struct hv_thread_states *states, GArray *tids)
{
    if (!check_threads(states, tids)) {
        list_threads(states);
        check_threads(states, tids);
    }
    HV_EACH (const int, tid, tids) {
        struct thread *thread = find_thread(states, *tid);
        if (thread->block_count >= 0)
            update_is_computing(thread);
    }
}

bool hv_thread_states_is_computing(struct hv_thread_states *states, int tid)
{
    struct thread *thread = find_thread(states, tid);
    if (thread->block_count < 0)
        update_is_computing(thread);
    return thread->is_computing;
}

void hv_thread_states_record_stop(struct hv_thread_states *states, int tid)
{
    struct thread *thread = find_thread(states, tid);
    thread->block_count += thread->block_count >= 0;
}
