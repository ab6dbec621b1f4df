/* TChan, of the package stm: a linked list through TVars, from the read end to the write end.
 *
 *     data TChan a = TChan !(TVar (TVar (TList a))) !(TVar (TVar (TList a)))
 *     data TList a = TNil | TCons a !(TVar (TList a))
 *
 * The read end of a broadcast channel is a thunk that throws an exception. */
#include "ghc/containers/provider.h"

enum role { NIL, CONS };

static const struct hv_container_constructor roots[] = {
    {&hv_package_stm, "Control.Concurrent.STM.TChan.TChan", 2, 0},
    {},
};

static const struct hv_container_constructor cells[] = {
    {&hv_package_stm, "Control.Concurrent.STM.TChan.TNil", 0, 0, NIL},
    {&hv_package_stm, "Control.Concurrent.STM.TChan.TCons", 2, 0, CONS},
    {},
};

static void iterate_items(struct hv_traversal *traversal, const struct hv_container *container)
{
    struct hv_cycle_detector detector = {};
    struct hv_container_node cell;
    uint64_t link, contents;
    if (!hv_traversal_load_variable(traversal, container->root.fields.pointers[0], &link))
        return;
    while (hv_traversal_load_variable(traversal, link, &contents) &&
           hv_traversal_load_node(traversal, cells, contents, &cell) && cell.role == CONS) {
        if (hv_cycle_detector_add(&detector, &cell))
            hv_traversal_add_gap(traversal, HV_CONTAINER_MALFORMED, 0);
        hv_traversal_add_element(traversal, hv_item_from_pointer(cell.fields.pointers[0]));
        link = cell.fields.pointers[1];
    }
}

HV_CONTAINER_PROVIDER(tchan) = {
    .name = "TChan",
    .from_list = "TChan.fromList",
    .is_mutable = true,
    .roots = roots,
    .iterate = iterate_items,
};
