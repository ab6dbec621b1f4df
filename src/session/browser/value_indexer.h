/* Defines what a filter searches in a row: the names, numbers and strings of its values, at any
 * depth. It adds them to a search index without formatting the values, and can be suspended.
 *
 * Only the beginning is indexed of what often refers back to the whole program: the environment of
 * a thunk or function, a mutable variable that many values share, and a shared value like the rows'
 * that a variable refers to. */
#ifndef HV_SESSION_BROWSER_VALUE_INDEXER_H
#define HV_SESSION_BROWSER_VALUE_INDEXER_H

#include "ghc/closure/builtin_constructors.h"
#include "heap/roots/field_path.h"
#include "session/browser/capture.h"
#include "session/browser/documents.h"

/** What a row shows. Each member can be zero. */
struct hv_row_subject {
    struct hv_path_value key, value;
    struct hv_scalar {
        enum hv_builtin builtin;
        uint64_t word;
    } unboxed_key, unboxed_value;
    const char *label;
    bool has_other_text; /**< The cells have text that is not derived from the above. */
};

/** One thread's state. */
struct hv_value_indexer;

/** Borrows its arguments. `row_info` is that of the first row's value, or nullptr. Call it on the
 *  browser's thread. */
struct hv_value_indexer *hv_value_indexer_new(const struct hv_browser_capture *capture,
                                              const struct hv_info *row_info,
                                              struct hv_documents *documents);
void hv_value_indexer_free(struct hv_value_indexer *indexer);

struct hv_reader *hv_value_indexer_get_reader(const struct hv_value_indexer *indexer);

/** The previous row must be complete. */
void hv_value_indexer_start_row(struct hv_value_indexer *indexer, uint32_t row,
                                const struct hv_row_subject *subject);

/** Continues for a bounded number of closures, and returns whether the row is complete. */
[[nodiscard]] bool hv_value_indexer_continue_row(struct hv_value_indexer *indexer);

#endif
