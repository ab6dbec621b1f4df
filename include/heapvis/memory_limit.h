/* The limit on the memory that the library uses for heaps and their analyses. */
#ifndef HEAPVIS_MEMORY_LIMIT_H
#define HEAPVIS_MEMORY_LIMIT_H

#include <heapvis/base.h>

/** Limits the resident memory of the calling process, for all heaps that are read from now on.
 *  What does not fit is spilled to unlinked files, and a call fails with HV_NO_MEMORY if their disk
 *  is full. With a `size_bytes` of 0, the default, the limit follows the available memory of the
 *  machine and of the process's control group. */
HV_API void hv_set_max_memory(uint64_t size_bytes);

#endif
