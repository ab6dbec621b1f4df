/* Map and Set, of the package containers: size-balanced binary search trees.
 *
 *     data Map k a = Bin !Int !k a !(Map k a) !(Map k a) | Tip
 *     data Set a   = Bin !Int !a !(Set a) !(Set a) | Tip */
#include "ghc/containers/provider.h"

enum role { TIP, MAP_BIN, SET_BIN };

static const struct hv_container_constructor map_nodes[] = {
    {&hv_package_containers, "Data.Map.Internal.Bin", 4, 1, MAP_BIN},
    {&hv_package_containers, "Data.Map.Internal.Tip", 0, 0, TIP},
    {},
};

static const struct hv_container_constructor set_nodes[] = {
    {&hv_package_containers, "Data.Set.Internal.Bin", 3, 1, SET_BIN},
    {&hv_package_containers, "Data.Set.Internal.Tip", 0, 0, TIP},
    {},
};

static uint64_t get_size(const struct hv_container_node *node)
{
    return node->role == TIP ? 0 : node->fields.words[0];
}

static bool count_entries(struct hv_traversal *, const struct hv_container *container,
                          uint64_t *out)
{
    *out = get_size(&container->root);
    return *out <= INT64_MAX;
}

static void expand_node(struct hv_traversal *, struct hv_tree_cursor *cursor,
                        const struct hv_container_node *node, unsigned)
{
    if (node->role == TIP)
        return;
    uint64_t key = node->role == MAP_BIN ? node->fields.pointers[0] : 0;
    const uint64_t *pointers = node->fields.pointers + (node->role == MAP_BIN);
    hv_tree_cursor_push_subtree(cursor, pointers[2], 0);
    hv_tree_cursor_push_entry(cursor, key, pointers[0]);
    hv_tree_cursor_push_subtree(cursor, pointers[1], 0);
}

static void iterate_entries(struct hv_traversal *traversal, const struct hv_container *container)
{
    struct hv_tree_type type = {container->provider->roots, expand_node};
    hv_traversal_walk_tree(traversal, &type, &container->root);
    hv_traversal_check_count(traversal, get_size(&container->root));
}

HV_CONTAINER_PROVIDER(map) = {
    .name = "Map",
    .from_list = "Map.fromList",
    .shape = HV_CONTAINER_MAP,
    .roots = map_nodes,
    .count = count_entries,
    .iterate = iterate_entries,
};

HV_CONTAINER_PROVIDER(set) = {
    .name = "Set",
    .from_list = "Set.fromList",
    .shape = HV_CONTAINER_SET,
    .roots = set_nodes,
    .count = count_entries,
    .iterate = iterate_entries,
};
