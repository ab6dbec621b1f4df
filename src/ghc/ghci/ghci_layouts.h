/* The layouts of the constructors that GHCi has declared at its prompt or in interpreted modules,
 * which have no interface file. They are read from the compiler's data structures in its heap.
 *
 * GHCi allocates a new info table for each declaration and never frees one, so a layout is valid
 * for its info pointer for the life of the process, across redefinitions and `:reload`. */
#ifndef HV_GHC_GHCI_GHCI_LAYOUTS_H
#define HV_GHC_GHCI_GHCI_LAYOUTS_H

#include "ghc/types/layouts.h"

/** Whether GHCi created this constructor's info table. No interface file describes it, even if one
 *  has a constructor of the same name. Always false for a source without HV_CAP_RUNTIME. */
bool hv_info_is_interpreted(const struct hv_program *program, const struct hv_info *info);

/** The provider for HV_LAYOUT_PROVIDER_GHCI, for a source with HV_CAP_RUNTIME.
 *
 * Its `prepare` reads only the target's memory, and does nothing unless some info table is
 * interpreted. A process whose heap has not been captured is readable only while it is
 * stopped, so `prepare` must also be called then, with the pending info tables. */
struct hv_layout_provider hv_ghci_layouts_create_provider(struct hv_program *program);

#endif
