/* Compares a value, boxed or unpacked, with a selector's literal. */
#ifndef HV_ANALYSIS_SELECTOR_COMPARISON_H
#define HV_ANALYSIS_SELECTOR_COMPARISON_H

#include "analysis/selector/ast.h"
#include "analysis/selector/decoded_value.h"

/** How `value` orders relative to `literal`. Strings order by their bytes, characters as UTF-8. A
 *  constructor is HV_EQUAL to its name, or else HV_UNORDERED. */
enum hv_ordering hv_compare_with_literal(struct hv_value_decoder *decoder,
                                         const struct hv_path_value *value,
                                         const struct hv_literal *literal);

#endif
