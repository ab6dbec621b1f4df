/* Detects the GHC version and way of a program from its files, with no symbols and no stop. */
#ifndef HV_GHC_DETECT_VERSION_H
#define HV_GHC_DETECT_VERSION_H

#include "target/source.h"

/** Finds the module of a raw source that contains GHC's runtime, and returns the extent of its
 *  .bss. Fails with HV_UNSUPPORTED if it is "not a GHC program" or its version or way has no
 *  layout, and with HV_NOT_FOUND if its executable cannot be read. */
[[nodiscard]] struct hv_error *hv_detect_build(struct hv_source *source, struct hv_build *build,
                                               struct hv_extent *runtime_bss);

#endif
