/* Matches constructors against the names that users type. */
#ifndef HV_GHC_NAMES_CONSTRUCTOR_LOOKUP_H
#define HV_GHC_NAMES_CONSTRUCTOR_LOOKUP_H

#include "ghc/program.h"

/** Whether `name` names this constructor: "Order", "Main.Order" or "main:Main.Order". */
bool hv_constructor_matches(const struct hv_info *info, const char *name);

/** The same for the `description` in an info table: "main:Main.Order". */
bool hv_constructor_description_matches(const char *description, const char *name);

/** How unlike `requested` the candidate `name` is, for ranking suggestions. */
size_t hv_name_compute_distance(const char *requested, const char *name);

/** Fails with HV_NOT_FOUND, and the nearest names, if the program has no constructor `name`. If
 *  the source does not record the program's constructors, that is only a note to `monitor`. */
[[nodiscard]] struct hv_error *hv_constructor_check_name(struct hv_program *program,
                                                         const char *name,
                                                         const struct hv_monitor *monitor);

#endif
