/* ghc-debug reports roots as untyped addresses, and omits the runtime's lists of weak pointers. */
#ifndef HV_GHC_RTS_GHC_DEBUG_ROOTS_H
#define HV_GHC_RTS_GHC_DEBUG_ROOTS_H

#include "ghc/program.h"

/** Classifies the thread roots, and adds the weak pointers that are linked from a root. It is
 *  idempotent, and has no effect on other sources. */
void hv_debug_roots_complete(struct hv_program *program);

#endif
