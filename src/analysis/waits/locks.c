/* Finds the thread that has taken an MVar. An MVar has no owner, but withMVar, modifyMVar, bracket
 * and finally fill it on both exits of their action. They therefore leave a catch frame whose
 * handler refers to the MVar, directly above a frame that refers to it too. */
#include "analysis/waits/wait_graph.h"

#include "ghc/closure/stack.h"
#include "ghc/closure/variable.h"

/** Of a handler: the MVar, its value, and for a Handle the operation's name and the Handle. */
static constexpr uint32_t MAX_HANDLER_POINTER_COUNT = 4;
/** Bounds the search of a cyclic or very deep stack. */
static constexpr unsigned MAX_CHUNK_COUNT = 1024;

struct search {
    struct hv_reader *reader;
    GHashTable *owners; /**< From each MVar that a thread waits on to its owner, or to nullptr. */
};

/* Returns the empty MVar# that `pointer` is or wraps, or 0. */
static hv_addr find_empty_mvar(struct hv_reader *reader, uint64_t pointer)
{
    struct hv_closure mvar, value;
    return hv_closure_load_unwrapped(reader, pointer, &mvar) && hv_info_is_mvar(mvar.info) &&
                   hv_closure_load(reader, hv_variable_get_contents(&mvar), &value) ==
                       HV_DECODE_OK &&
                   g_strcmp0(value.info->key, "END_TSO_QUEUE") == 0
               ? mvar.addr
               : 0;
}

static bool frame_refers_to(struct hv_reader *reader, const struct hv_frame *frame, hv_addr mvar)
{
    for (uint64_t i = frame->bitmap_offset; i < frame->size_words; i++)
        if (hv_bitmap_is_pointer(&frame->bitmap, i - frame->bitmap_offset) &&
            find_empty_mvar(reader, frame->words[i]) == mvar)
            return true;
    return false;
}

/* A worker loop's handler can refer to the MVar that the loop waits on. A thread counts as blocked
 * on its own lock only if both frames are exactly those of withMVar or modifyMVar. */
static bool is_nested_acquisition(struct hv_reader *reader, const struct hv_closure *handler,
                                  const struct hv_frame *continuation)
{
    const uint64_t *pointers = hv_closure_get_payload(handler);
    if (handler->info->record.ptrs != 2 || handler->info->record.nptrs ||
        (find_empty_mvar(reader, pointers[0]) && find_empty_mvar(reader, pointers[1])))
        return false;
    for (uint64_t i = continuation->bitmap_offset; i < continuation->size_words; i++)
        if (hv_untag(continuation->words[i]) != hv_untag(pointers[0]) &&
            hv_untag(continuation->words[i]) != hv_untag(pointers[1]))
            return false;
    return true;
}

static void record_owner(const struct search *search, struct hv_thread_wait *thread,
                         hv_addr handler_addr, const struct hv_frame *continuation)
{
    struct hv_closure handler;
    if (hv_closure_load_value(search->reader, handler_addr, &handler) != HV_DECODE_OK ||
        !handler.info->size_words || handler.info->record.ptrs > MAX_HANDLER_POINTER_COUNT)
        return;
    for (uint32_t i = 0; i < handler.info->record.ptrs; i++) {
        hv_addr mvar = find_empty_mvar(search->reader, hv_closure_get_payload(&handler)[i]);
        if (g_hash_table_contains(search->owners, GSIZE_TO_POINTER(mvar)) &&
            frame_refers_to(search->reader, continuation, mvar) &&
            (mvar != thread->blocker ||
             is_nested_acquisition(search->reader, &handler, continuation)))
            g_hash_table_insert(search->owners, GSIZE_TO_POINTER(mvar), thread);
    }
}

static void search_stack(const struct search *search, struct hv_thread_wait *thread)
{
    hv_addr chunk = thread->thread.stack, handler = 0;
    for (unsigned i = 0; chunk && i < MAX_CHUNK_COUNT; i++) {
        struct hv_frame_cursor frames = hv_stack_chunk_get_frames(search->reader, chunk);
        struct hv_frame frame;
        for (chunk = 0; hv_frame_cursor_next(&frames, &frame);) {
            if ((chunk = hv_frame_get_next_chunk(&frame)))
                break;
            if (handler)
                record_owner(search, thread, handler, &frame);
            /* The handler is the last word of a catch frame. */
            handler = frame.info->record.type == HV_CATCH_FRAME
                          ? hv_untag(frame.words[frame.size_words - 1])
                          : 0;
        }
    }
}

void hv_wait_graph_link_locks(struct hv_wait_graph *graph, struct hv_reader *reader)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const struct hv_thread_wait, wait, graph->threads)
        if (hv_thread_waits_for_mvar(wait) && wait->blocker)
            g_hash_table_insert(owners, GSIZE_TO_POINTER(wait->blocker), nullptr);
    if (!g_hash_table_size(owners))
        return;
    HV_EACH (struct hv_thread_wait, wait, graph->threads)
        if (!wait->thread.finished)
            search_stack(&(struct search){reader, owners}, wait);
    HV_EACH (struct hv_thread_wait, wait, graph->threads)
        if (hv_thread_waits_for_mvar(wait))
            wait->waits_for = g_hash_table_lookup(owners, GSIZE_TO_POINTER(wait->blocker));
}
