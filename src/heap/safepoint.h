/* Retries until a raw source's heap is in a consistent state. */
#ifndef HV_HEAP_SAFEPOINT_H
#define HV_HEAP_SAFEPOINT_H

#include "heap/heap.h"

/** Calls `attempt` until it returns anything but HV_TORN, letting the process run in between. A
 *  core gets one attempt. `attempt_count` is the number of earlier ones. */
[[nodiscard]] struct hv_error *
hv_retry_until_consistent(struct hv_heap *heap,
                          struct hv_error *(*attempt)(void *data, unsigned attempt_count),
                          void *data);

/** From `attempt`, with a process paused: invalidates what was read in an earlier epoch, locates
 * the runtime, and sets its `is_in_collection`. Fails with HV_TORN if it is better to let the
 * process finish a collection, or if that is a compaction. */
[[nodiscard]] struct hv_error *hv_heap_begin_epoch(struct hv_heap *heap);

/** Whether a capability's owner was stopped in the runtime's own code, and no thread in Haskell
 *  code. It can be modifying the runtime's lists, or be in a phase of a collection that
 *  hv_runtime_is_collecting() does not detect. */
bool hv_heap_is_in_runtime_code(const struct hv_heap *heap);

/** Whether the last pause stopped no thread outside a system call. */
bool hv_heap_is_target_idle(const struct hv_heap *heap);

#endif
