/* Receives the terminal's SIGINT, which the companion's separate process group normally blocks. */
#ifndef HV_SESSION_GHCI_INTERRUPTS_H
#define HV_SESSION_GHCI_INTERRUPTS_H

#include "base/base.h"

/** Joins the process group of `ghci_pid`, and clears any earlier interrupt. */
void hv_interrupts_enable(int ghci_pid);
bool hv_interrupts_were_received(void);
/** Leaves that group, if it has been joined. */
void hv_interrupts_disable(void);

#endif
