/* Retainer paths as tables and as a diagram. */
#ifndef HV_ANALYSIS_RETENTION_RETAINERS_H
#define HV_ANALYSIS_RETENTION_RETAINERS_H

#include "analysis/retention/retainer_paths.h"

#include <heapvis/retainers.h>

/** Returns the "steps" table of a row of hv_retainers(). */
struct hv_table *hv_retainers_make_steps_table(const struct hv_heap *heap,
                                               const struct hv_path *path);

/** Draws as many of the first `max_paths` paths as fit in `max_nodes` boxes; 0 selects the default.
 *  Paths with a common prefix share its boxes. */
struct hv_diagram *hv_retainers_make_diagram(const struct hv_heap *heap,
                                             const struct hv_paths *paths, size_t max_paths,
                                             size_t max_nodes);

/** Finds the paths to the set `targets`, as hv_retainers() does. */
[[nodiscard]] struct hv_error *hv_retainers_find_paths(const struct hv_scope *scope,
                                                       const uint64_t *targets, size_t max_paths,
                                                       struct hv_paths **out);

#endif
