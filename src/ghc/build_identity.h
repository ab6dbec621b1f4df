/* Detects whether two heaps come from different builds of a program.
 *
 * A build identity is a map from strings to strings. Each value is a function of its key and of the
 * program's binaries alone: it does not depend on the run, on the load address or on what is live.
 * Two heaps of one build may therefore have different keys, but never different values for one key.
 * Build ids are decisive if present. The other entries are for heaps without them: executables
 * linked with --build-id=none, ghc-debug, and snapshots with no `bild` section. */
#ifndef HV_GHC_BUILD_IDENTITY_H
#define HV_GHC_BUILD_IDENTITY_H

#include "ghc/program.h"

/** Returns the identity of a program whose heap has been walked. It loads the program's names, so
 *  call it only after the target has been resumed. */
GHashTable *hv_build_identity_create(struct hv_program *program);

/** Whether some key has different values in `left` and `right`. False if either is nullptr. */
bool hv_build_identities_conflict(GHashTable *left, GHashTable *right);

#endif
