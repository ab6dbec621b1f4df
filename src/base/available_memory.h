/* How much more memory this process can use before the kernel kills or throttles something. */
#ifndef HV_BASE_AVAILABLE_MEMORY_H
#define HV_BASE_AVAILABLE_MEMORY_H

#include "base/base.h"

/** In bytes: the minimum of the machine's available memory, and of what remains under the limit of
 *  each control group, of version 1 or 2, that contains this process. UINT64_MAX if none of those
 *  can be read. /proc and the mount points are looked up under `root_directory`, normally "/". */
uint64_t hv_read_available_memory(const char *root_directory);

#endif
