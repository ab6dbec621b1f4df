#include "view/read_set/walker.h"

#include "ghc/names/names.h"
#include "view/text/node_format.h"

/* The map is traced and cleared at this size, so that it stays in the processor's cache. */
static constexpr size_t BATCH_NODE_COUNT = 128;
static constexpr size_t PREFETCH_DISTANCE = 8;

/* Set by the first closure with an info table. */
struct info_state {
    hv_addr cost_centres; /* Of the last closure that was decoded. */
    bool is_seen, is_plain, is_collapsed;
};

static bool is_thread_root(const struct hv_map_builder *builder, const struct hv_root *root)
{
    struct hv_closure closure;
    return !hv_map_builder_load(builder, root->addr, &closure) &&
           closure.info->record.type == HV_TSO;
}

struct hv_walker *hv_walker_new(struct hv_reader *reader, const GArray *roots,
                                const struct hv_map_options *options, size_t max_closure_count)
{
    struct hv_walker walker = {
        .builder = hv_map_builder_new(reader, options),
        .tracer = hv_tracer_new(reader, roots),
        .visited = hv_word_set_new(),
        .queued_statics = hv_word_set_new(),
        .named_statics = hv_word_set_new(),
        .info_states = g_array_new(false, true, sizeof(struct info_state)),
        .max_closure_count = max_closure_count,
    };
    /* expand_node() stops the walk at a longer array, so its tail need not be read. */
    reader->max_array_words = MIN(reader->max_array_words, max_closure_count);
    HV_EACH (const struct hv_root, root, roots) {
        bool is_thread = is_thread_root(walker.builder, root);
        walker.has_thread_root |= is_thread;
        walker.has_other_root |= !is_thread;
    }
    return g_memdup2(&walker, sizeof walker);
}

void hv_walker_free(struct hv_walker *walker)
{
    hv_map_free(hv_map_builder_finish(walker->builder));
    hv_tracer_free(walker->tracer);
    hv_word_set_free(walker->visited);
    hv_word_set_free(walker->queued_statics);
    hv_word_set_free(walker->named_statics);
    g_array_unref(walker->info_states);
    g_free(walker->next.addrs);
    g_free(walker);
}

/* A corrupt pointer gets no bit, which would cost a bitmap. It leads no further. */
HV_INLINE bool is_first_occurrence(const struct hv_walker *walker, struct hv_word_set *set,
                                   hv_addr addr)
{
    return !hv_tracer_is_mapped(walker->tracer, addr) || hv_word_set_add(set, addr);
}

/* Most repeated pointers are to static closures. */
HV_INLINE void enqueue_pointer(struct hv_walker *walker, uint64_t pointer)
{
    hv_addr addr = hv_untag(pointer);
    if (!hv_reader_is_in_heap(walker->builder->reader, addr) &&
        !is_first_occurrence(walker, walker->queued_statics, addr))
        return;
    hv_addr_list_append(&walker->next, addr);
}

HV_INLINE struct info_state *get_info_state(const struct hv_walker *walker,
                                            const struct hv_info *info)
{
    if (G_UNLIKELY(info->index >= walker->info_states->len))
        g_array_set_size(walker->info_states, info->index + 1);
    return &g_array_index(walker->info_states, struct info_state, info->index);
}

/* Closures in the heap that have the same code and cost centres have the same origin. */
static void record_name_source(struct hv_walker *walker, struct hv_node *node, bool is_new_code)
{
    const struct hv_closure *source = hv_node_get_name_source(walker->builder->map, node);
    if (source && (hv_reader_is_in_heap(walker->builder->reader, source->addr)
                       ? is_new_code
                       : hv_word_set_add(walker->named_statics, source->addr)))
        g_array_append_vals(walker->tracer->read_set->name_sources, source, 1);
}

static void classify_node(struct hv_walker *walker, struct hv_node *node)
{
    struct hv_map *map = walker->builder->map;
    const struct hv_info *info = node->closure.info;
    struct info_state *state = get_info_state(walker, info);
    hv_addr cost_centres = hv_closure_get_cost_centres(map->program, &node->closure);
    record_name_source(walker, node, !state->is_seen || state->cost_centres != cost_centres);
    state->cost_centres = cost_centres;
    if (!state->is_seen) {
        state->is_collapsed =
            walker->has_thread_root && hv_map_is_collapsible_handle(map, &node->closure);
        state->is_plain = !state->is_collapsed && hv_map_builder_is_plain(walker->builder, info);
    }
    state->is_seen = true;
    node->collapsed = state->is_collapsed;
    walker->needs_path |=
        (node->collapsed && walker->has_other_root) || info->record.type == HV_BCO ||
        (hv_node_has_environment(node) && hv_map_get_code(map, node)->info->record.type == HV_BCO);
}

/* A byte array is redacted below a MallocPtr, so it is decoded there, and is not marked as visited:
 * another closure can show it in full. */
static void enqueue_slots(struct hv_walker *walker, uint32_t id)
{
    const struct hv_map *map = walker->builder->map;
    for (uint32_t i = 0; i < hv_map_get_node(map, id)->slot_count; i++) {
        const struct hv_node *node = hv_map_get_node(map, id);
        hv_addr pointer = hv_map_get_slot(map, node, i)->pointer;
        struct hv_closure array;
        if (node->builtin == HV_BUILTIN_MALLOC_PTR &&
            !hv_closure_load(walker->builder->reader, pointer, &array) &&
            array.info->class == HV_CLASS_BYTES)
            hv_map_builder_add_isolated_node(walker->builder, &array, id);
        else
            enqueue_pointer(walker, pointer);
    }
}

static void expand_node(struct hv_walker *walker, uint32_t id)
{
    struct hv_node *node = hv_map_get_node(walker->builder->map, id);
    if (node->decode_status)
        return;
    if (node->kind == HV_NODE_ARRAY && node->closure.size_words > walker->max_closure_count)
        walker->closure_count += node->closure.size_words;
    if (!node->is_unpacked)
        classify_node(walker, node);
    if (!node->collapsed)
        enqueue_slots(walker, id);
}

/* While layouts are pending, the walk continues only to find more of them. It can still double in
 * size, so the number of repetitions is logarithmic. */
void hv_walker_flush(struct hv_walker *walker)
{
    constexpr size_t MIN_FURTHER_CLOSURE_COUNT = 2000;
    struct hv_map *map = walker->builder->map;
    walker->needs_path |= map->truncations & HV_CUT_UNTYPED || g_hash_table_size(map->linked);
    walker->tracer->read_set->at_limit |= map->truncations & HV_CUT_NODES;
    if (map->needs_layouts)
        walker->max_closure_count =
            MIN(walker->max_closure_count, 2 * walker->closure_count + MIN_FURTHER_CLOSURE_COUNT);
    hv_tracer_add_map(walker->tracer, map);
    hv_map_clear_nodes(map);
}

/* Its node has only its first element, since a slot is three times the size of one. */
static void decode_array(struct hv_walker *walker, const struct hv_closure *array)
{
    struct hv_reader *reader = walker->builder->reader;
    uint64_t max_array_words = reader->max_array_words;
    reader->max_array_words = 1;
    uint32_t id = hv_map_builder_add_isolated_node(walker->builder, array, HV_NO_NODE);
    reader->max_array_words = max_array_words;
    expand_node(walker, id);
    if (hv_walker_is_stopped(walker))
        return;
    struct hv_span elements = hv_closure_get_body(array);
    if (elements.count > walker->builder->map->options.max_nodes) {
        elements.count = walker->builder->map->options.max_nodes;
        walker->builder->map->truncations |= HV_CUT_NODES;
    }
    hv_word_set_add_range(walker->tracer->read_set->words,
                          array->addr + 8 * (elements.words - array->words), elements.count);
    for (size_t i = 1; i < elements.count; i++)
        enqueue_pointer(walker, elements.words[i]);
}

static void decode_closure(struct hv_walker *walker, hv_addr addr)
{
    struct hv_map *map = walker->builder->map;
    struct hv_closure closure;
    if (hv_map_builder_load(walker->builder, addr, &closure)) {
        map->has_decode_error = true;
    } else if (closure.addr != addr) {
        hv_tracer_add_reference(walker->tracer, addr);
        enqueue_pointer(walker, closure.addr);
    } else if (closure.info->class == HV_CLASS_ARRAY) {
        decode_array(walker, &closure);
    } else {
        expand_node(walker,
                    hv_map_builder_add_isolated_node(walker->builder, &closure, HV_NO_NODE));
    }
    if (map->nodes->len >= BATCH_NODE_COUNT)
        hv_walker_flush(walker);
}

/* A raw view, and any view of code, shows such a word as `addr`, whatever its type. */
static bool has_address_word(const struct hv_map *map, const struct hv_closure *closure)
{
    const uint64_t *words = hv_closure_get_payload(closure) + closure->info->record.ptrs;
    for (uint32_t i = 0; i < closure->info->record.nptrs; i++)
        if (hv_map_word_is_address(map, words[i]))
            return true;
    return false;
}

/* Static code has a name of its own, and so has code with other cost centres. */
HV_INLINE bool is_plain_closure(const struct hv_walker *walker, const struct hv_closure *closure)
{
    const struct hv_reader *reader = walker->builder->reader;
    const struct info_state *state = get_info_state(walker, closure->info);
    const struct hv_map *map = walker->builder->map;
    if (!state->is_plain)
        return false;
    if (closure->info->class == HV_CLASS_CONSTRUCTOR)
        return !map->options.raw || !has_address_word(map, closure);
    return hv_reader_is_in_heap(reader, closure->addr) && !has_address_word(map, closure) &&
           hv_closure_get_cost_centres(reader->program, closure) == state->cost_centres;
}

HV_INLINE void visit_closure(struct hv_walker *walker, hv_addr addr)
{
    struct hv_closure closure;
    if (hv_closure_load(walker->builder->reader, addr, &closure) ||
        !is_plain_closure(walker, &closure)) {
        decode_closure(walker, addr);
        return;
    }
    /* The unboxed words of code would be redacted. */
    bool keeps_words =
        closure.info->class == HV_CLASS_CONSTRUCTOR || walker->builder->map->options.raw;
    hv_tracer_add_plain_closure(walker->tracer, &closure,
                                keeps_words ? closure.size_words - closure.info->payload_offset
                                            : closure.info->record.ptrs);
    for (uint32_t i = 0; i < closure.info->record.ptrs; i++)
        enqueue_pointer(walker, hv_closure_get_payload(&closure)[i]);
}

HV_INLINE bool load_slow_closure(const struct hv_walker *walker, hv_addr addr,
                                 struct hv_closure *out)
{
    return !hv_closure_load(walker->builder->reader, addr, out) &&
           out->info->class == HV_CLASS_CONSTRUCTOR && !get_info_state(walker, out->info)->is_plain;
}

bool hv_walker_is_slow_closure(const struct hv_walker *walker, hv_addr addr)
{
    struct hv_closure closure;
    return load_slow_closure(walker, addr, &closure) &&
           get_info_state(walker, closure.info)->is_seen;
}

/* Decoding a buffer reads the closures that it points to. */
HV_INLINE void prefetch_fields(struct hv_walker *walker, hv_addr addr)
{
    struct hv_closure closure;
    if (!load_slow_closure(walker, addr, &closure))
        return;
    for (uint32_t i = 0; i < closure.info->record.ptrs; i++)
        hv_reader_prefetch(walker->builder->reader, hv_closure_get_payload(&closure)[i]);
}

void hv_walker_visit(struct hv_walker *walker, const hv_addr *addrs, size_t count)
{
    for (size_t i = 0; i < count && !hv_walker_is_stopped(walker); i++) {
        if (i + 2 * PREFETCH_DISTANCE < count) {
            hv_reader_prefetch(walker->builder->reader, addrs[i + 2 * PREFETCH_DISTANCE]);
            prefetch_fields(walker, addrs[i + PREFETCH_DISTANCE]);
        }
        if (!is_first_occurrence(walker, walker->visited, addrs[i]))
            continue;
        walker->closure_count++;
        visit_closure(walker, addrs[i]);
    }
}

void hv_walker_visit_roots(struct hv_walker *walker, const GArray *roots, GArray *closures)
{
    const struct hv_map *map = walker->builder->map;
    HV_EACH (struct hv_root, root, roots)
        hv_map_builder_add_root(walker->builder, root);
    HV_EACH (struct hv_map_root, root, map->roots) {
        const struct hv_node *node = hv_map_get_node(map, root->node);
        if (!node->is_unpacked && !node->decode_status)
            g_array_append_val(closures, node->closure.addr);
        walker->needs_path |= root->polymorphic;
    }
    for (uint32_t id = 0, root_count = map->nodes->len; id < root_count; id++)
        expand_node(walker, id);
}
