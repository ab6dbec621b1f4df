/* Turns the local copy of a heap that was stopped in a copying collection into an ordinary heap, so
 * that no later pass needs to check for forwarding pointers.
 *
 * Nothing is copied: a closure stays in from-space unless the collector has forwarded it. */
#ifndef HV_HEAP_COLLECTION_REPAIR_H
#define HV_HEAP_COLLECTION_REPAIR_H

#include "ghc/rts/runtime.h"

/** Redirects the capture's roots, and every pointer that is reachable from them, to the copies of
 *  forwarded closures, and unlocks the closures that are locked. It skips what it cannot decode.
 *  `runtime` must have been read with `is_in_collection`. A process need not be paused. */
[[nodiscard]] struct hv_error *hv_collection_repair_heap(const struct hv_runtime *runtime,
                                                         const struct hv_monitor *monitor);

#endif
