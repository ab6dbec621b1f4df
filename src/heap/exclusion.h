/* Exclusive access to the heap of a running process, with as few threads stopped as possible.
 *
 * A ptrace stop can make a system call return early, so only the threads that can modify the heap
 * are stopped: the running owners of capabilities. The rest are excluded optimistically. If one of
 * them acquires a capability or wakes with one, the read is discarded and repeated, and threads
 * that wait in restartable calls are then stopped too. No other blocked call is interrupted. */
#ifndef HV_HEAP_EXCLUSION_H
#define HV_HEAP_EXCLUSION_H

#include "ghc/rts/runtime.h"
#include "target/process/process.h"

/** Calls `read_heap` until the heap is not modified during the call, and returns its result. It
 *  must start from scratch each time. Fails with HV_TORN after a few conflicts.
 *
 *  If `step_count` is not nullptr, stopped threads are first advanced to function entries, as by
 *  hv_running_threads_advance_to_safepoint(), until the second conflict. */
[[nodiscard]] struct hv_error *hv_exclusion_run(struct hv_runtime *runtime, unsigned *step_count,
                                                hv_paused_fn *read_heap, void *user_data);

/** Finds the generations and capabilities, unless they are known, and stops no thread. */
[[nodiscard]] struct hv_error *hv_exclusion_locate_runtime(struct hv_runtime *runtime);

#endif
