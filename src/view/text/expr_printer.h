/* Internal interface of the printer of decompiled code. It recurses, to a bounded depth. */
#ifndef HV_VIEW_TEXT_EXPR_PRINTER_H
#define HV_VIEW_TEXT_EXPR_PRINTER_H

#include "view/text/code_text.h"
#include "view/text/expr_scope.h"

struct hv_expr_printer {
    struct hv_expr_scope scope;
    const struct hv_formatter *formatter;
    const struct hv_decompilation *code;
    struct hv_code_text *code_text;
    GString *out;
    uint32_t *variable_numbers; /**< By the id of a variable or local: from 1, or 0 if unnamed. */
    uint32_t variable_count;
    unsigned depth;
};

/** A call or a constructor, without its dictionaries. */
struct hv_call {
    const struct hv_expr *function; /**< For a constructor, the whole of it. */
    struct hv_expr_name name;       /**< `text` is nullptr if the function has none. */
    GPtrArray *arguments;
};

static inline void hv_call_deinit(struct hv_call *call)
{
    g_ptr_array_unref(call->arguments);
}

#define HV_AUTO_CALL [[gnu::cleanup(hv_call_deinit)]] struct hv_call

static inline const struct hv_expr *hv_call_get_argument(const struct hv_call *call, size_t index)
{
    return call->arguments->pdata[index];
}

/** Whether this applies base's `name` to `argument_count` arguments. */
static inline bool hv_call_matches(const struct hv_call *call, const char *name,
                                   size_t argument_count)
{
    return call->name.is_in_base && call->arguments->len == argument_count &&
           g_str_equal(call->name.text, name);
}

/* expr_printer.c */

/** Skips the lets and locals that the text does not show. */
const struct hv_expr *hv_expr_printer_resolve(const struct hv_expr_printer *printer,
                                              const struct hv_expr *expr);
/** Any other kind of expression is a call with no arguments. The arguments are resolved. */
struct hv_call hv_expr_printer_get_call(const struct hv_expr_printer *printer,
                                        const struct hv_expr *expr);

/* expr_literal.c */

/** If `call` is how the compiler writes a number, character or string, appends that. */
bool hv_expr_printer_append_literal(const struct hv_expr_printer *printer,
                                    const struct hv_call *call);

#endif
