#include "target/mapped_copy.h"

#include "base/file_mapping.h"
#include "target/process/procfs.h"

#include <sys/mman.h>
#include <sys/stat.h>

struct hv_mapped_copy {
    int fd;
    uint64_t offset; /* Of `start`, and so page-aligned. gcore does not align its segments. */
    uint8_t *start;
    size_t size_bytes;
    uint8_t *previous_copy; /* Pointers to its pages remain valid. */
    GPtrArray *evictable;   /* struct hv_file_mapping */
};

bool hv_mapped_copy_create(struct hv_region *region, int fd, uint64_t offset)
{
    uint64_t region_bytes = region->end - region->start, page_bytes = hv_pages_get_host_size();
    struct stat file_status;
    if (offset % sizeof(uint64_t) || fstat(fd, &file_status) != 0 ||
        offset > (uint64_t)file_status.st_size || region_bytes > file_status.st_size - offset ||
        !hv_region_get_local_copy(region, region->start))
        return false;
    struct hv_extent range =
        hv_extent_round((struct hv_extent){offset, offset + region_bytes}, page_bytes);
    uint8_t *start = mmap(nullptr, range.end - range.start, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_NORESERVE, fd, (off_t)range.start);
    if (start == MAP_FAILED)
        return false;
    region->mapped = g_new(struct hv_mapped_copy, 1);
    *region->mapped = (struct hv_mapped_copy){
        fd,
        range.start,
        start,
        range.end - range.start,
        region->local_copy,
        g_ptr_array_new_with_free_func((GDestroyNotify)hv_file_mapping_unregister)};
    region->local_copy = start + (offset - range.start);
    hv_region_mark_present(region, region->start, region->end);
    return true;
}

void hv_mapped_copy_allow_eviction(struct hv_region *region)
{
    struct hv_mapped_copy *mapped = region->mapped;
    struct hv_region whole = {(hv_addr)mapped->start, (hv_addr)mapped->start + mapped->size_bytes};
    g_autoptr(GArray) modified = hv_proc_find_private_pages(getpid(), &whole);
    g_autoptr(GArray) unmodified = hv_extents_new();
    hv_extents_add(unmodified, whole.start, whole.end);
    hv_extents_subtract(unmodified, modified);
    g_ptr_array_set_size(mapped->evictable, 0);
    HV_EACH (const struct hv_extent, extent, unmodified) {
        uint64_t position = extent->start - whole.start;
        g_ptr_array_add(mapped->evictable,
                        hv_file_mapping_register(mapped->start + position,
                                                 extent->end - extent->start, mapped->fd,
                                                 mapped->offset + position));
    }
}

void hv_mapped_copy_free(struct hv_region *region)
{
    g_autofree struct hv_mapped_copy *mapped = g_steal_pointer(&region->mapped);
    if (!mapped)
        return;
    g_ptr_array_unref(mapped->evictable);
    munmap(mapped->start, mapped->size_bytes);
    region->local_copy = mapped->previous_copy;
}
