/* Lists. */
#include "base/limits.h"
#include "ghc/containers/provider.h"

enum role { NIL, CONS };

static const struct hv_container_constructor cells[] = {
    {&hv_package_wired_in, "GHC.Types.[]", 0, 0, NIL},
    {&hv_package_wired_in, "GHC.Types.:", 2, 0, CONS},
    {},
};

/* A fast path for counting: advances `cell` while its tail is directly another cell. It stops
 * before a cell that `detector` has seen, and leaves everything else to walk_cells(). */
static void skip_cells(struct hv_traversal *traversal, struct hv_cycle_detector *detector,
                       struct hv_container_node *cell)
{
    struct hv_reader *reader = traversal->reader->reader;
    uint64_t max_closure_count = traversal->reader->max_closure_count ?: HV_MAX_CLOSURES;
    const struct hv_info *cons_info = nullptr;
    struct hv_container_node node = *cell;
    struct hv_closure tail;
    while (traversal->closure_count < max_closure_count &&
           hv_closure_load(reader, hv_untag(node.fields.pointers[1]), &tail) == HV_DECODE_OK) {
        if (G_UNLIKELY(!cons_info || tail.info != cons_info)) {
            struct hv_container_node match;
            struct hv_closure copy = tail; /* So that `tail` can stay in registers. */
            if (!hv_traversal_match_node(traversal, cells, &copy, &match) || match.role != CONS)
                break;
            cons_info = tail.info;
        }
        if (hv_cycle_detector_add(detector, &node))
            break;
        node.fields.pointers = hv_closure_get_payload(&tail);
        traversal->closure_count++;
        traversal->result.entry_count++;
    }
    *cell = node;
}

static void walk_cells(struct hv_traversal *traversal, struct hv_container_node cell)
{
    struct hv_cycle_detector detector = {};
    bool is_counting = !traversal->visit && !traversal->reader->on_read && !traversal->is_stopped;
    while (cell.role == CONS) {
        if (is_counting)
            skip_cells(traversal, &detector, &cell);
        if (hv_cycle_detector_add(&detector, &cell)) {
            hv_traversal_add_gap(traversal, HV_CONTAINER_CYCLIC, 0);
            return;
        }
        hv_traversal_add_element(traversal, hv_item_from_pointer(cell.fields.pointers[0]));
        if (!hv_traversal_load_node(traversal, cells, cell.fields.pointers[1], &cell))
            return;
    }
}

void hv_traversal_walk_list(struct hv_traversal *traversal, uint64_t pointer)
{
    struct hv_container_node cell;
    if (hv_traversal_load_node(traversal, cells, pointer, &cell))
        walk_cells(traversal, cell);
}

static void iterate_list(struct hv_traversal *traversal, const struct hv_container *container)
{
    walk_cells(traversal, container->root);
}

HV_CONTAINER_PROVIDER(list) = {
    .name = "list",
    .from_list = "",
    .roots = cells,
    .iterate = iterate_list,
};
