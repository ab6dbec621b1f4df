#include "ghc/rts/heap_reservation.h"

#include "target/memory_copy.h"
#include "target/process/procfs.h"

bool hv_has_heap_reservation(int pid)
{
    constexpr uint64_t MIN_RESERVED_BYTES = 128 << 20;
    g_autoptr(GArray) mappings = hv_proc_read_maps(pid);
    for (unsigned i = 1; mappings && i < mappings->len; i++) {
        const struct hv_region *reserved = &g_array_index(mappings, struct hv_region, i),
                               *used = reserved - 1;
        if (!reserved->flags && reserved->end - reserved->start >= MIN_RESERVED_BYTES &&
            used->end == reserved->start && hv_region_may_be_heap(used) &&
            (used->start | used->end) % HV_MEGABLOCK_BYTES == 0)
            return true;
    }
    return false;
}
