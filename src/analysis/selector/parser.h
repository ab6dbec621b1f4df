/* Selectors: predicates on closures. include/heapvis/find.h describes the language. */
#ifndef HV_ANALYSIS_SELECTOR_PARSER_H
#define HV_ANALYSIS_SELECTOR_PARSER_H

#include "analysis/common/pass.h"

struct hv_selector;

/** Fails with HV_USAGE and the position of the syntax error, or with HV_LIMIT. */
[[nodiscard]] struct hv_error *hv_selector_parse(const char *text, struct hv_selector **out);
void hv_selector_free(struct hv_selector *selector);
HV_DEFINE_AUTO(hv_selector, hv_selector_free)

/** Returns the matching closures in scope as a new set (see hv_set_has). If it is empty and the
 *  selector names an unknown constructor, fails with HV_NOT_FOUND and the nearest names. */
[[nodiscard]] struct hv_error *hv_selector_match(const struct hv_selector *selector,
                                                 const struct hv_scope *scope, uint64_t **out);

/** Captures the heap, and opens the scope of the closures that are reachable from `roots` and match
 *  the selector `where`. Either may be nullptr. With a selector, `filter` is the set of matches.
 *  With `statics` and no roots, the program's constants are included. */
[[nodiscard]] struct hv_error *hv_scope_open(struct hv_heap *heap, const char *const *roots,
                                             const char *where, bool statics,
                                             struct hv_scope **out);
void hv_scope_close(struct hv_scope *scope);
HV_DEFINE_AUTO(hv_scope, hv_scope_close)

/** Adds the note that the scope is empty. */
void hv_scope_report_empty(const struct hv_scope *scope, struct hv_table *table);

#endif
