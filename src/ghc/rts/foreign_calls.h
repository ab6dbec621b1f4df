/* The C stack of a foreign call, which is the only evidence of an unsafe call. */
#ifndef HV_GHC_RTS_FOREIGN_CALLS_H
#define HV_GHC_RTS_FOREIGN_CALLS_H

#include "target/source.h"

/** Sets `words`, an array of uint64_t, to the C stack of a stopped thread, innermost first. If the
 *  stack has StgRun's frame, returns true and keeps only the words below that frame: those of the
 *  call that Haskell code is making, if any. */
bool hv_foreign_call_read_stack(struct hv_source *source, const struct hv_cpu *cpu, GArray *words);

#endif
