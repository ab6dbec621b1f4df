#include "analysis/graph/tree_edges.h"

#include "ghc/closure/variable.h"
#include "ghc/types/layouts.h"

static constexpr uint64_t MAX_SEARCHED_ARRAY_WORDS = 2048;
/** The most indirections, boxes and variables between a field and a value that it names. */
static constexpr unsigned MAX_TRANSPARENT_COUNT = 16;

static void match_pointer(void *data, enum hv_pointer_kind pointer_kind, const uint64_t *slots,
                          size_t count, const struct hv_info *frame)
{
    struct hv_tree_edge *edge = data;
    if (pointer_kind == HV_POINTER_WEAK_KEY || pointer_kind == HV_POINTER_WEAK_VALUE)
        return;
    for (size_t i = 0; i < count && edge->status != HV_TREE_EDGE_FOUND; i++)
        if (hv_untag(slots[i]) == edge->child)
            *edge = (struct hv_tree_edge){
                HV_TREE_EDGE_FOUND, edge->parent, edge->child, pointer_kind, i, frame};
}

struct hv_tree_edge hv_tree_edge_find(const struct hv_spanning_tree *spanning, uint32_t index)
{
    struct hv_tree_edge edge = {
        .child = hv_live_get_addr(spanning->scope->live, spanning->nodes[index].id)};
    if (!spanning->tree->parents[index])
        return edge;
    edge.parent = hv_spanning_tree_load_closure(spanning, spanning->tree->parents[index]);
    if (edge.parent.info->class == HV_CLASS_ARRAY &&
        edge.parent.size_words > MAX_SEARCHED_ARRAY_WORDS)
        edge.status = HV_TREE_EDGE_NOT_SEARCHED;
    else
        hv_closure_visit_pointers(spanning->reader, &edge.parent, match_pointer, &edge);
    return edge;
}

/* Returns the field of the group that the node at `index` starts, or nullptr. */
static const char *get_group_field(const struct hv_spanning_tree *spanning, uint32_t index)
{
    uint32_t group = spanning->group_ids[index];
    if (group == spanning->group_ids[spanning->tree->parents[index]])
        return nullptr;
    return spanning->fields->names
        ->pdata[g_array_index(spanning->groups, struct hv_path_group, group).field];
}

struct hv_referring_field hv_tree_edge_find_field(const struct hv_spanning_tree *spanning,
                                                  uint32_t index)
{
    bool is_inherited = false;
    for (unsigned i = 0; i <= MAX_TRANSPARENT_COUNT; i++, index = spanning->tree->parents[index]) {
        const char *group_field = get_group_field(spanning, index);
        struct hv_tree_edge edge = hv_tree_edge_find(spanning, index);
        const struct hv_info *info = edge.status == HV_TREE_EDGE_FOUND ? edge.parent.info : nullptr;
        if (group_field && info && hv_info_has_fields(info))
            hv_program_report_unknown_layout(spanning->reader->program, info);
        if (group_field)
            return (struct hv_referring_field){group_field, true, is_inherited};
        if (!info)
            break;
        if (hv_info_has_fields(info) && !hv_info_is_variable_box(info))
            return (struct hv_referring_field){hv_info_get_field_name(info, edge.pointer_index),
                                               .is_inherited = is_inherited};
        if (info->class == HV_CLASS_INDIRECTION)
            continue;
        bool is_variable = hv_info_is_variable(info) || hv_info_is_variable_box(info);
        if (!is_variable || hv_variable_get_contents(&edge.parent) != edge.child)
            break;
        is_inherited = true;
    }
    return (struct hv_referring_field){};
}
