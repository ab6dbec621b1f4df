/* Constants: static constructor values from which no CAF is reachable.
 *
 * Code refers to them directly. The collector does not trace them, so no SRT lists them and a walk
 * from the roots can miss them, although they are valid for the program's lifetime. */
#ifndef HV_GHC_CLOSURE_CONSTANTS_H
#define HV_GHC_CLOSURE_CONSTANTS_H

#include "ghc/program.h"

/** The addresses of the constants, as a sorted array of hv_addr that `program` owns. The heap must
 *  have been captured.
 *
 *  Two kinds are omitted, which GHC emits whether or not the source has such a value: constructors
 *  with no fields, and constructors of its own packages, as in type representations and call
 *  stacks. */
const GArray *hv_program_get_constants(struct hv_program *program);

#endif
