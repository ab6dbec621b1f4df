/* Lists, and chains of closures of one shape. A chain that the budget truncates is followed further
 * without decoding, so that a diagram can show its length and its last cell.
 *
 * Consecutive cells can be separated by a few connectors, closures with a single pointer: a Chan
 * alternates between items and MVars. Connectors count as cells. */
#include "view/map/builder.h"

/* From one cell to the next of the same shape. */
static constexpr int MAX_STEPS = 4;
/* A shorter run can be a branch of a tree, and eliding it would save no boxes. */
static constexpr size_t MIN_CHAIN_CELLS = 4;
/* The node budget for the contents of the last cell, under the default limit. */
static constexpr size_t LAST_CELL_BUDGET = 8;

/* A mutable object's info table changes when it is marked dirty. */
static enum hv_type get_clean_type(const struct hv_closure *closure)
{
    enum hv_type type = closure->info->record.type;
    return type == HV_MVAR_DIRTY      ? HV_MVAR_CLEAN
           : type == HV_MUT_VAR_DIRTY ? HV_MUT_VAR_CLEAN
                                      : type;
}

static bool have_same_shape(const struct hv_closure *a, const struct hv_closure *b)
{
    if (!a->info || !b->info || a->size_words != b->size_words)
        return false;
    return a->info->class == HV_CLASS_MUTABLE ? get_clean_type(a) == get_clean_type(b)
                                              : a->info == b->info;
}

/* Returns the slot's target, or nullptr if a chain cannot continue through it. */
static struct hv_node *get_chain_target(const struct hv_map *map, const struct hv_node *node,
                                        uint32_t index)
{
    const struct hv_slot *slot = hv_map_get_slot(map, node, index);
    if (slot->node == HV_NO_NODE || slot->kind == HV_SLOT_BYTECODE || node->kind == HV_NODE_ARRAY ||
        node->kind == HV_NODE_CONTAINER || node->is_unpacked)
        return nullptr;
    struct hv_node *cell = hv_map_get_node(map, slot->node);
    return cell->string ? nullptr : cell;
}

/* Counts the connectors between a slot of `node` and the next closure of its shape. Returns -1 if
 * there is no such closure. */
static int count_connectors(const struct hv_map *map, const struct hv_node *node, uint32_t index)
{
    const struct hv_node *next = get_chain_target(map, node, index);
    for (int count = 0; next && count < MAX_STEPS; count++) {
        if (have_same_shape(&node->closure, &next->closure))
            return count;
        next = next->slot_count == 1 ? get_chain_target(map, next, 0) : nullptr;
    }
    return -1;
}

/* A node is a chain cell if exactly one of its slots leads to a closure of the same shape. */
static void set_chain_slot(const struct hv_map *map, struct hv_node *node)
{
    uint32_t link = HV_NO_CHAIN_SLOT;
    for (uint32_t index = node->kind == HV_NODE_CONS; index < node->slot_count; index++) {
        if (count_connectors(map, node, index) < 0)
            continue;
        if (link != HV_NO_CHAIN_SLOT)
            return;
        link = index;
    }
    if (link == HV_NO_CHAIN_SLOT)
        return;
    node->chain_slot = link;
    for (int remaining_count = count_connectors(map, node, link); remaining_count > 0;
         remaining_count--) {
        node = get_chain_target(map, node, node->chain_slot);
        node->chain_slot = 0;
    }
}

/* Returns nullptr for the first cell of a chain, and for a cell that cannot be elided. */
static const struct hv_node *get_previous_cell(const struct hv_map *map, const struct hv_node *node)
{
    const struct hv_node *parent =
        node->parent == HV_NO_NODE ? nullptr : hv_map_get_node(map, node->parent);
    bool is_linked = parent && parent->chain_slot != HV_NO_CHAIN_SLOT &&
                     get_chain_target(map, parent, parent->chain_slot) == node;
    return is_linked && !hv_node_is_join(node) ? parent : nullptr;
}

/* The path from one chain cell to the next of the same shape. */
struct route {
    size_t length;
    struct step {
        uint32_t slot;
        uint64_t word; /* The index of the pointer in the source closure. */
        struct hv_closure destination;
    } steps[MAX_STEPS];
};

/* Finds the route that led to `last`, and returns the chain's length so far. */
static size_t find_route(const struct hv_map *map, const struct hv_node *last, struct route *route)
{
    const struct hv_node *start = nullptr;
    size_t cell_count = 1;
    for (const struct hv_node *node = last; (node = get_previous_cell(map, node)); cell_count++)
        if (!start && cell_count <= MAX_STEPS && have_same_shape(&node->closure, &last->closure))
            start = node;
    for (const struct hv_node *node = start; node && node != last;
         node = get_chain_target(map, node, node->chain_slot))
        route->steps[route->length++] =
            (struct step){node->chain_slot, hv_map_find_slot_word(map, node, node->chain_slot),
                          get_chain_target(map, node, node->chain_slot)->closure};
    return start ? cell_count : 0;
}

/* Fully decodes an HV_NODE_COUNTED_ONLY node, preserving its link to the next cell. */
static void decode_counted_node(struct hv_map_builder *builder, uint32_t id)
{
    const struct hv_map *map = builder->map;
    struct hv_node *node = hv_map_get_node(map, id);
    if (!hv_map_builder_is_complete(builder, node->closure.addr))
        return;
    struct hv_slot next_slot =
        node->slot_count ? *hv_map_get_slot(map, node, 0) : (struct hv_slot){};
    node->slot_count = 0;
    node->chain_slot = HV_NO_CHAIN_SLOT;
    hv_map_builder_decode_node(builder, node);
    for (uint32_t index = 0; next_slot.pointer && index < node->slot_count; index++)
        if (hv_map_get_slot(map, node, index)->pointer == next_slot.pointer)
            node->chain_slot = index;
    if (node->chain_slot != HV_NO_CHAIN_SLOT)
        *hv_map_get_slot(map, node, node->chain_slot) = next_slot;
    hv_map_builder_expand_from(builder, id, map->has_default_limit ? LAST_CELL_BUDGET : 1);
}

/* Returns the node that `step` leads to from cell `id`, or HV_NO_NODE if the chain ends there. With
 * `is_dry_run` it adds nothing, and returns `id` if the chain continues. */
static uint32_t follow_step(struct hv_map_builder *builder, uint32_t id, const struct step *step,
                            bool is_dry_run)
{
    struct hv_map *map = builder->map;
    struct hv_node *cell = hv_map_get_node(map, id);
    bool is_counted_only = cell->kind == HV_NODE_COUNTED_ONLY;
    struct hv_slot slot = {hv_untag(cell->closure.words[step->word]), HV_NO_NODE,
                           HV_SLOT_OVER_LIMIT};
    struct hv_closure next;
    if (!is_counted_only && (cell->collapsed || step->slot >= cell->slot_count ||
                             hv_map_get_slot(map, cell, step->slot)->pointer != slot.pointer))
        return HV_NO_NODE;
    if (hv_map_builder_load(builder, slot.pointer, &next) ||
        !have_same_shape(&next, &step->destination))
        return HV_NO_NODE;

    uint32_t existing_id = hv_map_builder_find(builder, next.addr),
             link = is_counted_only ? 0 : step->slot;
    bool is_connector = existing_id != HV_NO_NODE && !is_counted_only &&
                        hv_map_get_node(map, existing_id)->parent == id &&
                        hv_map_get_node(map, existing_id)->slot_count == 1 &&
                        !hv_map_get_node(map, existing_id)->string;
    if (existing_id != HV_NO_NODE && !is_connector)
        return HV_NO_NODE;
    if (is_dry_run)
        return id;
    cell->chain_slot = link;
    if (is_counted_only) {
        cell->first_slot = map->slots->len;
        cell->slot_count = 1;
        g_array_append_val(map->slots, slot);
    }
    return is_connector ? existing_id : hv_map_builder_add_counted_node(builder, id, link, &next);
}

/* Returns the counted-only cell at which the chain ends, or HV_NO_NODE if there is none. */
static uint32_t count_chain(struct hv_map_builder *builder, uint32_t id)
{
    const struct hv_map *map = builder->map;
    struct route route = {};
    size_t cell_count = find_route(map, hv_map_get_node(map, id), &route);
    if (cell_count < MIN_CHAIN_CELLS)
        return HV_NO_NODE;
    for (size_t step = 0;; step++, cell_count++) {
        bool is_at_limit = cell_count >= HV_MIN_FOLLOWED_CELLS ||
                           hv_map_get_node(map, id)->depth == map->options.depth;
        uint32_t next = follow_step(builder, id, &route.steps[step % route.length], is_at_limit);
        if (next == HV_NO_NODE && hv_map_get_node(map, id)->over_limit)
            return id;
        if (next == HV_NO_NODE || is_at_limit)
            return HV_NO_NODE;
        id = next;
    }
}

void hv_map_builder_follow_chains(struct hv_map_builder *builder)
{
    const struct hv_map *map = builder->map;
    uint32_t shown_count = map->nodes->len;
    HV_EACH (struct hv_node, node, map->nodes)
        if (!node->string)
            set_chain_slot(map, node);

    builder->over_limit = true;
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 0; id < shown_count && map->truncations & (HV_CUT_NODES | HV_CUT_MISSING);
         id++) {
        uint32_t end = hv_map_get_node(map, id)->chain_slot == HV_NO_CHAIN_SLOT
                           ? count_chain(builder, id)
                           : HV_NO_NODE;
        if (end != HV_NO_NODE)
            g_array_append_val(ends, end);
    }
    HV_EACH (uint32_t, end, ends)
        decode_counted_node(builder, *end);
    /* The last cells can point into other chains. Each such cell is shared, so it is drawn too. */
    for (uint32_t id = shown_count, remaining_count = ends->len;
         id < map->nodes->len && remaining_count; id++) {
        const struct hv_node *node = hv_map_get_node(map, id);
        if (node->kind == HV_NODE_COUNTED_ONLY && node->over_limit_reference_count > 1) {
            decode_counted_node(builder, id);
            remaining_count--;
        }
    }
}
