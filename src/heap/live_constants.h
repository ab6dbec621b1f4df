/* A live set together with the program's constants (ghc/closure/constants.h). */
#ifndef HV_HEAP_LIVE_CONSTANTS_H
#define HV_HEAP_LIVE_CONSTANTS_H

#include "heap/live_set.h"

/** `base` plus the constants and the static closures that they reach; the outermost of the new ones
 *  are roots. Heap closures keep their ids. Release it with hv_live_unref(). */
[[nodiscard]] struct hv_error *hv_live_add_constants(struct hv_live *base, struct hv_live **out);

#endif
