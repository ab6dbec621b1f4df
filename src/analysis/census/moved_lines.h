/* Matches names across two builds when an edit has changed their source locations. Census diffs and
 * differential flame graphs both use it.
 *
 * A name ends in a line, "thunk Main.go (Main.hs:12)", or in a cost centre's span,
 * "go [Main.hs:12:1-9]" or "go [Main.hs:(12,1)-(14,9)]". Its stem is the text before the line
 * number: the binding and the file. Only names with the same stem are matched. */
#ifndef HV_ANALYSIS_CENSUS_MOVED_LINES_H
#define HV_ANALYSIS_CENSUS_MOVED_LINES_H

#include "ghc/program.h"
#include "model/table.h"

bool hv_name_has_location(const char *name);

/** Returns a map from each of `old_names` that has moved to its counterpart in `new_names`. It
 *  borrows the strings. Renaming by the map never merges two of `old_names`. Neither array can
 *  contain duplicates. */
GHashTable *hv_moved_lines_match(const GPtrArray *old_names, const GPtrArray *new_names);

/** Stores the identity of `program` in `census`, if any of its keys has a source location. */
void hv_census_set_build_identity(struct hv_table *census, struct hv_program *program);

#endif
