#include "target/process/strided_read.h"

#include <sys/uio.h>

size_t hv_process_read_strided(const struct hv_process *process, struct hv_strided_items items,
                               void *out)
{
    struct iovec local = {out, items.count * items.item_bytes}, remote[HV_MAX_STRIDED_ITEM_COUNT];
    for (size_t i = 0; i < items.count; i++)
        remote[i] =
            (struct iovec){(void *)(items.first + i * items.stride_bytes), items.item_bytes};
    ssize_t size_bytes = process_vm_readv(process->pid, &local, 1, remote, items.count, 0);
    return size_bytes > 0 ? (size_t)size_bytes / items.item_bytes : 0;
}
