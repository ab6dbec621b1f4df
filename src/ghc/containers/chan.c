/* Chan, of the package base: a linked list through MVars, which ends at an empty one, the hole.
 *
 *     data Chan a   = Chan !(MVar (Stream a)) !(MVar (Stream a))    -- read end, write end
 *     type Stream a = MVar (ChItem a)
 *     data ChItem a = ChItem a !(Stream a) */
#include "ghc/closure/thread.h"
#include "ghc/containers/provider.h"

/* Each channel that dupChan made has at most one reader that is blocked on the hole. */
constexpr unsigned MAX_BLOCKED_READERS = 4096;

/* Indices in the payloads of StgMVar and StgMVarTSOQueue. */
constexpr unsigned MVAR_QUEUE_HEAD = 0;
constexpr unsigned QUEUE_LINK = 0;
constexpr unsigned QUEUE_THREAD = 1;

static const struct hv_container_constructor roots[] = {
    {&hv_package_wired_in, "Control.Concurrent.Chan.Chan", 2, 0},
    {},
};

static const struct hv_container_constructor items[] = {
    {&hv_package_wired_in, "Control.Concurrent.Chan.ChItem", 2, 0},
    {},
};

struct pointer_search {
    hv_addr addr;
    bool is_found;
};

static void search_pointers(void *data, enum hv_pointer_kind, const uint64_t *slots, size_t count,
                            const struct hv_info *)
{
    struct pointer_search *search = data;
    for (size_t i = 0; i < count; i++)
        search->is_found |= hv_untag(slots[i]) == search->addr;
}

/* Whether the newest stack chunk of the thread at `pointer` refers to `addr`. */
static bool is_on_stack(struct hv_reader *reader, uint64_t pointer, hv_addr addr)
{
    struct hv_closure tso, stack;
    struct pointer_search search = {addr};
    return !hv_closure_load(reader, hv_untag(pointer), &tso) && tso.info->record.type == HV_TSO &&
           !hv_closure_load(reader, hv_thread_decode(reader, &tso).stack, &stack) &&
           !hv_closure_visit_pointers(reader, &stack, search_pointers, &search) && search.is_found;
}

/* readChan takes the read end, and keeps it while it waits for an item. The channel is known to be
 * empty if the thread that took it is blocked on the hole. Any thread that is blocked there is not
 * enough, since duplicates of a channel share the hole. */
static bool is_reader_blocked_on_hole(struct hv_traversal *traversal, const uint64_t ends[2])
{
    struct hv_reader *reader = traversal->reader->reader;
    struct hv_closure hole, entry;
    uint64_t stream;
    if (hv_traversal_peek_variable(traversal, ends[1], &stream) || !stream ||
        hv_traversal_peek_primitive_variable(traversal, stream, &hole))
        return false;
    uint64_t queue = hv_closure_get_payload(&hole)[MVAR_QUEUE_HEAD];
    for (unsigned i = 0; i < MAX_BLOCKED_READERS; i++) {
        /* A thread that left the queue leaves an indirection, or an entry with only a link. */
        if (hv_closure_load_value(reader, hv_untag(queue), &entry) ||
            entry.info->record.type != HV_PRIM || entry.info->record.ptrs <= QUEUE_LINK)
            return false;
        const uint64_t *fields = hv_closure_get_payload(&entry);
        if (entry.info->record.ptrs > QUEUE_THREAD &&
            is_on_stack(reader, fields[QUEUE_THREAD], hv_untag(ends[0])))
            return true;
        queue = fields[QUEUE_LINK];
    }
    return false;
}

static void iterate_items(struct hv_traversal *traversal, const struct hv_container *container)
{
    const uint64_t *ends = container->root.fields.pointers;
    uint64_t stream, contents;
    if (!hv_traversal_load_variable(traversal, ends[0], &stream))
        return;
    if (!stream) {
        if (!is_reader_blocked_on_hole(traversal, ends))
            hv_traversal_add_gap(traversal, HV_CONTAINER_LOCKED, 0);
        return;
    }
    struct hv_cycle_detector detector = {};
    struct hv_container_node item;
    while (hv_traversal_load_variable(traversal, stream, &contents) && contents &&
           hv_traversal_load_node(traversal, items, contents, &item)) {
        if (hv_cycle_detector_add(&detector, &item))
            hv_traversal_add_gap(traversal, HV_CONTAINER_MALFORMED, 0);
        hv_traversal_add_element(traversal, hv_item_from_pointer(item.fields.pointers[0]));
        stream = item.fields.pointers[1];
    }
}

HV_CONTAINER_PROVIDER(chan) = {
    .name = "Chan",
    .from_list = "Chan.fromList",
    .is_mutable = true,
    .roots = roots,
    .iterate = iterate_items,
};
