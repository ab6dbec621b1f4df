#include "analysis/retention/entry_counts.h"

#include "analysis/graph/tree_edges.h"
#include "ghc/containers/container.h"
#include "ghc/types/boxed_field.h"
#include "ghc/types/layouts.h"

#include <stdckdint.h>

/** A group with more containers is not counted, as that would add a pass over most of the heap. */
static constexpr uint32_t MAX_CONTAINER_COUNT = 1000;
/** A traversal can read one closure for each n bytes that the container retains, plus the minimum.
 *  Containers that share a spine would otherwise take quadratic time. */
static constexpr uint64_t BYTES_PER_READ = 4;
static constexpr uint64_t MIN_READ_COUNT = 1000;

/* The storage of an array or vector, which has no constructor if a record field unpacks it. */
static bool is_array_storage(const struct hv_info *info)
{
    return info->class == HV_CLASS_ARRAY || info->class == HV_CLASS_BYTES;
}

/* Matches the container that is unpacked into the field of `edge`. `out` borrows `words`. */
static bool match_unpacked(const struct hv_container_reader *reader,
                           const struct hv_tree_edge *edge,
                           uint64_t words[static HV_MAX_BOXED_WORDS], struct hv_container *out)
{
    const struct hv_constructor_layout *layout =
        edge->status == HV_TREE_EDGE_FOUND ? hv_info_get_layout(edge->parent.info) : nullptr;
    const struct hv_field *field =
        layout ? hv_constructor_layout_find_pointer_field(layout, edge->pointer_index) : nullptr;
    return field && hv_field_match_container(reader, field, hv_closure_get_payload(&edge->parent),
                                             words, out);
}

/* Adds the container at tree index `head` to the group's count. Returns false if the result would
 * not be exact. */
static bool add_container(const struct hv_spanning_tree *spanning, struct hv_dominator_group *group,
                          uint32_t head)
{
    struct hv_tree_edge edge = hv_tree_edge_find(spanning, head);
    /* A head that its dominator does not refer to can be a shared subtree of other heads. */
    if (group->head_count > 1 && edge.status != HV_TREE_EDGE_FOUND && edge.parent.info)
        return false;
    uint64_t max_closure_count = spanning->weights[head] / BYTES_PER_READ + MIN_READ_COUNT;
    struct hv_container_reader reader = {spanning->reader, max_closure_count};
    uint64_t words[HV_MAX_BOXED_WORDS];
    struct hv_container container;
    if (is_array_storage(group->example.info)
            ? !match_unpacked(&reader, &edge, words, &container)
            : !hv_container_match(&reader, edge.child, &container))
        return false;
    struct hv_container_result result = hv_container_count(&reader, &container);
    return result.status == HV_CONTAINER_COMPLETE &&
           !ckd_add(&group->entry_count, group->entry_count, result.entry_count);
}

void hv_dominator_groups_count_entries(struct hv_dominator_groups *groups,
                                       const struct hv_spanning_tree *spanning)
{
    /* By path group: the dominator group that is being counted, or nullptr. */
    g_autofree struct hv_dominator_group **pending =
        g_new0(struct hv_dominator_group *, groups->count);
    g_autoptr(GArray) ranges = hv_extents_new();
    for (uint32_t i = 1; i < groups->count; i++) {
        struct hv_dominator_group *group = &groups->groups[i];
        const struct hv_info *info = group->example.info;
        if (group->head_count <= MAX_CONTAINER_COUNT &&
            (is_array_storage(info) || hv_info_is_container(info))) {
            group->entry_count = 0;
            if (group->head_count > 1) {
                pending[group->path_group] = group;
                hv_dominator_group_add_range(group, ranges);
            } else if (!add_container(spanning, group, group->first_index)) {
                group->entry_count = HV_NO_NUMBER;
            }
        }
    }
    hv_extents_merge(ranges);
    const uint32_t *parents = spanning->tree->parents, *group_ids = spanning->group_ids;
    HV_EACH (const struct hv_extent, range, ranges) {
        for (uint32_t index = range->start, end = range->end; index < end; index++) {
            uint32_t path_group = group_ids[index];
            if (pending[path_group] && group_ids[parents[index]] != path_group &&
                !add_container(spanning, pending[path_group], index))
                g_steal_pointer(&pending[path_group])->entry_count = HV_NO_NUMBER;
        }
    }
}
