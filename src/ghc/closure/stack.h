/* Stack frames, in a thread's stack or in a closure that has captured some. */
#ifndef HV_GHC_CLOSURE_STACK_H
#define HV_GHC_CLOSURE_STACK_H

#include "ghc/closure/closure.h"

struct hv_frame {
    hv_addr addr;
    const struct hv_info *info;
    const uint64_t *words; /**< Starts at the return address. */
    uint64_t size_words;
    /** The index of the first word that the bitmap covers. RET_FUN and RET_BCO have a pointer to
     *  their function at `bitmap_offset - 1`. */
    uint32_t bitmap_offset;
    struct hv_bitmap bitmap;
};

/** The `bitmap_offset` of a frame of this type. */
static inline unsigned hv_frame_get_bitmap_offset(enum hv_type type)
{
    return type == HV_RET_FUN ? 3 : type == HV_RET_BCO ? 2 : 1;
}

/** Iterates over contiguous frames, innermost first. */
struct hv_frame_cursor {
    struct hv_reader *reader;
    hv_addr top, addr;
    struct hv_span rest;
    enum hv_decode_status status; /**< The error that ended the iteration, if any. */
};

/** The frames of one STACK chunk, an AP_STACK or a CONTINUATION. */
struct hv_frame_cursor hv_frame_cursor_from_closure(struct hv_reader *reader,
                                                    const struct hv_closure *closure);
/** The frames of the STACK at `addr`; none if that is not a STACK. */
struct hv_frame_cursor hv_stack_chunk_get_frames(struct hv_reader *reader, hv_addr addr);
/** The frames in `span`, whose target address is `addr`. */
struct hv_frame_cursor hv_frame_cursor_from_span(struct hv_reader *reader, hv_addr addr,
                                                 struct hv_span span);
bool hv_frame_cursor_next(struct hv_frame_cursor *cursor, struct hv_frame *out);
/** Skips the following frames that have the same return address as `frame`, the last one returned.
 *  Direct recursion fills entire chunks with those. */
void hv_frame_cursor_skip_repeats(struct hv_frame_cursor *cursor, const struct hv_frame *frame);

/** The older STACK chunk that an UNDERFLOW_FRAME points to; 0 for any other frame. */
static inline hv_addr hv_frame_get_next_chunk(const struct hv_frame *frame)
{
    return frame->info->record.type == HV_UNDERFLOW_FRAME && frame->size_words > 1
               ? hv_untag(frame->words[frame->size_words - 1])
               : 0;
}

/** The pointer bitmap for the first `word_count` argument words of the function or BCO at
 *  `function`. */
enum hv_decode_status hv_function_get_argument_bitmap(struct hv_reader *reader, hv_addr function,
                                                      uint64_t word_count, struct hv_bitmap *out);

static inline bool hv_bitmap_is_pointer(const struct hv_bitmap *bitmap, uint64_t index)
{
    return !(bitmap->bits[index / 64] >> index % 64 & 1);
}

#endif
