/* The text of what a thunk or function computes: "{1000 - t0}", followed by any free variables that
 * it does not mention. It has a gap for each slot, which the printer fills. These functions look up
 * names, so the target must have been resumed. */
#ifndef HV_VIEW_TEXT_CODE_TEXT_H
#define HV_VIEW_TEXT_CODE_TEXT_H

#include "view/text/printer.h"

struct hv_code_gap {
    uint32_t offset; /**< In `text`. */
    uint32_t slot;
    enum hv_precedence context;
};

/** Nodes whose texts are equal can share one. */
struct hv_code_text {
    grefcount reference_count;
    GString *text;
    GArray *gaps;          /**< struct hv_code_gap, in order. */
    size_t expression_end; /**< The offset of the closing brace. */
    bool *is_slot_used;    /**< By slot: the text shows it, or omits it as a dictionary. Only valid
                              while the text is built. */
    bool is_partial;       /**< Some of the expression is elided or unknown. */
};

/** Returns the node's text, which the formatter owns; nullptr if it has no expression. */
const struct hv_code_text *hv_formatter_get_code_text(struct hv_formatter *formatter, uint32_t id);

void hv_code_text_unref(struct hv_code_text *code_text);
void hv_code_text_add_gap(struct hv_code_text *code_text, uint32_t slot,
                          enum hv_precedence context);

/** Appends the function that selects pointer `index` of the constructor `info`, which can be
 *  nullptr: "fst", "snd" or "#3". */
void hv_append_selector(GString *out, const struct hv_info *info, uint32_t index);

/* expr_printer.c */

/** Appends `code`, as run by `node`. */
void hv_code_text_append_expr(struct hv_code_text *code_text, const struct hv_formatter *formatter,
                              const struct hv_node *node, const struct hv_decompilation *code);

#endif
