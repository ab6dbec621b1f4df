/* Messages that name the GHC flags which add names and source locations to the heap. They depend on
 * the program's GHC version and on the flags that it already has. */
#ifndef HV_ANALYSIS_COMMON_BUILD_ADVICE_H
#define HV_ANALYSIS_COMMON_BUILD_ADVICE_H

#include "ghc/program.h"

/** For thunks, functions and stack frames. */
const char *hv_get_build_advice_for_code(const struct hv_program *program);

/** For the values of constructors. */
const char *hv_get_build_advice_for_data(const struct hv_program *program);

/** For byte arrays, whose allocation site only a cost centre records. */
const char *hv_get_build_advice_for_bytes(void);

#endif
