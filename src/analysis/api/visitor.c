#include "analysis/graph/build_graph.h"
#include "analysis/graph/heap_index.h"
#include "analysis/selector/parser.h"
#include "ghc/closure/stack.h"

#include <heapvis/visitor.h>
#include <stdatomic.h>

struct visit {
    struct hv_visitor visitor;
    const struct hv_live *live;
    const struct hv_kinds *kinds;
    atomic_bool stopped;
};

/** The state of one worker. */
struct worker_state {
    struct visit *visit;
    struct hv_visited closure;
    GHashTable *frame_names; /**< By `struct hv_info`. */
};

static void handle_callback_result(struct visit *visit, bool should_continue)
{
    if (!should_continue)
        visit->stopped = true;
}

static void visit_frames(struct worker_state *state, struct hv_reader *reader,
                         const struct hv_closure *closure)
{
    const struct hv_visitor *visitor = &state->visit->visitor;
    struct hv_frame_cursor frames = hv_frame_cursor_from_closure(reader, closure);
    for (struct hv_frame frame; !state->visit->stopped && hv_frame_cursor_next(&frames, &frame);) {
        char *name = g_hash_table_lookup(state->frame_names, frame.info);
        if (!name) {
            name = hv_frame_format_name(reader->program, frame.info);
            g_hash_table_insert(state->frame_names, (void *)frame.info, name);
        }
        const struct hv_info_record *record = &frame.info->record;
        struct hv_visited_frame visited = {
            frame.addr, record->addr,         hv_type_get_name(record->type),
            name,       8 * frame.size_words, frame.words};
        handle_callback_result(state->visit,
                               visitor->frame(visitor->data, &state->closure, &visited));
    }
}

static void visit_references(void *data, enum hv_pointer_kind pointer_kind, const uint64_t *slots,
                             size_t count, const struct hv_info *)
{
    const struct worker_state *state = data;
    struct visit *visit = state->visit;
    for (size_t i = 0; i < count && !visit->stopped; i++) {
        hv_addr addr = hv_untag(slots[i]);
        if (!addr)
            continue;
        struct hv_reference to = hv_reference_make(visit->live, pointer_kind, addr);
        handle_callback_result(visit,
                               visit->visitor.reference(visit->visitor.data, &state->closure, &to));
    }
}

static void visit_slice(void *data, struct hv_pass pass)
{
    struct visit *visit = data;
    const struct hv_visitor *visitor = &visit->visitor;
    g_autoptr(GHashTable) frame_names = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    struct worker_state state = {visit, .frame_names = frame_names};
    struct hv_closure closure;
    for (uint32_t id; !visit->stopped && hv_pass_next(&pass, &id, &closure);) {
        uint32_t kind = hv_kinds_lookup(visit->kinds, &closure);
        state.closure = (struct hv_visited){
            .addr = closure.addr,
            .info = closure.info->record.addr,
            .id = id,
            .kind = kind,
            .key = visit->kinds->kinds[kind].key,
            .type = hv_type_get_name(closure.info->record.type),
            .bytes = 8 * closure.size_words,
            .words = closure.words,
            .is_static = id >= visit->live->heap_count,
            .worker = pass.worker,
        };
        if (visitor->closure)
            handle_callback_result(visit, visitor->closure(visitor->data, &state.closure));
        if (visitor->frame && hv_type_has_frames(closure.info->record.type))
            visit_frames(&state, pass.reader, &closure);
        if (visitor->reference)
            hv_closure_visit_pointers(pass.reader, &closure, visit_references, &state);
    }
}

struct hv_error *hv_visit(struct hv_heap *heap, const struct hv_visitor *visitor)
{
    struct hv_visitor arguments = HV_OPTIONS_READ(hv_visitor, visitor);
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, arguments.roots, arguments.where, arguments.statics, &scope));
    const struct hv_kinds *kinds = hv_index_get_kinds(scope, false);
    struct hv_heap visited_heap = *heap;
    visited_heap.worker_count = arguments.parallel ? heap->worker_count : 1;
    scope->heap = &visited_heap;
    if (arguments.begin && !arguments.begin(arguments.data, scope->live->count, kinds->count,
                                            visited_heap.worker_count))
        return nullptr;
    return hv_pass_run(scope, "visiting", visit_slice,
                       &(struct visit){arguments, scope->live, kinds});
}
