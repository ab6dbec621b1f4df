/* Finds the threads that are blocked on an MVar that no thread which can still run can reach.
 *
 * The collector does the same, and throws BlockedIndefinitelyOnMVar. But it follows a ThreadId to
 * the thread's stack, so one ThreadId that is kept disables that. This search enters a blocked
 * thread only from the queue of the MVar or TVar that it waits on. */
#include "analysis/waits/wait_graph.h"

#include "analysis/common/neighbours.h"

struct search {
    const struct hv_wait_graph *graph;
    const struct hv_live *live;
    struct hv_reader *reader;
    uint64_t *reached;        /**< A set of ids. */
    uint64_t *referenced;     /**< The set of the ids of the threads whose ThreadId was reached. */
    GArray *next_level;       /**< hv_addr */
    bool is_queue_entry;      /**< Of the closure whose pointers are being visited. */
    uint32_t remaining_count; /**< The candidates that have not been reached. */
};

static bool is_candidate(const struct hv_thread_wait *wait)
{
    return hv_thread_waits_for_mvar(wait) && !wait->has_timeout && !wait->waits_for;
}

static bool can_resume_by_itself(const struct hv_thread_wait *wait)
{
    return !wait->thread.finished &&
           (wait->has_timeout ||
            !(hv_thread_waits_for_mvar(wait) || wait->thread.why_blocked == HV_BLOCKED_ON_STM));
}

static void add_closure(struct search *search, hv_addr addr, bool enters_threads)
{
    uint32_t id = addr ? hv_live_get_id(search->live, addr) : HV_NO_ID;
    struct hv_closure closure;
    if (id == HV_NO_ID || hv_set_has(search->reached, id) ||
        hv_closure_load(search->reader, addr, &closure) != HV_DECODE_OK)
        return;
    if (closure.info->record.type == HV_TSO) {
        const struct hv_thread_wait *wait = hv_wait_graph_find_thread(search->graph, addr);
        hv_set_add(search->referenced, id);
        if (!enters_threads || !wait)
            return;
        search->remaining_count -= is_candidate(wait);
    }
    hv_set_add(search->reached, id);
    g_array_append_val(search->next_level, addr);
}

static void add_pointers(void *data, enum hv_pointer_kind pointer_kind, const uint64_t *slots,
                         size_t count, const struct hv_info *)
{
    struct search *search = data;
    for (size_t i = 0; pointer_kind != HV_POINTER_WEAK_KEY && i < count; i++)
        add_closure(search, hv_untag(slots[i]), search->is_queue_entry);
}

/* Breadth-first, since in a healthy program the MVars are near the roots. */
static void search_until_all_reached(struct search *search)
{
    while (search->next_level->len && search->remaining_count) {
        g_autoptr(GArray) level = search->next_level;
        search->next_level = g_array_new(false, false, sizeof(hv_addr));
        HV_EACH (const hv_addr, addr, level) {
            struct hv_closure closure;
            if (hv_closure_load(search->reader, *addr, &closure) != HV_DECODE_OK)
                continue;
            enum hv_type type = closure.info->record.type;
            search->is_queue_entry = type == HV_PRIM || type == HV_MUT_PRIM;
            hv_closure_visit_pointers(search->reader, &closure, add_pointers, search);
        }
    }
}

static void mark_reachable(struct search *search)
{
    HV_EACH (const struct hv_thread_wait, wait, search->graph->threads)
        if (can_resume_by_itself(wait))
            add_closure(search, wait->addr, true);
    HV_EACH (const struct hv_root, root, search->live->roots)
        if (root->kind != HV_ROOT_THREAD)
            add_closure(search, root->addr, false);
    search_until_all_reached(search);
    if (!search->remaining_count)
        return;

    /* A finalizer can fill an MVar. A weak pointer to a thread does not keep it, however. */
    HV_EACH (const struct hv_weak, weak, search->live->weaks)
        if (!hv_wait_graph_find_thread(search->graph, weak->key))
            add_closure(search, weak->weak, false);
    search_until_all_reached(search);
}

static bool has_thread(const struct search *search, const uint64_t *set,
                       const struct hv_thread_wait *wait)
{
    return hv_set_has(set, hv_live_get_id(search->live, wait->addr));
}

/* Records `thread` as able to fill the MVars near its stack. */
static void record_fillers(const struct search *search, struct hv_thread_wait *thread,
                           GHashTable *fillers)
{
    struct hv_neighbours neighbours = hv_find_heap_neighbours(search->reader, thread->thread.stack);
    for (unsigned i = 0; i < neighbours.count; i++)
        if (neighbours.addrs[i] != thread->blocker &&
            g_hash_table_contains(fillers, GSIZE_TO_POINTER(neighbours.addrs[i])))
            g_hash_table_insert(fillers, GSIZE_TO_POINTER(neighbours.addrs[i]), thread);
}

/* If no ThreadId of these threads is kept, the next major collection unblocks them. */
static void link_unreached(const struct search *search)
{
    g_autoptr(GHashTable) fillers = g_hash_table_new(nullptr, nullptr);
    GArray *threads = search->graph->threads;
    HV_EACH (struct hv_thread_wait, wait, threads)
        if (is_candidate(wait) && !has_thread(search, search->reached, wait))
            g_hash_table_insert(fillers, GSIZE_TO_POINTER(wait->blocker), nullptr);
    HV_EACH (struct hv_thread_wait, wait, threads)
        if (hv_thread_waits_for_mvar(wait) && !has_thread(search, search->reached, wait))
            record_fillers(search, wait, fillers);
    HV_EACH (struct hv_thread_wait, wait, threads) {
        struct hv_thread_wait *filler =
            is_candidate(wait) ? g_hash_table_lookup(fillers, GSIZE_TO_POINTER(wait->blocker))
                               : nullptr;
        if (filler && (has_thread(search, search->referenced, wait) ||
                       has_thread(search, search->referenced, filler)))
            wait->waits_for = filler;
    }
}

void hv_wait_graph_link_unreachable(struct hv_wait_graph *graph, const struct hv_live *live,
                                    struct hv_reader *reader)
{
    uint32_t candidate_count = 0;
    hv_addr last_mvar = 0;
    bool has_two_mvars = false; /* A cycle needs them. */
    HV_EACH (const struct hv_thread_wait, wait, graph->threads) {
        if (!hv_thread_waits_for_mvar(wait))
            continue;
        candidate_count += is_candidate(wait);
        has_two_mvars |= last_mvar && wait->blocker != last_mvar;
        last_mvar = wait->blocker;
    }
    if (!candidate_count || !has_two_mvars)
        return;
    g_autofree uint64_t *reached = hv_set_new(live), *referenced = hv_set_new(live);
    struct search search = {graph,
                            live,
                            reader,
                            reached,
                            referenced,
                            g_array_new(false, false, sizeof(hv_addr)),
                            .remaining_count = candidate_count};
    mark_reachable(&search);
    g_array_unref(search.next_level);
    if (search.remaining_count)
        link_unreached(&search);
}
