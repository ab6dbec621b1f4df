/* Evaluates the selector test `field:PATH`, with or without a comparison. */
#ifndef HV_ANALYSIS_SELECTOR_FIELD_SEARCH_H
#define HV_ANALYSIS_SELECTOR_FIELD_SEARCH_H

#include "analysis/selector/ast.h"
#include "heap/roots/field_path.h"

/** Follows the term's path from `closure`. False unless `closure` itself has the first field, and
 *  every further step succeeds. Layouts must have been loaded. */
[[nodiscard]] bool hv_selector_follow_path(const struct hv_selector_term *term,
                                           struct hv_reader *reader, struct hv_closure closure,
                                           struct hv_path_value *out);

/** Loads the layouts, and adds the closures in scope that match `term` to the set `matches`. */
[[nodiscard]] struct hv_error *hv_search_fields(const struct hv_selector_term *term,
                                                const struct hv_scope *scope, uint64_t *matches);

/** If no loaded layout has one of the labels in `steps`, returns a new message with the nearest
 *  labels, and reports why a layout is unknown, if one is. Otherwise returns nullptr. */
char *hv_path_describe_unknown_label(char *const *steps, struct hv_program *program);

/** Fails with HV_NOT_FOUND, the position and that message, for the term's path. */
[[nodiscard]] struct hv_error *hv_selector_check_labels(const struct hv_selector *selector,
                                                        const struct hv_selector_term *term,
                                                        struct hv_program *program);

#endif
