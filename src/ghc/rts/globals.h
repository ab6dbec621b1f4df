/* The runtime's global variables, identified by the structure of their targets, since a stripped
 * program has no symbols for them. All are initially null, so they are in the runtime's .bss. */
#ifndef HV_GHC_RTS_GLOBALS_H
#define HV_GHC_RTS_GLOBALS_H

#include "ghc/closure/closure.h"

/** Appends a root for each stable pointer in use. False if there is no table. */
bool hv_globals_read_stable_pointers(struct hv_reader *reader, GArray *roots);

/** Appends a root for each CAF that the runtime retains permanently, as it does in GHCi. */
void hv_globals_read_retained_cafs(struct hv_reader *reader, GArray *roots);

/** Sets `capabilities` to their addresses, by number; empty if they are not found. */
void hv_globals_find_capabilities(struct hv_reader *reader, GArray *capabilities);

#endif
