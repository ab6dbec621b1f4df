/* Groups the nodes of a tree by the sequence of kinds on their paths, which reduces millions of
 * paths to a few.
 *
 * A path group is a node of a trie of kinds. A child with its parent's kind stays in the parent's
 * group, so a list of any length is one group. So is a recursion through several kinds, whose
 * groups are merged when it is detected. Every descendant of a node is in the node's group or in a
 * descendant of that group.
 *
 * Siblings that different record fields refer to are in different groups. The exception is the
 * fields through which a group recurses, such as the subtrees of a tree, which count as no field.
 */
#ifndef HV_ANALYSIS_GRAPH_PATH_GROUPING_H
#define HV_ANALYSIS_GRAPH_PATH_GROUPING_H

#include "base/base.h"

/** When a node of a kind joins the group of an ancestor. */
enum hv_merge_policy {
    HV_MERGE_PLAIN,     /**< A second occurrence on a path is a recursion. */
    HV_MERGE_CONTAINER, /**< Lists contain unrelated lists, so the kinds in between must repeat too.
                         */
    HV_MERGE_LAZY,   /**< Like a container, but it is the head of any recursion that includes it. */
    HV_MERGE_LINK,   /**< Joins its parent's group, unless that is the root. */
    HV_MERGE_HIDDEN, /**< Always joins its parent's group. */
    HV_MERGE_BARRIER, /**< Never joins a group, and no recursion passes through it. */
};

/** The kinds of one kind group are treated as one kind: the representative, `kind_group`. */
struct hv_merge_rule {
    enum hv_merge_policy policy;
    uint32_t kind_group;
    uint32_t host_kind_group; /**< Another kind group whose runs it continues; or `kind_group`. */
};

/** Field ids are chosen by the caller. 0 is no field. */
constexpr uint32_t HV_MAX_FIELD_ID = UINT16_MAX;

static constexpr uint32_t HV_PATH_GROUPING_CACHE_SIZE = 1 << 14;

/** Group 0 is the root, and a parent precedes its children. */
struct hv_path_group {
    uint32_t parent, kind_group;
    uint16_t field; /**< The field that refers to the nodes that start it. */
    bool separate;  /**< It was created for one node, whose siblings cannot join it. */
    bool merged;    /**< It has been merged into `parent`. */
};

struct hv_path_grouping {
    const struct hv_merge_rule *rules; /**< By kind. */
    GArray *groups;                    /**< struct hv_path_group */
    GHashTable *transitions;
    GHashTable *recursive_fields; /**< The set of (group, field) that have led back to the group. */
    struct hv_path_transition {
        uint32_t from, kind, to;
        uint16_t field;
        bool valid, joins;
    } cache[HV_PATH_GROUPING_CACHE_SIZE];
};

struct hv_path_grouping *hv_path_grouping_new(const struct hv_merge_rule *rules);
void hv_path_grouping_free(struct hv_path_grouping *grouping);
HV_DEFINE_AUTO(hv_path_grouping, hv_path_grouping_free)

uint32_t hv_path_grouping_get_group_slow(struct hv_path_grouping *grouping, uint32_t from,
                                         uint32_t kind, uint16_t field, bool is_separate);

HV_INLINE struct hv_path_transition *
hv_path_grouping_get_cache_entry(struct hv_path_grouping *grouping, uint32_t from, uint32_t kind,
                                 uint16_t field)
{
    return &grouping->cache[(from * 181 + field * 4099 + kind) % HV_PATH_GROUPING_CACHE_SIZE];
}

/** Returns the group of a node of `kind` that `field` refers to, and whose parent is in the group
 *  `from`. With `is_separate`, the node shares no group with its siblings. */
HV_INLINE uint32_t hv_path_grouping_get_group(struct hv_path_grouping *grouping, uint32_t from,
                                              uint32_t kind, uint16_t field, bool is_separate)
{
    const struct hv_path_transition *transition =
        hv_path_grouping_get_cache_entry(grouping, from, kind, field);
    if (G_LIKELY(transition->from == from && transition->kind == kind &&
                 transition->field == field)) {
        if (transition->joins)
            return from; /* Avoids a data dependency on the cache entry along a run. */
        if (transition->valid && !is_separate)
            return transition->to;
    }
    return hv_path_grouping_get_group_slow(grouping, from, kind, field, is_separate);
}

/** Returns the groups that remain after merging, as a new array of `struct hv_path_group`.
 *  `*final_ids` is a new array that maps each result of hv_path_grouping_get_group() to an index
 *  into it. */
GArray *hv_path_grouping_finish(const struct hv_path_grouping *grouping, uint32_t **final_ids);

#endif
