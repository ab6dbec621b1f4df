/* Finds the GHCi that started this process. Any other parent is ignored, even a GHC program. */
#include "target/process/procfs.h"

#include <heapvis/heap.h>

static bool executable_matches(int pid, const char *pattern)
{
    g_autofree char *path = hv_proc_read_executable_path(pid);
    return path && g_regex_match_simple(pattern, path, G_REGEX_RAW, 0);
}

static bool has_argument(int pid, const char *argument)
{
    g_auto(GStrv) arguments = hv_proc_read_arguments(pid);
    return arguments && g_strv_contains((const char *const *)arguments, argument);
}

int hv_parent_ghci(void)
{
    int pid = getppid();
    if (executable_matches(pid, "/(sh|dash|bash|busybox)$") && has_argument(pid, "-c"))
        pid = (int)hv_proc_read_status_number(pid, "PPid");
    bool is_ghci = executable_matches(pid, "[/-]ghc(-[0-9.]+)?$") &&
                   (has_argument(pid, "--interactive") || has_argument(pid, "-e"));
    return is_ghci ? pid : 0;
}
