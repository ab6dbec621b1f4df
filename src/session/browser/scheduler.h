/* The background thread of a capture. It builds the capture's parts, and then opens the views that
 * make a pass over the heap: first the one that was requested last, and otherwise those that are
 * likely to be. A request cancels the running job, so it does not wait for one.
 *
 * Call these functions from the browser's thread. */
#ifndef HV_SESSION_BROWSER_SCHEDULER_H
#define HV_SESSION_BROWSER_SCHEDULER_H

#include "session/browser/listing.h"

struct hv_scheduler;

/** Does not start the thread. `monitor` is the user's. */
struct hv_scheduler *hv_scheduler_new(struct hv_browser_capture *capture,
                                      struct hv_monitor monitor);
/** The thread must have been stopped. */
void hv_scheduler_free(struct hv_scheduler *scheduler);

/** Returns the monitor for the heap. On the browser's thread it forwards to the user's. */
struct hv_monitor hv_scheduler_get_monitor(struct hv_scheduler *scheduler);

/** Starts hv_browser_capture_load(), which is awaited. */
void hv_scheduler_start_load(struct hv_scheduler *scheduler);
/** Returns the error of that, once it is no longer awaited. */
[[nodiscard]] struct hv_error *hv_scheduler_finish_load(struct hv_scheduler *scheduler);

/** Queues the build of the parts, followed by the views at `locations`, which ends with nullptr. */
void hv_scheduler_start(struct hv_scheduler *scheduler, const char *const *locations);

/** Cancels the running job and joins the thread, after which the caller can run analyses. The next
 *  hv_scheduler_collect() resumes the jobs, except for a build of the parts. */
void hv_scheduler_stop(struct hv_scheduler *scheduler);

/** Cancels the awaited load or view, without waiting. The error is kept for
 *  hv_scheduler_take_listing() only if the view is at `shown_location`. */
void hv_scheduler_cancel(struct hv_scheduler *scheduler, const char *shown_location);

/** Updates the capture's `parts`, and forwards the thread's notes. */
void hv_scheduler_collect(struct hv_scheduler *scheduler);

/** Blocks until `change_count` of the status can have changed, or until no job is awaited. */
void hv_scheduler_wait(struct hv_scheduler *scheduler);

/** Takes the listing of `location`, or its error. If the view has yet to be opened, this requests
 *  it, waits briefly, and sets `*out` to nullptr unless it was quick. The capture must have all
 *  its parts. */
[[nodiscard]] struct hv_error *hv_scheduler_take_listing(struct hv_scheduler *scheduler,
                                                         const char *location,
                                                         struct hv_listing **out);

/** Fails if the build of the parts has failed. */
[[nodiscard]] struct hv_error *hv_scheduler_check_parts(struct hv_scheduler *scheduler);

struct hv_scheduler_status {
    const char *stage; /**< nullptr unless a part or a requested view is incomplete. */
    double fraction;   /**< Of that stage; negative if it is unknown. */
    bool can_cancel;
    bool is_running;       /**< It has a job, even if that is not awaited. */
    unsigned change_count; /**< Increases when a part or a requested view is complete. */
};

struct hv_scheduler_status hv_scheduler_get_status(struct hv_scheduler *scheduler);

#endif
