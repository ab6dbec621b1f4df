/* The outermost of some closures: those that are not part of another's value. */
#ifndef HV_HEAP_ROOTS_OUTERMOST_H
#define HV_HEAP_ROOTS_OUTERMOST_H

#include "heap/live_set.h"

/** Removes from `addrs`, an array of distinct closures of `live`, each one that another reaches
 *  through data, and keeps the order. Code, threads and weak pointers are not followed. Of a cycle
 *  that no other element reaches, the first element stays. The time is linear in what they
 *  reach. */
void hv_live_filter_outermost(const struct hv_live *live, GArray *addrs);

#endif
