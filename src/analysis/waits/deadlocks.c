/* Finds deadlocks. A thread waits for at most one other, so each connected part of the wait graph
 * ends in one cycle or in one thread. */
#include "analysis/waits/wait_graph.h"

#include "analysis/common/neighbours.h"
#include "ghc/closure/variable.h"

static constexpr uint32_t UNVISITED = UINT32_MAX;
static constexpr uint32_t ON_PATH = UINT32_MAX - 1;
static constexpr unsigned MAX_LISTED_THREAD_COUNT = 4;

static struct hv_thread_wait *get_successor(const struct hv_thread_wait *wait)
{
    return wait->has_timeout ? nullptr : wait->waits_for;
}

static uint32_t add_deadlock(struct hv_wait_graph *graph, struct hv_deadlock deadlock)
{
    g_array_append_val(graph->deadlocks, deadlock);
    return graph->deadlocks->len;
}

/* It is normal to wait for a Handle that is in use, and for the lock of a connection whose owner
 * waits for input. That input cannot arrive if it is the waiter that would write it, which is
 * assumed if the waiter has a Handle of its own. */
static bool is_blocked_by_descriptor(struct hv_reader *reader, const struct hv_thread_wait *waiter,
                                     const struct hv_thread_wait *owner)
{
    struct hv_neighbours of_waiter = hv_find_heap_neighbours(reader, waiter->thread.stack);
    struct hv_neighbours of_owner = hv_find_heap_neighbours(reader, owner->thread.stack);
    bool has_own_handle = false;
    for (unsigned i = 0; i < of_waiter.count; i++) {
        struct hv_closure closure;
        if (hv_closure_load(reader, of_waiter.addrs[i], &closure) != HV_DECODE_OK ||
            !hv_info_is_handle(closure.info))
            continue;
        hv_addr lock = hv_untag(hv_closure_get_payload(&closure)[1]);
        if (lock == waiter->blocker)
            return false;
        has_own_handle |= !hv_neighbours_contain(&of_owner, lock);
    }
    return has_own_handle || owner->thread.why_blocked == HV_BLOCKED_ON_WRITE;
}

static void find_descriptor_deadlocks(struct hv_wait_graph *graph, struct hv_reader *reader)
{
    HV_EACH (const struct hv_thread_wait, waiter, graph->threads) {
        struct hv_thread_wait *owner = get_successor(waiter);
        if (owner && owner->deadlock_number == UNVISITED && !owner->has_timeout &&
            hv_thread_waits_for_mvar(waiter) && hv_thread_waits_for_descriptor(&owner->thread) &&
            is_blocked_by_descriptor(reader, waiter, owner))
            owner->deadlock_number =
                add_deadlock(graph, (struct hv_deadlock){HV_DEADLOCK_DESCRIPTOR, owner, waiter});
    }
}

/* The cycle starts at its oldest thread, so that its description does not depend on addresses. */
static struct hv_deadlock make_cycle(const struct hv_thread_wait *start)
{
    const struct hv_thread_wait *last = start;
    for (const struct hv_thread_wait *wait = start->waits_for; wait != start;
         wait = wait->waits_for)
        last = wait->waits_for->thread.id < last->waits_for->thread.id ? wait : last;
    return (struct hv_deadlock){HV_DEADLOCK_CYCLE, last->waits_for, last};
}

void hv_wait_graph_find_deadlocks(struct hv_wait_graph *graph, struct hv_reader *reader)
{
    HV_EACH (struct hv_thread_wait, wait, graph->threads)
        wait->deadlock_number = UNVISITED;
    find_descriptor_deadlocks(graph, reader);
    HV_EACH (struct hv_thread_wait, start, graph->threads) {
        struct hv_thread_wait *end = start;
        for (; end && end->deadlock_number == UNVISITED; end = get_successor(end))
            end->deadlock_number = ON_PATH;
        uint32_t number = end ? end->deadlock_number : 0;
        if (number == ON_PATH)
            number = add_deadlock(graph, make_cycle(end));
        for (struct hv_thread_wait *wait = start; wait && wait->deadlock_number == ON_PATH;
             wait = get_successor(wait))
            wait->deadlock_number = number;
    }
}

char *hv_deadlock_format(const struct hv_deadlock *deadlock)
{
    const struct hv_thread *first = &deadlock->first->thread;
    if (deadlock->kind == HV_DEADLOCK_DESCRIPTOR)
        return g_strdup_printf("thread %" PRIu64 " has a lock and waits to %s descriptor %" PRId32
                               ", and thread %" PRIu64 " waits for that lock",
                               first->id,
                               first->why_blocked == HV_BLOCKED_ON_READ ? "read" : "write to",
                               first->descriptor, deadlock->waiter->thread.id);
    if (deadlock->waiter == deadlock->first)
        return g_strdup_printf("thread %" PRIu64 " waits for %s", first->id,
                               hv_thread_waits_for_mvar(deadlock->first)
                                   ? "an MVar that it has taken itself"
                                   : "a thunk that it is evaluating itself");
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "thread %" PRIu64 " waits for ", first->id);
    const struct hv_thread_wait *wait = deadlock->first->waits_for;
    for (unsigned i = 1; wait != deadlock->first && i < MAX_LISTED_THREAD_COUNT;
         i++, wait = wait->waits_for)
        g_string_append_printf(text, "thread %" PRIu64 ", which waits for ", wait->thread.id);
    g_string_append_printf(text, "%sthread %" PRIu64,
                           wait == deadlock->first ? "" : "others, the last of which waits for ",
                           first->id);
    return g_string_free(text, false);
}
