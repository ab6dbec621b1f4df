/* Two profiles prepared for a differential graph: their frames matched, and their counts
 * convertible to one unit. */
#ifndef HV_PROFILE_COMPARISON_H
#define HV_PROFILE_COMPARISON_H

#include "profile/trie.h"

enum hv_comparison_side { HV_BEFORE, HV_AFTER, HV_SIDE_COUNT };

enum hv_comparison_unit {
    HV_COMPARE_SECONDS,
    HV_COMPARE_BYTES,
    HV_COMPARE_COUNTS, /**< Samples, or ticks of unknown length. */
    HV_COMPARE_SHARES, /**< Fractions of each profile's own total. */
};

struct hv_comparison {
    /** Copies in which corresponding frames have the same name. */
    struct hv_profile *profiles[HV_SIDE_COUNT];
    enum hv_comparison_unit unit;
    int64_t *counts_before; /**< By node of HV_AFTER: the inherited count of that path before. */
    int64_t removed_count;  /**< The local counts of the paths that only HV_BEFORE has. */
};

/** Fails with HV_USAGE unless both measure time, both allocation, or both retained memory. */
[[nodiscard]] struct hv_error *hv_comparison_check_units(const struct hv_profile *before,
                                                         const struct hv_profile *after);

/** Neither profile may be empty or have a negative count. */
struct hv_comparison *hv_comparison_new(const struct hv_profile *before,
                                        const struct hv_profile *after, bool compare_shares);
void hv_comparison_free(struct hv_comparison *comparison);
HV_DEFINE_AUTO(hv_comparison, hv_comparison_free)

/** Converts a count of one of the profiles to the comparison's unit. */
double hv_comparison_convert(const struct hv_comparison *comparison, enum hv_comparison_side side,
                             int64_t count);
/** The same as a new string: "0.048 s", "3.1 MB", "1,204" or "12.34%". */
char *hv_comparison_format(const struct hv_comparison *comparison, enum hv_comparison_side side,
                           int64_t count);

#endif
