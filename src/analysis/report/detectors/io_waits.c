/* Detects timers and descriptor waits that are registered with the IO manager and never cancelled.
 */
#include "analysis/report/detectors/holder.h"
#include "analysis/report/detectors/user_code.h"
#include "analysis/waits/wait_graph.h"

static constexpr uint64_t MIN_IO_WAIT_COUNT = 1000;

static const char *get_io_wait_advice(const struct hv_io_wait *wait)
{
    if (wait->descriptor != HV_NO_DESCRIPTOR)
        return wait->variable ? "threadWaitReadSTM and threadWaitWriteSTM also return an action "
                                "that cancels the wait. Run it on every path, in a bracket."
                              : "Each registerFd needs its unregisterFd.";
    return wait->variable ? "registerDelay cannot be cancelled: its timer stays until it expires. "
                            "Use timeout, or registerTimeout with unregisterTimeout."
                          : "A timer keeps its callback until it expires. Call unregisterTimeout "
                            "when it is no longer needed, or move one timer with updateTimeout.";
}

static void detect_abandoned(struct hv_detector_context *context, const struct hv_wait_graph *graph,
                             bool are_timers, bool *explained)
{
    g_autoptr(GPtrArray) abandoned = g_ptr_array_new();
    struct hv_counter total = {};
    HV_EACH (struct hv_io_wait, wait, graph->io_waits) {
        const struct hv_thread_wait *timed = hv_wait_graph_find_thread(graph, wait->timed_thread);
        struct hv_closure closure;
        if ((wait->descriptor == HV_NO_DESCRIPTOR) != are_timers || wait->waiter ||
            (timed && !timed->thread.finished) ||
            hv_closure_load(context->tree->reader, wait->addr, &closure) != HV_DECODE_OK)
            continue;
        g_ptr_array_add(abandoned, wait);
        hv_counter_add(&total, wait->addr,
                       8 * closure.size_words +
                           hv_detector_get_retained_bytes(context, wait->callback));
    }
    if (!hv_detector_is_numerous(context, &total, MIN_IO_WAIT_COUNT))
        return;
    const struct hv_io_wait *example = abandoned->pdata[abandoned->len / 2];
    struct hv_suspect *suspect =
        hv_detector_add_suspect(context, "io_waits", example->addr, total.count, total.bytes);
    uint32_t group = hv_detector_find_group(context, example->addr);
    explained[group] = true;
    suspect->contents = hv_detector_format_contents(context, group);
    suspect->nearby_code = hv_find_user_code_near(context->tree->reader, example->callback);
    suspect->summary = hv_detector_format(
        context, "%s %s, registered with the IO manager and awaited by no thread, hold %s",
        hv_detector_format_count(context, total.count),
        are_timers ? "timers"
                   : hv_detector_format(context, "waits on descriptors such as %" PRId32,
                                        example->descriptor),
        hv_detector_format_bytes(context, total.bytes));
    suspect->advice = get_io_wait_advice(example);
}

void hv_detect_io_waits(struct hv_detector_context *context, const struct hv_wait_graph *graph,
                        bool *explained)
{
    detect_abandoned(context, graph, true, explained);
    detect_abandoned(context, graph, false, explained);
}
