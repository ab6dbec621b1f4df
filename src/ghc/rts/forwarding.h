/* The closure headers that a copying collection overwrites (rts/sm/Evac.c).
 *
 * It replaces the header of a closure that it has copied with a forwarding pointer: the address of
 * the copy, plus 1. It locks a closure by replacing the header with that of a WHITEHOLE.
 *
 * The functions that repair closures write only to the local copy of the heap. */
#ifndef HV_GHC_RTS_FORWARDING_H
#define HV_GHC_RTS_FORWARDING_H

#include "ghc/rts/runtime.h"

/** The address of the copy of the closure at the untagged `addr`; `addr` if it has none. */
hv_addr hv_forwarding_resolve(struct hv_reader *reader, hv_addr addr);

/** Whether `addr` is past the fill pointer of a block that the collector copies into. Every copy
 *  that is in progress is, and none once all live closures have been scavenged. The program's
 *  capture must have the groups of the whole heap. */
bool hv_forwarding_is_recent_copy(const struct hv_program *program, hv_addr addr);

/** Completes the copies that the collector's threads were making when they were stopped.
 *  `runtime` must have been read with `is_in_collection`. */
void hv_forwarding_complete_copies(const struct hv_runtime *runtime, struct hv_reader *reader);

/** If the closure at `addr` is a WHITEHOLE, gives it a header that describes its payload, and
 *  returns true. */
bool hv_forwarding_unlock_closure(struct hv_reader *reader, hv_addr addr);

#endif
