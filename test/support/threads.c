#include "test/support/threads.h"

#include "target/process/procfs.h"

bool is_target_traced(const struct target *target)
{
    g_autoptr(GArray) tids = hv_proc_list_threads(target->id);
    HV_EACH (const int, tid, tids)
        if (hv_proc_read_status_number(*tid, "TracerPid"))
            return true;
    return false;
}
