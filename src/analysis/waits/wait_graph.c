#include "analysis/waits/wait_graph.h"

#include "ghc/types/layouts.h"
#include "heap/closure_search.h"

static bool is_thread_or_wait(const void *, const struct hv_info *info)
{
    return info->record.type == HV_TSO || hv_info_is_io_wait(info);
}

static void add_selected_closure(const void *data, struct hv_reader *,
                                 const struct hv_closure *closure, GArray *closures)
{
    const struct hv_scope *scope = data;
    if (!scope->filter || hv_set_has(scope->filter, hv_live_get_id(scope->live, closure->addr)))
        g_array_append_vals(closures, closure, 1);
}

/* A `struct hv_thread_wait` starts with its address. */
static int compare_addresses(const void *left, const void *right)
{
    return HV_COMPARE(*(const hv_addr *)left, *(const hv_addr *)right);
}

static struct hv_error *collect_closures(const struct hv_scope *scope, struct hv_wait_graph *graph)
{
    struct hv_program *program = scope->live->program;
    g_autoptr(GPtrArray) io_wait_infos = g_ptr_array_new();
    for (unsigned i = 0; i < program->infos->len; i++)
        if (hv_info_is_io_wait(program->infos->pdata[i]))
            g_ptr_array_add(io_wait_infos, program->infos->pdata[i]);
    HV_TRY(hv_program_load_layouts(program, (void *)io_wait_infos->pdata, io_wait_infos->len));

    g_autoptr(GArray) closures = g_array_new(false, false, sizeof(struct hv_closure));
    HV_TRY(hv_closure_search_run(&(struct hv_closure_search){"finding threads", is_thread_or_wait,
                                                             add_selected_closure, scope},
                                 scope->live, scope->heap->worker_count, &scope->heap->monitor,
                                 closures));
    HV_AUTO(hv_reader) reader = hv_reader_new(program);
    HV_EACH (const struct hv_closure, closure, closures) {
        struct hv_io_wait io_wait;
        if (closure->info->record.type == HV_TSO)
            g_array_append_vals(
                graph->threads,
                &(struct hv_thread_wait){closure->addr, hv_thread_decode(reader, closure)}, 1);
        else if (hv_io_wait_decode(reader, closure, &io_wait))
            g_array_append_val(graph->io_waits, io_wait);
    }
    return nullptr;
}

struct hv_thread_wait *hv_wait_graph_find_thread(const struct hv_wait_graph *graph, hv_addr addr)
{
    return addr && graph->threads->len ? bsearch(&addr, graph->threads->data, graph->threads->len,
                                                 sizeof(struct hv_thread_wait), compare_addresses)
                                       : nullptr;
}

static void apply_io_waits(struct hv_wait_graph *graph)
{
    HV_EACH (const struct hv_io_wait, io_wait, graph->io_waits) {
        struct hv_thread_wait *timed = hv_wait_graph_find_thread(graph, io_wait->timed_thread);
        if (timed)
            timed->has_timeout = true;
        struct hv_thread_wait *waiter = hv_wait_graph_find_thread(graph, io_wait->waiter);
        if (!waiter)
            continue;
        /* A transaction can wait for other TVars too, so its state does not change. */
        if (hv_thread_waits_for_mvar(waiter))
            waiter->thread.why_blocked = io_wait->reason;
        if (io_wait->descriptor != HV_NO_DESCRIPTOR)
            waiter->thread.descriptor = io_wait->descriptor;
    }
}

struct child_search {
    struct hv_reader *reader;
    enum hv_type type;
    hv_addr excluded, found;
};

static void match_child(void *data, enum hv_pointer_kind, const uint64_t *slots, size_t count,
                        const struct hv_info *)
{
    struct child_search *search = data;
    struct hv_closure child;
    for (size_t i = 0; i < count && !search->found; i++)
        if (hv_untag(slots[i]) != search->excluded &&
            hv_closure_load(search->reader, hv_untag(slots[i]), &child) == HV_DECODE_OK &&
            child.info->record.type == search->type)
            search->found = child.addr;
}

/* Returns the first child of the closure at `addr` that has `type` and is not `excluded`; or 0. */
static hv_addr find_child(struct hv_reader *reader, hv_addr addr, enum hv_type type,
                          hv_addr excluded)
{
    struct child_search search = {reader, type, excluded};
    struct hv_closure closure;
    if (addr && hv_closure_load(reader, addr, &closure) == HV_DECODE_OK)
        hv_closure_visit_pointers(reader, &closure, match_child, &search);
    return search.found;
}

/* Returns the user-level closure that a thread waits on, instead of the runtime's message
 * object. */
static hv_addr find_blocker(struct hv_reader *reader, const struct hv_thread_wait *wait)
{
    switch (wait->thread.why_blocked) {
    case HV_BLOCKED_ON_BLACK_HOLE:
        return find_child(reader, wait->thread.blocked_on, HV_BLACKHOLE, 0);
    case HV_BLOCKED_ON_THROW_TO:
        return find_child(reader, wait->thread.blocked_on, HV_TSO, wait->addr);
    case HV_BLOCKED_ON_STM: {
        hv_addr transaction = find_child(reader, wait->addr, HV_MUT_PRIM, 0);
        return find_child(reader, find_child(reader, transaction, HV_TREC_CHUNK, 0), HV_TVAR, 0);
    }
    case HV_BLOCKED_ON_DELAY:
    case HV_BLOCKED_ON_READ:
    case HV_BLOCKED_ON_WRITE:
        return 0;
    default:
        return wait->thread.blocked_on;
    }
}

static void link_blockers(struct hv_wait_graph *graph, struct hv_reader *reader)
{
    HV_EACH (struct hv_thread_wait, wait, graph->threads) {
        struct hv_closure blocker;
        wait->blocker = find_blocker(reader, wait);
        if (!wait->blocker || hv_closure_load(reader, wait->blocker, &blocker) != HV_DECODE_OK)
            continue;
        hv_addr evaluator = hv_closure_find_evaluator(reader, &blocker);
        wait->waits_for = hv_wait_graph_find_thread(graph, evaluator ? evaluator : blocker.addr);
    }
}

struct hv_error *hv_wait_graph_new(const struct hv_scope *scope, struct hv_wait_graph **out)
{
    HV_AUTO(hv_wait_graph) graph = g_new(struct hv_wait_graph, 1);
    *graph = (struct hv_wait_graph){
        .threads = g_array_new(false, false, sizeof(struct hv_thread_wait)),
        .io_waits = g_array_new(false, false, sizeof(struct hv_io_wait)),
        .deadlocks = g_array_new(false, false, sizeof(struct hv_deadlock)),
    };
    HV_TRY(collect_closures(scope, graph));
    HV_AUTO(hv_reader) reader = hv_reader_new(scope->live->program);
    apply_io_waits(graph);
    link_blockers(graph, reader);
    hv_wait_graph_link_locks(graph, reader);
    if (scope->live->is_full_heap)
        hv_wait_graph_link_unreachable(graph, scope->live, reader);
    hv_wait_graph_find_deadlocks(graph, reader);
    *out = g_steal_pointer(&graph);
    return nullptr;
}

void hv_wait_graph_free(struct hv_wait_graph *graph)
{
    if (!graph)
        return;
    g_array_unref(graph->threads);
    g_array_unref(graph->io_waits);
    g_array_unref(graph->deadlocks);
    g_free(graph);
}
