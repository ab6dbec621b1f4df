/* What decompiled code means in one node: the names of its functions, and which of its arguments
 * are implicit. Those are class dictionaries and call stacks, both called dictionaries here. */
#ifndef HV_VIEW_TEXT_EXPR_SCOPE_H
#define HV_VIEW_TEXT_EXPR_SCOPE_H

#include "ghc/names/base_functions.h"
#include "view/map/map.h"

struct hv_expr_scope {
    const struct hv_map *map;
    const struct hv_node *node;
    struct hv_expr_name_cache *names; /**< Or nullptr. */
    const bool *dictionary_variables; /**< By the expression's id; or nullptr if none is known. */
};

struct hv_expr_name {
    const char *text;
    const char *qualifier; /**< "Map", for a module that is imported qualified; or nullptr. */
    const struct hv_base_function *base; /**< Or nullptr. */
    bool is_in_base;
    bool returns_dictionary; /**< Whatever its arguments are. */
    bool is_instance;
    unsigned dictionary_count; /**< It takes at least this many dictionaries first. */
};

constexpr size_t HV_EXPR_NAME_CACHE_SIZE = 251;

/** The names of the top-level values of one map, by address. It starts zeroed. */
struct hv_expr_name_cache {
    struct hv_cached_expr_name {
        hv_addr addr;
        struct hv_expr_name name; /**< `text` is nullptr if the value has no symbol. */
    } entries[HV_EXPR_NAME_CACHE_SIZE];
};

/** The slot that an expression is, or HV_NO_SLOT. Compiled code has one for each operand. */
uint32_t hv_expr_get_slot(const struct hv_expr_scope *scope, const struct hv_expr *expr);
/** The node that the text shows for such a slot, or nullptr. */
const struct hv_node *hv_expr_get_target(const struct hv_expr_scope *scope,
                                         const struct hv_expr *expr);

/** Looks through lets and locals, whether or not they are shared. */
const struct hv_expr *hv_expr_get_definition(const struct hv_expr *expr);

/** Names a top-level value or a constructor. False if `expr` is neither, or has no symbol. */
bool hv_expr_find_name(const struct hv_expr_scope *scope, const struct hv_expr *expr,
                       struct hv_expr_name *out);
/** The same for the function of a call, which can also be a thunk that only selects a method. */
bool hv_expr_find_function_name(const struct hv_expr_scope *scope, const struct hv_expr *expr,
                                struct hv_expr_name *out);

bool hv_expr_is_dictionary(const struct hv_expr_scope *scope, const struct hv_expr *expr);

/** Returns a new array for `dictionary_variables`, inferred from how `code` uses them. */
bool *hv_expr_find_dictionary_variables(const struct hv_expr_scope *scope,
                                        const struct hv_decompilation *code);

/** The constructors of the expression's type, as from hv_base_find_constructors(), or nullptr. Sets
 *  `*info` to its own constructor, or to nullptr if that is not known. */
const struct hv_base_constructor *hv_expr_infer_constructors(const struct hv_expr_scope *scope,
                                                             const struct hv_expr *expr,
                                                             const struct hv_info **info);
/** The same for a lambda's variable, from the arguments that `code` passes to it. */
const struct hv_base_constructor *hv_expr_infer_parameter(const struct hv_expr_scope *scope,
                                                          const struct hv_decompilation *code,
                                                          const struct hv_expr *variable);

#endif
