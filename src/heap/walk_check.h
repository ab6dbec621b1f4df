/* The part of the layout check (ghc/rts/layout_check.h) that needs a walk of the whole heap. */
#ifndef HV_HEAP_WALK_CHECK_H
#define HV_HEAP_WALK_CHECK_H

#include "ghc/rts/runtime.h"
#include "heap/live_set.h"

/** Compares `live`, a walk of the last stop's copy, with the runtime's block counts at that stop.
 *  It takes time linear in the number of block groups. */
[[nodiscard]] struct hv_error *hv_live_check_layout(const struct hv_live *live,
                                                    struct hv_runtime *runtime);

#endif
