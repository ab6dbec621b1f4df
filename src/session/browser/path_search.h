/* The shortest path from the roots to one closure, without some references. The search runs
 * backwards, so it visits only closures that reach the target, and no further than the nearest
 * root. */
#ifndef HV_SESSION_BROWSER_PATH_SEARCH_H
#define HV_SESSION_BROWSER_PATH_SEARCH_H

#include "session/browser/capture.h"

struct hv_edge_ids {
    uint32_t source, target;
};

/** Appends the path to `paths`, unless there is none. Returns a new array with the reference into
 *  each of its steps but the first. Like `ignored`, it is of `struct hv_edge_ids`. */
GArray *hv_path_search_run(const struct hv_browser_capture *capture, uint32_t target,
                           const GArray *ignored, struct hv_paths *paths);

/** Returns a new array with the ids on the shortest path to `target` from a root or from the set
 *  `starts`, including both ends. It is empty if there is none. */
GArray *hv_path_search_find_ids(const struct hv_browser_capture *capture, uint32_t target,
                                const uint64_t *starts);

/** Returns the first root at `addr`, or nullptr. */
const struct hv_root *hv_live_find_root(const struct hv_live *live, hv_addr addr);

#endif
