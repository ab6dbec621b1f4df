/* Converts a heap map to a diagram. Boxes are numbered when they are first referenced, and filled
 * in that order, so only nodes reachable from a drawn box are drawn. */
#include "view/diagram/builder.h"

#include "model/constructor_layout.h"
#include "view/diagram/elision.h"

uint32_t hv_diagram_builder_reserve_box(struct hv_diagram_builder *builder, enum hv_box_role role,
                                        uint32_t index)
{
    struct hv_box_source source = {role, index};
    g_array_append_val(builder->box_sources, source);
    return builder->box_sources->len - 1;
}

uint32_t hv_diagram_builder_get_box(struct hv_diagram_builder *builder, uint32_t id)
{
    if (!builder->boxes[id])
        builder->boxes[id] = hv_diagram_builder_reserve_box(builder, HV_BOX_OF_NODE, id) + 1;
    return builder->boxes[id] - 1;
}

static enum hv_box_kind get_box_kind(const struct hv_map *map, const struct hv_node *node)
{
    switch (node->kind) {
    case HV_NODE_THUNK:
    case HV_NODE_RUNNING:
        return HV_BOX_THUNK;
    case HV_NODE_FUNCTION:
        return HV_BOX_FUNCTION;
    case HV_NODE_MUTABLE:
        return HV_BOX_MUTABLE;
    case HV_NODE_BUFFER:
        return HV_BOX_BYTES;
    case HV_NODE_THREAD:
    case HV_NODE_RUNTIME:
        return HV_BOX_RUNTIME;
    case HV_NODE_UNREADABLE:
        return HV_BOX_ELIDED;
    default:
        if (node->kind == HV_NODE_ARRAY && !hv_info_is_frozen_array(node->closure.info))
            return HV_BOX_MUTABLE;
        if (node->kind == HV_NODE_CONTAINER &&
            hv_map_get_container(map, hv_term_get_entries(hv_map_get_term(map, node)))->is_mutable)
            return HV_BOX_MUTABLE;
        return hv_node_is_shared(node) ? HV_BOX_SHARED : HV_BOX_DATA;
    }
}

/* Sets what selectors match. */
static void describe_box(struct hv_diagram_builder *builder, struct hv_node *node)
{
    struct hv_box *box = hv_diagram_builder_get_current_box(builder);
    const struct hv_term *term = hv_map_get_term(builder->map, node);
    const struct hv_info *info = node->closure.info;
    box->is_variable = node->kind == HV_NODE_MUTABLE || (term && hv_term_is_variable(term));
    if (node->is_unpacked && term) {
        g_autofree char *description = hv_term_format_description(term);
        box->constructor = hv_diagram_copy_string(builder->diagram, description);
        box->module =
            description ? hv_diagram_copy_string(builder->diagram, term->layout->module) : nullptr;
    } else if (!node->is_unpacked && info && info->key) {
        box->constructor = hv_diagram_copy_string(builder->diagram, info->record.constructor);
        box->module = hv_diagram_copy_string(builder->diagram, info->module);
    }
}

static void draw_node(struct hv_diagram_builder *builder, uint32_t id)
{
    struct hv_node *node = hv_map_get_node(builder->map, id);
    bool is_named = hv_node_is_join(node) || hv_node_get_name_prefix(node) != HV_NAME_PREFIX_DATA;
    GString *name = hv_diagram_builder_reset_text(builder);
    if (is_named)
        hv_append_node_name(builder->formatter, id, name);
    else if (node->kind == HV_NODE_THREAD)
        hv_append_node_head(builder->formatter, node, name);
    g_autofree char *address = hv_heap_format_address(builder->heap, node->closure.addr);
    hv_diagram_add_box(builder->diagram, (struct hv_box){
                                             .kind = get_box_kind(builder->map, node),
                                             .name = name->len ? name->str : nullptr,
                                             .address = address,
                                             .identity = hv_view_frame_get_identity(
                                                 builder->frame, id, HV_BOX_OF_NODE),
                                         });
    describe_box(builder, node);
    if (is_named && !hv_node_has_root_name(builder->formatter, node))
        hv_diagram_builder_add_cell(builder, HV_CELL_NAME, name->str, nullptr);
    hv_diagram_builder_fill_box(builder, id);
}

static void draw_root(struct hv_diagram_builder *builder, uint32_t index)
{
    const struct hv_map_root *root = &g_array_index(builder->map->roots, struct hv_map_root, index);
    bool is_repeated =
        GPOINTER_TO_SIZE(g_hash_table_lookup(builder->formatter->root_names, root->name)) > 1;
    uint64_t serial = (uint64_t)(is_repeated ? index : 0) << 32 | hv_map_hash_root_path(root->name);
    hv_diagram_add_box(builder->diagram,
                       (struct hv_box){.kind = HV_BOX_ROOT,
                                       .identity = serial * HV_BOX_ROLE_COUNT + HV_BOX_OF_ROOT});
    g_autofree char *name = hv_text_make_printable(root->name, false);
    hv_diagram_builder_add_cell(builder, HV_CELL_HEAD, name, nullptr);
    hv_diagram_builder_add_edge(
        builder, (struct hv_diagram_edge){.to = hv_diagram_builder_get_box(builder, root->node),
                                          .from_cell = HV_NO_CELL});
}

static void draw_elision(struct hv_diagram_builder *builder, uint32_t id)
{
    const struct hv_elision *elision = g_hash_table_lookup(builder->elisions, GUINT_TO_POINTER(id));
    hv_diagram_add_box(builder->diagram, (struct hv_box){
                                             .kind = HV_BOX_ELIDED,
                                             .identity = hv_view_frame_get_identity(
                                                 builder->frame, id, HV_BOX_OF_ELISION),
                                         });
    g_autofree char *noun = g_strconcat("more ", elision->noun, nullptr);
    g_autofree char *count = hv_format_quantity(elision->cell_count, noun);
    g_string_printf(builder->text, "%s%s", elision->last == HV_NO_NODE ? "at least " : "", count);
    hv_diagram_builder_add_cell(builder, HV_CELL_HEAD, builder->text->str, nullptr);
    builder->omissions.cells += elision->cell_count;
    builder->omissions.has_uncounted_cells |= elision->last == HV_NO_NODE;
    if (elision->last != HV_NO_NODE)
        hv_diagram_builder_add_edge(
            builder,
            (struct hv_diagram_edge){.to = hv_diagram_builder_get_box(builder, elision->last),
                                     .from_cell = HV_NO_CELL,
                                     .dashed = true});
}

/* The box shows no bytes, because those between the slices are not part of any value. */
static void draw_shared_buffer(struct hv_diagram_builder *builder, uint32_t id)
{
    const struct hv_node *slice = hv_map_get_node(builder->map, id);
    const struct hv_buffer *buffer = &hv_map_get_buffer(builder->map, slice)->buffer;
    g_autofree char *address =
        buffer->array ? hv_heap_format_address(builder->heap, buffer->array) : nullptr;
    hv_append_buffer_name(builder->formatter, id, hv_diagram_builder_reset_text(builder));
    hv_diagram_add_box(builder->diagram, (struct hv_box){
                                             .kind = HV_BOX_BYTES,
                                             .name = builder->text->str,
                                             .address = address,
                                             .bytes = buffer->array_size,
                                             .identity = hv_view_frame_get_identity(
                                                 builder->frame, id, HV_BOX_OF_BUFFER),
                                         });
    hv_diagram_builder_add_cell(builder, HV_CELL_NAME, builder->text->str, nullptr);
    g_string_printf(builder->text, "ByteArray#[%" PRIu64 "]", buffer->array_bytes);
    g_autofree char *detail =
        hv_format_quantity(hv_diagram_builder_find_buffer(builder, slice)->slice_count, "slice");
    hv_diagram_builder_add_cell(builder, HV_CELL_HEAD,
                                buffer->array ? builder->text->str : "Outside the heap", detail);
}

static GHashTable *find_shared_buffers(const struct hv_map *map)
{
    GHashTable *shared_buffers = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    for (uint32_t id = 0; id < map->nodes->len; id++) {
        const struct hv_node *node = hv_map_get_node(map, id);
        const struct hv_buffer *buffer =
            node->kind == HV_NODE_BUFFER ? &hv_map_get_buffer(map, node)->buffer : nullptr;
        if (!buffer || !buffer->owner || !(buffer->size_bytes || buffer->array_bytes))
            continue;
        struct hv_shared_buffer *shared_buffer =
            g_hash_table_lookup(shared_buffers, GSIZE_TO_POINTER(buffer->owner));
        if (!shared_buffer)
            g_hash_table_insert(shared_buffers, GSIZE_TO_POINTER(buffer->owner),
                                shared_buffer = g_new0(struct hv_shared_buffer, 1));
        if (node->builtin)
            shared_buffer->slice_count++;
        else
            shared_buffer->node = id + 1;
    }
    return shared_buffers;
}

struct hv_diagram *hv_view_frame_build_diagram(const struct hv_view_frame *frame,
                                               const struct hv_heap *heap,
                                               struct hv_omissions *omissions)
{
    static void (*const draw[HV_BOX_ROLE_COUNT])(struct hv_diagram_builder *, uint32_t) = {
        [HV_BOX_OF_NODE] = draw_node,
        [HV_BOX_OF_ROOT] = draw_root,
        [HV_BOX_OF_ELISION] = draw_elision,
        [HV_BOX_OF_BUFFER] = draw_shared_buffer,
        [HV_BOX_OF_STACK] = hv_diagram_builder_draw_stack,
    };
    const struct hv_map *map = frame->map;
    g_autoptr(GArray) box_sources = g_array_new(false, false, sizeof(struct hv_box_source));
    g_autofree uint32_t *boxes = g_new0(uint32_t, map->nodes->len);
    g_autoptr(GHashTable) elisions = hv_map_find_elisions(map);
    g_autoptr(GHashTable) shared_buffers = find_shared_buffers(map);
    g_autoptr(GString) text = g_string_new(nullptr);
    struct hv_diagram_builder builder = {
        frame,       map,   frame->formatter, heap,           hv_diagram_new(),
        box_sources, boxes, elisions,         shared_buffers, text};

    uint32_t first_stack_root = hv_call_stack_get_first_root(frame->call_stack, map);
    for (uint32_t index = 0; index < first_stack_root; index++)
        hv_diagram_builder_reserve_box(&builder, HV_BOX_OF_ROOT, index);
    if (frame->call_stack && frame->call_stack->frames->len)
        hv_diagram_builder_reserve_box(&builder, HV_BOX_OF_STACK, first_stack_root);
    for (guint box = 0; box < box_sources->len; box++) {
        struct hv_box_source source = g_array_index(box_sources, struct hv_box_source, box);
        builder.row = builder.position = 0;
        draw[source.role](&builder, source.index);
    }
    hv_diagram_tint_shared_boxes(builder.diagram);
    hv_diagram_builder_elide_environments(&builder);
    hv_diagram_replace_edges_with_references(builder.diagram);
    *omissions = builder.omissions;
    return builder.diagram;
}
