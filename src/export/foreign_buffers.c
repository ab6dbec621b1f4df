#include "export/foreign_buffers.h"

#include "ghc/containers/container.h"
#include "ghc/types/boxed_field.h"
#include "ghc/types/layouts.h"
#include "ghc/types/vector_buffer.h"

#include <stdckdint.h>

enum field_role : uint8_t {
    ROLE_BYTESTRING, /* Unpacked. */
    ROLE_UNPACKED_VECTOR,
    ROLE_VECTOR_POINTER,
    ROLE_ALTERNATIVE, /* Of a sum. The entries for its fields follow it. */
};

struct buffer_field {
    enum field_role role;
    const struct hv_field *field;
    const struct hv_constructor_layout *alternative;
    unsigned nested_count; /* Of an alternative. */
    unsigned element_bytes;
    struct hv_boxed_constructor box;
};

/* 0 unless the field is a storable vector of a scalar. */
static unsigned get_storable_element_bytes(const struct hv_field *field)
{
    bool is_storable =
        field->type.name && g_str_has_prefix(field->type.name, "Data.Vector.Storable.");
    return is_storable ? hv_type_get_element_type(&field->type).bit_count / 8 : 0;
}

static bool classify_field(struct buffer_field *entry)
{
    const struct hv_field *field = entry->field;
    entry->element_bytes = get_storable_element_bytes(field);
    if (field->kind == HV_FIELD_POINTER) {
        entry->role = ROLE_VECTOR_POINTER;
        return entry->element_bytes;
    }
    entry->role = entry->element_bytes ? ROLE_UNPACKED_VECTOR : ROLE_BYTESTRING;
    return field->kind == HV_FIELD_UNPACKED &&
           hv_boxed_constructor_init(field->constructors, &entry->box) &&
           (entry->element_bytes || entry->box.builtin == HV_BUILTIN_BYTESTRING);
}

// NOLINTBEGIN(misc-no-recursion): a layout has a validated depth.

static void add_fields(GArray *entries, const struct hv_constructor_layout *layout);

static void add_alternative(GArray *entries, const struct hv_field *sum,
                            const struct hv_constructor_layout *alternative)
{
    unsigned index = entries->len;
    g_array_append_vals(entries, &(struct buffer_field){ROLE_ALTERNATIVE, sum, alternative}, 1);
    add_fields(entries, alternative);
    unsigned nested_count = entries->len - index - 1;
    if (nested_count)
        g_array_index(entries, struct buffer_field, index).nested_count = nested_count;
    else
        g_array_set_size(entries, index);
}

static void add_fields(GArray *entries, const struct hv_constructor_layout *layout)
{
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct hv_field *field = &layout->fields[i];
        struct buffer_field entry = {.field = field};
        if (classify_field(&entry))
            g_array_append_val(entries, entry);
        else if (field->kind == HV_FIELD_UNPACKED)
            add_fields(entries, field->constructors);
        for (uint32_t j = 0; field->kind == HV_FIELD_SUM && j < field->constructor_count; j++)
            add_alternative(entries, field, &field->constructors[j]);
    }
}

// NOLINTEND(misc-no-recursion)

GArray *hv_info_list_buffer_fields(const struct hv_info *info)
{
    const struct hv_constructor_layout *layout = hv_info_get_layout(info);
    if (!layout || hv_builtin_has_buffer(hv_builtin_classify(info)))
        return nullptr;
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct buffer_field));
    add_fields(entries, layout);
    return entries->len ? g_steal_pointer(&entries) : nullptr;
}

static void add_if_foreign(struct hv_reader *reader, hv_addr addr, uint64_t size_bytes,
                           GArray *extents)
{
    if (!hv_reader_is_in_heap(reader, addr) &&
        hv_memory_get_buffer_bytes(reader->program->source->memory, addr, size_bytes))
        hv_extents_add(extents, addr, addr + size_bytes);
}

void hv_closure_collect_own_buffer(struct hv_reader *reader, const struct hv_closure *closure,
                                   enum hv_builtin builtin, GArray *extents)
{
    struct hv_buffer buffer;
    if (hv_buffer_decode(reader, closure, builtin, &buffer))
        add_if_foreign(reader, buffer.addr, buffer.size_bytes, extents);
}

static void collect_vector(struct hv_reader *reader, const struct buffer_field *entry,
                           const uint64_t *payload, GArray *extents)
{
    const struct hv_container_reader container_reader = {reader};
    struct hv_container vector;
    uint64_t words[HV_MAX_BOXED_WORDS], size_bytes;
    bool is_vector;
    if (entry->role == ROLE_VECTOR_POINTER) {
        is_vector =
            hv_container_match(&container_reader, payload[entry->field->pointer_index], &vector);
    } else {
        const struct hv_info *info = hv_boxed_constructor_load(&entry->box, payload, words).info;
        struct hv_container_fields fields = {words, words + info->record.ptrs, info->record.ptrs,
                                             info->record.nptrs};
        is_vector = hv_container_match_unpacked(&container_reader, info->package, info->key, fields,
                                                &vector);
    }
    if (is_vector && vector.has_slice && !vector.slice.array &&
        !ckd_mul(&size_bytes, vector.slice.length, entry->element_bytes))
        add_if_foreign(reader, vector.slice.base, size_bytes, extents);
}

static void collect_bytestring(struct hv_reader *reader, const struct buffer_field *entry,
                               const uint64_t *payload, GArray *extents)
{
    uint64_t words[HV_MAX_BOXED_WORDS];
    struct hv_closure bytestring = hv_boxed_constructor_load(&entry->box, payload, words);
    /* Its address follows its one pointer. Decoding would cost two cache misses. */
    if (!hv_reader_is_in_heap(reader, words[1]))
        hv_closure_collect_own_buffer(reader, &bytestring, HV_BUILTIN_BYTESTRING, extents);
}

void hv_closure_collect_field_buffers(struct hv_reader *reader, const struct hv_closure *closure,
                                      const GArray *fields, GArray *extents)
{
    const uint64_t *payload = hv_closure_get_payload(closure);
    for (unsigned i = 0; i < fields->len; i++) {
        const struct buffer_field *entry = &g_array_index(fields, struct buffer_field, i);
        if (entry->role == ROLE_BYTESTRING)
            collect_bytestring(reader, entry, payload, extents);
        else if (entry->role != ROLE_ALTERNATIVE)
            collect_vector(reader, entry, payload, extents);
        else if (hv_field_get_constructor(entry->field, payload) != entry->alternative)
            i += entry->nested_count;
    }
}
