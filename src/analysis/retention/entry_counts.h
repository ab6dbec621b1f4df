/* The number of entries in the containers of each dominator group. */
#ifndef HV_ANALYSIS_RETENTION_ENTRY_COUNTS_H
#define HV_ANALYSIS_RETENTION_ENTRY_COUNTS_H

#include "analysis/retention/dominator_groups.h"

/** Sets the `entry_count` of each group whose heads are containers, to their total. It stays
 *  HV_NO_NUMBER unless the total is exact and takes linear time: see docs/leaks.md. `groups` must
 *  have been made from `spanning`. */
void hv_dominator_groups_count_entries(struct hv_dominator_groups *groups,
                                       const struct hv_spanning_tree *spanning);

#endif
