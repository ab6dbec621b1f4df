/* Detects finished threads that their ThreadIds keep, unless those are part of another suspect. */
#include "analysis/report/detectors/holder.h"
#include "analysis/report/detectors/user_code.h"
#include "analysis/waits/wait_graph.h"

static constexpr uint64_t MIN_THREAD_COUNT = 300;
/** The most closures from a stack frame to a thread: a handler, an Async and a ThreadId. */
static constexpr unsigned MAX_WRAPPER_COUNT = 4;

/* Returns, by path group, whether its closures belong to a suspect. */
static bool *find_reported_groups(const struct hv_detector_context *context, const bool *explained)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    bool *is_reported = g_new0(bool, context->groups->count);
    for (uint32_t i = 1; i < context->groups->count; i++) {
        const struct hv_label *example = &groups[i].example;
        is_reported[groups[i].path_group] =
            explained[i] || is_reported[groups[groups[i].parent].path_group] ||
            (example->info->record.type == HV_TSO &&
             hv_set_has(context->suspect_threads,
                        hv_live_get_id(context->tree->scope->live, example->addr)));
    }
    return is_reported;
}

/* Returns the stack chunk whose frames keep `thread`, or 0. */
static hv_addr find_holding_stack(const struct hv_detector_context *context, hv_addr thread)
{
    const struct hv_spanning_tree *spanning = context->tree;
    uint32_t index = hv_detector_get_tree_index(context, thread);
    for (unsigned i = 0; i < MAX_WRAPPER_COUNT && (index = spanning->tree->parents[index]); i++) {
        struct hv_closure holder = hv_spanning_tree_load_closure(spanning, index);
        if (holder.info->record.type == HV_STACK)
            return holder.addr;
    }
    return 0;
}

static void report_threads(struct hv_detector_context *context, hv_addr example,
                           const struct hv_counter *total)
{
    const char *container =
        hv_detector_format_container(context, hv_detector_find_group(context, example));
    hv_addr stack = container ? 0 : find_holding_stack(context, example);
    struct hv_suspect *suspect =
        hv_detector_add_suspect(context, "finished_threads", example, total->count, total->bytes);
    if (stack)
        suspect->origin = hv_find_user_code_in_chunk(context->tree->reader, stack);
    suspect->summary = hv_detector_format(context, "%s finished threads hold %s",
                                          hv_detector_format_count(context, total->count),
                                          hv_detector_format_bytes(context, total->bytes));
    const char *cure =
        stack
            ? "These are in the frames of a loop that recurses inside withAsync or bracket. Move "
              "the recursive call outside it."
            : hv_detector_format(context,
                                 "Remove it from %s when the thread ends, as with forkFinally, or "
                                 "store the result of mkWeakThreadId.",
                                 container ? container : "its holder");
    suspect->advice = hv_detector_format(
        context, "A ThreadId or an Async keeps its thread and stack after the thread has ended. %s",
        cure);
}

void hv_detect_finished_threads(struct hv_detector_context *context,
                                const struct hv_wait_graph *graph, const bool *explained)
{
    if (graph->threads->len < MIN_THREAD_COUNT)
        return;
    const struct hv_spanning_tree *spanning = context->tree;
    g_autofree bool *is_reported = find_reported_groups(context, explained);
    g_autofree uint32_t *counts = g_new0(uint32_t, context->groups->count); /* By path group. */
    struct hv_counter total = {};
    uint32_t max_count = 0;
    hv_addr example = 0; /* From the group that has the most. */
    HV_EACH (const struct hv_thread_wait, wait, graph->threads) {
        uint32_t index =
            wait->thread.finished ? hv_detector_get_tree_index(context, wait->addr) : 0;
        uint32_t group = spanning->group_ids[index];
        if (!index || is_reported[group])
            continue;
        hv_counter_add(&total, wait->addr, spanning->weights[index]);
        if (++counts[group] > max_count) {
            max_count = counts[group];
            example = wait->addr;
        }
    }
    if (hv_detector_is_numerous(context, &total, MIN_THREAD_COUNT))
        report_threads(context, example, &total);
}
