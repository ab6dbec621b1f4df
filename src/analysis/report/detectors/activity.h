/* Tells data at rest from the intermediate values of a running computation. A lazy program has many
 * thunks and partly consumed lists at any moment, so those need more evidence to be a suspect. */
#ifndef HV_ANALYSIS_REPORT_DETECTORS_ACTIVITY_H
#define HV_ANALYSIS_REPORT_DETECTORS_ACTIVITY_H

#include "analysis/report/suspects.h"

/** A suspect that is in use has this multiple of the minimum size: by default, half the heap. */
constexpr uint64_t HV_IN_USE_SIZE_FACTOR = 5;

enum hv_activity : uint8_t {
    HV_ACTIVITY_AT_REST,  /**< In a mutable variable or array, or held by a waiting thread. */
    HV_ACTIVITY_IN_USE,   /**< Held by a thread that is computing or writing its output. */
    HV_ACTIVITY_CONSTANT, /**< An immutable part of a CAF. */
};

/** Classifies the dominator group at `index` by its nearest such holder. */
enum hv_activity hv_detector_get_activity(const struct hv_detector_context *context,
                                          uint32_t index);

#endif
