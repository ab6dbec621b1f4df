/* A spanning tree of the heap graph, annotated with the kind and the path group of each closure.
 * path_tree.h and dominator_tree.h create one. */
#ifndef HV_ANALYSIS_GRAPH_SPANNING_TREE_H
#define HV_ANALYSIS_GRAPH_SPANNING_TREE_H

#include "analysis/common/label.h"
#include "analysis/graph/graph.h"
#include "analysis/graph/path_grouping.h"
#include "analysis/graph/record_fields.h"
#include "base/limits.h"

/** An edge of the graph whose source is not its target's parent. Both are tree indices. */
struct hv_cross_edge {
    uint32_t source, target;
};

struct hv_spanning_tree {
    const struct hv_scope *scope;
    const struct hv_kinds *kinds;
    uint32_t heap_count;  /**< That of the live set. */
    uint32_t caf_kind;    /**< The kind of every evaluated CAF. */
    uint32_t static_kind; /**< The kind of other static closures, unless they are in scope. */
    struct hv_reader *reader;
    struct hv_record_fields *fields;
    struct hv_tree *tree;
    struct hv_tree_node *nodes; /**< By tree index. */
    /** By tree index: the subtree size in bytes, including the C allocations that its closures own.
     *  nullptr in a path tree. */
    uint64_t *weights;
    uint32_t *group_ids; /**< By tree index; 0 for a node that is not selected. */
    GArray *groups;      /**< struct hv_path_group */
    /** In a dominator tree: all `struct hv_cross_edge`, in no order. */
    struct hv_graph_vector cross_edges[HV_MAX_WORKERS];

    grefcount references;
};

/** Creates a spanning tree that has no `tree`, arrays or groups yet. Borrows the arguments. */
[[nodiscard]] struct hv_error *hv_spanning_tree_new(const struct hv_scope *scope,
                                                    const struct hv_kinds *kinds,
                                                    struct hv_spanning_tree **out);
struct hv_spanning_tree *hv_spanning_tree_ref(struct hv_spanning_tree *spanning);
void hv_spanning_tree_unref(struct hv_spanning_tree *spanning);
HV_DEFINE_AUTO(hv_spanning_tree, hv_spanning_tree_unref)

/** Replaces the field mark of each node in `group_ids` with its group.
 *
 *  A separate node shares no group with its siblings. Those are the nodes whose weight is at least
 *  `min_separate_weight`, and roots named by the user. With `separate_code` CAFs are separate too,
 *  and other static closures get groups. */
[[nodiscard]] struct hv_error *hv_spanning_tree_group_paths(struct hv_spanning_tree *spanning,
                                                            uint64_t min_separate_weight,
                                                            bool separate_code);

/** Returns the kind of the node for `closure`, whose id is `id`. */
HV_INLINE uint32_t hv_spanning_tree_find_kind(const struct hv_spanning_tree *spanning, uint32_t id,
                                              const struct hv_closure *closure)
{
    uint32_t kind = hv_kinds_lookup(spanning->kinds, closure);
    bool is_static = G_UNLIKELY(id >= spanning->heap_count);
    if (is_static && closure->info->record.type == HV_IND_STATIC)
        return spanning->caf_kind;
    return (is_static && !spanning->scope->statics) || G_UNLIKELY(kind == HV_NO_KIND)
               ? spanning->static_kind
               : kind;
}

/** Returns whether the node at `index` contributes to counts and sizes. */
static inline bool hv_spanning_tree_is_counted(const struct hv_spanning_tree *spanning,
                                               uint32_t index)
{
    return spanning->nodes[index].id < spanning->heap_count || spanning->scope->statics;
}

/** Returns the class of `kind`; HV_CLASS_RUNTIME for `caf_kind` and `static_kind`. */
static inline enum hv_class hv_spanning_tree_get_class(const struct hv_spanning_tree *spanning,
                                                       uint32_t kind)
{
    return kind < spanning->kinds->count ? spanning->kinds->kinds[kind].info->class
                                         : HV_CLASS_RUNTIME;
}

/** Returns the tree index of the heap closure at `addr`, or 0 if the tree does not have it. */
static inline uint32_t hv_spanning_tree_find_heap_closure(const struct hv_spanning_tree *spanning,
                                                          hv_addr addr)
{
    uint32_t id = hv_live_get_heap_id(spanning->scope->live, addr);
    return id == HV_NO_ID ? 0 : hv_tree_get_index(spanning->tree, id);
}

struct hv_closure hv_spanning_tree_load_closure(const struct hv_spanning_tree *spanning,
                                                uint32_t index);

struct hv_label hv_spanning_tree_make_label(const struct hv_spanning_tree *spanning, uint32_t index,
                                            GStringChunk *strings);

#endif
