/* The advice for a suspect that consists of thunks. It depends on what holds them, since whatever
 * is above that holder has been evaluated already. */
#ifndef HV_ANALYSIS_REPORT_DETECTORS_THUNK_ADVICE_H
#define HV_ANALYSIS_REPORT_DETECTORS_THUNK_ADVICE_H

#include "analysis/report/suspects.h"

/** Sets the suspect's `advice`. For a thunk with no name, it also sets missing `contents`. */
void hv_suspect_set_thunk_advice(const struct hv_detector_context *context,
                                 struct hv_suspect *suspect);

#endif
