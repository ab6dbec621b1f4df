#include "profile/launch/target.h"

#include "heap/heap.h"
#include "target/process/procfs.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

constexpr int64_t STARTUP_POLL_MICROSECONDS = 2'000;
constexpr int64_t STARTUP_TIMEOUT_MICROSECONDS = 10'000'000;

struct hv_error *hv_target_launch(const char *const *command, struct hv_target **out)
{
    if (!command || !*command)
        return hv_error_new(HV_USAGE, "the command to launch is empty");
    int pid;
    if ((errno = posix_spawnp(&pid, *command, nullptr, nullptr, (char *const *)command, environ)))
        return hv_error_errno("cannot run %s", *command);
    struct hv_target target = {pid, true, g_strjoinv(" ", (char **)command), g_strdup(*command),
                               .tree = hv_process_tree_new()};
    *out = g_memdup2(&target, sizeof target);
    return nullptr;
}

struct hv_error *hv_target_attach(int pid, struct hv_target **out)
{
    HV_AUTO(hv_heap) heap = nullptr;
    HV_TRY(hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = pid, .no_types = true), &heap));
    g_auto(GStrv) arguments = hv_proc_read_arguments(pid);
    struct hv_target target = {pid, false, arguments ? g_strjoinv(" ", arguments) : nullptr,
                               g_strdup_printf("process %d", pid),
                               .program = {pid, hv_proc_read_executable_path(pid)}};
    *out = g_memdup2(&target, sizeof target);
    return nullptr;
}

void hv_target_close(struct hv_target *target)
{
    if (!target)
        return;
    if (target->is_launched)
        waitpid(target->pid, nullptr, WNOHANG);
    hv_process_tree_free(target->tree);
    g_free(target->program.executable);
    g_free(target->command_line);
    g_free(target->name);
    g_free(target);
}

int hv_target_get_pid(const struct hv_target *target)
{
    return target->pid;
}

/* WNOWAIT keeps the pid from being reused, and leaves a ptrace stop to the tracer thread. */
bool hv_target_has_exited(const struct hv_target *target, int *status)
{
    siginfo_t event = {};
    bool is_child =
        target->is_launched && waitid(P_PID, target->pid, &event, WEXITED | WNOHANG | WNOWAIT) == 0;
    bool is_killed = event.si_code == CLD_KILLED || event.si_code == CLD_DUMPED;
    bool has_exited = is_child ? is_killed || event.si_code == CLD_EXITED
                               : !hv_proc_read_resident_bytes(target->pid);
    if (has_exited && status)
        *status = event.si_status + (is_killed ? 128 : 0);
    return has_exited;
}

int hv_target_find_program(struct hv_target *target)
{
    constexpr int64_t IDLE_TO_SEARCH_TIME_RATIO = 20;
    constexpr int64_t MAX_SEARCH_INTERVAL_MICROSECONDS = 100'000;
    int64_t start = g_get_monotonic_time();
    bool has_program_exited =
        target->program.pid && !hv_proc_read_resident_bytes(target->program.pid);
    if (!target->is_launched)
        return has_program_exited ? 0 : target->pid;
    if (has_program_exited || start >= target->next_search_time) {
        hv_program_search_update(target->tree, target->pid, &target->program);
        int64_t search_microseconds = g_get_monotonic_time() - start;
        target->next_search_time =
            start + (target->program.pid ? MAX_SEARCH_INTERVAL_MICROSECONDS
                                         : MIN(search_microseconds * IDLE_TO_SEARCH_TIME_RATIO,
                                               MAX_SEARCH_INTERVAL_MICROSECONDS));
    }
    return target->program.pid;
}

uint64_t hv_target_read_resident_bytes(struct hv_target *target)
{
    int pid = hv_target_find_program(target);
    return pid ? hv_proc_read_resident_bytes(pid) : 0;
}

struct hv_error *hv_target_make_exit_error(const struct hv_target *target)
{
    int status = 0;
    if (!target->is_launched || !hv_target_has_exited(target, &status))
        return hv_error_new(HV_NOT_FOUND, "%s has exited", target->name);
    return hv_error_new(HV_NOT_FOUND,
                        "%s exited with status %d before a GHC runtime could be read in it or in a "
                        "process that it started",
                        target->name, status);
}

struct hv_error *hv_target_open_heap(struct hv_target *target,
                                     const struct hv_heap_options *caller_options,
                                     struct hv_heap **out)
{
    struct hv_heap_options options = HV_OPTIONS_READ(hv_heap_options, caller_options);
    options.size = sizeof options;
    /* A wrapper can build for any length of time, so the timeout starts with the program. */
    for (int64_t deadline = 0; !hv_target_has_exited(target, nullptr);
         g_usleep(STARTUP_POLL_MICROSECONDS)) {
        HV_TRY(hv_monitor_report_progress(&options.monitor, "waiting for the program", -1));
        int previous_pid = options.pid;
        if (!(options.pid = hv_target_find_program(target)))
            continue;
        if (options.pid != previous_pid)
            deadline = g_get_monotonic_time() + STARTUP_TIMEOUT_MICROSECONDS;
        HV_AUTO(hv_error) error = hv_heap_open(&options, out);
        if (!error || !target->is_launched)
            return g_steal_pointer(&error);
        if (g_get_monotonic_time() > deadline)
            return hv_error_prefix(g_steal_pointer(&error), "%s cannot be read", target->name);
    }
    return hv_target_make_exit_error(target);
}
