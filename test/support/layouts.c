#include "test/support/layouts.h"

#include "ghc/types/layouts.h"
#include "heap/heap.h"

static void append_primitive(const struct hv_field *field, const void *payload, GString *out)
{
    union {
        uint64_t bits;
        float as_float;
        double as_double;
    } value = {hv_field_read_primitive(field, payload)};
    if (field->primitive == HV_PRIMITIVE_FLOAT || field->primitive == HV_PRIMITIVE_DOUBLE)
        g_string_append_printf(
            out, "%g", field->primitive == HV_PRIMITIVE_FLOAT ? value.as_float : value.as_double);
    else if (field->primitive == HV_PRIMITIVE_CHAR)
        g_string_append_unichar(out, (gunichar)value.bits);
    else
        g_string_append_printf(out, "%" PRId64, (int64_t)value.bits);
}

// NOLINTBEGIN(misc-no-recursion): HV_MAX_LAYOUT_DEPTH bounds the nesting of a layout.
static void append_constructor(const struct hv_constructor_layout *layout, const void *payload,
                               GString *out)
{
    g_string_append_printf(out, "(%s", layout->name);
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct hv_field *field = &layout->fields[i];
        g_string_append_printf(out, " %s%s", field->label ? field->label : "",
                               field->label ? "=" : "");
        if (field->constructor_count)
            append_constructor(hv_field_get_constructor(field, payload), payload, out);
        else if (field->kind == HV_FIELD_PRIMITIVE)
            append_primitive(field, payload, out);
        else
            g_string_append(out, field->kind == HV_FIELD_VOID ? "void" : "*");
    }
    g_string_append_c(out, ')');
}
// NOLINTEND(misc-no-recursion)

struct inspection_result {
    const struct hv_info *info;
    GString *text;
};

static struct hv_error *inspect_root(void *data, struct hv_reader *reader, const GArray *roots,
                                     struct hv_inspection_status *status)
{
    struct inspection_result *result = data;
    struct hv_closure closure;
    hv_addr addr = hv_untag(g_array_index(roots, struct hv_root, 0).addr);
    if (hv_closure_load_value(reader, addr, &closure) != HV_DECODE_OK)
        return hv_error_new(HV_BAD_DATA, "the root does not decode");
    result->info = closure.info;
    status->needs_layouts = hv_info_is_layout_pending(closure.info);
    const struct hv_constructor_layout *layout = hv_info_get_layout(closure.info);
    g_string_assign(result->text, layout ? "" : "unknown");
    if (layout)
        append_constructor(layout, hv_closure_get_payload(&closure), result->text);
    return nullptr;
}

static void append_note(void *notes, const char *message)
{
    g_string_append_printf(notes, "%s\n", message);
}

struct typed_value read_typed_value(struct hv_heap_options options, const char *root)
{
    g_autoptr(GString) notes = g_string_new(nullptr);
    g_autoptr(GString) text = g_string_new(nullptr);
    options.monitor = (struct hv_monitor){.note = append_note, .data = notes};
    struct hv_heap *heap;
    assert_ok(hv_heap_open(&options, &heap));
    add_cleanup((GDestroyNotify)hv_heap_close, heap);
    struct inspection_result result = {.text = text};
    assert_ok(hv_heap_inspect(heap, &(struct hv_inspection){ARGS(root), 1, inspect_root, &result}));
    /* The second call must add nothing. */
    hv_program_report_unknown_layout(heap->program, result.info);
    hv_program_report_unknown_layout(heap->program, result.info);
    return (struct typed_value){hv_info_get_layout(result.info), format_text("%s", text->str),
                                format_text("%s", notes->str)};
}
