/* Matches the holders of two heaps by their paths.
 *
 * Siblings with equal steps, such as three TVars on a stack, are paired by size. A field whose path
 * has no counterpart is then paired by its last step, as the start of a path depends on which of
 * two nested records the code referred to at that moment. */
#ifndef HV_ANALYSIS_HOLDERS_MATCHING_H
#define HV_ANALYSIS_HOLDERS_MATCHING_H

#include "analysis/holders/holders.h"

/** Returns a new array with the index in `after` of each holder of `before`, or 0 if it has no
 *  counterpart. No index occurs twice. */
uint32_t *hv_holders_match(const struct hv_holders *before, const struct hv_holders *after);

#endif
