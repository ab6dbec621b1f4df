#include "profile/recorder/affinity.h"

#include "target/process/procfs.h"

#include <sched.h>

/* -1 if the thread has exited. See proc_pid_stat(5). */
static int read_last_core(int tid)
{
    constexpr int NAME_FIELD = 2;
    constexpr int PROCESSOR_FIELD = 39;
    g_autofree char *fields = hv_proc_read(tid, "stat", nullptr);
    const char *separator = fields ? strrchr(fields, ')') : nullptr;
    for (int field = NAME_FIELD; separator && field < PROCESSOR_FIELD; field++)
        separator = strchr(separator + 1, ' ');
    return separator ? (int)g_ascii_strtoll(separator, nullptr, 10) : -1;
}

void hv_affinity_avoid_thread(int worker_tid, int program_tid)
{
    cpu_set_t cores;
    int core = read_last_core(program_tid);
    if (core < 0 || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return;
    cpu_set_t other_cores = cores;
    CPU_CLR(core, &other_cores);
    if (sched_setaffinity(worker_tid, sizeof other_cores, &other_cores) == 0)
        sched_setaffinity(worker_tid, sizeof cores, &cores);
}
