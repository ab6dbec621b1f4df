/* The terms of a constructor whose layout is known.
 *
 * An unpacked field is shown as the same value would be if it were boxed. For the types that have a
 * notation of their own, the boxed closure is assembled here and given to the usual decoders. */
#include "view/map/builder.h"

#include "ghc/types/boxed_field.h"
#include "ghc/types/layouts.h"

struct boxed_info {
    struct hv_boxed_constructor constructor;
    enum hv_builtin builtin; /**< Except for a tuple, HV_BUILTIN_NONE if it cannot be boxed. */
    bool is_container;
};

uint32_t hv_map_open_term(struct hv_map *map, struct hv_term term)
{
    term.size = 1;
    g_array_append_val(map->terms, term);
    return map->terms->len - 1;
}

void hv_map_close_term(struct hv_map *map, uint32_t index)
{
    g_array_index(map->terms, struct hv_term, index).size = map->terms->len - index;
}

void hv_map_add_slot_term(struct hv_map *map, struct hv_node *node, uint64_t pointer,
                          const struct hv_field *field)
{
    uint32_t index = hv_map_open_term(map, (struct hv_term){field, .index = node->slot_count++});
    struct hv_slot slot = {hv_untag(pointer), HV_NO_NODE, HV_SLOT_FIELD, index + 1};
    g_array_append_val(map->slots, slot);
}

/* Large tuples are not classified, since they have too many words to be boxed. */
static bool is_tuple(const struct hv_constructor_layout *layout)
{
    return g_str_has_prefix(layout->name, "(,");
}

static const struct boxed_info *get_boxed_info(struct hv_map_builder *builder,
                                               const struct hv_constructor_layout *layout)
{
    struct boxed_info *boxed = g_hash_table_lookup(builder->boxed_infos, layout);
    if (boxed)
        return boxed;
    boxed = g_new0(struct boxed_info, 1);
    if (hv_boxed_constructor_init(layout, &boxed->constructor)) {
        boxed->builtin = boxed->constructor.builtin;
        boxed->is_container = hv_info_is_container(&boxed->constructor.info) &&
                              hv_map_shows_entries(builder->map, &boxed->constructor.info);
    } else if (is_tuple(layout)) {
        boxed->builtin = HV_BUILTIN_TUPLE;
    }
    g_hash_table_insert(builder->boxed_infos, (void *)layout, boxed);
    return boxed;
}

/* Adds the term of an unpacked number, buffer or container. Returns false for any other value. */
static bool add_boxed_term(struct hv_map_builder *builder, struct hv_node *node,
                           const struct hv_field *field, const struct hv_constructor_layout *layout,
                           const struct boxed_info *boxed)
{
    struct hv_map *map = builder->map;
    if (boxed->builtin == HV_BUILTIN_TUPLE || !(boxed->builtin || boxed->is_container))
        return false;
    uint64_t words[HV_MAX_BOXED_WORDS];
    struct hv_closure closure = hv_boxed_constructor_load(
        &boxed->constructor, hv_closure_get_payload(&node->closure), words);
    struct hv_term term = {field, .builtin = boxed->builtin};
    if (hv_builtin_is_scalar(boxed->builtin)) {
        term.kind = HV_TERM_SCALAR;
        term.word = words[0];
    } else if (hv_builtin_has_buffer(boxed->builtin) && layout->pointer_count == 1 &&
               hv_map_builder_read_buffer(builder, node, &closure, boxed->builtin)) {
        term.kind = HV_TERM_BUFFER;
        term.index = map->buffers->len - 1;
    } else {
        return boxed->is_container && !boxed->builtin &&
               hv_map_builder_add_container(builder, node, &closure, field);
    }
    hv_map_open_term(map, term);
    return true;
}

static void add_primitive_term(struct hv_map *map, const struct hv_field *field,
                               const void *payload)
{
    static const uint8_t builtins[HV_PRIMITIVE_COUNT] = {
        [HV_PRIMITIVE_INT8] = HV_BUILTIN_INT8,     [HV_PRIMITIVE_INT16] = HV_BUILTIN_INT16,
        [HV_PRIMITIVE_INT32] = HV_BUILTIN_INT32,   [HV_PRIMITIVE_INT64] = HV_BUILTIN_INT64,
        [HV_PRIMITIVE_WORD8] = HV_BUILTIN_WORD8,   [HV_PRIMITIVE_WORD16] = HV_BUILTIN_WORD16,
        [HV_PRIMITIVE_WORD32] = HV_BUILTIN_WORD32, [HV_PRIMITIVE_WORD64] = HV_BUILTIN_WORD64,
        [HV_PRIMITIVE_FLOAT] = HV_BUILTIN_FLOAT,   [HV_PRIMITIVE_DOUBLE] = HV_BUILTIN_DOUBLE,
        [HV_PRIMITIVE_CHAR] = HV_BUILTIN_CHAR,
    };
    hv_map_open_term(map, (struct hv_term){
                              .field = field,
                              .word = hv_field_read_primitive(field, payload),
                              .kind = field->primitive == HV_PRIMITIVE_ADDRESS ? HV_TERM_ADDRESS
                                                                               : HV_TERM_SCALAR,
                              .builtin = builtins[field->primitive],
                          });
}

/* V_2 to V_6 and MV_2 to MV_6: a length, and a vector for each component of a tuple. They are data
 * family instances, so their fields' types do not refer to the arguments of the vector's type. */
static bool is_vector_of_tuples(const struct hv_constructor_layout *layout)
{
    return layout->field_count > 2 && layout->field_count == layout->pointer_count + 1 &&
           strcmp(layout->module, "Data.Vector.Unboxed.Base") == 0;
}

// NOLINTBEGIN(misc-no-recursion): a layout has a validated depth.

static void add_constructor_term(struct hv_map_builder *builder, struct hv_node *node,
                                 const struct hv_field *field,
                                 const struct hv_constructor_layout *layout,
                                 enum hv_builtin builtin)
{
    enum hv_term_kind kind = builtin == HV_BUILTIN_TUPLE ? HV_TERM_TUPLE : HV_TERM_CONSTRUCTOR;
    struct hv_map *map = builder->map;
    uint32_t index = hv_map_open_term(
        map, (struct hv_term){field, .layout = layout, .kind = kind, .builtin = builtin});
    for (uint32_t i = 0; i < layout->dictionary_count; i++)
        hv_map_builder_add_field(builder, node, &layout->dictionaries[i]);
    for (uint32_t i = 0; i < layout->field_count; i++) {
        hv_map_builder_add_field(builder, node, &layout->fields[i]);
        if (i && layout->fields[i].kind == HV_FIELD_POINTER && is_vector_of_tuples(layout))
            g_array_index(map->terms, struct hv_term, map->terms->len - 1).field =
                hv_map_make_component_field(map, node, field, i - 1);
    }
    hv_map_close_term(map, index);
}

void hv_map_builder_add_field(struct hv_map_builder *builder, struct hv_node *node,
                              const struct hv_field *field)
{
    struct hv_map *map = builder->map;
    const uint64_t *payload = hv_closure_get_payload(&node->closure);
    const struct hv_constructor_layout *layout = hv_field_get_constructor(field, payload);
    if (field->kind == HV_FIELD_POINTER) {
        hv_map_add_slot_term(map, node, payload[field->pointer_index], field);
    } else if (field->kind == HV_FIELD_PRIMITIVE) {
        add_primitive_term(map, field, payload);
    } else if (!layout) {
        const char *text = field->kind == HV_FIELD_VOID ? "void#" : "<undecodable>";
        hv_map_open_term(map, (struct hv_term){field, .text = text, .kind = HV_TERM_LITERAL});
    } else {
        const struct boxed_info *boxed = get_boxed_info(builder, layout);
        if (!add_boxed_term(builder, node, field, layout, boxed))
            add_constructor_term(builder, node, field, layout, boxed->builtin);
    }
}

static bool is_plain_field(struct hv_map_builder *builder, const struct hv_field *field)
{
    if (field->kind != HV_FIELD_UNPACKED)
        return field->kind != HV_FIELD_SUM &&
               (field->kind != HV_FIELD_PRIMITIVE || field->primitive != HV_PRIMITIVE_ADDRESS);
    const struct boxed_info *boxed = get_boxed_info(builder, field->constructors);
    return !hv_builtin_has_buffer(boxed->builtin) && !boxed->is_container &&
           hv_map_builder_has_plain_fields(builder, field->constructors);
}

bool hv_map_builder_has_plain_fields(struct hv_map_builder *builder,
                                     const struct hv_constructor_layout *layout)
{
    for (uint32_t i = 0; i < layout->field_count; i++)
        if (!is_plain_field(builder, &layout->fields[i]))
            return false;
    return true;
}

// NOLINTEND(misc-no-recursion)

void hv_node_visit_field_leaves(const struct hv_node *node, hv_field_fn *visit, void *data)
{
    struct hv_constructor_layout layout = {.field_count = 1, .fields = node->field};
    hv_constructor_layout_visit_leaves(&layout, hv_closure_get_payload(&node->closure), visit,
                                       data);
}

bool hv_map_builder_add_fields(struct hv_map_builder *builder, struct hv_node *node)
{
    const struct hv_info *info = node->closure.info;
    const struct hv_constructor_layout *layout = hv_info_get_layout(info);
    if (!layout || node->closure.size_words <
                       (uint64_t)info->payload_offset + layout->pointer_count + layout->word_count)
        return false;
    add_constructor_term(builder, node, nullptr, layout, HV_BUILTIN_NONE);
    return true;
}
