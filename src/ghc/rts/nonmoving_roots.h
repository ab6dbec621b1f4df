/* The threads and weak pointers that the non-moving collector has taken from the oldest generation.
 *
 * It keeps them in lists of its own (rts/sm/NonMovingMark.c). Its marking thread owns no
 * capability, so it relinks those during a copy, and even a core can have an element that is on no
 * list. They are therefore found by scanning the segments. That finds nothing stale: a thread is
 * swept only after it has finished, and a WEAK only after it has become a DEAD_WEAK.
 *
 * The program's capture must have the groups of the whole heap, and the roots from the generations'
 * lists, which are not added again. */
#ifndef HV_GHC_RTS_NONMOVING_ROOTS_H
#define HV_GHC_RTS_NONMOVING_ROOTS_H

#include "ghc/closure/closure.h"

/** Appends a root to the capture for each unfinished thread in a segment. */
void hv_nonmoving_add_threads(struct hv_reader *reader);

/** Appends a root to the capture for each WEAK in a segment. */
void hv_nonmoving_add_weak_pointers(struct hv_reader *reader);

#endif
