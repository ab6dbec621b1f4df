/* Defers the signals by which a terminal suspends this process: SIGTSTP, SIGTTIN and SIGTTOU. A
 * suspended tracer would keep its target stopped. */
#ifndef HV_TARGET_JOB_CONTROL_H
#define HV_TARGET_JOB_CONTROL_H

/** Calls nest, and may come from any thread. */
void hv_job_control_defer(void);

/** The outermost call restores the signal handlers, and raises the signals that arrived. */
void hv_job_control_restore(void);

#endif
