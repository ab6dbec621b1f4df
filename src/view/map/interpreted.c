/* Interpreted code in a heap map. Bytecode points at every top-level value that it mentions. So if
 * it is not shown as an expression, it gets slots only for nodes that are already in the map. */
#include "view/map/builder.h"

#include "ghc/closure/bytecode.h"
#include "ghc/ghci/breakpoint.h"
#include "ghc/names/ghci_linker.h"

static bool is_bytecode(const struct hv_closure *closure)
{
    return closure->info && closure->info->record.type == HV_BCO;
}

static bool load_operand(struct hv_map_builder *builder, const struct hv_bytecode *code,
                         uint64_t index, struct hv_closure *out)
{
    return index < code->pointers.count && index != code->break_info &&
           !hv_map_builder_load(builder, hv_untag(code->pointers.words[index]), out);
}

/* GHCi gives `let x = [1..3]` a type with constraints, and so makes x a function. Naming x at the
 * prompt then makes a new thunk, which applies it to the default types' dictionaries. */
bool hv_map_builder_strip_dictionaries(struct hv_map_builder *builder, struct hv_closure *closure)
{
    struct hv_span arguments = hv_closure_get_body(closure);
    if (closure->info->record.type != HV_AP || arguments.count)
        return false;
    hv_addr pointer = hv_untag(arguments.words[-1]);
    struct hv_closure bco, function, argument;
    struct hv_bytecode code;
    if (hv_closure_load_value(builder->reader, pointer, &bco) || !is_bytecode(&bco) ||
        !hv_bytecode_decode(builder->reader, &bco, &code) || code.has_literals || !code.callee ||
        !load_operand(builder, &code, code.callee, &function) ||
        !hv_reader_is_in_heap(builder->reader, function.addr))
        return false;
    for (uint64_t i = 0; i < code.callee; i++)
        if (!load_operand(builder, &code, i, &argument) ||
            hv_map_builder_get_builtin(builder, argument.info) != HV_BUILTIN_DICTIONARY)
            return false;

    hv_map_builder_record_reference(builder, closure->addr);
    hv_map_builder_record_reference(builder, pointer);
    for (uint64_t i = 0; i < code.pointers.count; i++)
        hv_map_builder_record_reference(builder, code.pointers.words[i]);
    *closure = function;
    return true;
}

/* Appends the nodes that a BCO points at to `slots`, and the BCOs that it points at (case branches,
 * lambdas and callees) to `pending`. Returns the number of pointers examined. */
static size_t scan_bytecode(struct hv_map_builder *builder, const struct hv_closure *bco,
                            GHashTable *visited, GArray *pending, GArray *slots)
{
    struct hv_bytecode code;
    if (!hv_bytecode_decode(builder->reader, bco, &code))
        return 0;
    for (uint64_t i = code.pointers.count; i-- > 0;) { /* A call pushes its last argument first. */
        struct hv_closure target;
        if (!load_operand(builder, &code, i, &target) ||
            !g_hash_table_add(visited, GSIZE_TO_POINTER(target.addr)))
            continue;
        struct hv_slot slot = {hv_untag(code.pointers.words[i]),
                               hv_map_builder_find(builder, target.addr), HV_SLOT_BYTECODE};
        if (slot.node == HV_NO_NODE && is_bytecode(&target)) {
            hv_map_builder_record_reference(builder, slot.pointer);
            g_array_append_val(pending, target);
        } else if (slot.node != HV_NO_NODE &&
                   !hv_map_get_node(builder->map, slot.node)->anonymous) {
            g_array_append_val(slots, slot);
        }
    }
    return code.pointers.count;
}

/* Returns a new array of slots for the nodes that a BCO references. */
static GArray *find_bytecode_slots(struct hv_map_builder *builder, const struct hv_closure *bco)
{
    GArray *slots = g_array_new(false, false, sizeof(struct hv_slot));
    g_autoptr(GHashTable) visited = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct hv_closure));
    g_array_append_vals(pending, bco, 1);
    size_t scanned_count = 0;
    for (guint i = 0; i < pending->len && scanned_count < HV_MAX_BYTECODE_POINTERS; i++) {
        struct hv_closure next = g_array_index(pending, struct hv_closure, i);
        scanned_count += scan_bytecode(builder, &next, visited, pending, slots);
    }
    return slots;
}

/* A node's slots are contiguous, so the existing ones are first copied to the end of the array. */
static void add_slots(struct hv_map *map, struct hv_node *node, const struct hv_slot *slots,
                      uint32_t count)
{
    uint32_t first = map->slots->len;
    for (uint32_t i = 0; i < node->slot_count; i++) {
        struct hv_slot slot = *hv_map_get_slot(map, node, i);
        g_array_append_val(map->slots, slot);
    }
    g_array_append_vals(map->slots, slots, count);
    node->first_slot = first;
    node->slot_count += count;
    for (uint32_t i = 0; i < count; i++)
        hv_map_get_node(map, slots[i].node)->reference_count++;
}

static void add_bytecode_slots(struct hv_map_builder *builder, struct hv_node *node,
                               const struct hv_closure *bco, GHashTable *slots_by_bco)
{
    struct hv_slot bco_slot = {bco->addr, hv_map_builder_find(builder, bco->addr),
                               HV_SLOT_BYTECODE};
    if (bco_slot.node != HV_NO_NODE && bco->addr != node->closure.addr) {
        add_slots(builder->map, node, &bco_slot, 1);
        return;
    }
    GArray *bco_slots = g_hash_table_lookup(slots_by_bco, GSIZE_TO_POINTER(bco->addr));
    if (!bco_slots)
        g_hash_table_insert(slots_by_bco, GSIZE_TO_POINTER(bco->addr),
                            bco_slots = find_bytecode_slots(builder, bco));
    /* A recursive function's reference to itself is omitted. */
    g_autoptr(GArray) kept_slots = g_array_new(false, false, sizeof(struct hv_slot));
    HV_EACH (struct hv_slot, slot, bco_slots)
        if (node->kind == HV_NODE_THUNK || hv_map_get_node(builder->map, slot->node) != node)
            g_array_append_vals(kept_slots, slot, 1);
    if (kept_slots->len)
        add_slots(builder->map, node, (const void *)kept_slots->data, kept_slots->len);
}

static bool runs_bytecode(const struct hv_map *map, struct hv_node *node)
{
    return (node->kind == HV_NODE_THUNK || node->kind == HV_NODE_FUNCTION) &&
           is_bytecode(hv_map_get_code(map, node));
}

bool hv_map_builder_read_binding(struct hv_map_builder *builder, hv_addr addr)
{
    if (g_hash_table_contains(builder->map->bindings, GSIZE_TO_POINTER(addr)))
        return true;
    if (!builder->linker_index)
        builder->linker_index = hv_linker_index_bindings(builder->reader);
    struct hv_origin origin;
    return hv_linker_read_name(builder->reader, builder->linker_index, addr, &origin) &&
           g_hash_table_insert(builder->map->bindings, GSIZE_TO_POINTER(addr),
                               g_memdup2(&origin, sizeof origin));
}

/* A function is named by its code, or else by its binding. A thunk is named by its binding. A root
 * has a name already. */
static void choose_name_source(struct hv_map_builder *builder, struct hv_node *node)
{
    struct hv_closure *code = hv_map_get_code(builder->map, node);
    if (node->kind == HV_NODE_FUNCTION && hv_map_builder_read_binding(builder, code->addr))
        return;
    if (!node->root && hv_map_builder_read_binding(builder, node->closure.addr))
        *code = node->closure;
}

/* Only a case expression, or a part that is unknown, can leave the decoded expression incomplete.
 */
static bool may_need_source(const struct hv_decompilation *code)
{
    for (guint i = 0; i < code->exprs->len; i++) {
        const struct hv_expr *expr = code->exprs->pdata[i];
        if (expr->use_count && (expr->kind == HV_EXPR_CASE || expr->kind == HV_EXPR_UNKNOWN))
            return true;
    }
    return false;
}

/* The breakpoint of a function spans only its body, so it is of use for thunks alone. */
static void read_breakpoints(struct hv_map_builder *builder)
{
    struct hv_map *map = builder->map;
    HV_AUTO(hv_breakpoint_tables) tables = hv_breakpoint_tables_new(builder->reader);
    g_autoptr(GHashTable) breakpoints = g_hash_table_new(nullptr, nullptr);
    HV_EACH (struct hv_node, node, map->nodes) {
        if (node->kind != HV_NODE_THUNK || !node->code)
            continue;
        struct hv_node_code *code = &g_array_index(map->codes, struct hv_node_code, node->code - 1);
        if (!g_hash_table_contains(breakpoints, code->decompilation)) {
            struct hv_breakpoint breakpoint, *copy = nullptr;
            if (may_need_source(code->decompilation) &&
                hv_breakpoint_read(tables, hv_map_get_code(map, node), &breakpoint))
                g_ptr_array_add(map->allocations, copy = g_memdup2(&breakpoint, sizeof breakpoint));
            g_hash_table_insert(breakpoints, (void *)code->decompilation, copy);
        }
        code->breakpoint = g_hash_table_lookup(breakpoints, code->decompilation);
    }
}

void hv_map_builder_read_bytecode(struct hv_map_builder *builder)
{
    struct hv_map *map = builder->map;
    if (map->codes->len && hv_source_has_capability(map->program->source, HV_CAP_FULL_HEAP))
        read_breakpoints(builder);
    g_autoptr(GHashTable) slots_by_bco =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);
    HV_EACH (struct hv_node, node, map->nodes) {
        if (!runs_bytecode(map, node))
            continue;
        node->is_interpreted = true;
        if (!node->collapsed && !node->code)
            add_bytecode_slots(builder, node, hv_map_get_code(map, node), slots_by_bco);
        choose_name_source(builder, node);
    }
}
