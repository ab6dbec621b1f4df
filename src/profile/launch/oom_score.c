#include "target/process/procfs.h"

#include <heapvis/target.h>

void hv_set_oom_victim(bool is_victim)
{
    static GMutex lock;
    static char *original_score; /* nullptr unless the score is raised. */
    HV_LOCK(&lock);
    if (is_victim == !!original_score)
        return;
    g_autofree char *score = is_victim ? g_strdup("1000") : original_score;
    original_score = is_victim ? hv_proc_read(getpid(), "oom_score_adj", nullptr) : nullptr;
    FILE *file = fopen("/proc/self/oom_score_adj", "we");
    if (file) {
        fputs(score, file);
        fclose(file);
    }
}
