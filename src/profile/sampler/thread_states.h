/* Finds the running threads of a process through /proc, without stopping it. */
#ifndef HV_PROFILE_SAMPLER_THREAD_STATES_H
#define HV_PROFILE_SAMPLER_THREAD_STATES_H

#include "base/base.h"

struct hv_thread_states;

struct hv_thread_states *hv_thread_states_new(int pid);
void hv_thread_states_free(struct hv_thread_states *states);

/** Sets `tids`, an array of int, to the threads that are running or runnable. The runtime's timer
 *  thread is excluded. */
void hv_thread_states_find_running(struct hv_thread_states *states, GArray *tids);

/** Whether thread `tid` has been using CPU time, mostly in user mode, without blocking since an
 *  earlier call of this function. */
bool hv_thread_states_is_computing(struct hv_thread_states *states, int tid);

/** Records a ptrace stop of thread `tid`, which the kernel counts as blocking. */
void hv_thread_states_record_stop(struct hv_thread_states *states, int tid);

#endif
