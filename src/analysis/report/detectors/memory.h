/* The detector of memory outside live closures: the suspects `foreign`, `malloc`, `compact` and
 * `returned`. Each is a row of the memory table that dominates the process. */
#ifndef HV_ANALYSIS_REPORT_DETECTORS_MEMORY_H
#define HV_ANALYSIS_REPORT_DETECTORS_MEMORY_H

#include "analysis/report/suspects.h"

/** Finds nothing unless the scope is the full heap. `malloc` and `returned` have no `example`. */
[[nodiscard]] struct hv_error *hv_detect_memory_rows(struct hv_detector_context *context);

#endif
