#include "analysis/selector/decoded_value.h"

#include "ghc/types/layouts.h"

#include <math.h>

static struct hv_decoded_value decode_primitive(const struct hv_field *field, const void *payload)
{
    union {
        uint64_t word;
        int64_t integer;
        float float_value;
        double double_value;
    } value = {hv_field_read_primitive(field, payload)};
    switch (field->primitive) {
    case HV_PRIMITIVE_INT8 ... HV_PRIMITIVE_INT64:
        return (struct hv_decoded_value){field->primitive, value.integer};
    case HV_PRIMITIVE_FLOAT:
        return (struct hv_decoded_value){field->primitive, value.float_value};
    case HV_PRIMITIVE_DOUBLE:
        return (struct hv_decoded_value){field->primitive, value.double_value};
    default:
        return (struct hv_decoded_value){field->primitive, value.word};
    }
}

struct hv_decoded_value hv_scalar_decode(enum hv_builtin builtin, const uint64_t *word)
{
    static const enum hv_primitive primitives[] = {
        [HV_BUILTIN_INT] = HV_PRIMITIVE_INT64,     [HV_BUILTIN_INT8] = HV_PRIMITIVE_INT8,
        [HV_BUILTIN_INT16] = HV_PRIMITIVE_INT16,   [HV_BUILTIN_INT32] = HV_PRIMITIVE_INT32,
        [HV_BUILTIN_INT64] = HV_PRIMITIVE_INT64,   [HV_BUILTIN_WORD8] = HV_PRIMITIVE_WORD8,
        [HV_BUILTIN_WORD16] = HV_PRIMITIVE_WORD16, [HV_BUILTIN_WORD32] = HV_PRIMITIVE_WORD32,
        [HV_BUILTIN_WORD64] = HV_PRIMITIVE_WORD64, [HV_BUILTIN_FLOAT] = HV_PRIMITIVE_FLOAT,
        [HV_BUILTIN_DOUBLE] = HV_PRIMITIVE_DOUBLE, [HV_BUILTIN_CHAR] = HV_PRIMITIVE_CHAR,
    };
    return decode_primitive(&(struct hv_field){.primitive = primitives[builtin]}, word);
}

/* The two most significant limbs suffice: they have more bits than a long double. */
static struct hv_decoded_value
decode_big_integer(struct hv_reader *reader, const struct hv_closure *big, enum hv_builtin builtin)
{
    constexpr uint64_t MAX_SCALE_BITS = 2048; /* Beyond every double. */
    struct hv_buffer buffer;
    if (!hv_buffer_decode(reader, big, builtin, &buffer) || !buffer.size_bytes)
        return (struct hv_decoded_value){};
    uint64_t top_bytes = MIN(buffer.size_bytes, 16), low_bytes = buffer.size_bytes - top_bytes;
    const uint64_t *limbs = hv_memory_get_buffer_bytes(reader->program->source->memory,
                                                       buffer.addr + low_bytes, top_bytes);
    if (!limbs)
        return (struct hv_decoded_value){};
    long double magnitude = ldexpl(limbs[0] + (top_bytes > 8 ? ldexpl(limbs[1], 64) : 0),
                                   (int)MIN(8 * low_bytes, MAX_SCALE_BITS));
    return (struct hv_decoded_value){HV_PRIMITIVE_INT64,
                                     builtin == HV_BUILTIN_BIG_NEGATIVE ? -magnitude : magnitude};
}

static struct hv_decoded_value decode_closure(struct hv_reader *reader, struct hv_closure closure,
                                              enum hv_builtin builtin)
{
    if (closure.info->record.has_omitted_words)
        return (struct hv_decoded_value){};
    if (hv_builtin_is_scalar(builtin))
        return hv_scalar_decode(builtin, hv_closure_get_payload(&closure));
    if (builtin == HV_BUILTIN_BIG_POSITIVE || builtin == HV_BUILTIN_BIG_NEGATIVE)
        return decode_big_integer(reader, &closure, builtin);
    return (struct hv_decoded_value){.closure = closure, .builtin = builtin};
}

static bool ensure_box(struct hv_value_decoder *decoder, const struct hv_constructor_layout *layout)
{
    if (decoder->boxed_layout != layout)
        decoder->boxed_layout = hv_boxed_constructor_init(layout, &decoder->box) ? layout : nullptr;
    return decoder->boxed_layout;
}

struct hv_decoded_value hv_value_decode(struct hv_value_decoder *decoder,
                                        const struct hv_path_value *value)
{
    const struct hv_closure *closure = &value->closure;
    const uint64_t *payload = hv_closure_get_payload(closure);
    if (value->field && value->field->kind == HV_FIELD_PRIMITIVE)
        return decode_primitive(value->field, payload);
    const struct hv_constructor_layout *layout =
        value->field ? hv_field_get_constructor(value->field, payload)
                     : hv_info_get_layout(closure->info);
    /* The box of a primitive: I#, C#, Ptr. */
    if (layout && layout->field_count == 1 && layout->fields[0].kind == HV_FIELD_PRIMITIVE)
        return decode_primitive(layout->fields, payload);
    struct hv_reader *reader = decoder->cursor.reader;
    if (!value->field)
        return decode_closure(reader, *closure,
                              hv_builtin_table_get(decoder->builtins, closure->info));
    if (!layout || !ensure_box(decoder, layout))
        return (struct hv_decoded_value){};
    return decode_closure(reader,
                          hv_boxed_constructor_load(&decoder->box, payload, decoder->box_words),
                          decoder->box.builtin);
}
