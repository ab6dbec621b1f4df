#include "ghc/ghci/stopped_thread.h"

#include "ghc/closure/bytecode.h"
#include "ghc/closure/thread.h"

/* The handler has about five frames. */
static constexpr unsigned MAX_HANDLER_FRAMES = 32;
static constexpr unsigned MAX_CHUNK_COUNT = 1 << 16;

/* Iterates over the frames of all chunks of a stack, except the underflow frames. */
struct stack_cursor {
    struct hv_frame_cursor frames;
    unsigned chunk_count;
};

static bool enter_chunk(struct stack_cursor *cursor, hv_addr addr)
{
    struct hv_reader *reader = cursor->frames.reader;
    struct hv_closure chunk;
    if (++cursor->chunk_count > MAX_CHUNK_COUNT || hv_closure_load(reader, addr, &chunk) ||
        chunk.info->record.type != HV_STACK)
        return false;
    cursor->frames = hv_frame_cursor_from_closure(reader, &chunk);
    return true;
}

static bool read_next_frame(struct stack_cursor *cursor, struct hv_frame *out)
{
    while (hv_frame_cursor_next(&cursor->frames, out)) {
        hv_addr next_chunk = hv_frame_get_next_chunk(out);
        if (!next_chunk)
            return true;
        if (!enter_chunk(cursor, next_chunk))
            return false;
    }
    return false;
}

static bool find_interpreted_frame(struct stack_cursor *cursor, struct hv_frame *out)
{
    for (unsigned i = 0; i < MAX_HANDLER_FRAMES && read_next_frame(cursor, out); i++)
        if (out->info->record.type == HV_RET_BCO)
            return true;
    return false;
}

static void read_return_frames(struct stack_cursor *cursor, struct hv_frame innermost,
                               struct hv_stopped_thread *thread)
{
    GArray *frames = thread->frames = g_array_new(false, false, sizeof(struct hv_return_frame));
    thread->updatees = g_array_new(false, false, sizeof(hv_addr));
    struct hv_return_frame current = {innermost};
    for (struct hv_frame frame; read_next_frame(cursor, &frame);) {
        if (frame.info->record.type != HV_UPDATE_FRAME) {
            g_array_append_val(frames, current);
            current = (struct hv_return_frame){frame, thread->updatees->len};
        } else {
            hv_addr updatee = hv_untag(frame.words[frame.size_words - 1]);
            g_array_append_val(thread->updatees, updatee);
            current.updatee_count++;
        }
    }
    g_array_append_val(frames, current);
    struct hv_return_frame *elements = (void *)frames->data;
    for (guint i = 0, j = frames->len - 1; i < j; i++, j--) {
        current = elements[i];
        elements[i] = elements[j];
        elements[j] = current;
    }
}

struct hv_stopped_thread *hv_stopped_thread_find(struct hv_reader *reader, uint64_t min_id)
{
    HV_AUTO(hv_breakpoint_tables) tables = hv_breakpoint_tables_new(reader);
    struct hv_stopped_thread *newest = nullptr;
    HV_EACH (const struct hv_root, root, reader->program->capture->roots) {
        struct hv_closure tso, bco;
        if (root->kind != HV_ROOT_THREAD || root->number < (newest ? newest->id : min_id) ||
            hv_closure_load(reader, root->addr, &tso) || tso.info->record.type != HV_TSO)
            continue;
        struct hv_thread thread = hv_thread_decode(reader, &tso);
        struct stack_cursor cursor = {{reader}};
        struct hv_frame frame;
        struct hv_stopped_thread stopped = {thread.id};
        if (thread.finished || thread.why_blocked != HV_BLOCKED_ON_MVAR ||
            !enter_chunk(&cursor, thread.stack) || !find_interpreted_frame(&cursor, &frame) ||
            hv_closure_load(reader, hv_untag(frame.words[1]), &bco) ||
            !hv_breakpoint_read(tables, &bco, &stopped.breakpoint))
            continue;
        read_return_frames(&cursor, frame, &stopped);
        hv_stopped_thread_free(newest);
        newest = g_memdup2(&stopped, sizeof stopped);
    }
    return newest;
}

void hv_stopped_thread_free(struct hv_stopped_thread *thread)
{
    if (!thread)
        return;
    g_array_unref(thread->frames);
    g_array_unref(thread->updatees);
    g_free(thread);
}

/* GHCi's wrappers are compiled IO actions, so they have no update frame and no bytecode. */
struct hv_span hv_stopped_thread_find_user_frames(struct hv_reader *reader,
                                                  const struct hv_closure *chunk)
{
    struct stack_cursor cursor = {hv_frame_cursor_from_closure(reader, chunk)};
    struct hv_frame frame;
    struct hv_closure bco;
    struct hv_bytecode bytecode;
    if (!find_interpreted_frame(&cursor, &frame) || cursor.chunk_count ||
        frame.addr == cursor.frames.top ||
        hv_closure_load(reader, hv_untag(frame.words[1]), &bco) ||
        !hv_bytecode_decode(reader, &bco, &bytecode) || bytecode.break_info == HV_NO_OPERAND)
        return (struct hv_span){};
    struct hv_span words = {frame.words, frame.size_words};
    while (hv_frame_cursor_next(&cursor.frames, &frame)) {
        enum hv_type type = frame.info->record.type;
        if (type == HV_RET_BCO || type == HV_UPDATE_FRAME || type == HV_UNDERFLOW_FRAME)
            words.count = frame.words + frame.size_words - words.words;
    }
    return words;
}
