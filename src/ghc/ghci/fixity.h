/* Reads the compiler's fixity declarations. */
#ifndef HV_GHC_GHCI_FIXITY_H
#define HV_GHC_GHCI_FIXITY_H

#include "ghc/closure/closure.h"

constexpr int HV_UNKNOWN_PRECEDENCE = -1;

/** The precedence, from 0 to 9, of the Name `name` that is declared in `scope`, which is an
 *  InteractiveContext or a module's interface. HV_UNKNOWN_PRECEDENCE if it is unevaluated. */
int hv_compiler_find_precedence(struct hv_reader *reader, const struct hv_closure *scope,
                                const struct hv_closure *name);

#endif
