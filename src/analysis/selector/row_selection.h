/* Finds the closures that a table row represents, from the row's example.
 *
 * Each function adds their ids to the set `selected`. `example_id` must be in the scope's live set.
 * They fail only if cancelled or out of memory. */
#ifndef HV_ANALYSIS_SELECTOR_ROW_SELECTION_H
#define HV_ANALYSIS_SELECTOR_ROW_SELECTION_H

#include "analysis/common/scope.h"

typedef struct hv_error *hv_select_row_fn(const struct hv_scope *scope, uint32_t example_id,
                                          uint64_t *selected);

/** The duplicates of the example, and the example. Defined in duplicates.c. */
hv_select_row_fn hv_select_dups_row;
/** The threads with the example's state, label and stack frames. Defined in threads.c. */
hv_select_row_fn hv_select_threads_row;

#endif
