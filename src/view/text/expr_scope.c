#include "view/text/expr_scope.h"

#include "ghc/names/names.h"
#include "view/text/printer.h"

/* The number of expressions that one query examines. Code and thunks can both be cyclic. */
static constexpr int MAX_QUERY_STEPS = 64;

static struct hv_operand get_operand(const struct hv_expr_scope *scope, const struct hv_expr *expr)
{
    const struct hv_node_code *code = hv_map_get_node_code(scope->map, scope->node);
    if (expr->kind != HV_EXPR_OPERAND)
        return (struct hv_operand){.slot = HV_NO_SLOT};
    return code ? g_array_index(scope->map->operands, struct hv_operand,
                                code->first_operand + expr->index)
                : (struct hv_operand){.slot = expr->index};
}

uint32_t hv_expr_get_slot(const struct hv_expr_scope *scope, const struct hv_expr *expr)
{
    return get_operand(scope, expr).slot;
}

const struct hv_node *hv_expr_get_target(const struct hv_expr_scope *scope,
                                         const struct hv_expr *expr)
{
    return hv_printer_get_target(scope->map, scope->node, hv_expr_get_slot(scope, expr));
}

const struct hv_expr *hv_expr_get_definition(const struct hv_expr *expr)
{
    for (int i = 0;
         i < MAX_QUERY_STEPS && (expr->kind == HV_EXPR_LOCAL || expr->kind == HV_EXPR_LET); i++)
        expr = hv_expr_get_body(expr);
    return expr;
}

/* If `expr` is a slot with a decompiled thunk, returns that one's code and sets `*inner`. */
static const struct hv_expr *enter_thunk(const struct hv_expr_scope *scope,
                                         const struct hv_expr *expr, struct hv_expr_scope *inner)
{
    const struct hv_node *target = hv_expr_get_target(scope, expr);
    if (!target || target->kind != HV_NODE_THUNK || !target->code)
        return nullptr;
    *inner = (struct hv_expr_scope){scope->map, target, scope->names};
    return hv_expr_get_definition(hv_map_get_node_code(scope->map, target)->decompilation->result);
}

/* Names. */

/* Any other source of an origin can give the name of the enclosing binding. */
static const struct hv_origin *find_symbol(const struct hv_map *map, hv_addr addr)
{
    const struct hv_origin *origin =
        hv_map_is_in_heap(map, addr) ? g_hash_table_lookup(map->bindings, GSIZE_TO_POINTER(addr))
                                     : hv_names_find_static(map->program->names, addr);
    return origin && origin->source == HV_ORIGIN_SYMBOL && origin->name ? origin : nullptr;
}

/* These return a superclass, a call stack or a Typeable dictionary, or construct a dictionary. */
static bool returns_dictionary(const struct hv_expr_name *name)
{
    static const char *const names[] = {"pushCallStack", "emptyCallStack", "EmptyCallStack",
                                        "PushCallStack", "mkTrCon",        "mkTrApp",
                                        "mkTrFun",       nullptr};
    return (g_str_has_prefix(name->text, "$p") && g_ascii_isdigit(name->text[2])) ||
           g_str_has_prefix(name->text, "C:") ||
           (name->is_in_base && g_strv_contains(names, name->text));
}

/* These modules reuse the Prelude's names. */
static const char *find_qualifier(const char *module)
{
    static const char *const qualifiers[][2] = {
        {"Data.Map", "Map"},
        {"Data.Set", "Set"},
        {"Data.IntMap", "IntMap"},
        {"Data.IntSet", "IntSet"},
        {"Data.Sequence", "Seq"},
        {"Data.HashMap", "HashMap"},
        {"Data.HashSet", "HashSet"},
        {"Data.Text", "Text"},
        {"Data.Vector", "Vector"},
        {"Data.ByteString", "ByteString"},
        {"Data.List.NonEmpty", "NonEmpty"},
    };
    for (size_t i = 0; module && i < G_N_ELEMENTS(qualifiers); i++)
        if (g_str_has_prefix(module, qualifiers[i][0]))
            return qualifiers[i][1];
    return nullptr;
}

/* "$fNumInt_$c+" implements the method + of an instance, "$dmshow" is the default of show, and
 * "$WP" is the constructor P. */
static struct hv_expr_name make_name(const char *text, const char *module, const char *package)
{
    const char *method = g_str_has_prefix(text, "$f") ? strstr(text, "_$c") : nullptr;
    struct hv_expr_name name = {text, .is_in_base = hv_package_is_base(package)};
    if (method && method[3])
        name.text = method + 3;
    else if (g_str_has_prefix(text, "$dm") && text[3])
        name.text = text + 3;
    else if (g_str_has_prefix(text, "$W") && text[2])
        name.text = text + 2;
    else if (g_ascii_islower(*text))
        name.qualifier = find_qualifier(module);
    name.base = name.is_in_base && !name.qualifier ? hv_base_find_function(name.text) : nullptr;
    /* GHC.List has its own versions of Foldable's methods. */
    if (name.base && !method && !(module && g_str_has_suffix(module, "List")))
        name.dictionary_count = name.base->dictionary_count;
    name.returns_dictionary = returns_dictionary(&name);
    name.is_instance = g_str_has_prefix(name.text, "$f") && !strstr(name.text, "_$");
    return name;
}

bool hv_expr_find_name(const struct hv_expr_scope *scope, const struct hv_expr *expr,
                       struct hv_expr_name *out)
{
    if (expr->kind == HV_EXPR_CONSTRUCT) {
        *out = make_name(expr->info->name, expr->info->module, expr->info->package);
        return true;
    }
    const struct hv_node *target = hv_expr_get_target(scope, expr);
    hv_addr addr = target && target->kind == HV_NODE_FUNCTION &&
                           target->closure.info->record.type == HV_FUN_STATIC
                       ? target->closure.addr
                       : get_operand(scope, expr).addr;
    if (!addr)
        return false;
    struct hv_cached_expr_name *cached =
        scope->names ? &scope->names->entries[addr % HV_EXPR_NAME_CACHE_SIZE]
                     : &(struct hv_cached_expr_name){};
    if (cached->addr != addr) {
        const struct hv_origin *origin = find_symbol(scope->map, addr);
        cached->addr = addr;
        cached->name = origin ? make_name(origin->name, origin->module, origin->package)
                              : (struct hv_expr_name){};
    }
    if (cached->name.text)
        *out = cached->name;
    return cached->name.text;
}

bool hv_expr_find_function_name(const struct hv_expr_scope *scope, const struct hv_expr *expr,
                                struct hv_expr_name *out)
{
    struct hv_expr_scope inner;
    const struct hv_expr *call = enter_thunk(scope, expr, &inner);
    if (!call)
        return expr->kind != HV_EXPR_CONSTRUCT && hv_expr_find_name(scope, expr, out);
    if (call->kind != HV_EXPR_APPLY || inner.node->root)
        return false;
    for (uint32_t i = 1; i < call->child_count; i++)
        if (!hv_expr_is_dictionary(&inner, call->children[i]))
            return false;
    if (!hv_expr_find_name(&inner, call->children[0], out))
        return false;
    out->dictionary_count -= MIN(out->dictionary_count, call->child_count - 1);
    return true;
}

/* Dictionaries. */

static bool is_dictionary_node(const struct hv_node *node)
{
    const struct hv_info *info = node->closure.info;
    return node->kind == HV_NODE_DICTIONARY ||
           (node->kind == HV_NODE_CONSTRUCTOR && hv_package_is_base(info->package) &&
            g_str_has_suffix(info->name, "CallStack"));
}

// NOLINTNEXTLINE(misc-no-recursion): `*remaining_steps` bounds it.
static bool test_dictionary(const struct hv_expr_scope *scope, const struct hv_expr *expr,
                            int *remaining_steps)
{
    expr = hv_expr_get_definition(expr);
    if (--*remaining_steps < 0)
        return false;
    if (expr->kind == HV_EXPR_VARIABLE)
        return scope->dictionary_variables && scope->dictionary_variables[expr->id];
    struct hv_expr_scope inner;
    const struct hv_expr *thunk_code = enter_thunk(scope, expr, &inner);
    if (thunk_code)
        return test_dictionary(&inner, thunk_code, remaining_steps);
    /* A function in a slot can be a method that is named after its instance: "$fMonadIO1". */
    const struct hv_node *target = hv_expr_get_target(scope, expr);
    if (target)
        return is_dictionary_node(target);

    struct hv_expr_name name;
    bool is_call = expr->kind == HV_EXPR_APPLY;
    if (!hv_expr_find_name(scope, is_call ? expr->children[0] : expr, &name))
        return false;
    if (name.returns_dictionary)
        return true;
    /* The dictionary of a class with one method is that method, and can be applied to values. */
    for (uint32_t i = 1; is_call && name.is_instance && i < expr->child_count; i++)
        if (!test_dictionary(scope, expr->children[i], remaining_steps))
            return false;
    return name.is_instance;
}

bool hv_expr_is_dictionary(const struct hv_expr_scope *scope, const struct hv_expr *expr)
{
    return test_dictionary(scope, expr, &(int){MAX_QUERY_STEPS});
}

static void mark_dictionaries(const struct hv_expr_scope *scope, const struct hv_expr *call,
                              bool *marks)
{
    const struct hv_expr *function = hv_expr_get_definition(call->children[0]);
    struct hv_expr_name name;
    unsigned dictionary_count = 0;
    if (hv_expr_find_name(scope, function, &name))
        dictionary_count = g_str_has_prefix(name.text, "$p") ? 1 : name.dictionary_count;
    for (uint32_t i = 1; i < call->child_count; i++) {
        if (i <= dictionary_count)
            marks[call->children[i]->id] = true;
        if (function->kind == HV_EXPR_LAMBDA && i < function->child_count &&
            hv_expr_is_dictionary(scope, call->children[i]))
            marks[function->children[i - 1]->id] = true;
    }
}

bool *hv_expr_find_dictionary_variables(const struct hv_expr_scope *scope,
                                        const struct hv_decompilation *code)
{
    bool *marks = g_new0(bool, code->exprs->len);
    struct hv_expr_scope marked = {scope->map, scope->node, scope->names, marks};
    bool has_variables = false;
    for (guint i = 0; i < code->exprs->len; i++) {
        const struct hv_expr *expr = code->exprs->pdata[i];
        has_variables |= expr->kind == HV_EXPR_VARIABLE;
        if (has_variables && expr->kind == HV_EXPR_APPLY)
            mark_dictionaries(&marked, expr, marks);
    }
    return marks;
}

const struct hv_base_constructor *hv_expr_infer_constructors(const struct hv_expr_scope *scope,
                                                             const struct hv_expr *expr,
                                                             const struct hv_info **info)
{
    struct hv_expr_scope inner;
    expr = hv_expr_get_definition(expr);
    const struct hv_expr *thunk_code = enter_thunk(scope, expr, &inner);
    if (thunk_code) {
        scope = &inner;
        expr = thunk_code;
    }
    const struct hv_node *target = hv_expr_get_target(scope, expr);
    *info = expr->kind == HV_EXPR_CONSTRUCT ? expr->info : target ? target->closure.info : nullptr;
    if (*info && (*info)->name)
        return hv_package_is_base((*info)->package) ? hv_base_find_constructors((*info)->name)
                                                    : nullptr;
    *info = nullptr;
    struct hv_expr_name name;
    if (expr->kind != HV_EXPR_APPLY ||
        !hv_expr_find_function_name(scope, hv_expr_get_definition(expr->children[0]), &name) ||
        !name.is_in_base || name.qualifier)
        return nullptr;
    if (hv_base_returns_list(name.text))
        return hv_base_find_constructors(":");
    return name.base && name.base->returns_bool ? hv_base_find_constructors("True") : nullptr;
}

const struct hv_base_constructor *hv_expr_infer_parameter(const struct hv_expr_scope *scope,
                                                          const struct hv_decompilation *code,
                                                          const struct hv_expr *variable)
{
    for (guint id = 0; id < code->exprs->len; id++) {
        const struct hv_expr *call = code->exprs->pdata[id];
        if (call->kind != HV_EXPR_APPLY)
            continue;
        const struct hv_expr *lambda = hv_expr_get_definition(call->children[0]);
        for (uint32_t i = 1;
             lambda->kind == HV_EXPR_LAMBDA && i < MIN(call->child_count, lambda->child_count);
             i++) {
            const struct hv_info *info;
            const struct hv_base_constructor *constructors =
                lambda->children[i - 1] == variable
                    ? hv_expr_infer_constructors(scope, call->children[i], &info)
                    : nullptr;
            if (constructors)
                return constructors;
        }
    }
    return nullptr;
}
