/* A small process that shares the connection to ghc-debug's stub, and outlives this one.
 *
 * If a client disconnects, the stub leaves its program paused, and aborts it if a reply is
 * outstanding. So if heapvis fails or is killed, the watchdog ends the pause, drains the
 * outstanding replies, and only then closes the connection. */
#ifndef HV_TARGET_GHC_DEBUG_WATCHDOG_H
#define HV_TARGET_GHC_DEBUG_WATCHDOG_H

#include "base/base.h"

/** What the watchdog does when its descriptor is closed. The last action set applies. */
enum hv_watchdog_action : uint8_t {
    HV_WATCHDOG_DRAIN,  /**< The default: read the outstanding replies. */
    HV_WATCHDOG_RESUME, /**< Also end the pause. */
    HV_WATCHDOG_EXIT,   /**< Exit immediately. */
};

/** Sets `out` to the watchdog's control descriptor. Closing it triggers the action. */
[[nodiscard]] struct hv_error *hv_watchdog_start(int connection, int *out);

/** Returns false if the watchdog has exited. */
bool hv_watchdog_set_action(int watchdog_fd, enum hv_watchdog_action action);

#endif
