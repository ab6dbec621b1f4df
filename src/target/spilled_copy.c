#include "target/spilled_copy.h"

#include "base/file_mapping.h"
#include "base/spill_file.h"
#include "target/capture.h"

#include <sys/mman.h>
#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* Selects AVX2 at run time, which is three times as fast. */
#endif

static uint64_t get_capacity_bytes(const struct hv_region *region)
{
    return region->end - region->start + region->growth_bytes;
}

/* The seed is random, so that a target's data cannot be chosen to collide. */
static uint64_t hash_page(const struct hv_spilled_copy *spill, const void *page)
{
    return XXH3_64bits_withSeed(page, HV_PAGE_BYTES, spill->seed) ^ spill->zero_page_hash;
}

static struct hv_error *create_spill(struct hv_region *region)
{
    uint64_t size_bytes = get_capacity_bytes(region);
    HV_AUTO_PAGES uint64_t *hashes =
        hv_pages_new(size_bytes / HV_PAGE_BYTES * sizeof *hashes, HV_PAGES_UNBUDGETED);
    if (!hashes || !hv_region_get_local_copy(region, region->start))
        return hv_pages_make_error(size_bytes, HV_COPY_PURPOSE);
    int fd;
    HV_TRY(hv_spill_file_open(size_bytes, &fd));
    struct hv_spilled_copy *spill = region->spill = g_new(struct hv_spilled_copy, 1);
    *spill =
        (struct hv_spilled_copy){fd, (uint64_t)g_random_int() << 32 | g_random_int(),
                                 .hashes = g_steal_pointer(&hashes), .allocated = hv_extents_new()};
    spill->zero_page_hash = hash_page(spill, (uint8_t[HV_PAGE_BYTES]){});
    return nullptr;
}

struct hv_error *hv_spilled_copy_allocate(struct hv_region *region, const GArray *extents)
{
    if (!region->spill)
        HV_TRY(create_spill(region));
    /* Rounding closes the gaps between megablocks, which would fragment the file. */
    g_autoptr(GArray) missing = hv_extents_new();
    HV_EACH (const struct hv_extent, extent, extents) {
        struct hv_extent rounded = hv_extent_round(*extent, HV_MEGABLOCK_BYTES);
        hv_extents_add(missing, MAX(rounded.start, region->start), MIN(rounded.end, region->end));
    }
    GArray *allocated = region->spill->allocated;
    hv_extents_subtract(missing, allocated);
    HV_EACH (const struct hv_extent, extent, missing)
        HV_TRY(hv_spill_file_allocate(region->spill->fd, extent->start - region->start,
                                      extent->end - extent->start));
    hv_extents_merge(g_array_append_vals(allocated, missing->data, missing->len));
    return nullptr;
}

void hv_spilled_copy_free(struct hv_spilled_copy *spill)
{
    if (!spill)
        return;
    hv_file_mapping_unregister(spill->mapping);
    close(spill->fd);
    hv_pages_free(spill->hashes);
    g_array_unref(spill->allocated);
    g_free(spill);
}

static uint64_t *get_stored_hash(const struct hv_region *region, hv_addr addr)
{
    return &region->spill->hashes[(addr - region->start) / HV_PAGE_BYTES];
}

bool hv_spilled_copy_has_page(const struct hv_region *region, hv_addr addr, const void *page)
{
    return *get_stored_hash(region, addr) == hash_page(region->spill, page);
}

/* Records the hash of `page`, and returns whether it differs from the previous one. */
static bool update_hash(struct hv_region *region, hv_addr addr, const void *page)
{
    uint64_t hash = hash_page(region->spill, page), *stored_hash = get_stored_hash(region, addr);
    if (hash == *stored_hash)
        return false;
    *stored_hash = hash;
    return true;
}

/* One write spans all the pages that differ, since gaps would fragment a new file. */
struct hv_error *hv_spilled_copy_store(struct hv_region *region, struct hv_extent range,
                                       const uint8_t *bytes)
{
    struct hv_extent changed = {range.end, range.start};
    for (hv_addr addr = range.start; addr < range.end; addr += HV_PAGE_BYTES)
        if (update_hash(region, addr, bytes + (addr - range.start)))
            changed = (struct hv_extent){MIN(changed.start, addr), addr + HV_PAGE_BYTES};
    if (changed.start >= changed.end)
        return nullptr;
    struct hv_error *error =
        hv_spill_file_write(region->spill->fd, changed.start - region->start,
                            bytes + (changed.start - range.start), changed.end - changed.start);
    /* After a failure, no contents may match the hashes. */
    for (hv_addr addr = changed.start; error && addr < changed.end; addr += HV_PAGE_BYTES)
        ++*get_stored_hash(region, addr);
    return error;
}

struct hv_error *hv_spilled_copy_map(struct hv_region *region)
{
    struct hv_spilled_copy *spill = region->spill;
    if (spill->mapping)
        return nullptr;
    g_autoptr(GArray) present = hv_region_list_present(region);
    HV_EACH (const struct hv_extent, extent, present)
        HV_TRY(hv_spilled_copy_store(region, *extent,
                                     hv_region_get_local_copy(region, extent->start)));
    uint64_t size_bytes = region->end - region->start;
    if (mmap(region->local_copy, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
             spill->fd, 0) == MAP_FAILED)
        return hv_pages_make_error(size_bytes, HV_COPY_PURPOSE);
    spill->mapping = hv_file_mapping_register(region->local_copy, size_bytes, spill->fd, 0);
    return nullptr;
}
