#include "session/browser/path_search.h"

struct visit {
    uint32_t id;
    uint32_t successor; /* The queue index of the next closure towards the target. */
};

static bool is_ignored(const GArray *ignored, uint32_t source, uint32_t target)
{
    HV_EACH (const struct hv_edge_ids, edge, ignored)
        if (edge->source == source && edge->target == target)
            return true;
    return false;
}

/* What a static weak key retains is a root of the graph, but not of the live set. */
static bool is_start(const struct hv_browser_capture *capture, const uint64_t *starts, uint32_t id)
{
    const uint32_t *offsets = &capture->reverse_graph->offsets[id];
    return hv_set_has(capture->root_set, id) || offsets[0] == offsets[1] ||
           (starts && hv_set_has(starts, id));
}

/* Fills `queue` in breadth-first order. Returns whether its last element is a root or in the set
 * `starts`. That and `ignored` can be nullptr. */
static bool search_backwards(const struct hv_browser_capture *capture, uint32_t target,
                             const GArray *ignored, const uint64_t *starts, GArray *queue)
{
    const struct hv_reverse_graph *graph = capture->reverse_graph;
    g_autofree uint64_t *visited = hv_set_new(capture->scope->live);
    hv_set_add(visited, target);
    g_array_append_vals(queue, &(struct visit){target}, 1);
    if (is_start(capture, starts, target))
        return true;
    for (uint32_t next = 0; next < queue->len; next++) {
        uint32_t id = g_array_index(queue, struct visit, next).id;
        for (uint32_t edge = graph->offsets[id]; edge < graph->offsets[id + 1]; edge++) {
            uint32_t source = graph->sources[edge];
            if ((ignored && is_ignored(ignored, source, id)) || !hv_set_try_add(visited, source))
                continue;
            g_array_append_vals(queue, &(struct visit){source, next}, 1);
            if (is_start(capture, starts, source))
                return true;
        }
    }
    return false;
}

GArray *hv_path_search_find_ids(const struct hv_browser_capture *capture, uint32_t target,
                                const uint64_t *starts)
{
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(struct visit));
    if (!search_backwards(capture, target, nullptr, starts, queue))
        return ids;
    const struct visit *visits = (void *)queue->data;
    for (uint32_t index = queue->len - 1; index; index = visits[index].successor)
        g_array_append_vals(ids, &visits[index].id, 1);
    return g_array_append_vals(ids, &target, 1);
}

static uint32_t get_path_group(const struct hv_browser_capture *capture, uint32_t id)
{
    return capture->dominators->group_ids[hv_tree_get_index(capture->dominators->tree, id)];
}

/* `edge.source` is HV_NO_ID for a root. */
static struct hv_path_step make_step(const struct hv_browser_capture *capture,
                                     struct hv_edge_ids edge, GStringChunk *strings)
{
    struct hv_closure closure = hv_browser_capture_load_closure(capture, edge.target);
    struct hv_path_step step = {hv_label_make(capture->reader, &closure, strings), .count = 1,
                                .bytes = 8 * closure.size_words};
    if (edge.source != HV_NO_ID) {
        struct hv_closure referrer = hv_browser_capture_load_closure(capture, edge.source);
        const char *field = hv_closure_find_field_name(&referrer, closure.addr);
        step.field = (struct hv_referring_field){field, field && !g_ascii_isdigit(*field)};
    }
    return step;
}

const struct hv_root *hv_live_find_root(const struct hv_live *live, hv_addr addr)
{
    HV_EACH (const struct hv_root, root, live->roots)
        if (root->addr == addr)
            return root;
    return nullptr;
}

GArray *hv_path_search_run(const struct hv_browser_capture *capture, uint32_t target,
                           const GArray *ignored, struct hv_paths *paths)
{
    GArray *references = g_array_new(false, false, sizeof(struct hv_edge_ids));
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(struct visit));
    if (!search_backwards(capture, target, ignored, nullptr, queue))
        return references;

    /* Consecutive closures of one dominator group, such as a list's cells, are one step. */
    GArray *steps = g_array_new(false, false, sizeof(struct hv_path_step));
    const struct visit *visits = (void *)queue->data;
    struct hv_edge_ids edge = {.target = HV_NO_ID};
    for (uint32_t index = queue->len - 1; edge.target != target; index = visits[index].successor) {
        edge = (struct hv_edge_ids){edge.target, visits[index].id};
        if (steps->len && edge.target != target &&
            get_path_group(capture, edge.source) == get_path_group(capture, edge.target)) {
            g_array_index(steps, struct hv_path_step, steps->len - 1).count++;
            continue;
        }
        if (steps->len)
            g_array_append_val(references, edge);
        struct hv_path_step step = make_step(capture, edge, paths->strings);
        g_array_append_val(steps, step);
    }
    const struct hv_label *first = &g_array_index(steps, struct hv_path_step, 0).label;
    struct hv_path path = {.count = 1, .steps = steps};
    path.bytes = hv_path_get_target(&path)->bytes;
    path.root = hv_strings_move_into(
        paths->strings,
        hv_root_describe(hv_live_find_root(capture->scope->live, first->addr), first));
    g_array_append_val(paths->paths, path);
    paths->count++;
    paths->bytes += path.bytes;
    return references;
}
