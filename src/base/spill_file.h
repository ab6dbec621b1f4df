/* Files for data that does not fit in the memory budget. Each is unlinked, has mode 0600, and is in
 * the first of $TMPDIR, /var/tmp and /tmp that is writable and not itself in memory. */
#ifndef HV_BASE_SPILL_FILE_H
#define HV_BASE_SPILL_FILE_H

#include "base/base.h"

/** Whether there is a directory for spill files, with `size_bytes` of free space. */
bool hv_spill_has_space(uint64_t size_bytes);

/** Opens a sparse file of `size_bytes`. */
[[nodiscard]] struct hv_error *hv_spill_file_open(uint64_t size_bytes, int *out);

/** Allocates disk blocks for a range. A write through a mapping needs them: on a full disk it would
 *  raise SIGBUS. */
[[nodiscard]] struct hv_error *hv_spill_file_allocate(int fd, uint64_t offset, uint64_t size_bytes);

[[nodiscard]] struct hv_error *hv_spill_file_write(int fd, uint64_t offset, const void *bytes,
                                                   size_t size_bytes);

#endif
