/* Reads the heap events of an eventlog. */
#ifndef HV_PROFILE_EVENTLOG_HEAP_SAMPLES_H
#define HV_PROFILE_EVENTLOG_HEAP_SAMPLES_H

#include "model/timeline.h"
#include "profile/readers/line_reader.h"

/** Adds the complete heap samples, the gauges and the markers to `timeline`, and sets the title.
 *  If there are no heap samples, the collector's live bytes become samples of one band. */
[[nodiscard]] struct hv_error *hv_eventlog_read_heap_samples(struct hv_line_reader *input,
                                                             struct hv_timeline *timeline);

#endif
