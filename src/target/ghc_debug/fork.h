/* Requests a fork from the stub. The child waits for all Haskell threads to stop, but has none. So
 * if one was running at the fork, the child deadlocks, and the stub waits for it. */
#ifndef HV_TARGET_GHC_DEBUG_FORK_H
#define HV_TARGET_GHC_DEBUG_FORK_H

#include "target/ghc_debug/connection.h"

/** Sends the request for a pause in a fork; the caller reads the reply. If the stub's process is
 *  visible, a deadlocked child is killed and the request is retried, a bounded number of times. */
void hv_debug_request_fork(struct hv_stub *stub);

#endif
