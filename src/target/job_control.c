/* The signals are caught, not blocked: a mask applies to one thread, and any other thread could
 * receive the signal and suspend them all. */
#include "target/job_control.h"

#include "base/base.h"

#include <signal.h>
#include <stdatomic.h>

static const int STOP_SIGNALS[] = {SIGTSTP, SIGTTIN, SIGTTOU};

static GMutex lock;
static unsigned nesting_depth;
static struct sigaction saved_actions[G_N_ELEMENTS(STOP_SIGNALS)];
static atomic_bool is_pending[NSIG];

static void record_signal(int signal_number)
{
    is_pending[signal_number] = true;
}

void hv_job_control_defer(void)
{
    HV_LOCK(&lock);
    if (nesting_depth++)
        return;
    const struct sigaction action = {.sa_handler = record_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(STOP_SIGNALS); i++)
        sigaction(STOP_SIGNALS[i], &action, &saved_actions[i]);
}

void hv_job_control_restore(void)
{
    HV_LOCK(&lock);
    if (--nesting_depth)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(STOP_SIGNALS); i++) {
        sigaction(STOP_SIGNALS[i], &saved_actions[i], nullptr);
        if (atomic_exchange(&is_pending[STOP_SIGNALS[i]], false))
            kill(getpid(), STOP_SIGNALS[i]);
    }
}
