/* The traversal is breadth first, as the collector's layout is. It follows every stored pointer,
 * including the fields of weak pointers and the selectees of selector thunks, which views show. */
#include "heap/collection_repair.h"

#include "ghc/closure/stack.h"
#include "ghc/rts/blocks.h"
#include "ghc/rts/forwarding.h"

/* Addresses of pointers in the local copy. */
struct slot_list {
    uint64_t **slots;
    size_t count, capacity;
};

struct repair {
    struct hv_reader *reader;
    uint64_t *visited; /* A bit for each word of the heap. It is never set for an original. */
    GHashTable *visited_statics;
    struct slot_list current, next; /* Two levels of the traversal. */
};

static bool is_visited(const struct repair *repair, hv_addr addr)
{
    uint64_t index = (addr - repair->reader->heap_start) / 8;
    return repair->visited[index / 64] >> index % 64 & 1;
}

/* Returns false if it was set already. */
static bool set_visited(struct repair *repair, hv_addr addr)
{
    bool was_visited = is_visited(repair, addr);
    uint64_t index = (addr - repair->reader->heap_start) / 8;
    repair->visited[index / 64] |= UINT64_C(1) << index % 64;
    return !was_visited;
}

HV_INLINE void enqueue_slots(void *data, enum hv_pointer_kind, const uint64_t *slots, size_t count,
                             const struct hv_info *)
{
    struct repair *repair = data;
    struct slot_list *list = &repair->next;
    for (size_t i = 0; i < count; i++) {
        hv_addr addr = hv_untag(slots[i]);
        if (hv_reader_is_in_heap(repair->reader, addr)
                ? is_visited(repair, addr)
                : !addr || !g_hash_table_add(repair->visited_statics, GSIZE_TO_POINTER(addr)))
            continue;
        if (list->count == list->capacity) {
            list->capacity = 2 * list->capacity + 1;
            list->slots = g_renew(uint64_t *, list->slots, list->capacity);
        }
        list->slots[list->count++] = (uint64_t *)&slots[i];
    }
}

/* Keeps the pointer's tag. A slot that needs no change can be in read-only memory. */
static void forward_slot(struct hv_reader *reader, const uint64_t *slot)
{
    hv_addr addr = hv_untag(*slot), copy = hv_forwarding_resolve(reader, addr);
    if (copy != addr)
        *(uint64_t *)slot += copy - addr;
}

/* A PAP, an AP and two kinds of frame are decoded with the bitmap of the function in them. */
static void forward_functions(struct hv_reader *reader, const struct hv_closure *closure)
{
    enum hv_type type = closure->info->record.type;
    if (type == HV_PAP || type == HV_AP)
        forward_slot(reader, hv_closure_get_payload(closure) + 1);
    if (!hv_type_has_frames(type))
        return;
    struct hv_frame_cursor cursor = hv_frame_cursor_from_closure(reader, closure);
    struct hv_frame frame;
    do {
        const struct hv_info *info =
            cursor.rest.count
                ? hv_reader_get_info(reader, cursor.rest.words[0], cursor.addr, cursor.top)
                : nullptr;
        unsigned offset = info ? hv_frame_get_bitmap_offset(info->record.type) : 0;
        if (offset > 1 && offset <= cursor.rest.count)
            forward_slot(reader, cursor.rest.words + offset - 1);
    } while (hv_frame_cursor_next(&cursor, &frame));
}

static void visit_slot(struct repair *repair, const uint64_t *slot)
{
    struct hv_reader *reader = repair->reader;
    struct hv_closure closure;
    enum hv_decode_status status = hv_closure_load(reader, hv_untag(*slot), &closure);
    if (status == HV_DECODE_MOVING) {
        if (!hv_forwarding_unlock_closure(reader, hv_untag(*slot)))
            forward_slot(reader, slot);
        status = hv_closure_load(reader, hv_untag(*slot), &closure);
    }
    if (status ||
        (hv_reader_is_in_heap(reader, closure.addr) && !set_visited(repair, closure.addr)))
        return;
    if (closure.info->size_words) {
        hv_closure_visit_pointers(reader, &closure, enqueue_slots, repair);
        return;
    }
    forward_functions(reader, &closure);
    hv_closure_visit_stored_pointers(reader, &closure, enqueue_slots, repair);
}

static struct hv_error *traverse_heap(struct repair *repair, const struct hv_monitor *monitor)
{
    constexpr uint64_t PROGRESS_INTERVAL_SLOTS = 1 << 20;
    for (uint64_t slot_count = 0; repair->next.count;) {
        struct slot_list level = repair->next;
        repair->next = (struct slot_list){repair->current.slots, 0, repair->current.capacity};
        repair->current = level;
        for (size_t i = 0; i < level.count; i++) {
            visit_slot(repair, level.slots[i]);
            if (++slot_count % PROGRESS_INTERVAL_SLOTS == 0)
                HV_TRY(hv_monitor_report_progress(monitor, "following forwarding pointers", -1));
        }
    }
    return nullptr;
}

/* The collector updates the fill pointer of a block only when it has finished with the block. */
static void discard_fill_pointers(const GArray *groups)
{
    HV_EACH (struct hv_block_group, group, groups)
        if (hv_block_group_is_to_space(group))
            group->used_bytes = hv_block_group_get_end(group) - group->start;
}

struct hv_error *hv_collection_repair_heap(const struct hv_runtime *runtime,
                                           const struct hv_monitor *monitor)
{
    struct hv_program *program = runtime->program;
    HV_AUTO(hv_reader) reader = hv_reader_new(program);
    size_t bitmap_bytes = reader->heap_bytes / 64;
    HV_AUTO_PAGES uint64_t *visited = hv_pages_new(bitmap_bytes, HV_PAGES_DENSE);
    if (!visited)
        return hv_pages_make_error(bitmap_bytes, "following forwarding pointers");
    hv_forwarding_complete_copies(runtime, reader);
    g_autoptr(GHashTable) visited_statics = g_hash_table_new(nullptr, nullptr);
    struct repair repair = {reader, visited, visited_statics};
    HV_EACH (const struct hv_root, root, program->capture->roots)
        enqueue_slots(&repair, HV_POINTER_FIELD, &root->addr, 1, nullptr);
    struct hv_error *error = traverse_heap(&repair, monitor);
    g_free(repair.current.slots);
    g_free(repair.next.slots);
    discard_fill_pointers(program->capture->groups);
    return error;
}
