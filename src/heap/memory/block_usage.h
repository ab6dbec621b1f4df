/* Divides GHC's heap, megablock by megablock, into the rows from `live` to `free`. */
#ifndef HV_HEAP_MEMORY_BLOCK_USAGE_H
#define HV_HEAP_MEMORY_BLOCK_USAGE_H

#include "heap/live_set.h"
#include "model/memory_usage.h"

/** Sets `usage->megablocks`, those rows and `compact_example`. It counts resident bytes if the
 *  source knows them. Block descriptors and the runtime's own lists are in no row. */
void hv_block_usage_measure(const struct hv_live *live, struct hv_memory_usage *usage);

/** The size of the live compact regions of a full heap, less their live closures. */
uint64_t hv_live_measure_compact_unused(const struct hv_live *live);

#endif
