/* The terms of a container: the slice of a vector in any view, and the entries of every container
 * in a logical view. */
#include "view/map/builder.h"

#include "ghc/types/vector_buffer.h"

/* Enough to reach a size that a library stores, but not to count the entries one by one. */
static constexpr uint64_t MAX_CLOSURES_FOR_COUNT = 8;

struct entry_collector {
    struct hv_map_builder *builder;
    struct hv_node *node;
    const struct hv_field *element_field;
    enum hv_builtin element_type; /**< Of unboxed elements; HV_BUILTIN_NONE for Bool. */
    size_t entry_count, max_entry_count;
    bool is_spine_incomplete; /**< A partial snapshot has only part of some closure. */
};

static void record_read(void *data, const struct hv_closure *closure, hv_addr start,
                        uint64_t size_bytes)
{
    struct entry_collector *collector = data;
    struct hv_container_read read = {closure ? *closure : (struct hv_closure){}, start, size_bytes};
    g_array_append_val(collector->builder->map->container_reads, read);
    if (closure && closure->info->class == HV_CLASS_CONSTRUCTOR)
        collector->is_spine_incomplete |=
            closure->info->record.has_omitted_words ||
            !hv_map_builder_is_complete(collector->builder, closure->addr);
}

static void add_item(struct entry_collector *collector, struct hv_item item,
                     const struct hv_field *field)
{
    struct hv_map *map = collector->builder->map;
    enum hv_builtin builtin = item.kind == HV_ITEM_INT ? HV_BUILTIN_INT : collector->element_type;
    if (item.kind == HV_ITEM_POINTER)
        hv_map_add_slot_term(map, collector->node, item.word, field);
    else if (builtin)
        hv_map_open_term(
            map, (struct hv_term){.word = item.word, .kind = HV_TERM_SCALAR, .builtin = builtin});
    else
        hv_map_open_term(
            map, (struct hv_term){.text = item.word ? "True" : "False", .kind = HV_TERM_LITERAL});
}

static uint32_t open_gap(struct hv_map *map, enum hv_container_status status)
{
    return hv_map_open_term(map, (struct hv_term){.status = status, .kind = HV_TERM_GAP});
}

static bool add_entry(void *data, const struct hv_container_entry *entry)
{
    struct entry_collector *collector = data;
    struct hv_map *map = collector->builder->map;
    if (collector->entry_count == collector->max_entry_count) {
        open_gap(map, HV_CONTAINER_TRUNCATED);
        return false;
    }
    collector->entry_count++;
    if (entry->gap) {
        uint32_t index = open_gap(map, entry->gap);
        if (entry->value.kind == HV_ITEM_POINTER)
            add_item(collector, entry->value, nullptr);
        hv_map_close_term(map, index);
    } else if (entry->key.kind) {
        uint32_t index = hv_map_open_term(map, (struct hv_term){.kind = HV_TERM_TUPLE});
        add_item(collector, entry->key, nullptr);
        add_item(collector, entry->value, collector->element_field);
        hv_map_close_term(map, index);
    } else {
        add_item(collector, entry->value, collector->element_field);
    }
    return true;
}

static void record_gaps(struct hv_map *map, const struct hv_node *node, const struct hv_term *term)
{
    HV_EACH_CHILD_TERM(child, term)
    {
        if (child->kind != HV_TERM_GAP)
            continue;
        if (child->status == HV_CONTAINER_TRUNCATED)
            hv_map_record_truncation(map, node, HV_CUT_NODES);
        else if (child->status == HV_CONTAINER_MISSING || child->status == HV_CONTAINER_MALFORMED)
            hv_map_record_truncation(map, node, HV_CUT_MISSING);
        else if (child->status == HV_CONTAINER_UNTYPED)
            hv_map_record_truncation(map, node, HV_CUT_UNTYPED);
    }
}

/* Returns false if the container is better shown by its structure. */
static bool add_entries(struct entry_collector *collector, struct hv_container_reader reader,
                        const struct hv_container *container, struct hv_term_container summary,
                        const struct hv_field *field)
{
    struct hv_map *map = collector->builder->map;
    uint32_t index = hv_map_open_term(
        map, (struct hv_term){field, .index = map->containers->len, .kind = HV_TERM_ENTRIES});
    struct hv_container_result result =
        hv_container_iterate(&reader, container, add_entry, collector);
    hv_map_close_term(map, index);
    collector->builder->entry_budget -= MIN(collector->builder->entry_budget, result.entry_count);
    bool is_partial_list =
        !*container->from_list && result.status && result.status != HV_CONTAINER_TRUNCATED;
    if (collector->is_spine_incomplete || is_partial_list)
        return false;

    reader.max_closure_count = MAX_CLOSURES_FOR_COUNT;
    struct hv_container_result total =
        result.status ? hv_container_count(&reader, container) : result;
    summary.is_count_exact = !total.status && !collector->is_spine_incomplete;
    summary.entry_count = summary.is_count_exact ? total.entry_count : result.entry_count;
    g_array_append_val(map->containers, summary);
    record_gaps(map, collector->node, &g_array_index(map->terms, struct hv_term, index));
    return true;
}

static bool add_container_terms(struct entry_collector *collector, const struct hv_closure *closure,
                                const struct hv_field *field)
{
    struct hv_map *map = collector->builder->map;
    struct hv_node *node = collector->node;
    const struct hv_info *info = closure->info;
    const uint64_t *payload = hv_closure_get_payload(closure);
    bool has_words = info->record.ptrs || info->record.nptrs > 1;
    struct hv_container_fields fields = {payload, payload + info->record.ptrs, info->record.ptrs,
                                         has_words ? info->record.nptrs : 0};
    struct hv_container_reader reader = {
        .reader = collector->builder->reader,
        /* A spine has a few closures for each entry, in addition to the path to the first. */
        .max_closure_count = 16 * collector->max_entry_count + HV_MIN_FOLLOWED_CELLS,
        .on_read = record_read,
        .data = collector,
    };
    struct hv_container container;
    if (!hv_container_match_unpacked(&reader, info->package, info->key, fields, &container) ||
        (container.is_unboxed && !container.has_slice))
        return false;
    bool is_slice = !map->options.logical;
    if (is_slice && !container.is_unboxed && strcmp(container.name, "Vector") != 0)
        return false;

    if (container.is_unboxed) {
        struct hv_element_type type = hv_type_get_element_type(hv_map_infer_type(map, node, field));
        container.element_bits = type.bit_count;
        collector->element_type = type.builtin;
        if (!type.bit_count && container.slice.has_implicit_length)
            return false; /* A PrimArray stores no length, so only its bytes are known. */
    }
    const struct hv_field *holder = field ? field : node->field;
    if (holder && holder->newtype_count)
        hv_container_apply_type(&container, holder->newtypes[holder->newtype_count - 1]);
    else if (container.shape == HV_CONTAINER_MAP)
        hv_container_apply_type(&container, hv_map_infer_type(map, node, field)->name);
    collector->element_field = hv_map_make_element_field(map, field);
    struct hv_term_container summary = {is_slice ? info->name : container.name,
                                        container.shape,
                                        is_slice,
                                        container.is_unboxed,
                                        container.is_mutable,
                                        .offset = container.slice.offset};
    struct hv_closure array;
    if (container.slice.array && !hv_closure_load(reader.reader, container.slice.array, &array))
        summary.array_size_bytes = 8 * array.size_words;
    if (is_slice || !*container.from_list)
        return add_entries(collector, reader, &container, summary, field);

    uint32_t index = hv_map_open_term(
        map, (struct hv_term){field, .text = container.from_list, .kind = HV_TERM_FROM_LIST});
    if (container.slice.bounds[0]) {
        uint32_t bounds_index = hv_map_open_term(map, (struct hv_term){.kind = HV_TERM_TUPLE});
        hv_map_add_slot_term(map, node, container.slice.bounds[0], nullptr);
        hv_map_add_slot_term(map, node, container.slice.bounds[1], nullptr);
        hv_map_close_term(map, bounds_index);
    }
    bool is_added = add_entries(collector, reader, &container, summary, nullptr);
    hv_map_close_term(map, index);
    return is_added;
}

bool hv_map_shows_entries(const struct hv_map *map, const struct hv_info *container)
{
    return map->options.logical || g_str_has_prefix(container->module, "Data.Vector") ||
           g_str_has_prefix(container->module, "Data.Array") ||
           g_str_equal(container->module, "Data.Primitive.PrimArray");
}

bool hv_map_builder_add_container(struct hv_map_builder *builder, struct hv_node *node,
                                  const struct hv_closure *closure, const struct hv_field *field)
{
    struct hv_map *map = builder->map;
    if (closure->info->record.has_omitted_words)
        return false;
    struct entry_collector collector = {
        .builder = builder,
        .node = node,
        .max_entry_count = MIN(hv_map_get_max_slot_count(map, node),
                               MAX(builder->entry_budget, HV_DEFAULT_ROW_CELLS)),
    };
    uint32_t term_count = map->terms->len, slot_count = node->slot_count;
    uint32_t read_count = map->container_reads->len;
    if (add_container_terms(&collector, closure, field))
        return true;
    g_array_set_size(map->terms, term_count);
    g_array_set_size(map->slots, node->first_slot + slot_count);
    g_array_set_size(map->container_reads, read_count);
    node->slot_count = slot_count;
    return false;
}
