/* The system call in which a thread of a running process is blocked, and whether ptrace can
 * interrupt it unnoticed. Reading this state does not disturb the thread. */
#ifndef HV_TARGET_PROCESS_SYSTEM_CALL_H
#define HV_TARGET_PROCESS_SYSTEM_CALL_H

#include "target/process/process.h"

enum hv_thread_run_state : uint8_t {
    HV_THREAD_EXITED,
    HV_THREAD_RUNNING, /**< Runnable, in user or kernel mode; or waiting for a page. */
    HV_THREAD_BLOCKED, /**< In a system call. */
};

/** The contents of /proc/PID/task/TID/syscall; empty if the thread has exited. */
struct hv_system_call_text {
    char bytes[256];
};

/** Opens /proc/PID/task/TID/syscall. Returns -1, with errno set, if `tid` is not a thread of `pid`
 *  or access is denied. */
int hv_system_call_open(int pid, int tid);

/** Reads the current contents of a descriptor from hv_system_call_open(), which may be -1. */
struct hv_system_call_text hv_system_call_read(int fd);

/** If the result is HV_THREAD_BLOCKED, sets `*out` as hv_cpu_parse_proc_syscall() does. */
enum hv_thread_run_state hv_system_call_parse(int tid, const struct hv_system_call_text *text,
                                              struct hv_cpu *out);

/** Whether the kernel resumes `call` after a ptrace stop with its result and deadline unchanged.
 *  False if that is not certain. */
bool hv_system_call_is_restartable(const struct hv_process *process, const struct hv_cpu *call);

/** The epoll descriptor on which `call` waits, or -1 if it is another call. */
int hv_system_call_get_epoll_fd(const struct hv_cpu *call);

#endif
