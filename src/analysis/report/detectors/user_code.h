/* Searches for user code near a suspect that a library or the runtime allocated. */
#ifndef HV_ANALYSIS_REPORT_DETECTORS_USER_CODE_H
#define HV_ANALYSIS_REPORT_DETECTORS_USER_CODE_H

#include "ghc/closure/stack.h"

/** Returns the origin of the first neighbour that is user code, or nullptr. For a thunk allocated
 *  by a library, that is usually the function that it applies. */
const struct hv_origin *hv_find_user_code_near(struct hv_reader *reader, hv_addr addr);

/** Returns the innermost user code in the STACK at `addr`, or nullptr. */
const struct hv_origin *hv_find_user_code_in_chunk(struct hv_reader *reader, hv_addr addr);

#endif
