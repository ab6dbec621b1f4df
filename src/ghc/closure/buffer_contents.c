#include "ghc/closure/buffer_contents.h"

#include "base/limits.h"

/* Records the byte array at `pointer` as the buffer's storage, and returns the address of its
 * contents; 0 if it is not a byte array. */
static hv_addr find_array(struct hv_reader *reader, uint64_t pointer, struct hv_buffer *buffer)
{
    struct hv_closure array;
    if (hv_closure_load(reader, hv_untag(pointer), &array) || array.info->class != HV_CLASS_BYTES)
        return 0;
    buffer->array = buffer->owner = array.addr;
    buffer->array_bytes = hv_byte_array_get_length(&array);
    buffer->array_size = array.size_words * 8;
    return hv_byte_array_get_addr(&array);
}

static bool is_within_array(const struct hv_buffer *buffer, hv_addr start)
{
    return buffer->addr - start <= buffer->array_bytes &&
           buffer->size_bytes <= buffer->array_bytes - (buffer->addr - start);
}

static bool decode_full_array(struct hv_reader *reader, uint64_t pointer, struct hv_buffer *buffer)
{
    buffer->addr = find_array(reader, pointer, buffer);
    buffer->length = buffer->size_bytes = buffer->array_bytes;
    return buffer->addr;
}

/* The words are an address, an offset before bytestring 0.11, and a length. The owner is a
 * ForeignPtrContents, whose first field is the byte array if the bytes are in the heap. */
static bool decode_bytestring(struct hv_reader *reader, const uint64_t *words, uint32_t word_count,
                              struct hv_buffer *buffer)
{
    bool has_offset = word_count == 3;
    buffer->offset = has_offset ? words[1] : 0;
    buffer->addr = words[0] + buffer->offset;
    buffer->length = buffer->size_bytes = words[word_count - 1];

    struct hv_closure owner;
    hv_addr start = 0;
    if (!hv_closure_load_value(reader, hv_untag(buffer->owner_pointer), &owner) &&
        owner.info->class == HV_CLASS_CONSTRUCTOR && owner.info->record.ptrs) {
        buffer->owner = owner.addr;
        start = find_array(reader, hv_closure_get_payload(&owner)[0], buffer);
    }
    if (!start && has_offset)
        buffer->owner = words[0];
    if (start && !has_offset)
        buffer->offset = buffer->addr - start;
    return start ? is_within_array(buffer, start) : buffer->size_bytes <= HV_MAX_HEAP_BYTES;
}

static bool decode_text(struct hv_reader *reader, const uint64_t *words, bool is_utf16,
                        struct hv_buffer *buffer)
{
    hv_addr start = find_array(reader, buffer->owner_pointer, buffer);
    buffer->encoding = is_utf16 ? HV_ENCODING_UTF16 : HV_ENCODING_UTF8;
    buffer->offset = words[0];
    buffer->length = words[1];
    buffer->addr = start + (buffer->offset << is_utf16);
    buffer->size_bytes = buffer->length << is_utf16;
    return start && (buffer->offset | buffer->length) < HV_MAX_HEAP_BYTES &&
           is_within_array(buffer, start);
}

bool hv_buffer_decode(struct hv_reader *reader, const struct hv_closure *closure,
                      enum hv_builtin builtin, struct hv_buffer *out)
{
    const struct hv_info *info = closure->info;
    *out = (struct hv_buffer){};
    if (!hv_builtin_has_buffer(builtin))
        return info->class == HV_CLASS_BYTES && decode_full_array(reader, closure->addr, out);

    const uint64_t *words = hv_closure_get_payload(closure) + info->record.ptrs;
    out->owner_pointer = hv_closure_get_payload(closure)[0];
    if (builtin == HV_BUILTIN_BYTESTRING || builtin == HV_BUILTIN_BYTESTRING_CHUNK)
        return decode_bytestring(reader, words, info->record.nptrs, out);
    if (builtin == HV_BUILTIN_TEXT || builtin == HV_BUILTIN_TEXT_CHUNK)
        return decode_text(reader, words, hv_string_skip_prefix(info->package, "text-1."), out);
    return decode_full_array(reader, out->owner_pointer, out) && out->size_bytes % 8 == 0;
}

static gunichar read_utf16_unit(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8;
}

/* Not g_utf16_to_utf8(), which stops at a NUL. */
static void append_utf16(GString *out, const uint8_t *bytes, size_t size_bytes)
{
    for (size_t offset = 0; offset + 2 <= size_bytes; offset += 2) {
        gunichar character = read_utf16_unit(bytes + offset);
        if ((character & 0xfc00) == 0xd800) {
            if (offset + 4 > size_bytes)
                break;
            offset += 2;
            character =
                0x10000 + ((character & 0x3ff) << 10 | (read_utf16_unit(bytes + offset) & 0x3ff));
        }
        g_string_append_unichar(out, character);
    }
}

bool hv_buffer_append(struct hv_reader *reader, const struct hv_buffer *buffer, size_t max_bytes,
                      GString *out)
{
    size_t size_bytes = MIN(buffer->size_bytes, max_bytes);
    const void *bytes = size_bytes ? hv_memory_get_buffer_bytes(reader->program->source->memory,
                                                                buffer->addr, size_bytes)
                                   : "";
    if (!bytes)
        return false;
    if (buffer->encoding == HV_ENCODING_UTF16)
        append_utf16(out, bytes, size_bytes);
    else
        g_string_append_len(out, bytes, size_bytes);
    return true;
}

static void cache_info_table(struct hv_char_cursor *cursor, const struct hv_info *info)
{
    if (info == cursor->cons || info == cursor->character || info == cursor->nil ||
        info == cursor->other)
        return;
    enum hv_builtin builtin = hv_builtin_classify(info);
    *(builtin == HV_BUILTIN_CONS   ? &cursor->cons
      : builtin == HV_BUILTIN_NIL  ? &cursor->nil
      : builtin == HV_BUILTIN_CHAR ? &cursor->character
                                   : &cursor->other) = info;
}

bool hv_char_cursor_next(struct hv_char_cursor *cursor, gunichar *out)
{
    struct hv_closure cell, head;
    cursor->at_nil = false;
    if (hv_closure_load_value(cursor->reader, hv_untag(cursor->rest), &cell))
        return false;
    cache_info_table(cursor, cell.info);
    cursor->at_nil = cell.info == cursor->nil;
    const uint64_t *fields = hv_closure_get_payload(&cell);
    if (cell.info != cursor->cons ||
        hv_closure_load_value(cursor->reader, hv_untag(fields[0]), &head))
        return false;
    cache_info_table(cursor, head.info);
    if (head.info != cursor->character)
        return false;
    *out = (gunichar)hv_closure_get_payload(&head)[0];
    cursor->cell = cell.addr;
    cursor->rest = hv_untag(fields[1]);
    return true;
}
