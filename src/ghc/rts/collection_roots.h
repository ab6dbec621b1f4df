/* The threads and weak pointers of a program that is stopped in a collection.
 *
 * The collector moves them one at a time from each generation's `old_` lists to its new ones
 * (rts/sm/MarkWeak.c). The element that it is moving, and the list of unreachable threads that it
 * will wake, are only in its C variables.
 *
 * Each function appends forwarded addresses to an array of hv_addr. A process must be paused, and
 * the runtime must have been read with `is_in_collection`. */
#ifndef HV_GHC_RTS_COLLECTION_ROOTS_H
#define HV_GHC_RTS_COLLECTION_ROOTS_H

#include "ghc/rts/runtime.h"

/** One TSO for each thread, finished or not. */
void hv_collection_list_threads(const struct hv_runtime *runtime, struct hv_reader *reader,
                                GArray *addresses);

/** Every WEAK, including those whose key the collector has found to be dead. */
void hv_collection_list_weak_pointers(const struct hv_runtime *runtime, struct hv_reader *reader,
                                      GArray *addresses);

#endif
