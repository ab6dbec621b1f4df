/* Breadth-first construction of a heap map. The node array is also the work queue. */
#include "view/map/builder.h"

#include "base/limits.h"
#include "ghc/closure/bytecode.h"
#include "ghc/names/ghci_linker.h"

/* An expansion reaches 24 cells along a list, or 3 levels into any other structure. */
static constexpr int EXPANSION_DEPTH = 24;
static constexpr int EXPANSION_COST_PER_LEVEL = 8;

/* In an environment, a constructor with this many pointers is taken for a program's state. */
static constexpr uint32_t MIN_STATE_FIELD_COUNT = 8;

/* Base budgets for all of a map's long strings, containers, buffers and numbers, chosen so that
 * formatting takes under a second. Each grows with `max_nodes`. */
static constexpr size_t STRING_CELLS = 300000;
static constexpr size_t CONTAINER_ENTRIES = 100000;
static constexpr size_t BUFFER_BYTES = 32 << 20;
static constexpr size_t NUMBER_BYTES = 512 << 10;

enum hv_decode_status hv_map_builder_load(const struct hv_map_builder *builder, hv_addr pointer,
                                          struct hv_closure *out)
{
    if (builder->map->options.raw)
        return hv_closure_load(builder->reader, pointer, out);
    enum hv_decode_status status = hv_closure_load_value(builder->reader, pointer, out);
    if (!status && hv_linker_may_be_reference(out))
        hv_linker_resolve(builder->reader, out, builder->map->linked);
    return status;
}

uint32_t hv_map_builder_find(const struct hv_map_builder *builder, hv_addr addr)
{
    return hv_node_index_find(builder->ids, addr);
}

bool hv_map_builder_is_complete(const struct hv_map_builder *builder, hv_addr addr)
{
    const struct hv_source *source = builder->map->program->source;
    return hv_source_has_capability(source, HV_CAP_FULL_HEAP) ||
           hv_memory_get_buffer_bytes(source->memory, addr, 8);
}

static enum hv_decode_status load_complete_closure(const struct hv_map_builder *builder,
                                                   hv_addr pointer, struct hv_closure *out)
{
    enum hv_decode_status status = hv_map_builder_load(builder, pointer, out);
    return status || hv_map_builder_is_complete(builder, out->addr) ? status : HV_DECODE_MISSING;
}

uint64_t hv_map_find_slot_word(const struct hv_map *map, const struct hv_node *node, uint32_t index)
{
    const struct hv_closure *closure = &node->closure;
    for (uint64_t word = closure->size_words; word-- > closure->info->payload_offset;)
        if (hv_untag(closure->words[word]) == hv_map_get_slot(map, node, index)->pointer)
            return word;
    return 0;
}

uint32_t hv_map_hash_root_path(const char *name)
{
    return g_str_hash(name);
}

static uint8_t get_child_extra_depth(const struct hv_node *parent, const struct hv_closure *child)
{
    int step = parent->closure.info == child->info ? 1 : EXPANSION_COST_PER_LEVEL;
    return MAX(parent->extra_depth - step, 0);
}

/* Whether `node` has the same code as its parent, as the thunks of an accumulator do. */
static bool continues_chain(const struct hv_map *map, const struct hv_node *node)
{
    return node->parent != HV_NO_NODE &&
           hv_map_get_node(map, node->parent)->closure.info == node->closure.info;
}

/* An explicit limit or expansion asks for the nearest closures, whatever they are. */
static void classify_environment(const struct hv_map *map, struct hv_node *node)
{
    if (!map->has_default_limit || map->options.depth || node->parent == HV_NO_NODE)
        return;
    const struct hv_node *parent = hv_map_get_node(map, node->parent);
    node->is_in_environment =
        parent->is_in_environment ||
        (hv_node_has_environment(parent) && !parent->root_count && !continues_chain(map, parent));
    if (!node->is_in_environment || node->extra_depth || continues_chain(map, node))
        return;
    if (node->kind == HV_NODE_THUNK)
        node->priority = HV_PRIORITY_NESTED_THUNK;
    if (node->kind == HV_NODE_FUNCTION ||
        (node->kind == HV_NODE_CONSTRUCTOR && node->slot_count >= MIN_STATE_FIELD_COUNT))
        node->priority = HV_PRIORITY_STATE;
}

/* The caller has set the parent, depth and path hash of `node`. */
static uint32_t add_node(struct hv_map_builder *builder, struct hv_node *node)
{
    struct hv_map *map = builder->map;
    if (map->options.expansions) {
        void *state =
            g_hash_table_lookup(map->options.expansions, GUINT_TO_POINTER(node->path_hash));
        node->collapsed = GPOINTER_TO_UINT(state) == HV_EXPANSION_COLLAPSED;
        node->extra_depth =
            GPOINTER_TO_UINT(state) == HV_EXPANSION_EXPANDED ? EXPANSION_DEPTH : node->extra_depth;
    }
    node->over_limit = builder->over_limit;
    node->chain_slot = HV_NO_CHAIN_SLOT;
    if (node->kind != HV_NODE_COUNTED_ONLY)
        hv_map_builder_decode_node(builder, node);
    classify_environment(map, node);
    g_array_append_vals(map->nodes, node, 1);
    if (!node->is_unpacked)
        hv_node_index_add(builder->ids, node->closure.addr, map->nodes->len - 1);
    return map->nodes->len - 1;
}

uint32_t hv_map_builder_add_isolated_node(struct hv_map_builder *builder,
                                          const struct hv_closure *closure, uint32_t parent)
{
    struct hv_node node = {.closure = *closure, .parent = parent, .chain_slot = HV_NO_CHAIN_SLOT};
    hv_map_builder_decode_node(builder, &node);
    g_array_append_val(builder->map->nodes, node);
    return builder->map->nodes->len - 1;
}

static uint32_t add_child(struct hv_map_builder *builder, uint32_t parent_id, uint32_t index,
                          struct hv_node *child)
{
    const struct hv_node *parent = hv_map_get_node(builder->map, parent_id);
    child->parent = parent_id;
    child->field = hv_map_get_slot_field(builder->map, parent, index);
    child->depth = parent->depth + 1;
    child->path_hash = (parent->path_hash ^ parent->path_hash >> 15) * 2654435761u + index;
    child->extra_depth = get_child_extra_depth(parent, &child->closure);
    return add_node(builder, child);
}

static uint32_t link_slot(struct hv_map_builder *builder, uint32_t parent_id, uint32_t index,
                          uint32_t id)
{
    const struct hv_node *parent = hv_map_get_node(builder->map, parent_id);
    struct hv_slot *slot = hv_map_get_slot(builder->map, parent, index);
    struct hv_node *node = hv_map_get_node(builder->map, id);
    slot->node = id;
    if (parent->string && index == 0)
        return id; /* A string literal cannot show that a Char is shared. */
    uint32_t use_count = hv_node_is_literal_operand(parent, node) ? 0 : 1 + slot->is_repeated;
    if (builder->over_limit) {
        slot->kind = HV_SLOT_OVER_LIMIT;
        node->over_limit_reference_count += use_count;
    } else {
        node->reference_count += use_count;
    }
    return id;
}

static uint32_t attach_closure(struct hv_map_builder *builder, uint32_t parent, uint32_t index,
                               const struct hv_closure *closure)
{
    uint32_t id = hv_map_builder_find(builder, closure->addr);
    if (id == HV_NO_NODE)
        id = add_child(builder, parent, index, &(struct hv_node){.closure = *closure});
    return link_slot(builder, parent, index, id);
}

uint32_t hv_map_builder_add_counted_node(struct hv_map_builder *builder, uint32_t parent,
                                         uint32_t index, const struct hv_closure *closure)
{
    struct hv_node child = {.closure = *closure, .kind = HV_NODE_COUNTED_ONLY};
    return link_slot(builder, parent, index, add_child(builder, parent, index, &child));
}

/* Counts the cells of the evaluated string at `cell` that are not yet in the map. Returns 0 if it
 * is not such a string, or exceeds `limit`. Sets `*joins_existing` if its tail is in the map. */
static size_t measure_string(struct hv_map_builder *builder, hv_addr cell, size_t limit,
                             bool *joins_existing)
{
    struct hv_char_cursor *chars = &builder->chars;
    chars->rest = cell;
    gunichar character;
    hv_addr checkpoint = 0; /* Brent's cycle detection. */
    size_t count = 0;
    for (; hv_char_cursor_next(chars, &character); count++) {
        uint32_t id = hv_map_builder_find(builder, chars->cell);
        if (id != HV_NO_NODE)
            return (*joins_existing = hv_map_get_node(builder->map, id)->string) ? count : 0;
        if (count == limit || chars->cell == checkpoint ||
            !hv_map_builder_is_complete(builder, chars->cell) ||
            hv_node_index_find(builder->unfinished, chars->cell) != HV_NO_NODE)
            return 0;
        if ((count & (count + 1)) == 0)
            checkpoint = chars->cell;
    }
    return chars->at_nil ? count : 0;
}

/* Avoids quadratic time: otherwise each cell of a partly evaluated string is measured to its
 * end. */
static void record_unfinished_string(struct hv_map_builder *builder, hv_addr cell, size_t limit)
{
    struct hv_char_cursor *chars = &builder->chars;
    chars->rest = cell;
    gunichar character;
    for (size_t count = 0; count <= limit && hv_char_cursor_next(chars, &character); count++) {
        if (hv_node_index_find(builder->unfinished, chars->cell) != HV_NO_NODE)
            break;
        hv_node_index_add(builder->unfinished, chars->cell, 0);
        builder->string_cells -= builder->string_cells > 0;
    }
}

struct candidate {
    struct hv_closure closure;
    size_t string_cells;
    bool is_small;
};

/* Without budget, only a small string can be added, so the measurement stops early. */
static void measure_candidate(struct hv_map_builder *builder, struct candidate *candidate,
                              bool has_budget)
{
    candidate->is_small = hv_map_builder_is_small(builder, &candidate->closure);
    if (hv_map_builder_get_builtin(builder, candidate->closure.info) != HV_BUILTIN_CONS)
        return;
    bool joins_existing = false;
    size_t limit = has_budget
                       ? CLAMP(builder->string_cells, HV_MIN_READ_LENGTH, builder->max_read_length)
                       : HV_MAX_INLINE_STRING_LENGTH;
    candidate->string_cells =
        measure_string(builder, candidate->closure.addr, limit, &joins_existing);
    candidate->is_small = candidate->string_cells &&
                          candidate->string_cells <= HV_MAX_INLINE_STRING_LENGTH && !joins_existing;
    if (has_budget && !candidate->string_cells)
        record_unfinished_string(builder, candidate->closure.addr, limit);
}

/* A string is one value, so all its cells are added together. */
static void add_string(struct hv_map_builder *builder, uint32_t id, size_t cell_count)
{
    builder->string_cells -= MIN(cell_count, builder->string_cells);
    for (; cell_count; cell_count--) {
        struct hv_node *cell = hv_map_get_node(builder->map, id);
        cell->string = true;
        const uint64_t *fields = hv_closure_get_payload(&cell->closure);
        uint32_t next = id;
        for (uint32_t index = 0; index < 2; index++) {
            struct hv_closure field;
            if (hv_map_builder_load(builder, hv_untag(fields[index]), &field))
                return;
            next = attach_closure(builder, id, index, &field);
        }
        id = next;
    }
}

/* Returns the budget that a child of `parent` is charged to. If there is none, returns nullptr and
 * sets `*reason`. */
static size_t *select_budget(struct hv_map_builder *builder, const struct hv_node *parent,
                             enum hv_cut *reason)
{
    size_t depth = builder->map->options.depth;
    struct hv_map_boundary boundary = builder->map->options.boundary;
    bool is_too_deep =
        (depth && parent->depth >= depth) ||
        (boundary.omits_children && boundary.omits_children(boundary.data, builder->map, parent));
    *reason = is_too_deep ? HV_CUT_DEPTH : HV_CUT_NODES;
    if (parent->extra_depth && builder->remaining_expansion_nodes)
        return &builder->remaining_expansion_nodes;
    return is_too_deep || !builder->remaining_nodes ? nullptr : &builder->remaining_nodes;
}

static void record_truncation(struct hv_map_builder *builder, enum hv_cut reason)
{
    if (!builder->over_limit)
        builder->map->truncations |= reason;
}

static void follow_slot(struct hv_map_builder *builder, uint32_t parent_id, uint32_t index)
{
    const struct hv_node *parent = hv_map_get_node(builder->map, parent_id);
    hv_addr pointer = hv_map_get_slot(builder->map, parent, index)->pointer;
    enum hv_cut reason;
    size_t *budget = select_budget(builder, parent, &reason);

    struct candidate candidate = {};
    enum hv_decode_status status = load_complete_closure(builder, pointer, &candidate.closure);
    if (status &&
        (!budget || !hv_source_has_capability(builder->map->program->source, HV_CAP_FULL_HEAP))) {
        record_truncation(builder, budget ? HV_CUT_MISSING : reason);
        return;
    }
    if (status)
        candidate.closure = (struct hv_closure){.addr = pointer};

    uint32_t id = hv_map_builder_find(builder, candidate.closure.addr);
    if (id == HV_NO_NODE) {
        if (!status)
            measure_candidate(builder, &candidate, budget);
        if (!candidate.is_small && !budget) {
            record_truncation(builder, reason);
            return;
        }
        if (!candidate.is_small)
            --*budget;
        id = add_child(builder, parent_id, index,
                       &(struct hv_node){.closure = candidate.closure, .decode_status = status});
        add_string(builder, id, candidate.string_cells);
        if (candidate.is_small && builder->map->options.logical)
            hv_map_get_node(builder->map, id)->is_sharing_hidden = true;
    }
    link_slot(builder, parent_id, index, id);
}

static void follow_slot_once(struct hv_map_builder *builder, uint32_t id, uint32_t index)
{
    const struct hv_node *node = hv_map_get_node(builder->map, id);
    if (!node->collapsed && hv_map_get_slot(builder->map, node, index)->node == HV_NO_NODE)
        follow_slot(builder, id, index);
}

static void follow_slots(struct hv_map_builder *builder, uint32_t id)
{
    uint32_t count = hv_map_get_row_length(builder->map, hv_map_get_node(builder->map, id));
    for (uint32_t index = 0; index < count; index++)
        follow_slot_once(builder, id, index);
}

static void expand_pending_nodes(struct hv_map_builder *builder)
{
    while (builder->expanded_count < builder->map->nodes->len) {
        uint32_t id = builder->expanded_count++;
        if (hv_map_get_node(builder->map, id)->priority <= builder->last_priority)
            follow_slots(builder, id);
    }
}

static void expand_roots(struct hv_map_builder *builder)
{
    expand_pending_nodes(builder);
    while (builder->map->has_default_limit && builder->last_priority < HV_PRIORITY_STATE) {
        builder->last_priority++;
        for (uint32_t id = 0; id < builder->expanded_count; id++)
            if (hv_map_get_node(builder->map, id)->priority == builder->last_priority)
                follow_slots(builder, id);
        expand_pending_nodes(builder);
    }
}

/* Array elements that a diagram omits get only the budget that all other nodes leave unused. */
static void finish_rows(struct hv_map_builder *builder)
{
    const struct hv_map *map = builder->map;
    for (uint32_t id = 0; id < map->nodes->len; id++) {
        uint32_t count = hv_map_get_node(map, id)->slot_count;
        for (uint32_t index = hv_map_get_row_length(map, hv_map_get_node(map, id)); index < count;
             index++) {
            follow_slot_once(builder, id, index);
            expand_pending_nodes(builder);
        }
    }
}

void hv_map_builder_expand_from(struct hv_map_builder *builder, uint32_t id, size_t budget)
{
    builder->remaining_nodes = budget;
    builder->expanded_count = builder->map->nodes->len;
    follow_slots(builder, id);
    expand_pending_nodes(builder);
}

struct presence_check {
    struct hv_memory *memory;
    hv_addr payload_addr;
    bool is_present;
};

static void check_leaf_presence(void *data, const struct hv_field *leaf)
{
    struct presence_check *check = data;
    if (leaf->kind != HV_FIELD_POINTER &&
        !hv_memory_get_buffer_bytes(check->memory, check->payload_addr + leaf->byte_offset,
                                    hv_primitive_get_size_bytes(leaf->primitive)))
        check->is_present = false;
}

/* A partial snapshot can contain an unpacked field without the rest of its closure. */
static bool is_root_complete(const struct hv_map_builder *builder, const struct hv_node *node)
{
    if (hv_map_builder_is_complete(builder, node->closure.addr))
        return true;
    struct presence_check check = {
        builder->map->program->source->memory,
        node->closure.addr + 8 * (uint64_t)node->closure.info->payload_offset, node->is_unpacked};
    if (node->is_unpacked)
        hv_node_visit_field_leaves(node, check_leaf_presence, &check);
    return check.is_present;
}

void hv_map_builder_add_root(struct hv_map_builder *builder, const struct hv_root *requested)
{
    struct hv_map *map = builder->map;
    struct hv_map_root root = {.name = requested->name};
    struct hv_node node = {.field = requested->field ? requested->field
                                                     : hv_map_make_field(map, requested->type),
                           .is_unpacked = requested->field != nullptr,
                           .parent = HV_NO_NODE,
                           .depth = 1,
                           .path_hash = hv_map_hash_root_path(requested->name),
                           .root = map->roots->len + 1};
    node.decode_status = hv_map_builder_load(builder, requested->addr, &node.closure);
    if (!node.decode_status && !map->options.raw)
        root.polymorphic = hv_map_builder_strip_dictionaries(builder, &node.closure);
    if (!node.decode_status && !is_root_complete(builder, &node))
        node.decode_status = HV_DECODE_MISSING;
    if (node.decode_status)
        node.closure = (struct hv_closure){.addr = requested->addr};

    root.node = requested->field ? HV_NO_NODE : hv_map_builder_find(builder, node.closure.addr);
    if (root.node == HV_NO_NODE) {
        root.node = add_node(builder, &node);
        builder->remaining_nodes -= builder->remaining_nodes > 0;
    }
    hv_map_get_node(map, root.node)->root_count++;
    g_array_append_val(map->roots, root);
}

/* Roots are added before their strings are, so that no root is first reached inside a string. */
static void add_root_string(struct hv_map_builder *builder, uint32_t id)
{
    const struct hv_node *node = hv_map_get_node(builder->map, id);
    if (node->kind != HV_NODE_CONS || node->string)
        return;
    struct hv_char_cursor *chars = &builder->chars;
    chars->rest = node->closure.addr;
    gunichar first;
    if (!hv_char_cursor_next(chars, &first))
        return;
    hv_addr rest = chars->rest;
    bool joins_existing = false;
    size_t cell_count =
        measure_string(builder, rest, builder->max_read_length - 1, &joins_existing);
    if (cell_count || joins_existing || chars->at_nil)
        add_string(builder, id, cell_count + 1);
}

static struct hv_map *create_map(struct hv_program *program, const struct hv_map_options *options)
{
    struct hv_map *map = g_new0(struct hv_map, 1);
    map->program = program;
    map->options = *options;
    if (options->expansions)
        g_hash_table_ref(options->expansions);
    map->options.logical &= !options->raw;
    map->has_default_limit = !options->max_nodes;
    map->options.max_nodes =
        map->has_default_limit ? HV_DEFAULT_MAX_NODES : MIN(options->max_nodes, HV_MAX_NODES);
    map->roots = g_array_new(false, false, sizeof(struct hv_map_root));
    map->nodes = g_array_new(false, false, sizeof(struct hv_node));
    map->slots = g_array_new(false, false, sizeof(struct hv_slot));
    map->words = g_array_new(false, false, sizeof(uint64_t));
    map->buffers = g_array_new(false, false, sizeof(struct hv_node_buffer));
    map->terms = g_array_new(false, false, sizeof(struct hv_term));
    map->containers = g_array_new(false, false, sizeof(struct hv_term_container));
    map->container_reads = g_array_new(false, false, sizeof(struct hv_container_read));
    map->types = g_ptr_array_new();
    map->allocations = g_ptr_array_new_with_free_func(g_free);
    map->contents = g_string_new(nullptr);
    map->callees = g_array_new(false, false, sizeof(struct hv_closure));
    map->referenced = g_array_new(false, false, sizeof(hv_addr));
    map->assumed_nullary = g_hash_table_new(nullptr, nullptr);
    map->linked = g_hash_table_new(nullptr, nullptr);
    map->bindings = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    map->codes = g_array_new(false, false, sizeof(struct hv_node_code));
    map->operands = g_array_new(false, false, sizeof(struct hv_operand));
    map->decompilations = g_ptr_array_new_with_free_func((GDestroyNotify)hv_decompilation_free);
    map->thread_states = g_ptr_array_new();
    return map;
}

void hv_map_free(struct hv_map *map)
{
    if (!map)
        return;
    g_clear_pointer(&map->options.expansions, g_hash_table_unref);
    g_array_unref(map->roots);
    g_array_unref(map->nodes);
    g_array_unref(map->slots);
    g_array_unref(map->words);
    g_array_unref(map->buffers);
    g_array_unref(map->terms);
    g_array_unref(map->containers);
    g_array_unref(map->container_reads);
    g_ptr_array_unref(map->types);
    g_ptr_array_unref(map->allocations);
    g_string_free(map->contents, true);
    g_array_unref(map->callees);
    g_array_unref(map->referenced);
    g_hash_table_unref(map->assumed_nullary);
    g_hash_table_unref(map->linked);
    g_clear_pointer(&map->bindings, g_hash_table_unref);
    g_array_unref(map->codes);
    g_array_unref(map->operands);
    g_ptr_array_unref(map->decompilations);
    g_ptr_array_unref(map->thread_states);
    g_free(map);
}

void hv_map_clear_nodes(struct hv_map *map)
{
    GArray *arrays[] = {map->roots,      map->nodes,           map->slots,   map->words,
                        map->buffers,    map->terms,           map->callees, map->referenced,
                        map->containers, map->container_reads, map->codes,   map->operands};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_set_size(arrays[i], 0);
    g_ptr_array_set_size(map->types, 0);
    g_ptr_array_set_size(map->allocations, 0);
    g_string_truncate(map->contents, 0);
}

struct hv_map_builder *hv_map_builder_new(struct hv_reader *reader,
                                          const struct hv_map_options *options)
{
    struct hv_map *map = create_map(reader->program, options);
    size_t max_nodes = map->options.max_nodes;
    struct hv_map_builder builder = {
        .map = map,
        .reader = reader,
        .previous_max_array_words = reader->max_array_words,
        .ids = hv_node_index_new(),
        .info_classes = g_array_new(false, true, sizeof(struct hv_info_class)),
        .boxed_infos = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free),
        .unfinished = hv_node_index_new(),
        .decompilations = g_hash_table_new(nullptr, nullptr),
        .chars = {.reader = reader},
        .remaining_nodes = max_nodes,
        .remaining_expansion_nodes =
            options->expansions ? g_hash_table_size(options->expansions) * HV_DEFAULT_MAX_NODES : 0,
        .max_read_length =
            options->terse ? HV_MIN_READ_LENGTH : MAX(max_nodes, HV_MIN_FOLLOWED_CELLS),
        .string_cells = STRING_CELLS + max_nodes * 4,
        .buffer_bytes = BUFFER_BYTES + max_nodes,
        .entry_budget = CONTAINER_ENTRIES + max_nodes * 4,
        .number_bytes = NUMBER_BYTES + max_nodes,
    };
    reader->max_array_words = MAX(max_nodes + 1, HV_MAX_BYTECODE_POINTERS);
    return g_memdup2(&builder, sizeof builder);
}

struct hv_map *hv_map_builder_finish(struct hv_map_builder *builder)
{
    struct hv_map *map = builder->map;
    builder->reader->max_array_words = builder->previous_max_array_words;
    hv_node_index_free(builder->ids);
    g_array_unref(builder->info_classes);
    g_hash_table_unref(builder->boxed_infos);
    hv_node_index_free(builder->unfinished);
    g_hash_table_unref(builder->decompilations);
    g_clear_pointer(&builder->linker_index, g_hash_table_unref);
    g_free(builder);
    return map;
}

struct hv_map *hv_map_build(struct hv_reader *reader, const GArray *roots,
                            const struct hv_map_options *options)
{
    struct hv_map_builder *builder = hv_map_builder_new(reader, options);
    HV_EACH (struct hv_root, root, roots)
        hv_map_builder_add_root(builder, root);
    for (uint32_t id = builder->map->nodes->len; id-- > 0;)
        add_root_string(builder, id);
    expand_roots(builder);
    finish_rows(builder);
    hv_map_builder_read_bytecode(builder);
    if (options->follow_chains)
        hv_map_builder_follow_chains(builder);
    return hv_map_builder_finish(builder);
}

struct hv_map *hv_map_build_one(struct hv_reader *reader, hv_addr addr,
                                const struct hv_map_options *options)
{
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(struct hv_root));
    struct hv_root root = {.kind = HV_ROOT_NAMED, .addr = addr, .name = ""};
    g_array_append_val(roots, root);
    return hv_map_build(reader, roots, options);
}
