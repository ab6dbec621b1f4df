/* The walk is breadth first, like a view, so that the budgets for buffers go to those nearest the
 * roots. Each span of the address space belongs to one walker, so walkers can visit a large level
 * in parallel with no lock. A list has no large level, so several walkers postpone its slow
 * elements until those make one. The order is of no consequence unless a budget is spent. */
#include "view/read_set/walk.h"

#include "base/limits.h"
#include "base/parallel.h"
#include "base/radix_sort.h"
#include "ghc/types/layouts.h"
#include "view/read_set/walker.h"

/* Each walker reads all of a level's addresses, and can have a bitmap of the whole heap. */
static constexpr unsigned MAX_WALKER_COUNT = 4;
static constexpr size_t MIN_PARALLEL_CLOSURE_COUNT = 4096;
/* These tend to be adjacent, and must be in enough spans to occupy every walker. */
static constexpr size_t MAX_POSTPONED_COUNT = 1 << 18;

struct part {
    struct hv_walker *walker;
    struct hv_reader *own_reader;       /* nullptr for the first part, which borrows one. */
    struct hv_addr_list found;          /* The closures of the current level that it has found. */
    struct hv_addr_list owned, scratch; /* Those that it visits. */
    struct hv_read_set *read_set;
};

struct walk {
    struct part parts[MAX_WALKER_COUNT];
    unsigned part_count; /* A power of two. */
    struct hv_addr_list postponed;
    struct hv_map_builder unused; /* A builder's state before it has spent any budget. */
};

static void clear_walk(struct walk *walk)
{
    for (struct part *part = walk->parts; part < walk->parts + walk->part_count; part++) {
        hv_walker_free(part->walker);
        g_free(part->own_reader);
        g_free(part->found.addrs);
        g_free(part->owned.addrs);
        g_free(part->scratch.addrs);
    }
    g_free(walk->postponed.addrs);
}

HV_INLINE struct part *get_owner(struct walk *walk, hv_addr addr)
{
    return &walk->parts[addr / HV_WORD_SET_SPAN_BYTES & (walk->part_count - 1)];
}

static void visit_roots(struct walk *walk, const GArray *roots)
{
    g_autoptr(GArray) closures = g_array_new(false, false, sizeof(hv_addr));
    hv_walker_visit_roots(walk->parts[0].walker, roots, closures);
    HV_EACH (const hv_addr, addr, closures)
        hv_word_set_add(get_owner(walk, *addr)->walker->visited, *addr);
}

/* Returns the size of the new level. */
static size_t begin_level(struct walk *walk)
{
    size_t count = 0;
    for (struct part *part = walk->parts; part < walk->parts + walk->part_count; part++) {
        struct hv_addr_list empty = {part->found.addrs, 0, part->found.capacity};
        part->found = part->walker->next;
        part->walker->next = empty;
        count += part->found.count;
    }
    return count;
}

/* Adds the postponed closures to the level, and returns their number. */
static size_t resume_postponed(struct walk *walk)
{
    size_t count = walk->postponed.count;
    for (size_t i = 0; i < count; i++)
        hv_addr_list_append(&walk->parts[0].found, walk->postponed.addrs[i]);
    walk->postponed.count = 0;
    return count;
}

static void visit_small_level(struct walk *walk, bool can_postpone)
{
    for (const struct part *part = walk->parts; part < walk->parts + walk->part_count; part++) {
        for (size_t i = 0; i < part->found.count; i++) {
            hv_addr addr = part->found.addrs[i];
            struct hv_walker *walker = get_owner(walk, addr)->walker;
            if (can_postpone && hv_walker_is_slow_closure(walker, addr))
                hv_addr_list_append(&walk->postponed, addr);
            else
                hv_walker_visit(walker, &addr, 1);
        }
    }
}

static void append_owned(struct walk *walk, struct part *owner, struct hv_addr_list found)
{
    hv_addr_list_reserve(&owner->owned, owner->owned.count + found.count);
    struct hv_addr_list owned = owner->owned;
    for (size_t i = 0; i < found.count; i++) {
        owned.addrs[owned.count] = found.addrs[i];
        owned.count += get_owner(walk, found.addrs[i]) == owner;
    }
    owner->owned = owned;
}

/* The order of their pages saves cache misses. */
static void visit_owned_closures(void *data, unsigned, size_t index)
{
    constexpr uint64_t PAGE_NUMBER_MASK = UINT64_C(0x3fffff) * HV_PAGE_BYTES;
    struct walk *walk = data;
    struct part *part = &walk->parts[index];
    part->owned.count = 0;
    for (unsigned i = 0; i < walk->part_count; i++)
        append_owned(walk, part, walk->parts[i].found);
    hv_addr_list_reserve(&part->scratch, part->owned.count);
    hv_radix_sort(part->owned.addrs, part->scratch.addrs, part->owned.count, 1, PAGE_NUMBER_MASK);
    hv_walker_visit(part->walker, part->owned.addrs, part->owned.count);
}

/* Each walker has the budgets of a whole view. Which buffers are truncated once those are spent
 * depends on the order, so the result is then that of a single walker. */
static bool exceeds_budgets(const struct walk *walk)
{
    const struct hv_map_builder *unused = &walk->unused;
    size_t buffer_bytes = 0, number_bytes = 0, entry_count = 0;
    for (unsigned i = 0; i < walk->part_count; i++) {
        const struct hv_map_builder *builder = walk->parts[i].walker->builder;
        buffer_bytes += unused->buffer_bytes - builder->buffer_bytes;
        number_bytes += unused->number_bytes - builder->number_bytes;
        entry_count += unused->entry_budget - builder->entry_budget;
    }
    return walk->part_count > 1 &&
           (buffer_bytes >= unused->buffer_bytes || number_bytes >= unused->number_bytes ||
            entry_count >= unused->entry_budget);
}

static bool is_stopped(const struct walk *walk)
{
    for (unsigned i = 0; i < walk->part_count; i++)
        if (hv_walker_is_stopped(walk->parts[i].walker))
            return true;
    return false;
}

static void visit_levels(struct walk *walk)
{
    while (!is_stopped(walk)) {
        size_t count = begin_level(walk);
        bool resumes = !count || walk->postponed.count >= MAX_POSTPONED_COUNT;
        if (resumes && !(count += resume_postponed(walk)))
            return;
        if (count < MIN_PARALLEL_CLOSURE_COUNT) {
            visit_small_level(walk, !resumes && walk->part_count > 1);
            continue;
        }
        hv_parallel_for(walk->part_count, walk->part_count, visit_owned_closures, walk);
        if (exceeds_budgets(walk))
            return;
    }
}

/* Returns false if some closure needs its path. */
static bool flush_walkers(const struct walk *walk, struct hv_inspection_status *status)
{
    bool needs_path = false, has_decode_error = false;
    for (unsigned i = 0; i < walk->part_count; i++) {
        struct hv_walker *walker = walk->parts[i].walker;
        hv_walker_flush(walker);
        status->needs_layouts |= walker->builder->map->needs_layouts;
        has_decode_error |= walker->builder->map->has_decode_error;
        needs_path |= walker->needs_path;
    }
    status->has_decode_error = has_decode_error && !needs_path;
    return !needs_path;
}

static void finish_part(void *data, unsigned, size_t index)
{
    struct part *part = &((struct walk *)data)->parts[index];
    part->read_set = hv_tracer_finish(part->walker->tracer);
}

static struct hv_read_set *finish_walk(struct walk *walk)
{
    hv_parallel_for(walk->part_count, walk->part_count, finish_part, walk);
    for (unsigned i = 1; i < walk->part_count; i++)
        hv_read_set_absorb(walk->parts[0].read_set, walk->parts[i].read_set);
    return walk->parts[0].read_set;
}

struct walk_request {
    const struct hv_heap *heap;
    struct hv_map_options options;
    struct hv_read_set *read_set;
};

static bool is_fetching(const struct hv_heap *heap)
{
    return heap->program->source->process && !heap->live;
}

static unsigned get_part_count(const struct hv_heap *heap)
{
    unsigned max_count = is_fetching(heap) ? 1 : MIN(heap->worker_count, MAX_WALKER_COUNT);
    return 1U << (g_bit_storage(max_count) - 1);
}

/* Returns false if it must be repeated with one part. */
static bool run_walk(struct walk_request *request, struct hv_reader *reader, const GArray *roots,
                     unsigned part_count, struct hv_inspection_status *status)
{
    size_t max_closure_count =
        is_fetching(request->heap) ? hv_map_get_max_fetched_node_count(reader) : SIZE_MAX;
    g_assert(part_count > 0);
    __attribute__((cleanup(clear_walk))) struct walk walk = {.part_count = part_count};
    for (unsigned i = 0; i < part_count; i++) {
        struct part *part = &walk.parts[i];
        part->own_reader = i ? hv_reader_new(reader->program) : nullptr;
        part->walker =
            hv_walker_new(part->own_reader ?: reader, roots, &request->options, max_closure_count);
    }
    walk.unused = *walk.parts[0].walker->builder;
    visit_roots(&walk, roots);
    visit_levels(&walk);
    if (exceeds_budgets(&walk))
        return false;
    if (!flush_walkers(&walk, status))
        return true;
    status->needs_capture = walk.parts[0].walker->closure_count > max_closure_count;
    if (!is_stopped(&walk) && !status->needs_layouts)
        request->read_set = finish_walk(&walk);
    return true;
}

static bool has_pending_layout(const struct hv_program *program)
{
    for (unsigned i = 0; i < program->infos->len; i++)
        if (hv_info_is_layout_pending(program->infos->pdata[i]))
            return true;
    return false;
}

static struct hv_error *walk_roots(void *data, struct hv_reader *reader, const GArray *roots,
                                   struct hv_inspection_status *status)
{
    struct walk_request *request = data;
    const struct hv_heap *heap = request->heap;
    g_clear_pointer(&request->read_set, hv_read_set_free);
    /* A capture has found every constructor, so no walk need be spent on finding them. */
    status->needs_layouts = heap->live && has_pending_layout(heap->program);
    if (!status->needs_layouts && !run_walk(request, reader, roots, get_part_count(heap), status))
        run_walk(request, reader, roots, 1, status);
    return nullptr;
}

struct hv_error *hv_read_set_walk(struct hv_heap *heap, const struct hv_view_options *options,
                                  struct hv_read_set **out)
{
    struct walk_request request = {heap, {.max_nodes = HV_MAX_NODES, .raw = options->raw}};
    struct hv_error *error =
        hv_heap_inspect(heap, &(struct hv_inspection){options->roots, SIZE_MAX, walk_roots,
                                                      &request, .accepts_fields = true});
    if (error)
        hv_read_set_free(request.read_set);
    else
        *out = request.read_set;
    return error;
}
