/* Finds the live closures that have certain info tables. The time is that of a pass over the
 * searchable closures (closure_flags.h) if they include all of those, and otherwise over all. */
#ifndef HV_HEAP_CLOSURE_SEARCH_H
#define HV_HEAP_CLOSURE_SEARCH_H

#include "heap/live_set.h"

struct hv_closure_search {
    const char *stage; /**< For the monitor. */
    bool (*selects_info)(const void *data, const struct hv_info *info);
    /** Called in parallel. It can append any number of items to `results`. */
    void (*visit)(const void *data, struct hv_reader *reader, const struct hv_closure *closure,
                  GArray *results);
    const void *data;
};

/** Visits the selected closures of `live`, including static ones, and appends their results to
 *  `results` in order of id. Fails only if `monitor`, which can be nullptr, cancels. */
[[nodiscard]] struct hv_error *
hv_closure_search_run(const struct hv_closure_search *search, const struct hv_live *live,
                      unsigned worker_count, const struct hv_monitor *monitor, GArray *results);

#endif
