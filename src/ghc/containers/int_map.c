/* IntMap and IntSet, of the package containers: big-endian Patricia trees.
 *
 *     data IntMap a = Bin !Prefix !Mask !(IntMap a) !(IntMap a) | Tip !Key a | Nil
 *     data IntSet   = Bin !Prefix !Mask !IntSet !IntSet | Tip !Prefix !BitMap | Nil
 *
 * From containers 0.8, Bin has one word: the prefix, with the mask's bit set. */
#include "ghc/containers/provider.h"

enum role { NIL, BIN, MAP_TIP, SET_TIP };

static const struct hv_container_constructor map_nodes[] = {
    {&hv_package_containers, "Data.IntMap.Internal.Bin", 2, 2, BIN},
    {&hv_package_containers, "Data.IntMap.Internal.Bin", 2, 1, BIN},
    {&hv_package_containers, "Data.IntMap.Internal.Tip", 1, 1, MAP_TIP},
    {&hv_package_containers, "Data.IntMap.Internal.Nil", 0, 0, NIL},
    {},
};

static const struct hv_container_constructor set_nodes[] = {
    {&hv_package_containers, "Data.IntSet.Internal.Bin", 2, 2, BIN},
    {&hv_package_containers, "Data.IntSet.Internal.Bin", 2, 1, BIN},
    {&hv_package_containers, "Data.IntSet.Internal.Tip", 0, 2, SET_TIP},
    {&hv_package_containers, "Data.IntSet.Internal.Nil", 0, 0, NIL},
    {},
};

static void expand_node(struct hv_traversal *traversal, struct hv_tree_cursor *cursor,
                        const struct hv_container_node *node, unsigned)
{
    const uint64_t *pointers = node->fields.pointers, *words = node->fields.words;
    if (node->role == BIN) {
        /* In both representations, the last word of a branch on the sign is the sign bit alone.
         * Its right subtree has the negative keys, which come first. */
        bool is_sign_branch = words[node->fields.word_count - 1] == UINT64_C(1) << 63;
        hv_tree_cursor_push_subtree(cursor, pointers[!is_sign_branch], 0);
        hv_tree_cursor_push_subtree(cursor, pointers[is_sign_branch], 0);
    } else if (node->role == MAP_TIP) {
        hv_traversal_add_entry(traversal, (struct hv_item){HV_ITEM_INT, words[0]},
                               hv_item_from_pointer(pointers[0]));
    } else if (node->role == SET_TIP) {
        for (uint64_t bitmap = words[1]; bitmap; bitmap &= bitmap - 1)
            hv_traversal_add_element(
                traversal, (struct hv_item){HV_ITEM_INT, words[0] + __builtin_ctzll(bitmap)});
    }
}

static void iterate_entries(struct hv_traversal *traversal, const struct hv_container *container)
{
    struct hv_tree_type type = {container->provider->roots, expand_node};
    hv_traversal_walk_tree(traversal, &type, &container->root);
}

HV_CONTAINER_PROVIDER(int_map) = {
    .name = "IntMap",
    .from_list = "IntMap.fromList",
    .shape = HV_CONTAINER_MAP,
    .roots = map_nodes,
    .iterate = iterate_entries,
};

HV_CONTAINER_PROVIDER(int_set) = {
    .name = "IntSet",
    .from_list = "IntSet.fromList",
    .shape = HV_CONTAINER_SET,
    .roots = set_nodes,
    .iterate = iterate_entries,
};
