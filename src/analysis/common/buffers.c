#include "analysis/common/buffers.h"

#include "view/text/show_literal.h"
#include "view/view.h"

static constexpr size_t MAX_SUMMARY_CHARACTERS = 80;
static constexpr size_t MAX_SUMMARY_QUOTED_BYTES = 56;
static constexpr size_t MAX_QUOTED_BYTES = 4096;

struct hv_builtin_table *hv_builtin_table_new(const struct hv_program *program)
{
    struct hv_builtin_table *table = g_malloc0(sizeof *table + program->infos->len);
    table->count = program->infos->len;
    for (uint32_t i = 0; i < table->count; i++)
        table->builtins[i] = hv_builtin_classify(program->infos->pdata[i]);
    return table;
}

/* Returns the length in bytes of the complete UTF-8 characters, or 0 if any is unprintable. */
static size_t get_printable_length(const char *bytes, size_t size, bool is_prefix)
{
    const char *cursor = bytes, *end = bytes + size;
    for (; cursor < end; cursor = g_utf8_next_char(cursor)) {
        gunichar character = g_utf8_get_char_validated(cursor, end - cursor);
        if (*cursor && character == (gunichar)-2 && is_prefix)
            break;
        if (!g_unichar_isprint(character) && character != '\n' && character != '\t')
            return 0;
    }
    return cursor - bytes;
}

/* nullptr unless `addr` is a byte array whose first `max_bytes` are printable text. */
static char *quote_byte_array(struct hv_reader *reader, hv_addr addr, size_t max_bytes)
{
    struct hv_closure array;
    if (hv_closure_load(reader, addr, &array) || array.info->class != HV_CLASS_BYTES)
        return nullptr;
    uint64_t size = hv_byte_array_get_length(&array), prefix_size = MIN(size, max_bytes);
    const char *bytes =
        size ? hv_memory_get_buffer_bytes(reader->program->source->memory,
                                          hv_byte_array_get_addr(&array), prefix_size)
             : nullptr;
    size_t length = bytes ? get_printable_length(bytes, prefix_size, prefix_size < size) : 0;
    if (!length)
        return nullptr;
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "ByteArray#[%" PRIu64 "](", size);
    hv_show_string(text, bytes, length, true, SIZE_MAX);
    return g_string_free(g_string_append(text, length < size ? "…)" : ")"), false);
}

char *hv_value_format_summary(struct hv_reader *reader, hv_addr addr, bool contents)
{
    char *quoted = contents ? quote_byte_array(reader, addr, MAX_SUMMARY_QUOTED_BYTES) : nullptr;
    return quoted ?: hv_closure_format_summary(reader, addr, MAX_SUMMARY_CHARACTERS, contents);
}

char *hv_value_format_text(struct hv_reader *reader, hv_addr addr)
{
    return quote_byte_array(reader, addr, MAX_QUOTED_BYTES)
               ?: hv_closure_format_text(reader, addr, true);
}
