#include "target/memory_copy.h"

#include "base/limits.h"
#include "base/parallel.h"
#include "target/mapped_copy.h"
#include "target/precopy.h"

hv_addr hv_source_read_pages(struct hv_source *source, struct hv_region *region, hv_addr start,
                             hv_addr end)
{
    uint8_t *local_copy = hv_region_get_local_copy(region, start);
    size_t size_bytes =
        local_copy ? source->methods->read(source, start, local_copy, end - start) : 0;
    return start + size_bytes - size_bytes % HV_PAGE_BYTES;
}

struct hv_error *hv_source_prepare_copy(struct hv_source *source, struct hv_region *region,
                                        const GArray *extents, unsigned worker_count,
                                        int64_t deadline_us)
{
    if (region->mapped)
        return nullptr;
    if (!hv_region_reserve_memory(region, extents)) {
        if (source->process)
            return hv_precopy_write(source, region, extents, worker_count);
        uint64_t offset;
        int fd = source->methods->find_region_file(source, region, &offset);
        if (fd >= 0 && hv_mapped_copy_create(region, fd, offset))
            return nullptr;
    }
    return hv_region_prefault(region, extents, worker_count, deadline_us);
}

struct hv_error *hv_source_finish_copy(struct hv_source *source)
{
    const GPtrArray *regions = source->memory->regions;
    for (unsigned i = 0; i < regions->len; i++) {
        struct hv_region *region = regions->pdata[i];
        if (region->staging)
            HV_TRY(hv_precopy_commit(region));
        if (region->mapped)
            hv_mapped_copy_allow_eviction(region);
    }
    return nullptr;
}

struct hv_error *hv_source_make_missing_error(const struct hv_source *source, hv_addr addr)
{
    return hv_error_new(HV_FAULT, "%s lacks the heap's memory at 0x%" PRIx64, source->name, addr);
}

/* Adjacent megablocks share a page table, for whose lock two workers would contend. */
constexpr size_t CHUNKS_PER_BATCH = 2;

struct copy {
    struct hv_source *source;
    struct hv_region *region;
    GArray *chunks;
};

static struct hv_error *copy_chunk(void *data, unsigned, size_t index)
{
    const struct copy *copy = data;
    const struct hv_extent *chunk = hv_extents_get(copy->chunks, index);
    hv_addr read_end = hv_source_read_pages(copy->source, copy->region, chunk->start, chunk->end);
    hv_region_mark_present(copy->region, chunk->start, read_end);
    return read_end < chunk->end ? hv_source_make_missing_error(copy->source, read_end) : nullptr;
}

struct hv_error *hv_source_copy_region(struct hv_source *source, struct hv_region *region,
                                       const GArray *extents, unsigned worker_count)
{
    if (!hv_region_get_local_copy(region, region->start))
        return hv_pages_make_error(region->end - region->start, HV_COPY_PURPOSE);
    if (region->staging)
        return hv_precopy_stage_changes(source, region, extents, worker_count);
    g_autoptr(GArray) chunks = hv_extents_split(extents, HV_MEGABLOCK_BYTES);
    /* Starting a thread takes longer than copying a few pages. */
    worker_count = MIN(worker_count, 1 + hv_extents_sum_bytes(extents) / HV_MEGABLOCK_BYTES);
    return hv_parallel_run(
        &(struct hv_jobs){chunks->len, .data = &(struct copy){source, region, chunks}, worker_count,
                          .try_run = copy_chunk, .batch_size = CHUNKS_PER_BATCH});
}

struct hv_error *hv_source_copy_heap(struct hv_source *source, const GArray *extents,
                                     unsigned worker_count)
{
    struct hv_region *heap = source->memory->heap;
    if (heap->mapped)
        return nullptr;
    /* The region is replaced after the preparation if the heap outgrows it. */
    if (source->process && !heap->staging && !heap->reserved)
        source->memory->needs_precopy |= !hv_region_reserve_memory(heap, extents);
    if (source->memory->needs_precopy)
        return hv_error_new(HV_TORN, "its memory changed too much after the pre-copy");
    return hv_source_copy_region(source, heap, extents, worker_count);
}

bool hv_heap_search_add_region(struct hv_heap_search *search, const struct hv_source *source,
                               const struct hv_region *region)
{
    if (region->end <= search->start)
        return true;
    if (region->start == search->end && hv_region_may_be_heap(region)) {
        search->end = search->scanned_end = region->end;
        return true;
    }
    if (!(source->build.ways & HV_WAY_DEBUG) || region->path ||
        (source->process && region->start != search->scanned_end) ||
        (region->start | region->end) % HV_MEGABLOCK_BYTES ||
        region->end - search->start > HV_MAX_HEAP_BYTES)
        return false;
    search->scanned_end = region->end;
    if (hv_region_may_be_heap(region))
        search->end = region->end;
    return !(region->flags & ~HV_REGION_READ) || hv_region_may_be_heap(region);
}

struct hv_error *hv_source_set_heap_region(struct hv_source *source, hv_addr start)
{
    struct hv_memory *memory = source->memory;
    struct hv_heap_search search = {start, start, start};
    unsigned end_index = 0;
    while (end_index < memory->regions->len &&
           hv_heap_search_add_region(&search, source, memory->regions->pdata[end_index]))
        end_index++;
    while (end_index-- > 0) {
        struct hv_region *region = memory->regions->pdata[end_index];
        if (region->start >= start && region->start < search.end)
            hv_memory_remove(memory, region);
    }
    struct hv_region heap = {start, search.end, HV_REGION_READ | HV_REGION_WRITE | HV_REGION_HEAP};
    heap.end -= (heap.end - start) % HV_MEGABLOCK_BYTES;
    /* A running program's heap can grow between prefaulting the local copy and filling it. */
    if (source->process)
        heap.growth_bytes = (heap.end - start) / 4 + (uint64_t)64 * HV_MEGABLOCK_BYTES;
    return hv_memory_add(memory, &heap, nullptr);
}
