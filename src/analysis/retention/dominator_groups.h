/* The dominator tree, condensed to a readable size. Each node, a dominator group, represents
 * closures of one kind:
 *
 * - A run, such as the cells of a list or the nodes of a Map, is one group. So is a recursion
 *   through several kinds.
 * - So is a container with several constructors, and a run of unnamed code.
 * - The small closures of one kind that a group dominates are one group. Large ones are separate,
 *   and so are those that different fields of a record refer to.
 * - Indirections, and static closures other than CAFs, belong to their dominator's group.
 *
 * Regardless of grouping, `retained` is exactly the size of what the group's closures dominate. */
#ifndef HV_ANALYSIS_RETENTION_DOMINATOR_GROUPS_H
#define HV_ANALYSIS_RETENTION_DOMINATOR_GROUPS_H

#include "analysis/graph/spanning_tree.h"
#include "target/address_ranges.h"

#include <heapvis/table.h>

/** The number of closures of one kind in a group. */
struct hv_kind_count {
    uint32_t group, kind, count;
    uint32_t tree_index; /**< The index of the first in the spanning tree. */
};

struct hv_dominator_group {
    const char *key;                 /**< As in a census; "CAF Main.table" for one CAF. */
    struct hv_label example;         /**< The closure with the largest retained size. */
    struct hv_referring_field field; /**< The field that refers to `example`. */
    int64_t entry_count;             /**< HV_NO_NUMBER until it is counted: see entry_counts.h. */
    uint64_t count, bytes;           /**< Of its own closures. Indirections add only bytes. */
    uint64_t retained;               /**< `bytes` plus the `retained` of its children. */
    uint32_t path_group;             /**< Its index in the spanning tree's `groups`. */
    uint32_t kind_group;             /**< The kind group of that path group. */
    uint32_t head_count; /**< The number of its closures whose dominator is in the parent. */
    uint32_t first_index, last_index; /**< The least and the greatest tree index of its closures. */
    bool is_nested;                   /**< Some of its closures are dominated by others of them. */
    const struct hv_kind_count *parts; /**< By descending count, without indirections. */
    uint32_t part_count;
    bool matches; /**< One of its closures is in the scope's `filter`, or there is no filter. */
    uint32_t parent, depth;
    uint32_t end; /**< The index after its last descendant. */
};

/** Groups are in preorder, with siblings by descending `retained`. The children of group `i` are
 *  `for (c = i + 1; c < groups[i].end; c = groups[c].end)`. Group 0 represents the roots: its key
 *  is "all", it has no example, and it retains everything. */
struct hv_dominator_groups {
    struct hv_dominator_group *groups;
    uint32_t count;
    uint64_t closure_count; /**< The total over all groups. */
    uint64_t total_bytes;   /**< The denominator of shares; initially what group 0 retains. */
    GArray *parts;
    GStringChunk *strings;
};

/** Adds the tree indices that the group spans to the extents `ranges`. After hv_extents_merge(), a
 *  scan of these ranges visits every closure of the added groups, and usually few others. */
static inline void hv_dominator_group_add_range(const struct hv_dominator_group *group,
                                                GArray *ranges)
{
    hv_extents_add(ranges, group->first_index, group->last_index + UINT64_C(1));
}

void hv_dominator_groups_free(struct hv_dominator_groups *groups);
HV_DEFINE_AUTO(hv_dominator_groups, hv_dominator_groups_free)

/** Returns the groups of a tree from hv_index_get_dominators(). The result does not refer to the
 *  tree. `filter` is the set of ids that determines `matches`, or nullptr. */
struct hv_dominator_groups *hv_dominator_groups_from_tree(const struct hv_spanning_tree *spanning,
                                                          const uint64_t *filter);

#endif
