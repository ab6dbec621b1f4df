/* The programmer's terms for the runtime's closure types: IORef for MUT_VAR, thread for TSO. */
#ifndef HV_ANALYSIS_COMMON_PLAIN_TERMS_H
#define HV_ANALYSIS_COMMON_PLAIN_TERMS_H

#include "base/base.h"

/** Returns a copy of `text` with each closure type replaced; nullptr for nullptr. A qualified name,
 *  such as Main.STACK, is not a closure type. */
char *hv_text_use_plain_terms(const char *text);

/** Whether two keys are equal, or are closure types with one plain term, such as THUNK_1_0 and
 *  THUNK_2_0. */
bool hv_keys_have_same_term(const char *a, const char *b);

#endif
