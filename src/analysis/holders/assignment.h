/* Assigns each live closure to a holder.
 *
 * In a running program, threads and functions share the data of the program's records, and which of
 * them do so changes from moment to moment. A dominator tree or a shortest-path tree changes with
 * them. This traversal instead follows references in order of how durable they are, and a closure
 * belongs to the first holder that reaches it:
 *
 * 1. Stacks and functions, and the records of which there are few. This finds the variables.
 * 2. The contents of the variables that records and CAFs refer to.
 * 3. The variables that only code refers to.
 * 4. The other data that records and CAFs refer to.
 * 5. The other data that code refers to.
 *
 * Each field of a record starts a holder. If the record's constructor is already on the path, the
 * field continues that holder, so a recursive type has one holder for each field. */
#ifndef HV_ANALYSIS_HOLDERS_ASSIGNMENT_H
#define HV_ANALYSIS_HOLDERS_ASSIGNMENT_H

#include "analysis/common/kinds.h"
#include "analysis/holders/holders.h"

/** The values of a holder with more instances are not recorded. */
constexpr uint64_t HV_MAX_HOLDER_VALUE_COUNT = 1000;

struct hv_holder_value {
    hv_addr pointer;
    uint32_t holder;
};

struct hv_assignment {
    /** struct hv_holder, without `bytes`, `container`, `entry_count`, `kinds` and
     *  `is_step_unique`. */
    GArray *holders;
    uint16_t *holder_ids; /**< By the id of a heap closure. */
    GArray *values;       /**< struct hv_holder_value: what each field or binding refers to. */
    const struct hv_kinds *kinds;
    struct hv_counter_table *sizes; /**< The key is (holder, kind + 1). */
};

/** `strings` owns the text of the holders. Fails only if cancelled or out of memory. */
[[nodiscard]] struct hv_error *hv_assignment_new(const struct hv_scope *scope,
                                                 GStringChunk *strings, struct hv_assignment **out);
void hv_assignment_free(struct hv_assignment *assignment);
HV_DEFINE_AUTO(hv_assignment, hv_assignment_free)

#endif
