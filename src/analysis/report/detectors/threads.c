/* Detects deadlocks, and large numbers of threads that are blocked at one wait site. */
#include "analysis/common/wait_site.h"
#include "analysis/report/detectors/holder.h"
#include "analysis/report/detectors/user_code.h"
#include "analysis/waits/wait_graph.h"

/** More than a typical worker pool has. */
static constexpr uint64_t MIN_THREAD_COUNT = 300;

/* The source of such a suspect is where the thread waits. */
static struct hv_suspect *add_thread_suspect(struct hv_detector_context *context, const char *kind,
                                             const struct hv_thread_wait *example,
                                             const struct hv_counter *counter)
{
    struct hv_suspect *suspect =
        hv_detector_add_suspect(context, kind, example->addr, counter->count, counter->bytes);
    const struct hv_origin *wait_site =
        hv_find_user_code_in_chunk(context->tree->reader, example->thread.stack);
    suspect->origin = wait_site ? wait_site : suspect->origin;
    return suspect;
}

/* Deadlocks */

static const char *get_deadlock_advice(const struct hv_deadlock *deadlock)
{
    if (deadlock->kind == HV_DEADLOCK_DESCRIPTOR)
        return "If a thread that waits for the lock is the one that would use the other end of the "
               "descriptor, neither can continue. Release the lock before the I/O, or give each "
               "end a lock of its own.";
    if (deadlock->waiter == deadlock->first)
        return "An MVar is not reentrant: code inside withMVar or modifyMVar must not take the "
               "same MVar. Pass it the value instead.";
    return "Each of them can be unblocked only by the next. Take the MVars in one order in every "
           "thread, or replace them with TVars and one transaction.";
}

/* Deadlocks at one wait site are one suspect. They have no minimum size. */
static void detect_deadlocks(struct hv_detector_context *context, const struct hv_wait_graph *graph)
{
    const struct hv_deadlock *deadlocks = (void *)graph->deadlocks->data;
    struct hv_counter_table *sites = hv_counter_table_new(1, 0);
    HV_EACH (const struct hv_thread_wait, wait, graph->threads) {
        if (!wait->deadlock_number)
            continue;
        const struct hv_thread *first = &deadlocks[wait->deadlock_number - 1].first->thread;
        hv_counter_add(
            hv_counter_table_get(sites, 0, hv_thread_hash_wait_site(context->tree->reader, first)),
            wait->deadlock_number - 1, hv_detector_get_retained_bytes(context, wait->addr));
    }
    g_autoptr(GArray) entries = hv_counter_table_finish(sites, 1);
    HV_EACH (const struct hv_counter_entry, entry, entries) {
        const struct hv_deadlock *deadlock = &deadlocks[entry->counter.example];
        struct hv_suspect *suspect =
            add_thread_suspect(context, "deadlock", deadlock->first, &entry->counter);
        g_autofree char *description = hv_deadlock_format(deadlock);
        suspect->summary =
            hv_detector_format(context, "a deadlock: %s; %s blocked %s %s", description,
                               hv_detector_format_count(context, suspect->count),
                               suspect->count == 1 ? "thread holds" : "threads hold",
                               hv_detector_format_bytes(context, suspect->bytes));
        suspect->advice = get_deadlock_advice(deadlock);
    }
}

/* Blocked threads */

static const char *format_blocked_advice(const struct hv_detector_context *context,
                                         const struct hv_thread_wait *wait)
{
    if (wait->thread.why_blocked == HV_BLOCKED_ON_DELAY)
        return "A thread in threadDelay is never collected, even if what it serves is gone. End it "
               "along with whatever forked it: use withAsync, or killThread in a bracket.";
    if (wait->thread.descriptor != HV_NO_DESCRIPTOR)
        return hv_detector_format(
            context,
            "A thread that waits on a descriptor stays until the peer responds or closes it. %s",
            wait->has_timeout ? "Shorten the timeout, or limit the number of connections."
                              : "Give the wait a timeout, and close the descriptor in a bracket.");
    if (wait->waits_for)
        return hv_detector_format(context,
                                  "Thread %" PRIu64 " waits for thread %" PRIu64 ", which is %s. "
                                  "Find out why that one does not finish, or fork fewer threads.",
                                  wait->thread.id, wait->waits_for->thread.id,
                                  hv_thread_describe_state(&wait->waits_for->thread));
    return hv_detector_format(
        context,
        "A blocked thread and its stack stay for as long as anything could wake it. %s, or end the "
        "thread along with whatever forked it.",
        wait->has_timeout ? "Shorten the timeout" : "Give the wait a timeout");
}

static void report_blocked_threads(struct hv_detector_context *context,
                                   const struct hv_thread_wait *example,
                                   const struct hv_counter *counter)
{
    struct hv_suspect *suspect = add_thread_suspect(context, "threads", example, counter);
    const char *descriptor = example->thread.descriptor == HV_NO_DESCRIPTOR
                                 ? ""
                                 : hv_detector_format(context, " (one on descriptor %" PRId32 ")",
                                                      example->thread.descriptor);
    suspect->summary = hv_detector_format(context, "%s threads, all %s at one place%s, hold %s",
                                          hv_detector_format_count(context, counter->count),
                                          hv_thread_describe_state(&example->thread), descriptor,
                                          hv_detector_format_bytes(context, counter->bytes));
    suspect->advice = format_blocked_advice(context, example);
}

static void detect_blocked_threads(struct hv_detector_context *context,
                                   const struct hv_wait_graph *graph)
{
    const struct hv_thread_wait *waits = (void *)graph->threads->data;
    g_autofree uint64_t *hashes = g_new(uint64_t, graph->threads->len);
    struct hv_counter_table *sites = hv_counter_table_new(1, 0);
    for (unsigned i = 0; i < graph->threads->len; i++) {
        hashes[i] = waits[i].deadlock_number
                        ? 0
                        : hv_thread_hash_wait_site(context->tree->reader, &waits[i].thread);
        if (hashes[i])
            hv_counter_add(hv_counter_table_get(sites, 0, hashes[i]), i,
                           hv_detector_get_retained_bytes(context, waits[i].addr));
    }
    for (unsigned i = 0; i < graph->threads->len; i++)
        if (hashes[i] && hv_detector_is_numerous(context, hv_counter_table_get(sites, 0, hashes[i]),
                                                 MIN_THREAD_COUNT))
            hv_set_add(context->suspect_threads,
                       hv_live_get_id(context->tree->scope->live, waits[i].addr));
    g_autoptr(GArray) entries = hv_counter_table_finish(sites, 1);
    HV_EACH (const struct hv_counter_entry, entry, entries)
        if (hv_detector_is_numerous(context, &entry->counter, MIN_THREAD_COUNT))
            report_blocked_threads(context, &waits[entry->counter.example], &entry->counter);
}

void hv_detect_threads(struct hv_detector_context *context, const struct hv_wait_graph *graph)
{
    detect_deadlocks(context, graph);
    detect_blocked_threads(context, graph);
}
