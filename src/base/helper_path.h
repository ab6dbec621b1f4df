/* The helper directory, heapvis.d, beside the library in the build tree and once installed. It
 * contains the back ends, the programs that the library runs, and the Haskell files that it passes
 * to GHC. */
#ifndef HV_BASE_HELPER_PATH_H
#define HV_BASE_HELPER_PATH_H

#include "base/base.h"

/** The absolute path of `name` in that directory, which need not exist. The caller frees it. */
char *hv_get_helper_path(const char *name);

#endif
