/* A ptrace stop wakes a blocked call as a signal would. Calls that have transferred part of their
 * data then return a short count, and those in signal(7), "Interruption of system calls and library
 * functions by stop signals", fail with EINTR. Only calls that can do neither are listed here. */
#include "target/process/system_call.h"

#include "target/process/procfs.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

int hv_system_call_open(int pid, int tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/syscall", pid, tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

struct hv_system_call_text hv_system_call_read(int fd)
{
    struct hv_system_call_text text = {};
    return pread(fd, text.bytes, sizeof text.bytes - 1, 0) > 0 ? text
                                                               : (struct hv_system_call_text){};
}

enum hv_thread_run_state hv_system_call_parse(int tid, const struct hv_system_call_text *text,
                                              struct hv_cpu *out)
{
    if (!text->bytes[0])
        return HV_THREAD_EXITED;
    return hv_cpu_parse_proc_syscall(tid, text->bytes, out) ? HV_THREAD_BLOCKED : HV_THREAD_RUNNING;
}

static uint64_t get_argument(const struct hv_cpu *call, size_t index)
{
    return hv_cpu_get_registers(call, HV_REGISTERS_SYSTEM_CALL_ARGUMENTS).values[index];
}

/* The lines of /proc/PID/cgroup for the version 1 controllers net_cls and net_prio. */
static char *read_network_cgroups(int pid)
{
    g_autofree char *text = hv_proc_read(pid, "cgroup", nullptr);
    GString *lines = g_string_new(nullptr);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, "net_cls") || strstr(line, "net_prio"))
            g_string_append(lines, line);
    return g_string_free(lines, false);
}

/* With SO_RCVTIMEO a receive fails with EINTR, and with SO_RCVLOWAT it may return short. Reading
 * them takes a duplicate descriptor, which moves the socket to the caller's network cgroups. */
static bool has_default_receive_options(const struct hv_process *process, int target_fd)
{
    g_autofree char *own_cgroups = read_network_cgroups(getpid());
    g_autofree char *target_cgroups = read_network_cgroups(process->pid);
    if (strcmp(own_cgroups, target_cgroups) != 0)
        return false;
    HV_AUTO_FD fd = (int)syscall(SYS_pidfd_getfd, process->pidfd, target_fd, 0);
    struct timeval timeout;
    int min_bytes;
    return getsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){sizeof timeout}) == 0 &&
           getsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &min_bytes, &(socklen_t){sizeof(int)}) == 0 &&
           !timeout.tv_sec && !timeout.tv_usec && min_bytes <= 1;
}

/* Whether a call that waits for input on `fd` blocks only while it has received nothing. */
static bool is_receive_restartable(const struct hv_process *process, int fd, uint64_t flags)
{
    g_autofree char *path =
        g_strdup_printf("/proc/%d/fd/%d", hv_proc_find_live_thread(process->pid), fd);
    g_autofree char *file = g_file_read_link(path, nullptr);
    if (!file || flags & MSG_WAITALL)
        return false;
    if (g_str_has_prefix(file, "socket:"))
        return has_default_receive_options(process, fd);
    return g_str_has_prefix(file, "pipe:") || strcmp(file, "anon_inode:[eventfd]") == 0 ||
           strcmp(file, "anon_inode:[timerfd]") == 0;
}

bool hv_system_call_is_restartable(const struct hv_process *process, const struct hv_cpu *call)
{
    int fd = (int)get_argument(call, 0);
    switch (hv_cpu_get_system_call(call)) {
    case HV_SYSTEM_CALL_POLL:
    case HV_SYSTEM_CALL_SELECT:
    case HV_SYSTEM_CALL_PAUSE:
    case HV_SYSTEM_CALL_FUTEX:
    case HV_SYSTEM_CALL_SLEEP:
    case HV_SYSTEM_CALL_WAIT:
    case HV_SYSTEM_CALL_RESTART:
        return true;
    case HV_SYSTEM_CALL_READ:
    case HV_SYSTEM_CALL_ACCEPT:
        return is_receive_restartable(process, fd, 0);
    case HV_SYSTEM_CALL_RECVFROM:
        return is_receive_restartable(process, fd, get_argument(call, 3));
    case HV_SYSTEM_CALL_RECVMSG:
        return is_receive_restartable(process, fd, get_argument(call, 2));
    default:
        return false;
    }
}

int hv_system_call_get_epoll_fd(const struct hv_cpu *call)
{
    return hv_cpu_get_system_call(call) == HV_SYSTEM_CALL_EPOLL_WAIT ? (int)get_argument(call, 0)
                                                                     : -1;
}
