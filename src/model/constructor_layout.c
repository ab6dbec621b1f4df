#include "model/constructor_layout.h"

unsigned hv_primitive_get_size_bytes(enum hv_primitive primitive)
{
    static const uint8_t sizes[HV_PRIMITIVE_COUNT] = {
        [HV_PRIMITIVE_INT8] = 1,   [HV_PRIMITIVE_INT16] = 2,  [HV_PRIMITIVE_INT32] = 4,
        [HV_PRIMITIVE_INT64] = 8,  [HV_PRIMITIVE_WORD8] = 1,  [HV_PRIMITIVE_WORD16] = 2,
        [HV_PRIMITIVE_WORD32] = 4, [HV_PRIMITIVE_WORD64] = 8, [HV_PRIMITIVE_FLOAT] = 4,
        [HV_PRIMITIVE_DOUBLE] = 8, [HV_PRIMITIVE_CHAR] = 4,   [HV_PRIMITIVE_ADDRESS] = 8,
    };
    return sizes[primitive];
}

uint64_t hv_field_read_primitive(const struct hv_field *field, const void *payload)
{
    uint64_t value = 0;
    memcpy(&value, (const uint8_t *)payload + field->byte_offset,
           hv_primitive_get_size_bytes(field->primitive));
    switch (field->primitive) {
    case HV_PRIMITIVE_INT8:
        return (uint64_t)(int8_t)value;
    case HV_PRIMITIVE_INT16:
        return (uint64_t)(int16_t)value;
    case HV_PRIMITIVE_INT32:
        return (uint64_t)(int32_t)value;
    default:
        return value;
    }
}

const struct hv_constructor_layout *hv_field_get_constructor(const struct hv_field *field,
                                                             const void *payload)
{
    uint64_t index = field->kind == HV_FIELD_SUM ? hv_field_read_primitive(field, payload) - 1 : 0;
    return index < field->constructor_count ? &field->constructors[index] : nullptr;
}

bool hv_constructor_layout_matches(const struct hv_constructor_layout *layout,
                                   uint32_t pointer_count, uint32_t word_count, uint32_t tag)
{
    bool has_padding_word = layout->is_nullary && word_count == 1;
    return layout->tag == tag && layout->pointer_count == pointer_count &&
           (layout->word_count == word_count || has_padding_word);
}

const struct hv_field *hv_constructor_layout_find_field(const struct hv_constructor_layout *layout,
                                                        const char *step)
{
    guint64 position;
    if (layout->field_count &&
        g_ascii_string_to_unsigned(step, 10, 1, layout->field_count, &position, nullptr))
        return &layout->fields[position - 1];
    for (uint32_t i = 0; i < layout->field_count; i++)
        if (g_strcmp0(layout->fields[i].label, step) == 0)
            return &layout->fields[i];
    return nullptr;
}

// NOLINTBEGIN(misc-no-recursion): HV_MAX_LAYOUT_DEPTH bounds the nesting of a layout.
static void visit_field_leaves(const struct hv_field *field, const void *payload,
                               hv_field_fn *visit, void *data)
{
    if (field->kind != HV_FIELD_UNPACKED && field->kind != HV_FIELD_VOID)
        visit(data, field);
    const struct hv_constructor_layout *selected =
        payload ? hv_field_get_constructor(field, payload) : nullptr;
    if (selected)
        hv_constructor_layout_visit_leaves(selected, payload, visit, data);
    for (uint32_t i = 0; !payload && i < field->constructor_count; i++)
        hv_constructor_layout_visit_leaves(&field->constructors[i], nullptr, visit, data);
}

void hv_constructor_layout_visit_leaves(const struct hv_constructor_layout *layout,
                                        const void *payload, hv_field_fn *visit, void *data)
{
    for (uint32_t i = 0; i < layout->dictionary_count; i++)
        visit(data, &layout->dictionaries[i]);
    for (uint32_t i = 0; i < layout->field_count; i++)
        visit_field_leaves(&layout->fields[i], payload, visit, data);
}
// NOLINTEND(misc-no-recursion)

struct pointer_search {
    uint32_t pointer_index;
    bool is_found;
};

static void match_pointer(void *data, const struct hv_field *field)
{
    struct pointer_search *search = data;
    if (field->kind == HV_FIELD_POINTER && field->pointer_index == search->pointer_index)
        search->is_found = true;
}

const struct hv_field *
hv_constructor_layout_find_pointer_field(const struct hv_constructor_layout *layout,
                                         uint32_t pointer_index)
{
    struct pointer_search search = {pointer_index};
    for (uint32_t i = 0; i < layout->field_count; i++) {
        visit_field_leaves(&layout->fields[i], nullptr, match_pointer, &search);
        if (search.is_found)
            return &layout->fields[i];
    }
    return nullptr;
}

const char *hv_constructor_layout_get_pointer_label(const struct hv_constructor_layout *layout,
                                                    uint32_t pointer_index)
{
    const struct hv_field *field = hv_constructor_layout_find_pointer_field(layout, pointer_index);
    if (!field)
        return nullptr;
    char position[24];
    g_snprintf(position, sizeof position, "%td", field - layout->fields + 1);
    return hv_string_intern(field->label ? field->label : position);
}

struct range_visitor {
    hv_payload_range_fn *visit;
    void *data;
};

static void visit_primitive_range(void *data, const struct hv_field *field)
{
    const struct range_visitor *visitor = data;
    if (field->kind != HV_FIELD_POINTER)
        visitor->visit(visitor->data, field->byte_offset,
                       field->byte_offset + hv_primitive_get_size_bytes(field->primitive));
}

void hv_constructor_layout_visit_initialized_ranges(const struct hv_constructor_layout *layout,
                                                    const void *payload, hv_payload_range_fn *visit,
                                                    void *data)
{
    if (layout->pointer_count)
        visit(data, 0, 8 * layout->pointer_count);
    hv_constructor_layout_visit_leaves(layout, payload, visit_primitive_range,
                                       &(struct range_visitor){visit, data});
}

struct primitive_total {
    uint64_t size_bytes;
    bool has_sum;
};

static void add_primitive(void *data, const struct hv_field *field)
{
    struct primitive_total *total = data;
    total->size_bytes += hv_primitive_get_size_bytes(field->primitive);
    total->has_sum |= field->kind == HV_FIELD_SUM;
}

bool hv_constructor_layout_has_padding(const struct hv_constructor_layout *layout)
{
    struct primitive_total total = {};
    hv_constructor_layout_visit_leaves(layout, nullptr, add_primitive, &total);
    return layout->is_nullary || total.has_sum ||
           total.size_bytes != 8 * (uint64_t)layout->word_count;
}
