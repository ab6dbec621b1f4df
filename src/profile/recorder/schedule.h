/* When to capture a running program's heap. This is only arithmetic: it reads no clock and no
 * process. Times are in seconds from the start of the recording.
 *
 * Garbage never becomes live, so the runtime's counters and the last capture give an upper bound on
 * the live bytes. While that bound is less than a step above the peak so far, the peak is within
 * the step of the truth, and no capture is needed for it. Beyond the step:
 *
 * - If the bound has stopped rising, the heap is captured at once, since a peak can be brief.
 * - While it rises, the heap is captured at a fixed rate.
 * - The growth can be all garbage, so these captures are charged to a budget. They can overdraw it
 *   when the recent survival rate predicts a new peak. With `prioritizes_peak` that has no limit
 *   for a plateau, or once a major collection has found the peak.
 * - Captures that find a new peak form a geometric series, so the part of their cost that is
 *   proportional to their size sums to a multiple of the final peak's. It is waived for
 *   `prioritizes_peak`.
 *
 * Periodic samples use what is left of a second budget, to which every capture is charged. */
#ifndef HV_PROFILE_RECORDER_SCHEDULE_H
#define HV_PROFILE_RECORDER_SCHEDULE_H

#include "ghc/rts/counters.h"

enum hv_capture_reason {
    HV_CAPTURE_NONE,
    HV_CAPTURE_PERIODIC,
    HV_CAPTURE_GROWTH,
    HV_CAPTURE_PLATEAU
};

/** A decision, with the estimates behind it. */
struct hv_capture_request {
    enum hv_capture_reason reason;
    uint64_t base_bytes, bound_bytes;
    /** How long the copy's preparation may delay the stop, or 0 for as long as it takes. */
    double timeout_seconds;
};

struct hv_capture_result {
    struct hv_counters counters; /**< At the time of the copy. */
    uint64_t live_bytes;
    double cost_seconds; /**< The time that the program lost if a core was free for the analysis. */
    double contention_seconds; /**< What it lost besides, because none was. */
    bool is_overloaded;        /**< The analysis waited for a core for longer than it ran. */
};

/** Zero-initialize it, except for the first three fields. Each program needs its own. */
struct hv_schedule {
    double interval_seconds; /**< Of periodic samples; 0 to adapt it. */
    bool prioritizes_peak;   /**< The peak's accuracy takes precedence over its budget. */
    uint64_t peak_bytes;

    double start_time, time; /**< Of the first poll, and of the last. */
    bool has_started;
    struct hv_counters counters;
    uint64_t allocated_at_collection_bytes; /**< At the last poll before the last collection. */
    double uncollected_seconds;             /**< Since that collection, without stops. */
    uint64_t major_survivor_bytes; /**< What a major collection since the last capture copied. */

    uint64_t level_bytes; /**< The bound when it last rose. */
    struct hv_counters counters_at_rise;
    double steady_seconds; /**< Since then, without collections and stops. */

    unsigned pending_count; /**< Requests that have no result yet. */
    struct hv_capture_request last_request;
    double last_request_time;
    struct hv_capture_result last_result;
    double garbage_fraction; /**< Of the growth of the bound, as last measured. */
    double periodic_credit_seconds, peak_credit_seconds;
};

/** Advances to `time`, and decides whether to capture now. `counters` is nullptr if they are
 *  unavailable: during a collection, or while a capture is about to stop the program. */
struct hv_capture_request hv_schedule_poll(struct hv_schedule *schedule, double time,
                                           const struct hv_counters *counters);

/** Gives the counters at the copy of the last request, which can be well after that request. */
void hv_schedule_record_copy(struct hv_schedule *schedule, const struct hv_counters *counters);

/** Completes the oldest pending request. `result` is nullptr if its capture failed. */
void hv_schedule_complete(struct hv_schedule *schedule, const struct hv_capture_request *request,
                          const struct hv_capture_result *result);

#endif
