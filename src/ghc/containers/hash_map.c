/* HashMap, of the package unordered-containers: a hash array mapped trie. HashSet is a newtype of a
 * HashMap whose values are ().
 *
 *     data HashMap k v = Empty
 *                      | BitmapIndexed !Bitmap !(Array (HashMap k v))
 *                      | Leaf !Hash !(Leaf k v)
 *                      | Full !(Array (HashMap k v))
 *                      | Collision !Hash !(Array (Leaf k v))
 *     data Leaf k v    = L !k v
 *
 * All of the strict fields of HashMap are unpacked. */
#include "ghc/containers/provider.h"

enum role { EMPTY, BRANCH, LEAF, COLLISION };

static const struct hv_container_package package = {"unordered-containers", {"0.2"}};

/* The module was renamed in 0.2.12. */
#define CONSTRUCTOR(name, ...)                              \
    {&package, "Data.HashMap.Internal." name, __VA_ARGS__}, \
    {                                                       \
        &package, "Data.HashMap.Base." name, __VA_ARGS__    \
    }

static const struct hv_container_constructor nodes[] = {
    CONSTRUCTOR("Empty", 0, 0, EMPTY),         CONSTRUCTOR("BitmapIndexed", 1, 1, BRANCH),
    CONSTRUCTOR("Leaf", 2, 1, LEAF),           CONSTRUCTOR("Full", 1, 0, BRANCH),
    CONSTRUCTOR("Collision", 1, 1, COLLISION), {},
};

static const struct hv_container_constructor pairs[] = {CONSTRUCTOR("L", 2, 0), {}};

static void add_pair(struct hv_traversal *traversal, const struct hv_container_node *pair)
{
    hv_traversal_add_entry(traversal, hv_item_from_pointer(pair->fields.pointers[0]),
                           hv_item_from_pointer(pair->fields.pointers[1]));
}

static void expand_node(struct hv_traversal *traversal, struct hv_tree_cursor *cursor,
                        const struct hv_container_node *node, unsigned)
{
    if (node->role == LEAF)
        add_pair(traversal, node);
    struct hv_span children;
    if ((node->role != BRANCH && node->role != COLLISION) ||
        !hv_traversal_load_array(traversal, node->fields.pointers[0], &children))
        return;
    for (uint64_t i = 0; i < children.count && !traversal->is_stopped; i++) {
        struct hv_container_node pair;
        if (node->role == BRANCH)
            hv_tree_cursor_push_subtree(cursor, children.words[children.count - 1 - i], 0);
        else if (hv_traversal_load_node(traversal, pairs, children.words[i], &pair))
            add_pair(traversal, &pair);
    }
}

static void iterate_entries(struct hv_traversal *traversal, const struct hv_container *container)
{
    static const struct hv_tree_type type = {nodes, expand_node};
    hv_traversal_walk_tree(traversal, &type, &container->root);
}

HV_CONTAINER_PROVIDER(hash_map) = {
    .name = "HashMap",
    .from_list = "HashMap.fromList",
    .shape = HV_CONTAINER_MAP,
    .set_name = "HashSet",
    .set_from_list = "HashSet.fromList",
    .roots = nodes,
    .iterate = iterate_entries,
};
