/* Converts GHCi's bytecode to an expression, by executing it on a stack of symbolic values.
 *
 * The result depends only on the code, so all closures of one BCO share it. It has no names: a free
 * variable or a top-level value is an operand. It is exact, in that whatever was not understood is
 * HV_EXPR_UNKNOWN. */
#ifndef HV_GHC_DECOMPILER_DECOMPILER_H
#define HV_GHC_DECOMPILER_DECOMPILER_H

#include "ghc/closure/closure.h"

/** A case expression is decoded only if it treats all constructor tags from this one up alike. */
constexpr unsigned HV_MAX_CASE_TAG = 3;
/** The number of bytes of a string literal that are read. */
constexpr size_t HV_MAX_LITERAL_BYTES = 256;

enum hv_expr_kind : uint8_t {
    HV_EXPR_UNKNOWN,
    HV_EXPR_OPERAND,     /**< Free variable `index`, or a global if that is past them. */
    HV_EXPR_VARIABLE,    /**< Bound by a lambda or an alternative. */
    HV_EXPR_WORD,        /**< The unboxed literal `word`. It can be the address of `string`. */
    HV_EXPR_LOCAL,       /**< An allocation, with its definition. Only this kind can be cyclic. */
    HV_EXPR_APPLY,       /**< A function, then its arguments. */
    HV_EXPR_CONSTRUCT,   /**< The constructor `info`, with a child for each payload word. */
    HV_EXPR_LAMBDA,      /**< Variables, then the body. */
    HV_EXPR_LET,         /**< Locals, then the body. */
    HV_EXPR_CASE,        /**< The scrutinee, then the alternatives if they were decoded. */
    HV_EXPR_ALTERNATIVE, /**< A variable for each field, then the body. */
};

struct hv_expr {
    enum hv_expr_kind kind;
    uint32_t id;        /**< Its index in `exprs`. */
    uint32_t use_count; /**< References from the result, other than a binder's own. */
    uint32_t child_count;
    union {
        uint64_t word;
        uint32_t index;
        uint32_t
            tag_mask; /**< Of an alternative: a bit for each constructor tag that selects it. */
        const struct hv_info *info;
    };
    const char *string; /**< Truncated if it is longer than HV_MAX_LITERAL_BYTES. */
    struct hv_expr *children[];
};

struct hv_decompilation {
    struct hv_expr *result;
    GPtrArray *exprs;    /**< Owns them. */
    GPtrArray *operands; /**< Their expressions, by index: the free variables, then `globals`. */
    uint32_t free_variable_count;
    GArray *globals; /**< hv_addr */
    /* What was read, for a partial snapshot. */
    GArray *bcos;     /**< hv_addr */
    GArray *literals; /**< struct hv_extent */
    GStringChunk *strings;
};

void hv_decompilation_free(struct hv_decompilation *code);
HV_DEFINE_AUTO(hv_decompilation, hv_decompilation_free)

/** Returns the code of a call whose arguments are free variables. Its function is the global at
 *  `function`, or if that is 0 the first free variable. */
struct hv_decompilation *hv_decompilation_make_call(hv_addr function, uint32_t free_variable_count);

/** Decompiles `bco` as applied to `argument_count` arguments, which become its free variables. Any
 *  further parameters make it a lambda. Returns nullptr if nothing of it can be decoded. */
struct hv_decompilation *hv_decompile(struct hv_reader *reader, const struct hv_closure *bco,
                                      uint64_t argument_count);

/** The body of a lambda, a let or an alternative; the definition of a local. */
static inline struct hv_expr *hv_expr_get_body(const struct hv_expr *expr)
{
    return expr->children[expr->child_count - 1];
}

#endif
