/* Dominator groups as a table and as a diagram. The options are those of hv_dominators(). */
#ifndef HV_ANALYSIS_RETENTION_DOMINATORS_H
#define HV_ANALYSIS_RETENTION_DOMINATORS_H

#include "analysis/retention/dominator_groups.h"

#include <heapvis/dominators.h>

struct hv_table *hv_dominators_make_table(const struct hv_scope *scope,
                                          const struct hv_dominator_groups *groups,
                                          const struct hv_dominators_options *options);

struct hv_diagram *hv_dominators_make_diagram(const struct hv_scope *scope,
                                              const struct hv_dominator_groups *groups,
                                              const struct hv_dominators_options *options);

/** Returns the size of the C allocations in the scope's dominator tree, which must have been built.
 */
uint64_t hv_scope_sum_foreign_bytes(const struct hv_scope *scope);

/** A percentage such as "62%" or "<1%". It is "100%" only if `part` is at least `total`. */
struct hv_percent {
    char text[8];
} hv_format_percent(uint64_t part, uint64_t total);

/** Returns a new string such as "9,758 entries". */
char *hv_format_entry_count(int64_t entry_count);

#endif
