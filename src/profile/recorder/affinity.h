/* Keeps the recorder's work off the program's core.
 *
 * The kernel places a thread that wakes near the one that woke it. After a stop, it can thus leave
 * the analysis and the program on one core for tens of milliseconds while another core is idle. */
#ifndef HV_PROFILE_RECORDER_AFFINITY_H
#define HV_PROFILE_RECORDER_AFFINITY_H

/** Moves `worker_tid`, a thread of this process or 0 for the caller, off the core on which
 *  `program_tid` last ran, if the caller may use another. It leaves the worker with the caller's
 *  affinity, so that the threads of a copy inherit every core. */
void hv_affinity_avoid_thread(int worker_tid, int program_tid);

#endif
