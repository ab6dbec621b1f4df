#include "analysis/common/wait_site.h"

#include "base/hash.h"
#include "ghc/closure/stack.h"

static constexpr int HASHED_FRAME_COUNT = 16;

uint64_t hv_thread_hash_wait_site(struct hv_reader *reader, const struct hv_thread *thread)
{
    if (thread->finished || thread->why_blocked == HV_NOT_BLOCKED)
        return 0;
    uint64_t hash = thread->why_blocked;
    struct hv_frame_cursor frames = hv_stack_chunk_get_frames(reader, thread->stack);
    struct hv_frame frame;
    for (int i = 0; i < HASHED_FRAME_COUNT && hv_frame_cursor_next(&frames, &frame); i++)
        hash = hv_hash_combine(hash, frame.info->record.addr);
    return hash | 1;
}
