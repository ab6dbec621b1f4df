#include "analysis/graph/spanning_tree.h"

#include "analysis/graph/merge_rules.h"
#include "base/page_allocator.h"

static bool has_named_roots(const struct hv_live *live)
{
    return live->roots->len && g_array_index(live->roots, struct hv_root, 0).kind == HV_ROOT_NAMED;
}

/* Threads and closures often share a variable or a large value with the record that declares it.
 * Such a node keeps the record's label. Other shared nodes do not, or rows would multiply. */
static bool can_take_any_label(const struct hv_spanning_tree *spanning, uint32_t kind,
                               bool is_separate)
{
    return is_separate ||
           (kind < spanning->kinds->count &&
            spanning->fields->by_info[spanning->kinds->kinds[kind].info->index].is_variable);
}

struct hv_error *hv_spanning_tree_group_paths(struct hv_spanning_tree *spanning,
                                              uint64_t min_separate_weight, bool separate_code)
{
    const uint32_t count = spanning->tree->count, *parents = spanning->tree->parents;
    uint32_t *group_ids = spanning->group_ids;
    const uint64_t *weights = spanning->weights;
    g_autofree struct hv_merge_rule *rules = hv_merge_rules_new(spanning, separate_code);
    HV_AUTO(hv_path_grouping) grouping = hv_path_grouping_new(rules);
    const struct hv_tree_node *nodes = spanning->nodes;
    const struct hv_monitor *monitor = &spanning->scope->heap->monitor;
    uint32_t separate_kind = separate_code ? spanning->caf_kind : HV_NO_KIND;
    bool are_roots_named = has_named_roots(spanning->scope->live);

    for (uint32_t index = 1; index < count; index++) {
        HV_TRY(hv_graph_report_progress(monitor, "grouping paths", index, count));
        struct hv_tree_node node = nodes[index];
        uint32_t mark = group_ids[index];
        if (!node.selected) {
            group_ids[index] = 0;
            continue;
        }
        bool is_separate = (weights && weights[index] >= min_separate_weight) ||
                           node.kind == separate_kind || (are_roots_named && parents[index] == 0);
        if (G_UNLIKELY((mark & (HV_FIELD_MARK_LABEL | HV_FIELD_MARK_PARENT)) ==
                       HV_FIELD_MARK_LABEL) &&
            !can_take_any_label(spanning, node.kind, is_separate))
            mark = 0;
        group_ids[index] = hv_path_grouping_get_group(
            grouping, group_ids[parents[index]], node.kind, mark & HV_MAX_FIELD_ID, is_separate);
    }

    g_autofree uint32_t *final_ids = nullptr;
    spanning->groups = hv_path_grouping_finish(grouping, &final_ids);
    for (uint32_t index = 1; spanning->groups->len < grouping->groups->len && index < count;
         index++)
        group_ids[index] = final_ids[group_ids[index]];
    return nullptr;
}

struct hv_error *hv_spanning_tree_new(const struct hv_scope *scope, const struct hv_kinds *kinds,

                                      struct hv_spanning_tree **out)
{
    HV_AUTO(hv_spanning_tree) spanning = g_new(struct hv_spanning_tree, 1);
    *spanning = (struct hv_spanning_tree){
        .scope = scope,
        .kinds = kinds,
        .heap_count = scope->live->heap_count,
        .caf_kind = kinds->count,
        .static_kind = kinds->count + 1,
        .reader = hv_reader_new(scope->live->program),
    };
    g_ref_count_init(&spanning->references);
    HV_TRY(hv_record_fields_new(scope->live->program, &spanning->fields));
    *out = g_steal_pointer(&spanning);
    return nullptr;
}

struct hv_spanning_tree *hv_spanning_tree_ref(struct hv_spanning_tree *spanning)
{
    g_ref_count_inc(&spanning->references);
    return spanning;
}

void hv_spanning_tree_unref(struct hv_spanning_tree *spanning)
{
    if (!spanning || !g_ref_count_dec(&spanning->references))
        return;
    g_free(spanning->reader);
    hv_record_fields_free(spanning->fields);
    hv_tree_free(spanning->tree);
    hv_pages_free(spanning->nodes);
    hv_pages_free(spanning->weights);
    hv_pages_free(spanning->group_ids);
    g_clear_pointer(&spanning->groups, g_array_unref);
    for (unsigned i = 0; i < HV_MAX_WORKERS; i++)
        hv_graph_vector_clear(&spanning->cross_edges[i]);
    g_free(spanning);
}

struct hv_closure hv_spanning_tree_load_closure(const struct hv_spanning_tree *spanning,
                                                uint32_t index)
{
    struct hv_closure closure;
    hv_addr addr = hv_live_get_addr(spanning->scope->live, spanning->nodes[index].id);
    enum hv_decode_status status = hv_closure_load(spanning->reader, addr, &closure);
    g_assert(status == HV_DECODE_OK); /* Every live closure decodes. */
    return closure;
}

struct hv_label hv_spanning_tree_make_label(const struct hv_spanning_tree *spanning, uint32_t index,
                                            GStringChunk *strings)
{
    struct hv_closure closure = hv_spanning_tree_load_closure(spanning, index);
    return hv_label_make(spanning->reader, &closure, strings);
}
