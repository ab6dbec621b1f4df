/* Seq, of the package containers: a newtype of a 2-3 finger tree.
 *
 *     data FingerTree a = EmptyT | Single a | Deep !Int !(Digit a) (FingerTree (Node a)) !(Digit a)
 *     data Digit a      = One a | Two a a | Three a a a | Four a a a a
 *     data Node a       = Node2 !Int a a | Node3 !Int a a a
 *
 * The level of a tree, digit or node is the number of Nodes between its children and the elements.
 * Subtrees can be shared, as Seq.replicate shares them, and the middle of a tree is often a thunk.
 */
#include "ghc/containers/provider.h"

enum role { EMPTY, SINGLE, DEEP, DIGIT, NODE };
enum type { TYPE_TREE, TYPE_DIGIT, TYPE_NODE, TYPE_COUNT };

static const struct hv_container_constructor nodes[] = {
    {&hv_package_containers, "Data.Sequence.Internal.Node2", 2, 1, NODE},
    {&hv_package_containers, "Data.Sequence.Internal.Node3", 3, 1, NODE},
    {&hv_package_containers, "Data.Sequence.Internal.One", 1, 0, DIGIT},
    {&hv_package_containers, "Data.Sequence.Internal.Two", 2, 0, DIGIT},
    {&hv_package_containers, "Data.Sequence.Internal.Three", 3, 0, DIGIT},
    {&hv_package_containers, "Data.Sequence.Internal.Four", 4, 0, DIGIT},
    /* The rows from here on are the roots. */
    {&hv_package_containers, "Data.Sequence.Internal.EmptyT", 0, 0, EMPTY},
    {&hv_package_containers, "Data.Sequence.Internal.Single", 1, 0, SINGLE},
    {&hv_package_containers, "Data.Sequence.Internal.Deep", 3, 1, DEEP},
    {},
};
constexpr size_t FIRST_ROOT_INDEX = 6;

/* Each level at least doubles the size, which is an Int. */
constexpr unsigned MAX_LEVEL = 63;

static bool peek_first_child(struct hv_traversal *traversal, struct hv_container_node *node)
{
    struct hv_closure child;
    return node->fields.pointer_count &&
           !hv_traversal_peek_value(traversal, node->fields.pointers[0], &child) &&
           hv_traversal_match_node(traversal, nodes, &child, node);
}

/* The middle of a Deep has the constructors of a Seq, but is a tree of Nodes. */
static bool match_sequence(struct hv_traversal *traversal, struct hv_container *container)
{
    struct hv_container_node node = container->root;
    if (node.role == DEEP && !peek_first_child(traversal, &node))
        return true;
    return !peek_first_child(traversal, &node) || node.role != NODE;
}

static uint64_t get_size(const struct hv_container_node *root)
{
    return root->role == DEEP ? root->fields.words[0] : root->role == SINGLE;
}

static bool count_elements(struct hv_traversal *, const struct hv_container *container,
                           uint64_t *out)
{
    *out = get_size(&container->root);
    return *out <= INT64_MAX;
}

/* The state of a subtree is its level and the type that it must have. Checking the type rules out
 * cycles, since a path can then only go on by changing the level. */
static unsigned make_state(unsigned level, enum type type)
{
    return level * TYPE_COUNT + type;
}

static void expand_node(struct hv_traversal *traversal, struct hv_tree_cursor *cursor,
                        const struct hv_container_node *node, unsigned state)
{
    const uint64_t *pointers = node->fields.pointers;
    unsigned level = state / TYPE_COUNT;
    enum type type = node->role == NODE ? TYPE_NODE : node->role == DIGIT ? TYPE_DIGIT : TYPE_TREE;
    if (level > MAX_LEVEL || state != make_state(level, type)) {
        hv_traversal_add_gap(traversal, HV_CONTAINER_MALFORMED, 0);
    } else if (node->role == DEEP) {
        hv_tree_cursor_push_subtree(cursor, pointers[2], make_state(level, TYPE_DIGIT));
        hv_tree_cursor_push_subtree(cursor, pointers[1], make_state(level + 1, TYPE_TREE));
        hv_tree_cursor_push_subtree(cursor, pointers[0], make_state(level, TYPE_DIGIT));
    } else {
        for (uint32_t i = node->fields.pointer_count; i-- > 0;)
            if (level == 0)
                hv_tree_cursor_push_entry(cursor, 0, pointers[i]);
            else
                hv_tree_cursor_push_subtree(cursor, pointers[i], make_state(level - 1, TYPE_NODE));
    }
}

static void iterate_elements(struct hv_traversal *traversal, const struct hv_container *container)
{
    static const struct hv_tree_type type = {nodes, expand_node, .allows_sharing = true};
    hv_traversal_walk_tree(traversal, &type, &container->root);
    hv_traversal_check_count(traversal, get_size(&container->root));
}

HV_CONTAINER_PROVIDER(sequence) = {
    .name = "Seq",
    .from_list = "Seq.fromList",
    .roots = nodes + FIRST_ROOT_INDEX,
    .match = match_sequence,
    .count = count_elements,
    .iterate = iterate_elements,
};
