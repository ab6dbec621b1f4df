/* The types of roots that are the values of GHCi's variables. */
#ifndef HV_GHC_GHCI_ROOT_TYPES_H
#define HV_GHC_GHCI_ROOT_TYPES_H

#include "ghc/closure/closure.h"

/** Sets the `type` of each of `roots` that has none, is evaluated, and is the value of a variable
 *  of the prompt or of an interpreted module. The terms are added to `allocations`. */
void hv_ghci_read_root_types(struct hv_reader *reader, GArray *roots, GPtrArray *allocations);

#endif
