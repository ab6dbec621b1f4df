/* The waits that are registered with the threaded runtime's IO manager, which is Haskell code in
 * GHC.Event. A timer is a node of its priority queue, and a wait for a descriptor is an FdData.
 * Each has a callback: that of threadDelay or threadWaitRead fills an MVar, and that of
 * registerDelay or threadWaitReadSTM writes a TVar. */
#ifndef HV_GHC_RTS_IO_MANAGER_H
#define HV_GHC_RTS_IO_MANAGER_H

#include "ghc/closure/thread.h"

struct hv_io_wait {
    hv_addr addr, callback;
    /** HV_BLOCKED_ON_DELAY, HV_BLOCKED_ON_READ or HV_BLOCKED_ON_WRITE. */
    enum hv_block_reason reason;
    int32_t descriptor;   /**< HV_NO_DESCRIPTOR for a timer. */
    hv_addr variable;     /**< The MVar# or TVar#, if the callback refers to nothing else; or 0. */
    hv_addr waiter;       /**< The first thread that is blocked on `variable`, or 0. */
    hv_addr timed_thread; /**< The thread that the callback refers to, as in `timeout`; or 0. */
};

/** Returns whether `info` is of a registered wait. This compares strings. */
bool hv_info_is_io_wait(const struct hv_info *info);

/** Decodes a registered wait. Returns false unless the layout of its constructor has been loaded.
 */
[[nodiscard]] bool hv_io_wait_decode(struct hv_reader *reader, const struct hv_closure *closure,
                                     struct hv_io_wait *out);

#endif
