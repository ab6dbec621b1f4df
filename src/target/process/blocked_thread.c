/* Verifies that a thread stayed blocked, from the kernel's count of its context switches. */
#include "target/process/procfs.h"
#include "target/process/system_call.h"

/* Reading /proc/PID/task/TID/syscall waits until a blocked thread has left its CPU, so the count
 * that is read afterwards includes that switch. */
static bool read_blocked_thread(int pid, int tid, struct hv_blocked_thread *out)
{
    HV_AUTO_FD fd = hv_system_call_open(pid, tid);
    struct hv_system_call_text text = hv_system_call_read(fd);
    struct hv_cpu call;
    if (hv_system_call_parse(tid, &text, &call) != HV_THREAD_BLOCKED)
        return false;
    g_autofree char *status = hv_proc_read(tid, "status", nullptr);
    int64_t count =
        g_ascii_strtoll(hv_proc_find_field(status, "voluntary_ctxt_switches"), nullptr, 10) +
        g_ascii_strtoll(hv_proc_find_field(status, "nonvoluntary_ctxt_switches"), nullptr, 10);
    *out = (struct hv_blocked_thread){tid, count, hv_cpu_get_register(&call, HV_REGISTER_C_SP)};
    return status;
}

bool hv_process_record_blocked_thread(struct hv_process *process, int tid)
{
    struct hv_blocked_thread thread;
    if (!read_blocked_thread(process->pid, tid, &thread))
        return false;
    g_array_append_val(process->blocked_threads, thread);
    return true;
}

bool hv_process_has_blocked_thread_run(const struct hv_process *process)
{
    HV_EACH (const struct hv_blocked_thread, recorded, process->blocked_threads) {
        struct hv_blocked_thread current;
        if (!read_blocked_thread(process->pid, recorded->tid, &current) ||
            current.context_switch_count != recorded->context_switch_count)
            return true;
    }
    return false;
}
