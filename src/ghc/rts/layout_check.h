/* Turns a layout table that is wrong for a raw source into an error.
 *
 * The checks apply only to a stop between collections. There a mismatch in a core is
 * HV_UNSUPPORTED. In a process it is HV_TORN at first, and HV_UNSUPPORTED once it has recurred. */
#ifndef HV_GHC_RTS_LAYOUT_CHECK_H
#define HV_GHC_RTS_LAYOUT_CHECK_H

#include "ghc/rts/counters.h"

/** Zero is the initial state. */
struct hv_layout_check {
    bool has_valid_structures;
    unsigned mismatch_count;   /**< Consecutive attempts that found a mismatch. */
    unsigned generation_count; /**< Of `generations`; 0 if the last stop could not be checked. */
    struct hv_generation_counts generations[4]; /**< The youngest ones, at the last stop. */
};

/** Checks the runtime's structures until they have passed once, and records its block counts for
 *  heap/walk_check.h. The runtime must have finished starting. */
[[nodiscard]] struct hv_error *hv_layout_check_run(struct hv_runtime *runtime,
                                                   struct hv_reader *reader);

/** Counts a mismatch at a stop between collections, and returns its error. */
[[nodiscard]] struct hv_error *hv_layout_check_report_mismatch(struct hv_runtime *runtime,
                                                               const char *structure_name);

/** The error for a structure that is not as the layout table says: HV_UNSUPPORTED if
 *  `is_persistent`, and otherwise HV_TORN. */
[[nodiscard]] struct hv_error *hv_runtime_make_mismatch_error(const struct hv_runtime *runtime,
                                                              const char *structure_name,
                                                              bool is_persistent);

#endif
