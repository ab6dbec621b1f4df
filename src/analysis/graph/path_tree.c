#include "analysis/graph/path_tree.h"

struct annotation_pass {
    const struct hv_spanning_tree *spanning;
    const uint64_t *targets;
    struct hv_field_marker marker;
};

static void annotate_slice(void *data, struct hv_pass pass)
{
    const struct annotation_pass *annotation_pass = data;
    const struct hv_spanning_tree spanning = *annotation_pass->spanning;
    const uint64_t *targets = annotation_pass->targets;
    const struct hv_live live = *pass.slice.live; /* Local copies stay in registers. */
    const struct hv_tree tree = *spanning.tree;
    pass.slice.live = &live;
    struct hv_field_batch batch = {&annotation_pass->marker, pass.worker};
    uint32_t id;
    for (struct hv_closure closure; hv_pass_next(&pass, &id, &closure);) {
        uint32_t index = hv_tree_get_index(&tree, id);
        if (!index)
            continue;
        struct hv_tree_node node = {id, hv_spanning_tree_find_kind(&spanning, id, &closure),
                                    hv_set_has(targets, id)};
        /* An assignment would read the bit fields first, causing two faults for each page. */
        memcpy(&spanning.nodes[index], &node, sizeof node);
        hv_field_batch_add(&batch, &closure, index);
    }
    hv_field_batch_flush(&batch);
}

/* Fills in `nodes`, and stores each node's field mark in `group_ids`. */
static struct hv_error *annotate_nodes(const struct hv_spanning_tree *spanning,
                                       const uint64_t *targets, const uint64_t *retainers)
{
    const struct hv_scope *scope = spanning->scope;
    struct annotation_pass pass = {spanning, targets};
    hv_field_marker_init(&pass.marker, spanning->fields, scope, spanning->tree,
                         spanning->group_ids);
    struct hv_scope retainer_scope = {scope->heap, scope->live, true, (uint64_t *)retainers};
    struct hv_error *error = hv_pass_run(&retainer_scope, "naming fields", annotate_slice, &pass);
    hv_field_marker_finish(&pass.marker);
    return error;
}

static void select_ancestors(const struct hv_spanning_tree *spanning)
{
    struct hv_tree_node *nodes = spanning->nodes;
    const uint32_t *parents = spanning->tree->parents;
    for (uint32_t index = spanning->tree->count - 1; index > 0; index--)
        if (nodes[index].selected && !nodes[parents[index]].selected)
            nodes[parents[index]].selected = true;
}

struct hv_error *hv_path_tree_new(const struct hv_scope *scope, const struct hv_kinds *kinds,
                                  struct hv_tree *tree, const uint64_t *targets,
                                  const uint64_t *retainers, struct hv_spanning_tree **out)
{
    HV_AUTO(hv_tree) owned = tree;
    HV_AUTO(hv_spanning_tree) spanning = nullptr;
    HV_TRY(hv_spanning_tree_new(scope, kinds, &spanning));
    spanning->tree = g_steal_pointer(&owned);
    HV_TRY(hv_graph_allocate_array(tree->count, sizeof *spanning->nodes, 0, &spanning->nodes));
    HV_TRY(hv_graph_allocate_array(tree->count, sizeof *spanning->group_ids,
                                   scope->heap->worker_count, &spanning->group_ids));
    HV_TRY(annotate_nodes(spanning, targets, retainers));
    select_ancestors(spanning);
    HV_TRY(hv_spanning_tree_group_paths(spanning, UINT64_MAX, true));
    *out = g_steal_pointer(&spanning);
    return nullptr;
}
