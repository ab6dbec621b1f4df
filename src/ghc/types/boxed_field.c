#include "ghc/types/boxed_field.h"

struct box_builder {
    struct hv_boxed_constructor *box;
    uint32_t pointer_count, word_count;
    bool is_valid;
};

static void add_leaf(void *data, const struct hv_field *leaf)
{
    struct box_builder *builder = data;
    const struct hv_info_record *record = &builder->box->info.record;
    if (leaf->kind == HV_FIELD_POINTER && builder->pointer_count < record->ptrs)
        builder->box->leaves[builder->pointer_count++] = leaf;
    else if (leaf->kind == HV_FIELD_PRIMITIVE && builder->word_count < record->nptrs)
        builder->box->leaves[record->ptrs + builder->word_count++] = leaf;
    else
        builder->is_valid = false;
}

bool hv_boxed_constructor_init(const struct hv_constructor_layout *layout,
                               struct hv_boxed_constructor *out)
{
    uint64_t size_words = (uint64_t)layout->pointer_count + layout->word_count;
    if (size_words > HV_MAX_BOXED_WORDS)
        return false;
    g_autofree char *key = g_strconcat(layout->module, ".", layout->name, nullptr);
    *out = (struct hv_boxed_constructor){{
        .record = {.ptrs = layout->pointer_count,
                   .nptrs = layout->word_count,
                   .tag = layout->tag,
                   .nullary = layout->is_nullary},
        .index = UINT32_MAX,
        .class = HV_CLASS_CONSTRUCTOR,
        .size_words = size_words,
        .package = layout->package,
        .module = layout->module,
        .name = layout->name,
        .key = hv_string_intern(key),
    }};
    out->builtin = hv_builtin_classify(&out->info);
    struct box_builder builder = {out, .is_valid = true};
    hv_constructor_layout_visit_leaves(layout, nullptr, add_leaf, &builder);
    return builder.is_valid && builder.pointer_count + builder.word_count == size_words;
}

/* The buffer types consist of Ints and pointers, so those avoid a call. */
static uint64_t read_leaf(const struct hv_field *leaf, const uint64_t *payload)
{
    if (leaf->kind == HV_FIELD_POINTER)
        return payload[leaf->pointer_index];
    return leaf->primitive == HV_PRIMITIVE_INT64 && leaf->byte_offset % 8 == 0
               ? payload[leaf->byte_offset / 8]
               : hv_field_read_primitive(leaf, payload);
}

struct hv_closure hv_boxed_constructor_load(const struct hv_boxed_constructor *box,
                                            const uint64_t *payload,
                                            uint64_t words[static HV_MAX_BOXED_WORDS])
{
    for (uint32_t i = 0; i < box->info.size_words; i++)
        words[i] = read_leaf(box->leaves[i], payload);
    return (struct hv_closure){0, &box->info, words, box->info.size_words};
}

bool hv_field_match_container(const struct hv_container_reader *reader,
                              const struct hv_field *field, const uint64_t *payload,
                              uint64_t words[static HV_MAX_BOXED_WORDS], struct hv_container *out)
{
    struct hv_boxed_constructor box;
    if (field->kind != HV_FIELD_UNPACKED || !hv_boxed_constructor_init(field->constructors, &box))
        return false;
    hv_boxed_constructor_load(&box, payload, words);
    const struct hv_info_record *record = &box.info.record;
    struct hv_container_fields fields = {words, words + record->ptrs, record->ptrs, record->nptrs};
    return hv_container_match_unpacked(reader, box.info.package, box.info.key, fields, out);
}
