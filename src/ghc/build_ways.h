/* The names of GHC's build ways. */
#ifndef HV_GHC_BUILD_WAYS_H
#define HV_GHC_BUILD_WAYS_H

#include "ghc/layout.h"

/** Returns a new string such as "threaded profiled", or "plain" if `build` has no way set. */
char *hv_build_format_ways(const struct hv_build *build);

#endif
