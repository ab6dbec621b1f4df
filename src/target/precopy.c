#include "target/precopy.h"

#include "base/file_mapping.h"
#include "base/limits.h"
#include "base/memory_budget.h"
#include "base/parallel.h"
#include "target/memory_copy.h"
#include "target/spilled_copy.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* A worker's buffer stays in its L2 cache between the read and the hash. */
constexpr size_t CHUNK_BYTES = 256 << 10;
/* Workers that read through the same page table would contend for its lock. */
constexpr size_t CHUNKS_PER_BATCH = HV_HUGE_PAGE_BYTES / CHUNK_BYTES;
constexpr size_t MIN_STAGING_BYTES = 4 << 20;
/* After this many stops with too many changes, the next one writes them to the file. */
constexpr unsigned MAX_OVERFLOW_COUNT = 2;
/* Write-back lags the writes by this much, so that the disk's queue is never empty. */
constexpr uint64_t WRITE_BACK_BYTES = 4 << 20;

struct hv_staging {
    GArray *extents;
    uint8_t *pages;
    hv_addr *addrs; /* Of each page. */
    size_t capacity;
    atomic_size_t count; /* It exceeds `capacity` after an overflow. */
    unsigned overflow_count;
};

struct scan {
    struct hv_source *source;
    struct hv_region *region;
    /* Processes the bytes that were read, which are all of `chunk` unless the rest is missing. */
    struct hv_error *(*process_chunk)(struct scan *scan, struct hv_extent chunk, size_t read_bytes,
                                      const uint8_t *bytes);
    bool drops_cache;
    _Atomic uint64_t window; /* The last one that write_behind() has seen. */
    GArray *chunks;
    uint8_t *buffers[HV_MAX_WORKERS];
};

static struct hv_error *scan_chunk(void *data, unsigned worker, size_t index)
{
    struct scan *scan = data;
    if (!scan->buffers[worker])
        scan->buffers[worker] = g_aligned_alloc(1, CHUNK_BYTES, HV_PAGE_BYTES);
    uint8_t *buffer = scan->buffers[worker];
    struct hv_extent chunk = *hv_extents_get(scan->chunks, index);
    size_t read_bytes =
        scan->source->methods->read(scan->source, chunk.start, buffer, chunk.end - chunk.start);
    return scan->process_chunk(scan, chunk, read_bytes & -HV_PAGE_BYTES, buffer);
}

static struct hv_error *scan_extents(struct scan *scan, const GArray *extents,
                                     unsigned worker_count)
{
    g_autoptr(GArray) chunks = scan->chunks = hv_extents_split(extents, CHUNK_BYTES);
    struct hv_error *error =
        hv_parallel_run(&(struct hv_jobs){chunks->len, .data = scan, worker_count,
                                          .try_run = scan_chunk, .batch_size = CHUNKS_PER_BATCH});
    for (unsigned i = 0; i < HV_MAX_WORKERS; i++)
        g_aligned_free(scan->buffers[i]);
    return error;
}

/* Once in each window: starts writing back all before `offset`, and drops the older windows. */
static void write_behind(struct scan *scan, uint64_t offset)
{
    uint64_t window = offset / WRITE_BACK_BYTES;
    if (window < 2 || atomic_exchange(&scan->window, window) >= window)
        return;
    int fd = scan->region->spill->fd;
    sync_file_range(fd, 0, (off_t)(window * WRITE_BACK_BYTES), SYNC_FILE_RANGE_WRITE);
    hv_file_drop_cache(fd, 0, (window - 1) * WRITE_BACK_BYTES);
}

static struct hv_error *write_chunk(struct scan *scan, struct hv_extent chunk, size_t read_bytes,
                                    const uint8_t *bytes)
{
    struct hv_region *region = scan->region;
    if (scan->drops_cache)
        write_behind(scan, chunk.start - region->start);
    return hv_spilled_copy_store(region, (struct hv_extent){chunk.start, chunk.start + read_bytes},
                                 bytes);
}

static struct hv_error *create_staging(struct hv_region *region, const GArray *extents)
{
    uint64_t size_bytes = MIN(hv_extents_sum_bytes(extents) / 4, hv_budget_read().limit_bytes / 3);
    size_t capacity = MAX(size_bytes, MIN_STAGING_BYTES) / HV_PAGE_BYTES;
    /* The pages are touched only as far as they are needed, and freed before any analysis. */
    uint8_t *pages = hv_pages_new(capacity * HV_PAGE_BYTES, HV_PAGES_UNBUDGETED);
    if (!pages)
        return hv_pages_make_error(capacity * HV_PAGE_BYTES, HV_COPY_PURPOSE);
    madvise(pages, capacity * HV_PAGE_BYTES, MADV_HUGEPAGE);
    madvise(pages, MIN_STAGING_BYTES, MADV_POPULATE_WRITE);
    struct hv_staging *staging = region->staging = g_new(struct hv_staging, 1);
    *staging = (struct hv_staging){hv_extents_new(), pages, g_new(hv_addr, capacity), capacity};
    return nullptr;
}

void hv_staging_free(struct hv_staging *staging)
{
    if (!staging)
        return;
    g_array_unref(staging->extents);
    hv_pages_free(staging->pages);
    g_free(staging->addrs);
    g_free(staging);
}

/* A gap at each megablock's descriptors would fragment the file, and split the disk's requests. */
static GArray *close_small_gaps(const GArray *extents)
{
    constexpr uint64_t MAX_GAP_BYTES = 64 << 10;
    GArray *joined = hv_extents_new();
    hv_addr previous_end = 0;
    HV_EACH (const struct hv_extent, extent, extents) {
        bool is_adjacent = previous_end && extent->start - previous_end <= MAX_GAP_BYTES;
        hv_extents_add(joined, is_adjacent ? previous_end : extent->start, extent->end);
        previous_end = extent->end;
    }
    return joined;
}

struct hv_error *hv_precopy_write(struct hv_source *source, struct hv_region *region,
                                  const GArray *extents, unsigned worker_count)
{
    if (!region->spill || region->spill->mapping)
        hv_region_free_local_copy(region);
    HV_TRY(hv_spilled_copy_allocate(region, extents));
    if (!region->staging)
        HV_TRY(create_staging(region, extents));
    bool drops_cache = !hv_file_mappings_fit_in_cache(hv_extents_sum_bytes(extents));
    g_autoptr(GArray) joined = close_small_gaps(extents);
    return scan_extents(&(struct scan){source, region, write_chunk, drops_cache}, joined,
                        worker_count);
}

static struct hv_error *stage_chunk(struct scan *scan, struct hv_extent chunk, size_t read_bytes,
                                    const uint8_t *bytes)
{
    struct hv_staging *staging = scan->region->staging;
    if (read_bytes < chunk.end - chunk.start)
        return hv_source_make_missing_error(scan->source, chunk.start + read_bytes);
    for (hv_addr addr = chunk.start; addr < chunk.end; addr += HV_PAGE_BYTES) {
        const uint8_t *page = bytes + (addr - chunk.start);
        if (hv_spilled_copy_has_page(scan->region, addr, page))
            continue;
        size_t index = staging->count++;
        if (index < staging->capacity) {
            staging->addrs[index] = addr;
            memcpy(staging->pages + index * HV_PAGE_BYTES, page, HV_PAGE_BYTES);
        } else if (staging->overflow_count < MAX_OVERFLOW_COUNT) {
            return hv_error_new(HV_TORN, "too much of its memory changed after the pre-copy");
        } else {
            return write_chunk(scan, (struct hv_extent){addr, chunk.end}, chunk.end - addr, page);
        }
    }
    return nullptr;
}

struct hv_error *hv_precopy_stage_changes(struct hv_source *source, struct hv_region *region,
                                          const GArray *extents, unsigned worker_count)
{
    struct hv_staging *staging = region->staging;
    staging->count = 0;
    g_array_append_vals(g_array_set_size(staging->extents, 0), extents->data, extents->len);
    bool drops_cache = staging->overflow_count >= MAX_OVERFLOW_COUNT &&
                       !hv_file_mappings_fit_in_cache(hv_extents_sum_bytes(extents));
    struct hv_error *error = scan_extents(&(struct scan){source, region, stage_chunk, drops_cache},
                                          extents, worker_count);
    if (error)
        g_array_set_size(staging->extents, 0);
    if (error && staging->count > staging->capacity) {
        staging->overflow_count++;
        source->memory->needs_precopy = true;
    }
    return error;
}

struct hv_error *hv_precopy_commit(struct hv_region *region)
{
    struct hv_staging *staging = region->staging;
    HV_TRY(hv_spilled_copy_allocate(region, staging->extents));
    size_t count = MIN(staging->count, staging->capacity);
    for (size_t start = 0, end; start < count; start = end) {
        struct hv_extent run = {staging->addrs[start], staging->addrs[start]};
        for (end = start; end < count && staging->addrs[end] == run.end; end++)
            run.end += HV_PAGE_BYTES;
        HV_TRY(hv_spilled_copy_store(region, run, staging->pages + start * HV_PAGE_BYTES));
    }
    HV_TRY(hv_spilled_copy_map(region));
    HV_EACH (const struct hv_extent, extent, staging->extents)
        hv_region_mark_present(region, extent->start, extent->end);
    g_clear_pointer(&region->staging, hv_staging_free);
    return nullptr;
}
