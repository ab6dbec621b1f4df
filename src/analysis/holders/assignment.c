#include "analysis/holders/assignment.h"

#include "analysis/common/label.h"
#include "analysis/graph/heap_index.h"
#include "analysis/holders/roles.h"
#include "analysis/holders/root_steps.h"
#include "analysis/holders/thread_groups.h"
#include "base/binary_search.h"

/** Beyond these limits, a closure belongs to the holder of its referrer. */
static constexpr uint32_t MAX_HOLDER_COUNT = UINT16_MAX - 1;
static constexpr unsigned MAX_PATH_LENGTH = 8;
/** A constructor with more records describes entries, and not the program's state. */
static constexpr uint64_t MAX_STATE_RECORD_COUNT = 16;
/** A value that only code refers to is a holder if it reaches this many unassigned bytes. */
static constexpr uint64_t MIN_VALUE_BYTES = 64'000;

static constexpr uint16_t UNASSIGNED = 0;
static constexpr uint16_t BEING_MEASURED = UINT16_MAX;

/** The order in which references are followed. Those up to RANK_STATE_RECORD are followed for one
 *  step, and the others as far as they lead. */
enum rank : uint8_t {
    RANK_CODE,
    RANK_FIELD_STRUCTURE, /**< From a field to a record, a variable or a wrapper. */
    RANK_UNIQUE_RECORD,   /**< From code to the only record of its constructor. */
    RANK_STATE_RECORD,
    RANK_VARIABLE_CONTENTS,
    RANK_CODE_CHANNEL,
    RANK_CODE_VARIABLE,
    RANK_FIELD_DATA,
    RANK_CODE_DATA,
    RANK_INDIRECTION, /**< Its value has been ranked separately. */
    RANK_COUNT
};

struct reference {
    hv_addr addr;
    const struct hv_info *code; /**< The frame or function that refers to it, or nullptr. */
    uint32_t holder;            /**< Of the referrer. */
};

/** A closure that has its holder, and whose references have not been followed. */
struct pending_closure {
    hv_addr addr;
    uint32_t id, holder;
};

struct traversal {
    struct hv_assignment *result;
    const struct hv_live *live;
    const struct hv_monitor *monitor;
    struct hv_reader *reader;
    GStringChunk *strings;
    GArray *roles;
    uint64_t *weak_keys;                  /**< A set of ids. */
    struct hv_counter_table *transitions; /**< By (holder, step). `example` is the next holder. */
    struct reference_queue {
        GArray *references;
        unsigned next;
    } queues[RANK_COUNT];
    GArray *frontier, *next_frontier; /**< struct pending_closure: two levels of a search. */
    uint32_t assigned_count;
};

static struct hv_holder *get_holder(const struct traversal *traversal, uint32_t index)
{
    return &g_array_index(traversal->result->holders, struct hv_holder, index);
}

static const struct hv_info_role *get_role(const struct traversal *traversal,
                                           const struct hv_info *info)
{
    static const struct hv_info_role unknown = {HV_CLOSURE_ROLE_DATA};
    return info->index < traversal->roles->len
               ? &g_array_index(traversal->roles, struct hv_info_role, info->index)
               : &unknown;
}

/* Returns the id of the heap closure at `addr` if it has no holder yet, and otherwise HV_NO_ID. */
HV_INLINE uint32_t find_unassigned(const struct traversal *traversal, hv_addr addr)
{
    uint32_t id = hv_live_get_heap_id(traversal->live, addr);
    return id != HV_NO_ID && traversal->result->holder_ids[id] == UNASSIGNED ? id : HV_NO_ID;
}

HV_INLINE struct hv_closure load_live_closure(const struct traversal *traversal, hv_addr addr)
{
    struct hv_closure closure;
    enum hv_decode_status status = hv_closure_load(traversal->reader, addr, &closure);
    g_assert(status == HV_DECODE_OK); /* Every live closure decodes. */
    return closure;
}

/* Holders */

/* Returns `fallback` if there are too many holders. */
static uint32_t add_holder(struct traversal *traversal, struct hv_holder holder, uint32_t fallback)
{
    GArray *holders = traversal->result->holders;
    return holders->len < MAX_HOLDER_COUNT ? g_array_append_val(holders, holder)->len - 1
                                           : fallback;
}

/* Returns the parent for a field of `constructor` below `holder`, or UINT32_MAX if the path would
 * be too long. */
static uint32_t find_field_parent(const struct traversal *traversal, uint32_t holder,
                                  const char *constructor)
{
    unsigned length = 0;
    for (uint32_t i = holder; i; i = get_holder(traversal, i)->parent, length++)
        if (get_holder(traversal, i)->constructor == constructor)
            return get_holder(traversal, i)->parent;
    return length < MAX_PATH_LENGTH ? holder : UINT32_MAX;
}

static void set_transition(struct traversal *traversal, uint32_t from, const char *step,
                           uint32_t to)
{
    *hv_counter_table_get(traversal->transitions, from, (uintptr_t)step) =
        (struct hv_counter){.count = 1, .example = to};
}

/* Returns the holder that `step` leads to from the holder `from`, or 0 if that is not known. */
HV_INLINE uint32_t find_transition(const struct traversal *traversal, uint32_t from,
                                   const char *step)
{
    return hv_counter_table_probe(traversal->transitions, from, (uintptr_t)step)->counter.example;
}

/* Returns the child of `child.parent` that has `child.step`, and adds it if there is none. */
static uint32_t get_child(struct traversal *traversal, struct hv_holder child, uint32_t fallback)
{
    uint32_t index = find_transition(traversal, child.parent, child.step);
    if (!index) {
        index = add_holder(traversal, child, fallback);
        set_transition(traversal, child.parent, child.step, index);
    }
    return index;
}

static void add_instance(struct traversal *traversal, uint32_t holder, hv_addr value)
{
    if (get_holder(traversal, holder)->instance_count++ < HV_MAX_HOLDER_VALUE_COUNT)
        g_array_append_vals(traversal->result->values, &(struct hv_holder_value){value, holder}, 1);
}

/* Returns the holder of a field of a record that belongs to `holder`. `from` is `holder`, or 0 if
 * the record starts a path. */
static uint32_t enter_field(struct traversal *traversal, uint32_t holder, uint32_t from,
                            const struct hv_closure *closure, const struct hv_info_role *record,
                            uint32_t pointer_index)
{
    struct hv_field_step field = record->fields[pointer_index];
    if (!field.step)
        return holder;
    uint32_t index = find_transition(traversal, from, field.step);
    if (G_UNLIKELY(!index)) {
        uint32_t parent = find_field_parent(traversal, from, record->constructor);
        struct hv_holder child = {HV_HOLDER_FIELD, field.step,       record->constructor,
                                  field.field,     .parent = parent, .referrer = from ? 0 : holder};
        index = parent == UINT32_MAX ? holder : get_child(traversal, child, holder);
        set_transition(traversal, from, field.step, index);
    }
    struct hv_holder *field_holder = get_holder(traversal, index);
    if (field_holder->step != field.step)
        return index;
    hv_addr value = hv_untag(hv_closure_get_payload(closure)[pointer_index]);
    add_instance(traversal, index, value);
    if (G_UNLIKELY(!field_holder->example) && find_unassigned(traversal, value) != HV_NO_ID) {
        field_holder->example = value;
        field_holder->record = closure->addr;
    }
    return index;
}

/* Following the references of one closure */

struct visit {
    struct traversal *traversal;
    const struct hv_closure *closure;
    uint32_t holder;
    bool follows_weak_fields;
};

/** Receives a reference from `visit->closure`, which can be nullptr for a root. */
typedef void reference_fn(const struct visit *visit, struct reference reference);

HV_INLINE void visit_slots(const struct visit *visit, enum hv_pointer_kind pointer_kind,
                           const uint64_t *slots, size_t count, const struct hv_info *frame,
                           reference_fn *on_reference)
{
    bool is_weak = pointer_kind == HV_POINTER_WEAK_KEY || pointer_kind == HV_POINTER_WEAK_VALUE;
    for (size_t i = 0; i < count && (!is_weak || visit->follows_weak_fields); i++)
        on_reference(visit, (struct reference){hv_untag(slots[i]), frame, visit->holder});
}

/* A weak pointer and its fields belong to the holder of its key. */
static void visit_weak(struct visit visit, const struct hv_weak *weak, hv_pointers_fn *on_pointers)
{
    on_pointers(&visit, HV_POINTER_FIELD, &weak->weak, 1, nullptr);
    visit.follows_weak_fields = true;
    struct hv_closure closure;
    if (hv_closure_load(visit.traversal->reader, weak->weak, &closure) == HV_DECODE_OK)
        hv_closure_visit_pointers(visit.traversal->reader, &closure, on_pointers, &visit);
}

HV_INLINE void count_closure(struct traversal *traversal, const struct hv_closure *closure,
                             uint32_t holder)
{
    uint64_t kind = hv_kinds_lookup(traversal->result->kinds, closure);
    struct hv_counter *counter = hv_counter_table_get(traversal->result->sizes, holder, kind + 1);
    if (G_UNLIKELY(!counter->count++) && !get_holder(traversal, holder)->example)
        get_holder(traversal, holder)->example = closure->addr;
    counter->bytes += closure->size_words * 8;
    traversal->assigned_count++;
}

/* Counts a closure, and passes each of its references to `on_pointers`. With `starts_path`, the
 * fields of a record are children of holder 0. */
HV_INLINE void expand_closure(struct traversal *traversal, struct pending_closure pending,
                              bool starts_path, hv_pointers_fn *on_pointers)
{
    struct hv_closure closure = load_live_closure(traversal, pending.addr);
    count_closure(traversal, &closure, pending.holder);
    struct visit visit = {traversal, &closure, pending.holder};
    const struct hv_info_role *role = get_role(traversal, closure.info);
    if (role->fields) {
        const uint64_t *payload = hv_closure_get_payload(&closure);
        for (uint32_t i = 0; i < closure.info->record.ptrs; i++) {
            struct visit field = visit;
            field.holder = enter_field(traversal, pending.holder, starts_path ? 0 : pending.holder,
                                       &closure, role, i);
            on_pointers(&field, HV_POINTER_FIELD, &payload[i], 1, nullptr);
        }
    } else {
        hv_closure_visit_pointers(traversal->reader, &closure, on_pointers, &visit);
    }
    if (G_LIKELY(!hv_set_has(traversal->weak_keys, pending.id)))
        return;
    GArray *weaks = traversal->live->weaks;
    size_t end = hv_find_upper_bound(weaks, pending.addr);
    for (size_t i = hv_find_upper_bound(weaks, pending.addr - 1); i < end; i++)
        visit_weak(visit, &g_array_index(weaks, struct hv_weak, i), on_pointers);
}

/* Ranking references */

static enum rank rank_code_reference(const struct hv_info_role *target)
{
    switch (target->role) {
    case HV_CLOSURE_ROLE_CODE:
        return RANK_CODE;
    case HV_CLOSURE_ROLE_RECORD:
        return target->record_count == 1                        ? RANK_UNIQUE_RECORD
               : target->record_count <= MAX_STATE_RECORD_COUNT ? RANK_STATE_RECORD
                                                                : RANK_CODE_DATA;
    case HV_CLOSURE_ROLE_CHANNEL:
        return RANK_CODE_CHANNEL;
    case HV_CLOSURE_ROLE_VARIABLE:
    case HV_CLOSURE_ROLE_BOX:
        return RANK_CODE_VARIABLE;
    default:
        return RANK_CODE_DATA;
    }
}

static enum rank rank_reference(enum hv_closure_role source, const struct hv_info_role *target)
{
    if (source == HV_CLOSURE_ROLE_CODE)
        return rank_code_reference(target);
    if (source == HV_CLOSURE_ROLE_VARIABLE)
        return RANK_VARIABLE_CONTENTS;
    return target->role == HV_CLOSURE_ROLE_DATA || target->record_count > MAX_STATE_RECORD_COUNT
               ? RANK_FIELD_DATA
               : RANK_FIELD_STRUCTURE;
}

static void enqueue_reference(struct traversal *traversal, enum hv_closure_role source,
                              struct reference reference)
{
    if (find_unassigned(traversal, reference.addr) == HV_NO_ID)
        return;
    struct hv_closure target = load_live_closure(traversal, reference.addr), value;
    if (target.info->class == HV_CLASS_INDIRECTION) {
        g_array_append_val(traversal->queues[RANK_INDIRECTION].references, reference);
        if (hv_closure_load_value(traversal->reader, reference.addr, &value) != HV_DECODE_OK ||
            find_unassigned(traversal, value.addr) == HV_NO_ID)
            return;
        target = value;
        reference.addr = value.addr;
    }
    enum rank rank = rank_reference(source, get_role(traversal, target.info));
    g_array_append_val(traversal->queues[rank].references, reference);
}

static void enqueue_from_visit(const struct visit *visit, struct reference reference)
{
    const struct hv_info *source = visit->closure ? visit->closure->info : nullptr;
    reference.code = reference.code ? reference.code : source;
    enqueue_reference(visit->traversal,
                      source ? get_role(visit->traversal, source)->role : HV_CLOSURE_ROLE_CODE,
                      reference);
}

static void enqueue_pointers(void *visit, enum hv_pointer_kind pointer_kind, const uint64_t *slots,
                             size_t count, const struct hv_info *frame)
{
    visit_slots(visit, pointer_kind, slots, count, frame, enqueue_from_visit);
}

/* Assigning everything that a reference leads to */

HV_INLINE void assign_target(const struct visit *visit, struct reference reference)
{
    struct traversal *traversal = visit->traversal;
    uint32_t id = find_unassigned(traversal, reference.addr);
    if (id == HV_NO_ID)
        return;
    traversal->result->holder_ids[id] = reference.holder;
    __builtin_prefetch(traversal->reader->heap + (reference.addr - traversal->reader->heap_start));
    g_array_append_vals(traversal->next_frontier,
                        &(struct pending_closure){reference.addr, id, reference.holder}, 1);
}

HV_INLINE void assign_pointers(void *visit, enum hv_pointer_kind pointer_kind,
                               const uint64_t *slots, size_t count, const struct hv_info *frame)
{
    visit_slots(visit, pointer_kind, slots, count, frame, assign_target);
}

/* Returns the word `index` of the closure at `addr`, or another word of its page. */
HV_INLINE const uint64_t *find_word(const struct hv_reader *reader, hv_addr addr, size_t index)
{
    uint64_t offset = addr - reader->heap_start;
    return (const void *)(reader->heap + MIN(offset + 8 * index, offset | (HV_PAGE_BYTES - 8)));
}

/* The closures of a level are scattered. This prefetches one of them; the ids of the first fields
 * of a nearer one; and the holders of those of the nearest. */
HV_INLINE void prefetch_level(const struct traversal *traversal, const struct pending_closure *next,
                              const struct pending_closure *end)
{
    constexpr ptrdiff_t DISTANCE = 4;
    constexpr size_t FIELD_COUNT = 4;
    const struct hv_live *live = traversal->live;
    const struct hv_reader *reader = traversal->reader;
    if (end - next <= 3 * DISTANCE)
        return;
    __builtin_prefetch(find_word(reader, next[3 * DISTANCE].addr, 0));
    __builtin_prefetch(find_word(reader, next[3 * DISTANCE].addr, FIELD_COUNT));
    for (size_t i = 1; i <= FIELD_COUNT; i++) {
        hv_live_prefetch_id(live, *find_word(reader, next[2 * DISTANCE].addr, i));
        uint64_t offset = *find_word(reader, next[DISTANCE].addr, i) - live->heap_start;
        if (offset < live->heap_bytes)
            __builtin_prefetch(&traversal->result->holder_ids[live->ranks[offset / 512]]);
    }
}

/* The search is breadth-first, which gives the shortest paths through cyclic records. */
static struct hv_error *assign_reachable(struct traversal *traversal, struct reference start)
{
    assign_target(&(struct visit){traversal}, start);
    while (traversal->next_frontier->len) {
        GArray *frontier = traversal->next_frontier;
        traversal->next_frontier = g_array_set_size(traversal->frontier, 0);
        traversal->frontier = frontier;
        const struct pending_closure *end =
            (struct pending_closure *)frontier->data + frontier->len;
        HV_EACH (struct pending_closure, pending, frontier) {
            prefetch_level(traversal, pending, end);
            expand_closure(traversal, *pending, false, assign_pointers);
            HV_TRY(hv_graph_report_progress(traversal->monitor, "finding holders",
                                            traversal->assigned_count,
                                            traversal->live->heap_count));
        }
    }
    return nullptr;
}

/* Returns whether the closure at `addr` reaches MIN_VALUE_BYTES of unassigned closures. */
static bool is_large_value(struct traversal *traversal, hv_addr addr)
{
    GArray *visited = traversal->next_frontier;
    struct visit visit = {traversal, .holder = BEING_MEASURED};
    assign_target(&visit, (struct reference){addr, .holder = BEING_MEASURED});
    uint64_t bytes = 0;
    for (unsigned i = 0; i < visited->len && bytes < MIN_VALUE_BYTES; i++) {
        struct hv_closure closure =
            load_live_closure(traversal, g_array_index(visited, struct pending_closure, i).addr);
        bytes += closure.size_words * 8;
        if (bytes < MIN_VALUE_BYTES)
            hv_closure_visit_pointers(traversal->reader, &closure, assign_pointers, &visit);
    }
    HV_EACH (struct pending_closure, pending, visited)
        traversal->result->holder_ids[pending->id] = UNASSIGNED;
    g_array_set_size(visited, 0);
    return bytes >= MIN_VALUE_BYTES;
}

/* Returns the holder of a value that only code refers to. A variable of a CAF or of a single thread
 * is a holder even while it is small, so that its growth can be measured from the start. */
static uint32_t choose_value_holder(struct traversal *traversal, struct reference reference,
                                    enum rank rank)
{
    const struct hv_holder *referrer = get_holder(traversal, reference.holder);
    bool is_state = rank != RANK_CODE_DATA &&
                    (referrer->instance_count == 1 || referrer->kind == HV_HOLDER_CAFS) &&
                    traversal->result->holders->len < MAX_HOLDER_COUNT / 2;
    if (!is_state && !is_large_value(traversal, reference.addr))
        return reference.holder;
    struct hv_closure closure = load_live_closure(traversal, reference.addr);
    char *location = hv_value_format_location(traversal->live->program, reference.code, referrer);
    struct hv_holder value = {HV_HOLDER_VALUE, hv_value_get_step(traversal->reader, &closure),
                              .location = hv_strings_move_into(traversal->strings, location),
                              .referrer = reference.holder};
    uint32_t index = add_holder(traversal, value, reference.holder);
    if (index != reference.holder)
        add_instance(traversal, index, reference.addr);
    return index;
}

static struct hv_error *follow_reference(struct traversal *traversal, struct reference reference,
                                         enum rank rank)
{
    uint32_t id = find_unassigned(traversal, reference.addr);
    if (id == HV_NO_ID)
        return nullptr;
    if (rank <= RANK_STATE_RECORD) {
        traversal->result->holder_ids[id] = reference.holder;
        expand_closure(traversal, (struct pending_closure){reference.addr, id, reference.holder},
                       rank >= RANK_UNIQUE_RECORD, enqueue_pointers);
        return nullptr;
    }
    if (rank == RANK_CODE_CHANNEL || rank == RANK_CODE_VARIABLE || rank == RANK_CODE_DATA)
        reference.holder = choose_value_holder(traversal, reference, rank);
    return assign_reachable(traversal, reference);
}

/* Follows references until no queue up to `last_rank` has any. */
static struct hv_error *drain_queues(struct traversal *traversal, enum rank last_rank)
{
    for (unsigned rank = 0; rank <= last_rank;) {
        struct reference_queue *queue = &traversal->queues[rank];
        if (queue->next == queue->references->len) {
            rank++;
            continue;
        }
        HV_TRY(follow_reference(
            traversal, g_array_index(queue->references, struct reference, queue->next++), rank));
        rank = rank <= RANK_STATE_RECORD ? 0 : rank;
    }
    return nullptr;
}

/* Roots */

static uint32_t add_root_instance(struct traversal *traversal, struct hv_root_step root,
                                  hv_addr addr)
{
    /* The last holder is as good as any, if the limit has been reached. */
    uint32_t holder = get_child(traversal, (struct hv_holder){root.kind, root.step},
                                traversal->result->holders->len - 1);
    if (root.kind == HV_HOLDER_BINDING)
        add_instance(traversal, holder, addr);
    else
        get_holder(traversal, holder)->instance_count++;
    return holder;
}

static void add_root(struct traversal *traversal, struct hv_root_step root, hv_addr addr)
{
    if (find_unassigned(traversal, addr) != HV_NO_ID)
        enqueue_reference(
            traversal,
            root.kind == HV_HOLDER_BINDING ? HV_CLOSURE_ROLE_RECORD : HV_CLOSURE_ROLE_CODE,
            (struct reference){addr, .holder = add_root_instance(traversal, root, addr)});
}

/* Gives each thread its holder, before anything else can reach it. Returns the threads, oldest
 * first, as `struct pending_closure`. */
static GArray *assign_threads(struct traversal *traversal, const struct hv_scope *scope)
{
    HV_AUTO(hv_thread_groups) groups = hv_thread_groups_new(scope);
    uint32_t first_holder = traversal->result->holders->len;
    HV_EACH (struct hv_thread_group, group, groups->groups) {
        struct hv_holder holder = {HV_HOLDER_THREADS, group->name,
                                   .instance_count = group->thread_count};
        g_array_append_val(traversal->result->holders, holder);
    }
    GArray *threads = g_array_new(false, false, sizeof(struct pending_closure));
    HV_EACH (struct hv_grouped_thread, thread, groups->threads) {
        struct pending_closure pending = {thread->addr, thread->id, first_holder + thread->group};
        traversal->result->holder_ids[thread->id] = pending.holder;
        g_array_append_val(threads, pending);
    }
    /* What a running thread has in registers is on its stack at other moments. */
    HV_EACH (struct hv_root, root, scope->live->roots) {
        size_t end =
            root->kind == HV_ROOT_REGISTER ? hv_find_upper_bound(groups->threads, root->number) : 0;
        if (!end)
            continue;
        uint32_t holder = g_array_index(threads, struct pending_closure, end - 1).holder;
        enqueue_reference(traversal, HV_CLOSURE_ROLE_CODE,
                          (struct reference){root->addr, .holder = holder});
    }
    return threads;
}

/* Of the static closures, only CAFs refer to the heap. */
static void add_cafs(struct traversal *traversal)
{
    const struct hv_live *live = traversal->live;
    for (uint32_t id = live->heap_count; id < live->count; id++) {
        struct hv_closure caf = load_live_closure(traversal, hv_live_get_addr(live, id));
        if (caf.info->record.type == HV_IND_STATIC)
            add_root(traversal, hv_caf_get_step(live->program, &caf),
                     hv_untag(hv_closure_get_payload(&caf)[0]));
    }
}

static void add_weak_keys(struct traversal *traversal)
{
    struct hv_root_step root = {HV_HOLDER_ROOTS, hv_string_intern("weak pointers on constants")};
    HV_EACH (struct hv_weak, weak, traversal->live->weaks) {
        uint32_t id = hv_live_get_heap_id(traversal->live, weak->key);
        if (id != HV_NO_ID)
            hv_set_add(traversal->weak_keys, id);
        else if (hv_live_get_id(traversal->live, weak->key) != HV_NO_ID ||
                 traversal->live->is_full_heap)
            visit_weak((struct visit){traversal, .holder = add_root_instance(traversal, root, 0)},
                       weak, enqueue_pointers);
    }
}

static struct hv_error *traverse_heap(struct traversal *traversal, const struct hv_scope *scope)
{
    g_autoptr(GArray) threads = assign_threads(traversal, scope);
    add_weak_keys(traversal);
    add_cafs(traversal);
    /* The oldest thread gets the functions that it shares with newer ones. */
    HV_EACH (struct pending_closure, thread, threads) {
        expand_closure(traversal, *thread, false, enqueue_pointers);
        HV_TRY(drain_queues(traversal, RANK_CODE));
    }
    HV_EACH (struct hv_root, root, traversal->live->roots)
        add_root(traversal, hv_root_get_step(root), root->addr);
    return drain_queues(traversal, RANK_COUNT - 1);
}

struct hv_error *hv_assignment_new(const struct hv_scope *scope, GStringChunk *strings,
                                   struct hv_assignment **out)
{
    HV_AUTO(hv_assignment) assignment = g_new(struct hv_assignment, 1);
    *assignment = (struct hv_assignment){
        .holders = g_array_set_size(g_array_new(false, true, sizeof(struct hv_holder)), 1),
        .values = g_array_new(false, false, sizeof(struct hv_holder_value)),
        .sizes = hv_counter_table_new(1, 0),
    };
    assignment->kinds = hv_index_get_kinds(scope, false);
    HV_TRY(hv_graph_allocate_array(scope->live->count + 1, sizeof *assignment->holder_ids, 0,
                                   &assignment->holder_ids));
    g_autoptr(GArray) roles = nullptr;
    HV_TRY(hv_roles_new(assignment->kinds, &roles));

    g_autofree uint64_t *weak_keys = hv_set_new(scope->live);
    struct traversal traversal = {
        assignment,
        scope->live,
        &scope->heap->monitor,
        hv_index_get_reader(scope),
        strings,
        roles,
        weak_keys,
        hv_counter_table_new(1, 0),
        .frontier = g_array_new(false, false, sizeof(struct pending_closure)),
        .next_frontier = g_array_new(false, false, sizeof(struct pending_closure)),
    };
    for (unsigned rank = 0; rank < RANK_COUNT; rank++)
        traversal.queues[rank].references = g_array_new(false, false, sizeof(struct reference));
    struct hv_error *error = traverse_heap(&traversal, scope);
    for (unsigned rank = 0; rank < RANK_COUNT; rank++)
        g_array_unref(traversal.queues[rank].references);
    g_array_unref(traversal.frontier);
    g_array_unref(traversal.next_frontier);
    hv_counter_table_free(traversal.transitions, 1);
    if (!error)
        *out = g_steal_pointer(&assignment);
    return error;
}

void hv_assignment_free(struct hv_assignment *assignment)
{
    g_array_unref(assignment->holders);
    g_array_unref(assignment->values);
    hv_pages_free(assignment->holder_ids);
    hv_counter_table_free(assignment->sizes, 1);
    g_free(assignment);
}
