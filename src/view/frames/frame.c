#include "view/frames/frame.h"

struct hv_view_frame *hv_view_frame_new(struct hv_map *map)
{
    struct hv_view_frame *frame = g_new0(struct hv_view_frame, 1);
    frame->map = map;
    frame->formatter = hv_formatter_new(map);
    frame->attributes = g_new(struct hv_node_attributes, map->nodes->len);
    for (uint32_t id = 0; id < map->nodes->len; id++)
        frame->attributes[id] = (struct hv_node_attributes){++frame->serial_count, HV_NO_RECORD};
    return frame;
}

void hv_view_frame_free(struct hv_view_frame *frame)
{
    if (!frame)
        return;
    hv_formatter_free(frame->formatter);
    hv_map_free(frame->map);
    g_free(frame->attributes);
    g_free(frame);
}

uint32_t hv_view_frame_get_target(const struct hv_view_frame *frame, const struct hv_node *node,
                                  uint32_t slot_index)
{
    const struct hv_slot *slot = hv_map_get_slot(frame->map, node, slot_index);
    bool is_comparable = slot->node != HV_NO_NODE && slot->kind != HV_SLOT_BYTECODE &&
                         hv_map_get_node(frame->map, slot->node)->kind != HV_NODE_COUNTED_ONLY;
    return is_comparable ? slot->node : HV_NO_NODE;
}

static bool has_box_identity(const struct hv_view_frame *frame, uint32_t id, uint64_t identity)
{
    return identity == hv_view_frame_get_identity(frame, id, HV_BOX_OF_NODE) ||
           identity == hv_view_frame_get_identity(frame, id, HV_BOX_OF_ELISION);
}

static void copy_expansion(void *path_hash, void *state, void *expansions)
{
    g_hash_table_insert(expansions, path_hash, state);
}

GHashTable *hv_view_frame_make_expansions(const struct hv_view_frame *previous, uint64_t expand,
                                          uint64_t collapse)
{
    const struct hv_map *map = previous->map;
    GHashTable *expansions = g_hash_table_new(nullptr, nullptr);
    if (map->options.expansions)
        g_hash_table_foreach(map->options.expansions, copy_expansion, expansions);
    for (uint32_t id = 0; id < map->nodes->len; id++) {
        const struct hv_node *node = hv_map_get_node(map, id);
        void *path_hash = GUINT_TO_POINTER(node->path_hash);
        if (has_box_identity(previous, id, collapse))
            g_hash_table_insert(expansions, path_hash, GUINT_TO_POINTER(HV_EXPANSION_COLLAPSED));
        else if (has_box_identity(previous, id, expand) && node->collapsed &&
                 g_hash_table_contains(expansions, path_hash))
            g_hash_table_remove(expansions, path_hash);
        else if (has_box_identity(previous, id, expand))
            g_hash_table_insert(expansions, path_hash, GUINT_TO_POINTER(HV_EXPANSION_EXPANDED));
    }
    return expansions;
}
