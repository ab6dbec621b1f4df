/* The type of a node, inferred from the declared types of the fields on the path from its root.
 *
 * Only containers need it, so it is computed on demand and memoized in the nodes. */
#include "view/map/builder.h"

/* Parameter indexes for closures that have no layout. They refer to the owner's type. */
static constexpr uint32_t OWNER_TYPE = UINT32_MAX;
static constexpr uint32_t LAST_ARGUMENT = UINT32_MAX - 1;

#define PARAMETER_FIELD(index)                    \
    {                                             \
        .type = { HV_TYPE_TERM_PARAMETER, index } \
    }

const struct hv_field hv_list_tail_field = PARAMETER_FIELD(OWNER_TYPE);
static const struct hv_field element_field = PARAMETER_FIELD(LAST_ARGUMENT);
static const struct hv_field tuple_fields[] = {
    PARAMETER_FIELD(0), PARAMETER_FIELD(1), PARAMETER_FIELD(2), PARAMETER_FIELD(3),
    PARAMETER_FIELD(4), PARAMETER_FIELD(5), PARAMETER_FIELD(6),
};

const struct hv_field *hv_map_get_slot_field(const struct hv_map *map, const struct hv_node *node,
                                             uint32_t index)
{
    switch (node->kind) {
    case HV_NODE_CONS:
        return index ? &hv_list_tail_field : &element_field;
    case HV_NODE_TUPLE:
        return index < G_N_ELEMENTS(tuple_fields) ? &tuple_fields[index] : nullptr;
    case HV_NODE_MUTABLE:
    case HV_NODE_ARRAY:
        return &element_field;
    default:
        break;
    }
    uint32_t term = hv_map_get_slot(map, node, index)->term;
    return term ? g_array_index(map->terms, struct hv_term, term - 1).field : nullptr;
}

static void *allocate_zeroed(struct hv_map *map, size_t size_bytes)
{
    void *memory = g_malloc0(size_bytes);
    g_ptr_array_add(map->allocations, memory);
    return memory;
}

static struct hv_type_term get_argument(const struct hv_type_term *type, uint32_t index)
{
    if (type && index == OWNER_TYPE)
        return *type;
    if (type && index == LAST_ARGUMENT)
        index = type->argument_count - 1;
    return type && index < type->argument_count ? type->arguments[index] : (struct hv_type_term){};
}

/* Replaces the parameters in `term`. The result shares the arguments of `owner_type`. */
// NOLINTNEXTLINE(misc-no-recursion): a layout's types have a validated depth.
static struct hv_type_term substitute_parameters(struct hv_map *map, struct hv_type_term term,
                                                 const struct hv_type_term *owner_type)
{
    if (term.kind == HV_TYPE_TERM_PARAMETER)
        return get_argument(owner_type, term.parameter_index);
    if (!term.argument_count)
        return term;
    struct hv_type_term *arguments = allocate_zeroed(map, term.argument_count * sizeof *arguments);
    for (uint32_t i = 0; i < term.argument_count; i++)
        arguments[i] = substitute_parameters(map, term.arguments[i], owner_type);
    term.arguments = arguments;
    return term;
}

static const struct hv_type_term *infer_field_type(struct hv_map *map, const struct hv_field *field,
                                                   const struct hv_type_term *owner_type)
{
    struct hv_type_term *type = allocate_zeroed(map, sizeof *type);
    if (field)
        *type = substitute_parameters(map, field->type, owner_type);
    return type;
}

const struct hv_type_term *hv_map_infer_type(struct hv_map *map, struct hv_node *node,
                                             const struct hv_field *field)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    struct hv_node *ancestor = node;
    while (ancestor && !ancestor->type) {
        g_ptr_array_add(path, ancestor);
        ancestor = ancestor->parent == HV_NO_NODE || !ancestor->field
                       ? nullptr
                       : hv_map_get_node(map, ancestor->parent);
    }
    const struct hv_type_term *type = ancestor ? map->types->pdata[ancestor->type - 1] : nullptr;
    for (guint i = path->len; i-- > 0;) {
        ancestor = path->pdata[i];
        /* The parameters in an unpacked root's fields are those of the enclosing closure. */
        type = infer_field_type(map, ancestor->is_unpacked ? nullptr : ancestor->field, type);
        g_ptr_array_add(map->types, (void *)type);
        ancestor->type = map->types->len;
    }
    return field ? infer_field_type(map, field, type) : type;
}

const struct hv_field *hv_map_make_field(struct hv_map *map, const struct hv_type_term *type)
{
    if (!type)
        return nullptr;
    struct hv_field *field = allocate_zeroed(map, sizeof *field);
    field->type = *type;
    return field;
}

const struct hv_field *hv_map_make_element_field(struct hv_map *map, const struct hv_field *field)
{
    if (!field)
        return &element_field;
    struct hv_type_term element_type = get_argument(&field->type, LAST_ARGUMENT);
    return hv_map_make_field(map, &element_type);
}

const struct hv_field *hv_map_make_component_field(struct hv_map *map, struct hv_node *node,
                                                   const struct hv_field *field, uint32_t index)
{
    const struct hv_type_term *vector_type = hv_map_infer_type(map, node, field);
    struct hv_type_term tuple_type = get_argument(vector_type, LAST_ARGUMENT);
    if (!tuple_type.name || !g_str_has_prefix(tuple_type.name, "GHC.") ||
        !strstr(tuple_type.name, ".Tuple"))
        return nullptr;
    struct hv_type_term *element_type = allocate_zeroed(map, sizeof *element_type);
    *element_type = get_argument(&tuple_type, index);
    return hv_map_make_field(
        map, &(struct hv_type_term){HV_TYPE_TERM_CONSTRUCTOR, .name = vector_type->name,
                                    .argument_count = 1, .arguments = element_type});
}
