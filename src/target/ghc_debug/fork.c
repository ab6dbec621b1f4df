#include "target/ghc_debug/fork.h"

#include "base/limits.h"
#include "target/process/procfs.h"

#include <signal.h>

constexpr int MAX_ATTEMPT_COUNT = 5;
constexpr int POLL_INTERVAL_MS = 25;

/* Returns the set of children of `parent` that have one thread and its command line. The children
 * that it creates itself either exec, or start the runtime's threads. */
static GHashTable *list_forks(int parent)
{
    GHashTable *forks = g_hash_table_new(nullptr, nullptr);
    g_auto(GStrv) command = hv_proc_read_arguments(parent);
    g_autoptr(GArray) pids = hv_proc_list_ids("/proc");
    HV_EACH (const int, pid, pids) {
        if (hv_proc_read_status_number(*pid, "PPid") != parent ||
            hv_proc_read_status_number(*pid, "Threads") != 1)
            continue;
        g_auto(GStrv) child_command = hv_proc_read_arguments(*pid);
        if (command && child_command &&
            g_strv_equal((const char **)command, (const char **)child_command))
            g_hash_table_add(forks, GINT_TO_POINTER(*pid));
    }
    return forks;
}

/* Returns the only fork that is not in `existing_forks`, if it is sleeping; otherwise 0. */
static int find_sleeping_fork(int parent, GHashTable *existing_forks)
{
    g_autoptr(GHashTable) forks = list_forks(parent);
    GHashTableIter iterator;
    int newest = 0, new_fork_count = 0;
    g_hash_table_iter_init(&iterator, forks);
    for (void *pid; g_hash_table_iter_next(&iterator, &pid, nullptr);) {
        if (!g_hash_table_contains(existing_forks, pid)) {
            newest = GPOINTER_TO_INT(pid);
            new_fork_count++;
        }
    }
    return new_fork_count == 1 && hv_proc_read_state(newest) == 'S' ? newest : 0;
}

/* A working fork does not sleep before it replies. Returns the pid of one that does, or 0. */
static int attempt_fork(struct hv_stub *stub, int target_pid)
{
    g_autoptr(GHashTable) existing_forks = list_forks(target_pid);
    int64_t deadline = g_get_monotonic_time() + HV_MAX_SOCKET_SECONDS * G_TIME_SPAN_SECOND;
    hv_stub_queue_request(stub, HV_DEBUG_PAUSE, 0, true);
    for (int sleeping_pid = 0;
         !hv_stub_wait_readable(stub, POLL_INTERVAL_MS) && g_get_monotonic_time() < deadline;) {
        int previous_pid = sleeping_pid;
        sleeping_pid = find_sleeping_fork(target_pid, existing_forks);
        if (sleeping_pid && sleeping_pid == previous_pid)
            return sleeping_pid;
    }
    return 0;
}

void hv_debug_request_fork(struct hv_stub *stub)
{
    int target_pid = hv_stub_get_pid(stub);
    if (!target_pid) {
        hv_stub_queue_request(stub, HV_DEBUG_PAUSE, 0, true);
        return;
    }
    for (int attempt = 0; attempt < MAX_ATTEMPT_COUNT; attempt++) {
        int deadlocked_pid = attempt_fork(stub, target_pid);
        if (!deadlocked_pid)
            return;
        if (kill(deadlocked_pid, SIGKILL) != 0) {
            hv_stub_fail(stub, hv_error_errno(
                                   "the stub's fork is deadlocked; kill process %d to unblock the "
                                   "stub, and leave out --fork. heapvis cannot kill it",
                                   deadlocked_pid));
            return;
        }
    }
    hv_stub_fail(stub,
                 hv_error_new(HV_TORN, "the stub can fork a program only while it is idle, and "
                                       "this one is busy; leave out --fork, or use --pid"));
}
