/* Shortest paths from the roots to a set of target closures. Targets of one kind in one path group
 * form a cluster, which is represented by its shortest path. */
#ifndef HV_ANALYSIS_RETENTION_RETAINER_PATHS_H
#define HV_ANALYSIS_RETENTION_RETAINER_PATHS_H

#include "analysis/graph/spanning_tree.h"

/** A run of consecutive closures in one path group, represented by the first. */
struct hv_path_step {
    struct hv_label label;
    uint32_t count;  /**< The closures in the run, excluding indirections. */
    uint64_t bytes;  /**< The size of the first closure. */
    const char *via; /**< How the previous step refers to it; nullptr for an ordinary pointer. */
    const struct hv_origin *frame;   /**< The origin of the referring stack frame, or nullptr. */
    struct hv_referring_field field; /**< The field that refers to the first closure. */
};

struct hv_path {
    uint64_t count, bytes; /**< Of the cluster's targets. */
    const char *root;      /**< "thread 4", "stable pointer sp:23". */
    GArray *steps;         /**< struct hv_path_step. The last contains only the target. */
};

struct hv_paths {
    GArray *paths; /**< struct hv_path, by descending `bytes`. */
    size_t omitted_count;
    uint64_t count, bytes; /**< Of all the targets. */
    GStringChunk *strings;
};

struct hv_path_query {
    const uint64_t *targets; /**< A set of ids. */
    /** A set of ids, or nullptr. A root in this set starts paths only to closures that no other
     *  root reaches. */
    const uint64_t *fallback_roots;
    bool per_target; /**< Disables clustering: each target has its own path. */
    size_t max_paths;
    /** From hv_dominator_tree_find_retainers(), or nullptr. The search is confined to this set of
     *  ids, with the same result. */
    const uint64_t *retainers;
};

[[nodiscard]] struct hv_error *hv_paths_find(const struct hv_scope *scope,
                                             const struct hv_path_query *query,
                                             struct hv_paths **out);
void hv_paths_free(struct hv_paths *paths);
HV_DEFINE_AUTO(hv_paths, hv_paths_free)

/** Returns a new string for a path's `root`. `label` is of the root's closure. `root` is nullptr
 * for a closure that only a static weak key retains. */
char *hv_root_describe(const struct hv_root *root, const struct hv_label *label);

/** Returns an empty array of `struct hv_path` that releases the steps of its elements. */
GArray *hv_path_array_new(void);

static inline const struct hv_path_step *hv_path_get_target(const struct hv_path *path)
{
    return &g_array_index(path->steps, struct hv_path_step, path->steps->len - 1);
}

/** Returns the step's key with the field that refers to it directly, as a new string. */
static inline char *hv_path_step_format_key(const struct hv_path_step *step)
{
    return hv_referring_field_prefix_key(hv_referring_field_get_direct(step->field),
                                         step->label.key);
}

#endif
