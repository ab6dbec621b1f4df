/* The heap closures of each kind, in compressed sparse row format. */
#ifndef HV_ANALYSIS_GRAPH_KIND_MEMBERS_H
#define HV_ANALYSIS_GRAPH_KIND_MEMBERS_H

#include "analysis/common/kinds.h"

/** The ids of kind `k` are `ids[offsets[k]]` up to, but excluding, `ids[offsets[k + 1]]`. They are
 *  ascending. */
struct hv_kind_members {
    uint32_t *offsets;
    uint32_t *ids;
};

/** Ignores the scope's `filter` and `statics`. Uses 4 bytes for each closure, and twice that while
 *  it runs. */
[[nodiscard]] struct hv_error *hv_kind_members_new(const struct hv_scope *scope,
                                                   const struct hv_kinds *kinds,
                                                   struct hv_kind_members **out);
void hv_kind_members_free(struct hv_kind_members *members);

#endif
