#include "analysis/common/leaves.h"

#include "ghc/types/layouts.h"

/* 0 if it is unknown. */
static uint8_t get_element_bytes(const struct hv_field *field)
{
    return field && field->type.argument_count && g_str_has_prefix(field->type.name, "Data.Vector.")
               ? hv_type_get_element_type(&field->type).bit_count / 8
               : 0;
}

/* GHC aligns a primitive to its size, so it does not straddle words. */
static void set_location(struct hv_leaf *leaf, const struct hv_field *primitive)
{
    leaf->word_index = primitive->byte_offset / 8;
    leaf->shift_bits = 8 * (primitive->byte_offset % 8);
    leaf->mask = UINT64_MAX >> (64 - 8 * hv_primitive_get_size_bytes(primitive->primitive));
}

/* Returns false, and adds nothing, unless `layout` denotes a buffer of known size. */
static bool add_buffer_leaf(GArray *leaves, const struct hv_field *field,
                            const struct hv_constructor_layout *layout)
{
    struct hv_boxed_constructor box;
    if (!layout->pointer_count || !hv_boxed_constructor_init(layout, &box))
        return false;
    struct hv_leaf leaf = {HV_LEAF_VECTOR, hv_vector_classify(&box.info), .field = field};
    if (leaf.vector_kind)
        leaf.element_bytes = leaf.vector_kind == HV_VECTOR_BOXED ? 8 : get_element_bytes(field);
    if (box.builtin == HV_BUILTIN_TEXT || box.builtin == HV_BUILTIN_BYTESTRING) {
        leaf.kind = HV_LEAF_STRING;
        leaf.element_bytes = box.builtin == HV_BUILTIN_TEXT ? 2 : 1;
    }
    if (!leaf.element_bytes)
        return false;
    /* The length is the last word, except in a storable vector. */
    set_location(&leaf,
                 box.leaves[box.info.size_words - 1 - (leaf.vector_kind == HV_VECTOR_STORABLE)]);
    leaf.box = g_memdup2(&box, sizeof box);
    g_array_append_val(leaves, leaf);
    return true;
}

// NOLINTBEGIN(misc-no-recursion): HV_MAX_LAYOUT_DEPTH bounds the depth.

static void add_constructor(GArray *leaves, const struct hv_field *field,
                            const struct hv_constructor_layout *layout);

static void add_field(GArray *leaves, const struct hv_field *field)
{
    struct hv_leaf leaf = {HV_LEAF_PRIMITIVE, .field = field};
    if (field->kind == HV_FIELD_POINTER) {
        leaf.element_bytes = get_element_bytes(field);
        leaf.kind = leaf.element_bytes ? HV_LEAF_VECTOR_POINTER : HV_LEAF_POINTER;
    } else if (field->kind == HV_FIELD_PRIMITIVE || field->kind == HV_FIELD_SUM) {
        set_location(&leaf, field);
    }
    if (field->kind == HV_FIELD_UNPACKED)
        add_constructor(leaves, field, field->constructors);
    else if (field->kind != HV_FIELD_VOID)
        g_array_append_val(leaves, leaf);

    for (uint32_t i = 0; field->kind == HV_FIELD_SUM && i < field->constructor_count; i++) {
        struct hv_leaf guard = {HV_LEAF_ALTERNATIVE, .selector = i + 1, .field = field};
        set_location(&guard, field);
        uint32_t start = g_array_append_val(leaves, guard)->len;
        add_constructor(leaves, field, &field->constructors[i]);
        g_array_index(leaves, struct hv_leaf, start - 1).guarded_count = leaves->len - start;
    }
}

/* `field` contains the constructor, or is nullptr for the outermost one. */
static void add_constructor(GArray *leaves, const struct hv_field *field,
                            const struct hv_constructor_layout *layout)
{
    if (add_buffer_leaf(leaves, field, layout))
        return;
    for (uint32_t i = 0; i < layout->dictionary_count; i++)
        add_field(leaves, &layout->dictionaries[i]);
    for (uint32_t i = 0; i < layout->field_count; i++)
        add_field(leaves, &layout->fields[i]);
}

// NOLINTEND(misc-no-recursion)

static struct hv_leaf_list *create_leaf_list(const struct hv_info *info)
{
    const struct hv_constructor_layout *layout = hv_info_get_layout(info);
    if (!layout || layout->is_nullary || hv_builtin_classify(info))
        return nullptr;
    g_autoptr(GArray) leaves = g_array_new(false, false, sizeof(struct hv_leaf));
    add_constructor(leaves, nullptr, layout);
    bool has_buffers = false;
    HV_EACH (struct hv_leaf, leaf, leaves)
        has_buffers |= leaf->box || leaf->kind == HV_LEAF_VECTOR_POINTER;
    if (!leaves->len || (!has_buffers && !hv_constructor_layout_has_padding(layout)))
        return nullptr;

    size_t leaves_bytes = leaves->len * sizeof(struct hv_leaf);
    struct hv_leaf_list *list = g_malloc(sizeof *list + leaves_bytes);
    list->has_buffers = has_buffers;
    list->count = leaves->len;
    memcpy(list->leaves, leaves->data, leaves_bytes);
    return list;
}

struct hv_error *hv_leaf_table_new(struct hv_program *program, struct hv_leaf_table **out)
{
    HV_TRY(hv_program_load_all_layouts(program));
    struct hv_leaf_table *table =
        g_malloc0(sizeof *table + program->infos->len * sizeof(struct hv_leaf_list *));
    table->count = program->infos->len;
    for (uint32_t i = 0; i < table->count; i++)
        table->lists[i] = create_leaf_list(program->infos->pdata[i]);
    *out = table;
    return nullptr;
}

void hv_leaf_table_free(struct hv_leaf_table *table)
{
    for (uint32_t i = 0; table && i < table->count; i++) {
        for (uint32_t j = 0; table->lists[i] && j < table->lists[i]->count; j++)
            g_free(table->lists[i]->leaves[j].box);
        g_free(table->lists[i]);
    }
    g_free(table);
}

bool hv_leaf_decode_buffer(struct hv_reader *reader, const struct hv_leaf *leaf,
                           const uint64_t *payload, struct hv_buffer *out)
{
    struct hv_closure value;
    if (leaf->kind == HV_LEAF_VECTOR_POINTER) {
        if (hv_closure_load_value(reader, hv_untag(payload[leaf->field->pointer_index]), &value))
            return false;
        enum hv_vector_kind kind = hv_vector_classify(value.info);
        return (kind == HV_VECTOR_PRIMITIVE || kind == HV_VECTOR_STORABLE) &&
               hv_vector_decode(reader, &value, kind, leaf->element_bytes, out);
    }
    if (!leaf->box)
        return false;
    uint64_t words[HV_MAX_BOXED_WORDS];
    value = hv_boxed_constructor_load(leaf->box, payload, words);
    return leaf->kind == HV_LEAF_STRING
               ? hv_buffer_decode(reader, &value, leaf->box->builtin, out)
               : hv_vector_decode(reader, &value, leaf->vector_kind, leaf->element_bytes, out);
}
