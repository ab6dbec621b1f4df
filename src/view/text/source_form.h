/* The source text of a thunk or function, for code that cannot be decoded in full. */
#ifndef HV_VIEW_TEXT_SOURCE_FORM_H
#define HV_VIEW_TEXT_SOURCE_FORM_H

#include "view/text/code_text.h"

/* Each returns false, and appends nothing, if the node has no such span or its file is missing. */

/** Appends the span of an interpreted thunk's breakpoint, and its variables: "f m | m = Just 1". */
bool hv_code_text_append_breakpoint(struct hv_code_text *code_text, struct hv_formatter *formatter,
                                    const struct hv_node *node);
/** Appends the span of compiled code in the info table map, from the view's source directory. */
bool hv_code_text_append_mapped_span(struct hv_code_text *code_text, struct hv_formatter *formatter,
                                     struct hv_node *node);

#endif
