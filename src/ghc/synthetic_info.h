/* Info tables that heapvis defines for closures whose own info pointer is lost. */
#ifndef HV_GHC_SYNTHETIC_INFO_H
#define HV_GHC_SYNTHETIC_INFO_H

#include "ghc/program.h"

/** Adds an info table that is not in the source, unless there is one at `record->addr` already. */
void hv_program_define_info(struct hv_program *program, const struct hv_info_record *record);

#endif
