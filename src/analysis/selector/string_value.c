#include "analysis/selector/string_value.h"

#include "analysis/common/buffers.h"

/* Brent's algorithm. Zero-initialize it. */
struct cycle_detector {
    hv_addr checkpoint;
    uint64_t step_count;
};

static bool detect_cycle(struct cycle_detector *detector, hv_addr addr)
{
    if (detector->step_count && addr == detector->checkpoint)
        return true;
    if (!(detector->step_count & (detector->step_count + 1)))
        detector->checkpoint = addr;
    detector->step_count++;
    return false;
}

/* With a limit, a cyclic String is read up to it. */
static enum hv_string_status read_characters(struct hv_char_cursor *cursor, hv_addr list,
                                             size_t max_bytes, GString *out)
{
    struct cycle_detector detector = {};
    gunichar character;
    cursor->rest = list;
    while (hv_char_cursor_next(cursor, &character)) {
        if (g_string_append_unichar(out, character)->len >= max_bytes)
            return HV_STRING_TRUNCATED;
        if (max_bytes == SIZE_MAX && detect_cycle(&detector, cursor->cell))
            return HV_STRING_UNEVALUATED;
    }
    return cursor->at_nil         ? HV_STRING_COMPLETE
           : cursor->rest == list ? HV_STRING_OTHER_TYPE
                                  : HV_STRING_UNEVALUATED;
}

static bool is_empty_lazy_value(const struct hv_info *info)
{
    return g_strcmp0(info->key, "Data.Text.Internal.Lazy.Empty") == 0 ||
           g_strcmp0(info->key, "Data.ByteString.Lazy.Internal.Empty") == 0;
}

static enum hv_string_status read_chunks(struct hv_reader *reader, struct hv_closure chunk,
                                         enum hv_builtin builtin, size_t max_bytes, GString *out)
{
    /* A UTF-16 character has up to twice the bytes of its UTF-8, and the last one can be cut. */
    size_t max_chunk_bytes = max_bytes == SIZE_MAX ? SIZE_MAX : 2 * max_bytes + 4;
    for (struct cycle_detector detector = {}; !detect_cycle(&detector, chunk.addr);
         builtin = hv_builtin_classify(chunk.info)) {
        struct hv_buffer buffer;
        if (!hv_buffer_decode(reader, &chunk, builtin, &buffer))
            return is_empty_lazy_value(chunk.info) ? HV_STRING_COMPLETE : HV_STRING_UNEVALUATED;
        if (!hv_buffer_append(reader, &buffer, max_chunk_bytes, out))
            return HV_STRING_MISSING;
        if (out->len >= max_bytes)
            return HV_STRING_TRUNCATED;
        if (!hv_builtin_is_chunk(builtin))
            return HV_STRING_COMPLETE;
        if (hv_closure_load_value(reader, hv_untag(hv_closure_get_payload(&chunk)[1]), &chunk))
            break;
    }
    return HV_STRING_UNEVALUATED;
}

/* Returns the byte array of a constructor with no other field, such as a ShortByteString. */
static struct hv_closure unwrap_byte_array(struct hv_reader *reader, struct hv_closure value)
{
    const struct hv_info *info = value.info;
    struct hv_closure inner;
    bool is_box = info->class == HV_CLASS_CONSTRUCTOR && info->record.ptrs == 1 &&
                  !info->record.nptrs &&
                  !hv_closure_load(reader, hv_untag(hv_closure_get_payload(&value)[0]), &inner) &&
                  inner.info->class == HV_CLASS_BYTES;
    return is_box ? inner : value;
}

enum hv_string_status hv_string_value_read(struct hv_char_cursor *cursor, struct hv_closure value,
                                           enum hv_builtin builtin, size_t max_bytes, GString *out)
{
    if (builtin == HV_BUILTIN_CONS || builtin == HV_BUILTIN_NIL)
        return read_characters(cursor, value.addr, max_bytes, out);
    if (!builtin)
        value = unwrap_byte_array(cursor->reader, value);
    if (hv_builtin_is_slice(builtin) || value.info->class == HV_CLASS_BYTES ||
        is_empty_lazy_value(value.info))
        return read_chunks(cursor->reader, value, builtin, max_bytes, out);
    return HV_STRING_OTHER_TYPE;
}
