/* Maps a pthread_t of a running process to the kernel's thread id, without stopping the thread. */
#ifndef HV_TARGET_PROCESS_PTHREAD_H
#define HV_TARGET_PROCESS_PTHREAD_H

#include "target/process/process.h"

/** The id, in this PID namespace, of the thread whose pthread_t is `descriptor`; 0 if there is no
 *  such thread. It is derived from the target's memory, so look it up under /proc/PID/task. */
int hv_pthread_get_tid(struct hv_process *process, hv_addr descriptor);

#endif
