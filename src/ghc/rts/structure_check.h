/* Validates the layout table against invariants of the runtime's own structures. */
#ifndef HV_GHC_RTS_STRUCTURE_CHECK_H
#define HV_GHC_RTS_STRUCTURE_CHECK_H

#include "ghc/rts/runtime.h"

/** Whether the process, as it was stopped, is provably outside a collection. The invariants hold
 *  only then. It does not rely on the generations' layout. */
bool hv_runtime_is_between_collections(const struct hv_runtime *runtime);

/** The plural name of the first structure that violates an invariant, as in "threads", or nullptr.
 *  It reads a constant number of closures. `runtime` must be located and between collections. */
const char *hv_runtime_find_invalid_structure(const struct hv_runtime *runtime,
                                              struct hv_reader *reader);

#endif
