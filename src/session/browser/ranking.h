/* The nodes of the dominator tree in buckets, each sorted by descending retained size, so that any
 * page of a constructor's values is a lookup. Uses 4 bytes for each node. */
#ifndef HV_SESSION_BROWSER_RANKING_H
#define HV_SESSION_BROWSER_RANKING_H

#include "analysis/graph/spanning_tree.h"

enum hv_ranking_key : uint8_t {
    HV_RANK_BY_KIND,
    HV_RANK_BY_GROUP, /**< By path group; only the nodes whose dominator is in another group. */
};

/** Bucket `b` has the tree indices from `nodes[offsets[b]]` to before `nodes[offsets[b + 1]]`. */
struct hv_ranking {
    uint32_t *offsets, *nodes;
};

/** Fails only if cancelled or out of memory. */
[[nodiscard]] struct hv_error *hv_ranking_new(const struct hv_spanning_tree *dominators,
                                              enum hv_ranking_key key, struct hv_ranking **out);
void hv_ranking_free(struct hv_ranking *ranking);
HV_DEFINE_AUTO(hv_ranking, hv_ranking_free)

#endif
