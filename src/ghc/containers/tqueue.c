/* TQueue and TBQueue, of the package stm: a list to read from, and a reversed list to write to.
 *
 *     data TQueue a  = TQueue !(TVar [a]) !(TVar [a])
 *     data TBQueue a = TBQueue !(TVar Natural) !(TVar [a]) !(TVar Natural) !(TVar [a]) !Natural
 *
 * The numbers of a TBQueue are two shares of its free capacity, and its total capacity. In stm
 * 2.5.2 alone it is a ring buffer:
 *
 *     data TBQueue a = TBQueue !(TVar Int) !(TVar Int) !(TArray Int (Maybe a)) !Int */
#include "ghc/closure/builtin_constructors.h"
#include "ghc/containers/provider.h"

enum role { UNBOUNDED, BOUNDED, RING, NOTHING, JUST };

static const struct hv_container_constructor tqueue_roots[] = {
    {&hv_package_stm, "Control.Concurrent.STM.TQueue.TQueue", 2, 0, UNBOUNDED},
    {},
};

static const struct hv_container_constructor tbqueue_roots[] = {
    {&hv_package_stm, "Control.Concurrent.STM.TBQueue.TBQueue", 5, 0, BOUNDED},
    {&hv_package_stm, "Control.Concurrent.STM.TBQueue.TBQueue", 5, 2, RING},
    {},
};

static const struct hv_container_constructor maybes[] = {
    {&hv_package_wired_in, "GHC.Maybe.Nothing", 0, 0, NOTHING},
    {&hv_package_wired_in, "GHC.Maybe.Just", 1, 0, JUST},
    {},
};

/* Reads an evaluated Int, or a Natural that fits in a word. */
static bool peek_number(struct hv_traversal *traversal, uint64_t pointer, uint64_t *out)
{
    struct hv_closure number;
    if (hv_traversal_peek_value(traversal, pointer, &number))
        return false;
    enum hv_builtin builtin = hv_builtin_classify(number.info);
    if (builtin != HV_BUILTIN_INT && builtin != HV_BUILTIN_WORD64)
        return false;
    *out = hv_closure_get_payload(&number)[0];
    return true;
}

static bool peek_number_variable(struct hv_traversal *traversal, uint64_t pointer, uint64_t *out)
{
    return !hv_traversal_peek_variable(traversal, pointer, &pointer) &&
           peek_number(traversal, pointer, out);
}

/* As lengthTBQueue, so the count is exact even if the list to read from is a thunk. */
static bool count_bounded(struct hv_traversal *traversal, const struct hv_container *container,
                          uint64_t *out)
{
    const uint64_t *pointers = container->root.fields.pointers;
    uint64_t read_share, write_share, capacity;
    if (container->root.role != BOUNDED ||
        !peek_number_variable(traversal, pointers[0], &read_share) ||
        !peek_number_variable(traversal, pointers[2], &write_share) ||
        !peek_number(traversal, pointers[4], &capacity) || read_share > capacity ||
        write_share > capacity - read_share)
        return false;
    *out = capacity - read_share - write_share;
    return true;
}

static void walk_variable_list(struct hv_traversal *traversal, uint64_t variable)
{
    uint64_t list;
    if (hv_traversal_load_variable(traversal, variable, &list))
        hv_traversal_walk_list(traversal, list);
}

static bool append_entry(void *data, const struct hv_container_entry *entry)
{
    g_array_append_val(data, *entry);
    return true;
}

static void walk_variable_list_reversed(struct hv_traversal *traversal, uint64_t variable)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct hv_container_entry));
    struct hv_traversal forward = {.reader = traversal->reader,
                                   .visit = append_entry,
                                   .data = entries,
                                   .closure_count = traversal->closure_count};
    walk_variable_list(&forward, variable);
    for (size_t i = entries->len; i-- > 0;) {
        struct hv_container_entry entry = g_array_index(entries, struct hv_container_entry, i);
        if (entry.gap)
            hv_traversal_add_gap(traversal, entry.gap, entry.value.word);
        else
            hv_traversal_add_element(traversal, entry.value);
    }
}

/* The items are the Justs from the read index on. */
static void walk_ring(struct hv_traversal *traversal, const uint64_t *pointers)
{
    struct hv_span slots;
    uint64_t read_index, contents;
    if (!hv_traversal_load_variable(traversal, pointers[0], &contents) ||
        !hv_traversal_load_array(traversal, pointers[4], &slots))
        return;
    if (!peek_number(traversal, contents, &read_index) || read_index >= slots.count) {
        hv_traversal_add_gap(traversal, HV_CONTAINER_MALFORMED, 0);
        return;
    }
    for (uint64_t i = 0; i < slots.count; i++) {
        struct hv_container_node maybe;
        if (!hv_traversal_load_variable(traversal, slots.words[(read_index + i) % slots.count],
                                        &contents) ||
            !hv_traversal_load_node(traversal, maybes, contents, &maybe) || maybe.role == NOTHING)
            return;
        hv_traversal_add_element(traversal, hv_item_from_pointer(maybe.fields.pointers[0]));
    }
}

static void iterate_items(struct hv_traversal *traversal, const struct hv_container *container)
{
    const uint64_t *pointers = container->root.fields.pointers;
    if (container->root.role == RING) {
        walk_ring(traversal, pointers);
        return;
    }
    bool is_bounded = container->root.role == BOUNDED;
    uint64_t write_list = pointers[is_bounded ? 3 : 1];
    walk_variable_list(traversal, pointers[is_bounded ? 1 : 0]);
    if (!traversal->visit) /* The order does not affect the count. */
        walk_variable_list(traversal, write_list);
    else if (!traversal->is_stopped)
        walk_variable_list_reversed(traversal, write_list);
}

HV_CONTAINER_PROVIDER(tqueue) = {
    .name = "TQueue",
    .from_list = "TQueue.fromList",
    .is_mutable = true,
    .roots = tqueue_roots,
    .iterate = iterate_items,
};

HV_CONTAINER_PROVIDER(tbqueue) = {
    .name = "TBQueue",
    .from_list = "TBQueue.fromList",
    .is_mutable = true,
    .roots = tbqueue_roots,
    .count = count_bounded,
    .iterate = iterate_items,
};
