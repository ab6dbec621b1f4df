/* The box of a call stack: a head row for each frame, and then a row for each of its roots. */
#include "view/diagram/builder.h"

static constexpr size_t MAX_LABEL_CHARACTERS = 32;

static const struct hv_map_root *get_root(const struct hv_diagram_builder *builder, uint32_t index)
{
    return &g_array_index(builder->map->roots, struct hv_map_root, index);
}

static void add_head_row(struct hv_diagram_builder *builder, const struct hv_call_frame *frame,
                         uint32_t first_root)
{
    GString *detail = g_string_append(hv_diagram_builder_reset_text(builder), frame->detail ?: "");
    if (frame->has_updatee)
        hv_append_node_name(builder->formatter, get_root(builder, first_root)->node,
                            g_string_append(detail, ", updates "));
    builder->row++;
    hv_diagram_builder_add_cell(builder, HV_CELL_HEAD, frame->title,
                                detail->len ? detail->str : nullptr);
}

/* A running thunk has no contents, so its name replaces an edge. */
static void add_root_row(struct hv_diagram_builder *builder, const struct hv_map_root *root)
{
    const struct hv_node *node = hv_map_get_node(builder->map, root->node);
    g_autofree char *name = hv_text_make_printable(root->name, false);
    g_autofree char *label = hv_text_truncate(name, MAX_LABEL_CHARACTERS);
    builder->row++;
    builder->label = label;
    if (node->kind == HV_NODE_RUNNING) {
        hv_append_node_name(builder->formatter, root->node, hv_diagram_builder_reset_text(builder));
        hv_diagram_builder_add_cell(builder, HV_CELL_VALUE, builder->text->str, nullptr);
    } else {
        hv_diagram_builder_add_value(builder, root->node, (struct hv_diagram_edge){});
    }
}

void hv_diagram_builder_draw_stack(struct hv_diagram_builder *builder, uint32_t first_root)
{
    hv_diagram_add_box(builder->diagram, (struct hv_box){.kind = HV_BOX_STACK,
                                                         .identity = HV_BOX_OF_STACK,
                                                         .layout = HV_BOX_LAYOUT_RECORD});
    hv_diagram_builder_add_cell(builder, HV_CELL_VALUE, "stack", nullptr);
    uint32_t root = first_root;
    HV_EACH (const struct hv_call_frame, frame, builder->frame->call_stack->frames) {
        add_head_row(builder, frame, root);
        for (uint32_t i = frame->has_updatee; i < frame->root_count; i++)
            add_root_row(builder, get_root(builder, root + i));
        root += frame->root_count;
    }
    /* The box is not a closure, so it does not account for its inline values. */
    struct hv_box *box = hv_diagram_builder_get_current_box(builder);
    box->bytes = 0;
    box->changed = false;
}
