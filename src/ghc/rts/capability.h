/* Which OS threads of a running process can modify its heap.
 *
 * An OS thread must own a capability to run Haskell code or the collector. It releases it for a
 * safe foreign call, and keeps it during an unsafe one. These functions read the process's current
 * memory, bypassing the local copy, so it need not be stopped. */
#ifndef HV_GHC_RTS_CAPABILITY_H
#define HV_GHC_RTS_CAPABILITY_H

#include "ghc/rts/runtime.h"

/** The fields of a capability that change when it is acquired, or when its owner allocates. */
struct hv_capability_state {
    hv_addr task; /**< As from hv_capability_read_owner(). */
    hv_addr running_tso, suspended_calls;
    struct {
        hv_addr descriptor, free_pointer;
    } allocation_blocks[3]; /**< The current ones: of the nursery, of allocate(), and pinned. */
};

struct hv_capability_state hv_capability_read_state(const struct hv_runtime *runtime,
                                                    hv_addr capability);

/** The Task that owns `capability`, or 0. In the non-threaded runtime only its truth value is
 *  meaningful. */
hv_addr hv_capability_read_owner(const struct hv_runtime *runtime, hv_addr capability);

/** The id of the OS thread of `task`; 0 if it is unknown. The non-threaded runtime does not record
 *  it, so there the result is the process's main thread, unless that has exited. */
int hv_task_get_tid(const struct hv_runtime *runtime, hv_addr task);

/** The TSO for which OS thread `tid` is in a safe foreign call that was made from `capability`; 0
 *  if there is none. */
hv_addr hv_capability_find_caller(const struct hv_runtime *runtime, hv_addr capability, int tid);

/** Whether OS thread `tid` owns a capability. */
bool hv_is_capability_owner(const struct hv_runtime *runtime, int tid);

/** The number of collections so far, in all generations. */
uint64_t hv_read_collection_count(const struct hv_runtime *runtime);

/** Whether `epoll_fd` is the descriptor on which the I/O manager of some capability waits. */
bool hv_is_io_manager_fd(const struct hv_runtime *runtime, int epoll_fd);

#endif
