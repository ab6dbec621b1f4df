/* Parallel marking of the closures that are reachable from some roots. It also records the sites,
 * block sizes and flags of the live set, which saves the analyses a pass. */
#ifndef HV_HEAP_MARK_H
#define HV_HEAP_MARK_H

#include "heap/live_set.h"

struct hv_mark_options {
    unsigned worker_count;
    const struct hv_monitor *monitor;
    bool follows_selectees; /**< A selector thunk retains its selectee, evaluated or not. */
};

/** Fills in `live`, except for its roots and ids. A closure that is in its `bits` or `static_set`
 *  already is neither scanned nor counted. One that cannot be loaded is left unmarked. */
[[nodiscard]] struct hv_error *hv_mark_reachable(struct hv_live *live, const GArray *roots,
                                                 const struct hv_mark_options *options);

#endif
