/* A region's local copy as a private mapping of a core, for when it does not fit in memory. */
#ifndef HV_TARGET_MAPPED_COPY_H
#define HV_TARGET_MAPPED_COPY_H

#include "target/memory.h"

/** Replaces the local copy with the bytes at `offset` in `fd`, which must stay open, and marks all
 *  pages present. False if the file is too short, or `offset` is not a multiple of a word. */
bool hv_mapped_copy_create(struct hv_region *region, int fd, uint64_t offset);

/** Lets the pages that are unmodified be evicted. A later write to one of those can be lost. */
void hv_mapped_copy_allow_eviction(struct hv_region *region);

/** Restores the previous local copy, if the region is mapped. */
void hv_mapped_copy_free(struct hv_region *region);

#endif
