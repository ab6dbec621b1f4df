#include "session/ghci/interrupts.h"

#include <signal.h>

static volatile sig_atomic_t was_received;
static bool has_joined_group;

static void handle_sigint(int)
{
    was_received = true;
}

void hv_interrupts_enable(int ghci_pid)
{
    was_received = false;
    signal(SIGINT, handle_sigint);
    has_joined_group = setpgid(0, getpgid(ghci_pid)) == 0;
}

bool hv_interrupts_were_received(void)
{
    return was_received;
}

void hv_interrupts_disable(void)
{
    if (has_joined_group)
        setpgid(0, 0);
    has_joined_group = false;
    was_received = false;
}
