#include "ghc/closure/stack.h"

struct hv_frame_cursor hv_frame_cursor_from_span(struct hv_reader *reader, hv_addr addr,
                                                 struct hv_span span)
{
    return (struct hv_frame_cursor){reader, addr, addr, span};
}

struct hv_frame_cursor hv_frame_cursor_from_closure(struct hv_reader *reader,
                                                    const struct hv_closure *closure)
{
    struct hv_span body = hv_closure_get_body(closure);
    return hv_frame_cursor_from_span(
        reader, closure->addr + 8 * (uint64_t)(body.words - closure->words), body);
}

struct hv_frame_cursor hv_stack_chunk_get_frames(struct hv_reader *reader, hv_addr addr)
{
    struct hv_closure stack;
    if (hv_closure_load(reader, addr, &stack) != HV_DECODE_OK ||
        stack.info->record.type != HV_STACK)
        return hv_frame_cursor_from_span(reader, 0, (struct hv_span){});
    return hv_frame_cursor_from_closure(reader, &stack);
}

static enum hv_decode_status read_function_bitmap(struct hv_reader *reader, hv_addr addr,
                                                  uint64_t word_count, struct hv_bitmap *out)
{
    struct hv_closure function;
    enum hv_decode_status status = hv_closure_load(reader, addr, &function);
    if (status)
        return status;
    enum hv_type type = function.info->record.type;
    if (type == HV_BCO) {
        const uint64_t *size = hv_closure_get_payload(&function) + 4;
        uint64_t available_words = function.words + function.size_words - (size + 1);
        *out = (struct hv_bitmap){*size, size + 1};
        return *size <= MIN(available_words * 64, UINT32_MAX) ? HV_DECODE_OK : HV_DECODE_MALFORMED;
    }
    if (type < HV_FUN || type > HV_FUN_STATIC)
        return HV_DECODE_MALFORMED;
    *out = function.info->record.bitmap;
    if (out->bits)
        return HV_DECODE_OK;
    struct hv_source *source = reader->program->source;
    HV_LOCK(&reader->program->lock);
    return source->methods->get_argument_bitmap &&
                   source->methods->get_argument_bitmap(source, addr, word_count, out) && out->bits
               ? HV_DECODE_OK
               : HV_DECODE_NO_INFO;
}

enum hv_decode_status hv_function_get_argument_bitmap(struct hv_reader *reader, hv_addr function,
                                                      uint64_t word_count, struct hv_bitmap *out)
{
    *out = (struct hv_bitmap){};
    enum hv_decode_status status =
        word_count ? read_function_bitmap(reader, function, word_count, out) : HV_DECODE_OK;
    return !status && word_count > out->size_words ? HV_DECODE_MALFORMED : status;
}

static enum hv_decode_status decode_frame(const struct hv_frame_cursor *cursor,
                                          struct hv_frame *out)
{
    struct hv_reader *reader = cursor->reader;
    const uint64_t *words = cursor->rest.words;
    const struct hv_info *info = hv_reader_get_info(reader, words[0], cursor->addr, cursor->top);
    if (!info)
        return HV_DECODE_NO_INFO;
    enum hv_type type = info->record.type;
    unsigned bitmap_offset = hv_frame_get_bitmap_offset(type);
    if (info->class != HV_CLASS_FRAME || bitmap_offset > cursor->rest.count)
        return HV_DECODE_MALFORMED;
    *out = (struct hv_frame){cursor->addr, info, words, 0, bitmap_offset, info->record.bitmap};

    enum hv_decode_status status = out->bitmap.bits ? HV_DECODE_OK : HV_DECODE_NO_INFO;
    uint64_t slot_count = out->bitmap.size_words;
    if (type == HV_RET_FUN) {
        slot_count = words[1];
        status = slot_count <= cursor->rest.count
                     ? hv_function_get_argument_bitmap(reader, hv_untag(words[2]), slot_count,
                                                       &out->bitmap)
                     : HV_DECODE_MALFORMED;
    } else if (type == HV_RET_BCO) {
        status = read_function_bitmap(reader, hv_untag(words[1]), 0, &out->bitmap);
        slot_count = out->bitmap.size_words;
    }
    out->size_words = bitmap_offset + slot_count;
    return !status && out->size_words > cursor->rest.count ? HV_DECODE_MALFORMED : status;
}

bool hv_frame_cursor_next(struct hv_frame_cursor *cursor, struct hv_frame *out)
{
    if (!cursor->rest.count || (cursor->status = decode_frame(cursor, out)))
        return false;
    cursor->addr += 8 * out->size_words;
    cursor->rest.words += out->size_words;
    cursor->rest.count -= out->size_words;
    return true;
}

void hv_frame_cursor_skip_repeats(struct hv_frame_cursor *cursor, const struct hv_frame *frame)
{
    uint64_t size_words = frame->size_words, skipped_words = 0;
    while (frame->info->record.type == HV_RET_SMALL &&
           skipped_words + size_words <= cursor->rest.count &&
           cursor->rest.words[skipped_words] == frame->words[0])
        skipped_words += size_words;
    cursor->addr += 8 * skipped_words;
    cursor->rest =
        (struct hv_span){cursor->rest.words + skipped_words, cursor->rest.count - skipped_words};
}
