/* Reads small, equally spaced items of a running process with one system call. */
#ifndef HV_TARGET_PROCESS_STRIDED_READ_H
#define HV_TARGET_PROCESS_STRIDED_READ_H

#include "target/process/process.h"

constexpr size_t HV_MAX_STRIDED_ITEM_COUNT = 256;

struct hv_strided_items {
    hv_addr first;
    uint64_t stride_bytes;
    size_t item_bytes, count; /**< `count` is at most HV_MAX_STRIDED_ITEM_COUNT. */
};

/** Copies the items to `out`, back to back. Returns the number of leading items that were read,
 *  which is 0 if the kernel has no process_vm_readv(). */
size_t hv_process_read_strided(const struct hv_process *process, struct hv_strided_items items,
                               void *out);

#endif
