/* Keeps the resident set within the memory budget, by evicting the pages of large mapped files.
 *
 * An evicted page is unmapped, and the next access faults it in again. If the available memory
 * cannot cache all the files, it is also written back and dropped from the page cache, so that the
 * kernel need not reclaim memory from the target. A thread polls the resident set for as long as a
 * mapping is registered. */
#ifndef HV_BASE_FILE_MAPPING_H
#define HV_BASE_FILE_MAPPING_H

#include "base/base.h"

struct hv_file_mapping;

/** Registers page-aligned memory that maps `fd` from `offset`. The mapping must be shared or remain
 *  unmodified. */
struct hv_file_mapping *hv_file_mapping_register(void *start, size_t size_bytes, int fd,
                                                 uint64_t offset);
/** Call it before munmap(). */
void hv_file_mapping_unregister(struct hv_file_mapping *mapping);

/** Waits for an eviction that is in progress, or runs one that is overdue. Parallel loops call it
 *  between jobs, so that they cannot outrun the disk. */
void hv_file_mappings_wait_for_eviction(void);

/** The size of the registered mappings, resident or not. */
uint64_t hv_file_mappings_get_total_bytes(void);

/** Whether the registered mappings cannot all be resident, so that random access is slow. */
bool hv_file_mappings_exceed_budget(void);

/** A power of two. A few ranges of this size can be accessed at random without an eviction. */
uint64_t hv_file_mappings_get_window_bytes(void);

/** Whether the page cache has room for the registered files, and for `extra_bytes` more. */
bool hv_file_mappings_fit_in_cache(uint64_t extra_bytes);

/** Writes a range of a file back, and drops its unmapped pages from the page cache. */
void hv_file_drop_cache(int fd, uint64_t offset, uint64_t size_bytes);

#endif
