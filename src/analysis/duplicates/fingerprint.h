/* Hashes every live closure, each after its children. */
#ifndef HV_ANALYSIS_DUPLICATES_FINGERPRINT_H
#define HV_ANALYSIS_DUPLICATES_FINGERPRINT_H

#include "analysis/duplicates/closure_hash.h"

/** Fills the zeroed `fingerprints` and `weights` of `prototype->values`, and appends to its
 *  `buffer_leaves` in any order, possibly with repeats. Its resolver needs no reader. */
[[nodiscard]] struct hv_error *hv_compute_fingerprints(const struct hv_heap *heap,
                                                       const struct hv_hasher *prototype);

#endif
