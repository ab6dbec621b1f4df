/* Chooses the closures that are the heads of a forest's components: see forest.h. */
#ifndef HV_ANALYSIS_GRAPH_FOREST_HEADS_H
#define HV_ANALYSIS_GRAPH_FOREST_HEADS_H

#include "analysis/common/scope.h"

/** A subset of a live set, in the same representation so that passes accept it. The id of a head
 *  in `set` is its component. It owns only `bits` and `ranks`. */
struct hv_forest_heads {
    struct hv_live set;
};

/** The heads are the shared closures, the roots, all static closures, and the
 *  ends of weak edges. So are regularly spaced others, which divides long lists among threads. */
[[nodiscard]] struct hv_error *hv_forest_heads_new(const struct hv_live *live,
                                                   unsigned worker_count,
                                                   struct hv_forest_heads **out);
void hv_forest_heads_free(struct hv_forest_heads *heads);
HV_DEFINE_AUTO(hv_forest_heads, hv_forest_heads_free)

#endif
