/* The operands of decompiled code. A top-level function is shown by its name. Any other operand is
 * a slot, since the name of a value can have been bound again, and does not say what is evaluated.
 */
#include "view/map/builder.h"

/* Decompiles each BCO once for each number of arguments. */
static const struct hv_decompilation *get_decompilation(struct hv_map_builder *builder,
                                                        const struct hv_closure *bco,
                                                        uint64_t argument_count)
{
    constexpr unsigned ADDRESS_BITS = 48;
    void *key = GSIZE_TO_POINTER(bco->addr | MIN(argument_count, UINT16_MAX) << ADDRESS_BITS);
    void *code;
    if (g_hash_table_lookup_extended(builder->decompilations, key, nullptr, &code))
        return code;
    code = hv_decompile(builder->reader, bco, argument_count);
    g_hash_table_insert(builder->decompilations, key, code);
    if (code)
        g_ptr_array_add(builder->map->decompilations, code);
    return code;
}

/* The instance of a class with one method is that method, and code can use it as an ordinary value.
 * So an instance is omitted as a dictionary only if it allocates one. */
static bool builds_dictionary(struct hv_map_builder *builder, const struct hv_closure *instance)
{
    constexpr int MAX_BINDER_COUNT = 64;
    struct hv_closure bco = *instance;
    enum hv_type type = instance->info->record.type;
    if ((type == HV_AP || type == HV_PAP) &&
        (hv_closure_get_body(instance).count ||
         hv_map_builder_load(builder, hv_untag(hv_closure_get_body(instance).words[-1]), &bco)))
        return false;
    const struct hv_decompilation *code = get_decompilation(builder, &bco, 0);
    const struct hv_expr *expr = code ? code->result : nullptr;
    for (int i = 0; expr && i < MAX_BINDER_COUNT; i++) {
        if (expr->kind == HV_EXPR_CONSTRUCT)
            return hv_builtin_classify(expr->info) == HV_BUILTIN_DICTIONARY;
        expr = expr->kind != HV_EXPR_APPLY && expr->child_count ? hv_expr_get_body(expr) : nullptr;
    }
    return false;
}

/* Returns the address by which `closure` has a name, or 0 if it needs a slot. */
static hv_addr find_named_addr(struct hv_map_builder *builder, const struct hv_closure *closure)
{
    hv_addr addr = closure->addr;
    if (closure->info->record.type == HV_PAP && !hv_closure_get_body(closure).count)
        addr = hv_untag(hv_closure_get_body(closure).words[-1]);
    if (!hv_map_is_in_heap(builder->map, addr) ||
        (closure->info->class != HV_CLASS_FUNCTION && closure->info->class != HV_CLASS_THUNK) ||
        !hv_map_builder_read_binding(builder, addr))
        return 0;
    const struct hv_origin *origin =
        g_hash_table_lookup(builder->map->bindings, GSIZE_TO_POINTER(addr));
    if (origin->name && g_str_has_prefix(origin->name, "$f"))
        return builds_dictionary(builder, closure) ? addr : 0;
    return closure->info->class == HV_CLASS_FUNCTION ? addr : 0;
}

/* A compiled global keeps its name whether or not it is evaluated, except for a constructor with no
 * pointers: the collector replaces small values with static ones that have no symbol. */
static hv_addr classify_operand(struct hv_map_builder *builder, hv_addr pointer, bool is_global)
{
    struct hv_closure closure;
    if (is_global && !hv_map_is_in_heap(builder->map, pointer))
        return !hv_closure_load(builder->reader, pointer, &closure) &&
                       closure.info->class == HV_CLASS_CONSTRUCTOR && !closure.info->record.ptrs
                   ? 0
                   : pointer;
    hv_addr addr =
        hv_map_builder_load(builder, pointer, &closure) ? 0 : find_named_addr(builder, &closure);
    if (addr) {
        hv_map_builder_record_reference(builder, pointer);
        hv_map_builder_record_reference(builder, closure.addr);
    }
    return addr;
}

static void add_operands(struct hv_map_builder *builder, struct hv_node *node,
                         const struct hv_decompilation *code, const uint64_t *free_variables)
{
    struct hv_map *map = builder->map;
    struct hv_node_code node_code = {code, map->operands->len};
    g_array_append_val(map->codes, node_code);
    node->code = map->codes->len;

    for (uint32_t i = 0; i < code->operands->len; i++) {
        const struct hv_expr *expr = code->operands->pdata[i];
        bool is_global = i >= code->free_variable_count;
        hv_addr pointer = is_global
                              ? g_array_index(code->globals, hv_addr, i - code->free_variable_count)
                              : hv_untag(free_variables[i]);
        struct hv_operand operand = {classify_operand(builder, pointer, is_global), HV_NO_SLOT};
        if (!operand.addr) {
            operand.slot = node->slot_count++;
            struct hv_slot slot = {pointer, HV_NO_NODE, .is_repeated = expr->use_count > 1};
            g_array_append_val(map->slots, slot);
        }
        g_array_append_val(map->operands, operand);
    }
}

bool hv_map_builder_add_code(struct hv_map_builder *builder, struct hv_node *node,
                             const struct hv_closure *bco)
{
    if (builder->map->options.raw)
        return false;
    struct hv_span arguments =
        bco->addr == node->closure.addr ? (struct hv_span){} : hv_closure_get_body(&node->closure);
    bool is_named_function = node->kind == HV_NODE_FUNCTION &&
                             (hv_map_builder_read_binding(builder, bco->addr) ||
                              hv_map_builder_read_binding(builder, node->closure.addr));
    bool is_call = arguments.count && node->kind == HV_NODE_FUNCTION &&
                   hv_map_builder_read_binding(builder, bco->addr);
    if (is_named_function && !is_call && !node->root)
        return false;
    /* This fails if an argument is unboxed, so that all operands are pointers. */
    const struct hv_decompilation *code = get_decompilation(builder, bco, arguments.count);
    if (!code)
        return false;
    if (is_call) { /* It is more recognizable than the function's body. */
        code = hv_decompilation_make_call(bco->addr, arguments.count);
        g_ptr_array_add(builder->map->decompilations, (void *)code);
    }
    add_operands(builder, node, code, arguments.words);
    return true;
}
