#include "ghc/closure/initialized_ranges.h"

#include "ghc/closure/stack.h"
#include "ghc/types/layouts.h"

struct range_visitor {
    const struct hv_closure *closure;
    hv_range_fn *visit;
    void *data;
};

static void visit_bytes(const struct range_visitor *visitor, const uint64_t *words,
                        uint64_t size_bytes)
{
    hv_addr start = visitor->closure->addr + 8 * (uint64_t)(words - visitor->closure->words);
    visitor->visit(visitor->data, start, start + size_bytes);
}

static void visit_words(const struct range_visitor *visitor, const uint64_t *words,
                        uint64_t word_count)
{
    visit_bytes(visitor, words, 8 * word_count);
}

static void visit_pointer_slots(void *visitor, enum hv_pointer_kind kind, const uint64_t *slots,
                                size_t count, const struct hv_info *)
{
    if (kind != HV_POINTER_SRT)
        visit_words(visitor, slots, count);
}

/* A return frame's bitmap marks dead slots and unboxed values alike as non-pointers, so both are
 * omitted. The runtime's own frames and function arguments have no dead slots. */
static void visit_frames(const struct range_visitor *visitor, struct hv_reader *reader)
{
    struct hv_frame_cursor frames = hv_frame_cursor_from_closure(reader, visitor->closure);
    for (struct hv_frame frame; hv_frame_cursor_next(&frames, &frame);) {
        enum hv_type type = frame.info->record.type;
        bool has_dead_slots = type == HV_RET_SMALL || type == HV_RET_BIG || type == HV_RET_BCO;
        visit_words(visitor, frame.words, has_dead_slots ? frame.bitmap_offset : frame.size_words);
    }
    hv_closure_visit_pointers(reader, visitor->closure, visit_pointer_slots, (void *)visitor);
}

/* The third word of a profiling header is scratch space for the runtime. */
static uint64_t get_header_bytes(const struct hv_program *program)
{
    return 8 * MIN(program->layout.header_words, 2);
}

bool hv_info_has_padding(const struct hv_info *info, enum hv_builtin builtin)
{
    const struct hv_constructor_layout *layout = hv_info_get_layout(info);
    if (hv_builtin_is_scalar(builtin))
        return hv_builtin_get_size_bytes(builtin) < 8;
    return info->record.nullary || (layout && hv_constructor_layout_has_padding(layout));
}

struct payload_visitor {
    hv_addr payload_addr;
    hv_range_fn *visit;
    void *data;
};

static void visit_payload_range(void *data, uint32_t start_byte, uint32_t end_byte)
{
    const struct payload_visitor *visitor = data;
    visitor->visit(visitor->data, visitor->payload_addr + start_byte,
                   visitor->payload_addr + end_byte);
}

/* For an info table with a `size_words`. `payload` is read only for an unpacked sum. */
static void visit_fixed_payload(const struct hv_info *info, enum hv_builtin builtin,
                                const void *payload, struct payload_visitor visitor)
{
    const struct hv_constructor_layout *layout = hv_info_get_layout(info);
    if (info->record.nullary)
        return;
    if (hv_builtin_is_scalar(builtin))
        visit_payload_range(&visitor, 0, hv_builtin_get_size_bytes(builtin));
    else if (layout)
        hv_constructor_layout_visit_initialized_ranges(layout, payload, visit_payload_range,
                                                       &visitor);
    else
        visit_payload_range(&visitor, 0, 8 * (info->size_words - info->payload_offset));
}

static void detect_sum(void *has_sum, const struct hv_field *field)
{
    *(bool *)has_sum |= field->kind == HV_FIELD_SUM;
}

bool hv_info_visit_initialized_ranges(const struct hv_program *program, const struct hv_info *info,
                                      enum hv_builtin builtin, hv_range_fn *visit, void *data)
{
    bool has_sum = false;
    if (hv_info_get_layout(info))
        hv_constructor_layout_visit_leaves(hv_info_get_layout(info), nullptr, detect_sum, &has_sum);
    if (!info->size_words || has_sum)
        return false;
    visit(data, 0, get_header_bytes(program));
    visit_fixed_payload(info, builtin, nullptr,
                        (struct payload_visitor){8 * info->payload_offset, visit, data});
    return true;
}

void hv_closure_visit_initialized_ranges(struct hv_reader *reader, const struct hv_closure *closure,
                                         enum hv_builtin builtin, hv_range_fn *visit, void *data)
{
    const struct range_visitor visitor = {closure, visit, data};
    const struct hv_info *info = closure->info;
    const uint64_t *payload = hv_closure_get_payload(closure);
    visit_bytes(&visitor, closure->words, get_header_bytes(reader->program));
    if (info->size_words) {
        visit_fixed_payload(
            info, builtin, payload,
            (struct payload_visitor){closure->addr + 8 * info->payload_offset, visit, data});
        return;
    }
    switch (info->record.type) {
    case HV_ARR_WORDS:
        visit_bytes(&visitor, payload, 8 + hv_byte_array_get_length(closure));
        break;
    case HV_STACK: /* The sizes and the stack pointer. */
        visit_words(&visitor, payload, 2);
        visit_frames(&visitor, reader);
        break;
    case HV_AP_STACK:
    case HV_CONTINUATION:
        visit_words(&visitor, payload, hv_closure_get_body(closure).words - payload);
        visit_frames(&visitor, reader);
        break;
    case HV_TREC_CHUNK: /* The link, the count, and only the entries in use. */
        visit_words(&visitor, payload, 2);
        hv_closure_visit_pointers(reader, closure, visit_pointer_slots, (void *)&visitor);
        break;
    case HV_MUT_ARR_PTRS_CLEAN ... HV_MUT_ARR_PTRS_FROZEN_CLEAN: /* Without the card table. */
        visit_words(&visitor, payload, 2 + hv_closure_get_body(closure).count);
        break;
    default:
        visit_words(&visitor, payload,
                    info->record.nullary ? 0 : closure->size_words - info->payload_offset);
    }
}

/* base's modules are GHC.X before GHC 9.10, and GHC.Internal.X from then on. */
static bool is_from_base(const struct hv_info *info, const char *key_suffix)
{
    return info->class == HV_CLASS_CONSTRUCTOR && info->record.ptrs &&
           g_str_has_prefix(info->key, "GHC.") && g_str_has_suffix(info->key, key_suffix);
}

bool hv_info_has_io_buffer(const struct hv_info *info)
{
    return is_from_base(info, ".IO.Buffer.Buffer") ||
           is_from_base(info, ".IO.Handle.Types.BufferListCons");
}

static bool follow_first_field(struct hv_reader *reader, struct hv_closure *closure)
{
    return !hv_closure_load_value(reader, hv_untag(hv_closure_get_payload(closure)[0]), closure);
}

struct hv_extent hv_closure_find_io_buffer(struct hv_reader *reader, const struct hv_closure *owner)
{
    struct hv_closure closure = *owner;
    bool found = follow_first_field(reader, &closure);
    if (found && is_from_base(closure.info, ".ForeignPtr.ForeignPtr"))
        found = follow_first_field(reader, &closure);
    if (!found || !is_from_base(closure.info, ".ForeignPtr.MallocPtr") ||
        !follow_first_field(reader, &closure) || closure.info->class != HV_CLASS_BYTES)
        return (struct hv_extent){};
    return (struct hv_extent){hv_byte_array_get_addr(&closure),
                              hv_byte_array_get_addr(&closure) +
                                  hv_byte_array_get_length(&closure)};
}
