/* Remainders of a +RTS -p report, which has percentages with one decimal and no counts.
 *
 * A row's remainder is its inherited count, less its own and those that its children inherit. It is
 * an extra child named HV_ROUNDING_LABEL, so the total and each inherited count are as the report
 * states them. It is negative where more was rounded up than down. A call tree prints that, but a
 * flame graph and folded stacks cannot represent it. */
#ifndef HV_PROFILE_READERS_ROUNDING_H
#define HV_PROFILE_READERS_ROUNDING_H

#include "profile/trie.h"

#define HV_ROUNDING_LABEL "[rounding]"

/** Subtracts a total of `excess` from `counts`, an array of uint64_t, in parts that are as equal as
 *  possible: each count has the same bound on its rounding error. No count goes below zero. */
void hv_counts_reduce(GArray *counts, uint64_t excess);

/** Returns a copy with the same total, in which each negative remainder is instead subtracted from
 *  its siblings. Returns nullptr if `profile` is nullptr or has no negative remainder. */
struct hv_profile *hv_profile_absorb_negative_remainders(const struct hv_profile *profile);

#endif
