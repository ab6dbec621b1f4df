/* Groups blocked threads by where they wait. */
#ifndef HV_ANALYSIS_COMMON_WAIT_SITE_H
#define HV_ANALYSIS_COMMON_WAIT_SITE_H

#include "ghc/closure/thread.h"

/** Returns a hash of the thread's state and innermost frames; 0 unless it is blocked. */
uint64_t hv_thread_hash_wait_site(struct hv_reader *reader, const struct hv_thread *thread);

#endif
