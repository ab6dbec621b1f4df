#include "base/daemon.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static void close_other_fds(int first, int second)
{
    unsigned low = MIN(first, second), high = MAX(first, second);
    if (low > 0)
        close_range(0, low - 1, 0);
    if (low + 1 < high)
        close_range(low + 1, high - 1, 0);
    close_range(high + 1, UINT_MAX, 0);
}

/* Detaches this process from its parent's signals, terminal, process group and name. */
static void detach_process(void)
{
    sigset_t all_signals;
    sigfillset(&all_signals);
    sigprocmask(SIG_SETMASK, &all_signals, nullptr);
    setsid();
    prctl(PR_SET_NAME, "hv-guard");
}

bool hv_daemon_start(int first_fd, int second_fd, void (*run)(void *data), void *data)
{
    pid_t child = _Fork();
    if (child == 0) {
        detach_process();
        close_other_fds(first_fd, second_fd);
        pid_t grandchild = _Fork();
        if (grandchild == 0)
            run(data);
        _exit(grandchild < 0);
    }
    int status = 0;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return child > 0 && status == 0;
}
