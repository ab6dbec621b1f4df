/* The counting pass of every census, and tables of its partial or final results. census.c builds
 * the public API on it. */
#ifndef HV_ANALYSIS_CENSUS_AGGREGATE_H
#define HV_ANALYSIS_CENSUS_AGGREGATE_H

#include "model/table.h"

#include <heapvis/census.h>

struct hv_aggregation;

/** Captures the heap, and prepares the pass. Keeps no reference to the strings of `options`. */
[[nodiscard]] struct hv_error *hv_aggregation_new(struct hv_heap *heap,
                                                  const struct hv_census_options *options,
                                                  struct hv_aggregation **out);
void hv_aggregation_free(struct hv_aggregation *aggregation);

/** Fails only if the heap's monitor cancels. */
[[nodiscard]] struct hv_error *hv_aggregation_run(struct hv_aggregation *aggregation);

/* These two are thread-safe during hv_aggregation_run(), and accept nullptr for a pass that has not
 * started. */

double hv_aggregation_get_progress(struct hv_aggregation *aggregation);
struct hv_table *hv_aggregation_make_table(struct hv_aggregation *aggregation);

#endif
