#include "target/memory.h"

#include "base/limits.h"
#include "base/memory_budget.h"
#include "base/parallel.h"
#include "base/spill_file.h"
#include "target/mapped_copy.h"
#include "target/precopy.h"
#include "target/spilled_copy.h"

#include <sys/mman.h>
#include <sys/stat.h>

enum page_state : uint8_t { PAGE_ABSENT, PAGE_PRESENT, PAGE_CONSTANT_ONLY };

constexpr hv_addr USER_SPACE_END = UINT64_C(1) << 56;

void hv_region_free_local_copy(struct hv_region *region)
{
    hv_mapped_copy_free(region);
    g_clear_pointer(&region->staging, hv_staging_free);
    g_clear_pointer(&region->spill, hv_spilled_copy_free);
    g_clear_pointer(&region->local_copy, hv_pages_free);
    g_clear_pointer(&region->present, hv_pages_free);
    if (region->reserved)
        hv_budget_release(hv_extents_sum_bytes(region->reserved));
    g_clear_pointer(&region->reserved, g_array_unref);
}

static void free_region(void *data)
{
    struct hv_region *region = data;
    hv_region_free_local_copy(region);
    g_free(region->path);
    g_free(region);
}

struct hv_memory *hv_memory_new(hv_fetch_fn *fetch, void *fetch_data)
{
    struct hv_memory *memory = g_new0(struct hv_memory, 1);
    memory->arch = hv_arch_get_host();
    memory->target_page_bytes = hv_pages_get_host_size();
    memory->regions = g_ptr_array_new_with_free_func(free_region);
    memory->fetch = fetch;
    memory->fetch_data = fetch_data;
    g_mutex_init(&memory->lock);
    return memory;
}

void hv_memory_free(struct hv_memory *memory)
{
    if (!memory)
        return;
    g_ptr_array_unref(memory->regions);
    g_clear_pointer(&memory->contents, g_array_unref);
    g_mutex_clear(&memory->lock);
    g_free(memory);
}

/* Returns the index of the first region that ends after `addr`. */
static unsigned find_region_index(const struct hv_memory *memory, hv_addr addr)
{
    unsigned low = 0, high = memory->regions->len;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (((struct hv_region *)memory->regions->pdata[middle])->end <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct hv_region *find_next_region(const struct hv_memory *memory, hv_addr addr)
{
    unsigned index = find_region_index(memory, addr);
    return index < memory->regions->len ? memory->regions->pdata[index] : nullptr;
}

struct hv_region *hv_memory_find_region(const struct hv_memory *memory, hv_addr addr)
{
    if (hv_memory_is_in_heap(memory, addr))
        return memory->heap;
    struct hv_region *region = find_next_region(memory, addr);
    return region && region->start <= addr ? region : nullptr;
}

struct hv_error *hv_memory_add(struct hv_memory *memory, const struct hv_region *region,
                               struct hv_region **out)
{
    bool is_heap = region->flags & HV_REGION_HEAP;
    const struct hv_region *next = find_next_region(memory, region->start);
    if ((region->start | region->end) % HV_PAGE_BYTES || region->start >= region->end ||
        region->end > USER_SPACE_END || (next && next->start < region->end) ||
        (is_heap && memory->heap))
        return hv_error_new(
            HV_BAD_DATA, "the region 0x%" PRIx64 "-0x%" PRIx64 " is malformed or overlaps another",
            region->start, region->end);
    if (memory->regions->len >= HV_MAX_REGIONS)
        return hv_error_new(HV_LIMIT, "there are more than %u regions of memory", HV_MAX_REGIONS);
    if (is_heap && region->end - region->start > HV_MAX_HEAP_BYTES)
        return hv_error_new(HV_LIMIT,
                            "the heap is larger than the 1 TiB that GHC reserves by default");

    struct hv_region *copy = g_new0(struct hv_region, 1);
    memcpy(copy, region, offsetof(struct hv_region, local_copy));
    copy->path = g_strdup(region->path);
    g_ptr_array_insert(memory->regions, (int)find_region_index(memory, region->start), copy);
    if (is_heap)
        memory->heap = copy;
    if (out)
        *out = copy;
    return nullptr;
}

void hv_memory_remove(struct hv_memory *memory, struct hv_region *region)
{
    if (region == memory->heap)
        memory->heap = nullptr;
    memory->removed_immutable_count += region->is_immutable;
    g_ptr_array_remove_index(memory->regions, find_region_index(memory, region->start));
}

uint8_t *hv_region_get_local_copy(struct hv_region *region, hv_addr addr)
{
    if (!region->local_copy) {
        uint64_t size_bytes = region->end - region->start + region->growth_bytes;
        HV_AUTO_PAGES uint8_t *present =
            hv_pages_new(size_bytes / HV_PAGE_BYTES, HV_PAGES_UNBUDGETED);
        region->local_copy = present ? hv_pages_new(size_bytes, HV_PAGES_UNBUDGETED) : nullptr;
        if (!region->local_copy)
            return nullptr;
        g_atomic_pointer_set(&region->present, g_steal_pointer(&present));
    }
    return region->local_copy + (addr - region->start);
}

static size_t get_page_index(const struct hv_region *region, hv_addr addr)
{
    return (addr - region->start) / HV_PAGE_BYTES;
}

static void mark_pages(struct hv_region *region, hv_addr start, hv_addr end, enum page_state state)
{
    if (start >= end || !hv_region_get_local_copy(region, start))
        return;
    for (size_t page = get_page_index(region, start); page <= get_page_index(region, end - 1);
         page++)
        __atomic_store_n(&region->present[page], state, __ATOMIC_RELEASE);
}

void hv_region_mark_present(struct hv_region *region, hv_addr start, hv_addr end)
{
    mark_pages(region, start, end, PAGE_PRESENT);
}

void hv_region_mark_constant(struct hv_region *region, hv_addr start, hv_addr end)
{
    mark_pages(region, start, end, PAGE_CONSTANT_ONLY);
}

GArray *hv_region_list_present(const struct hv_region *region)
{
    GArray *extents = hv_extents_new();
    for (hv_addr addr = region->start; region->present && addr < region->end; addr += HV_PAGE_BYTES)
        if (region->present[get_page_index(region, addr)] != PAGE_ABSENT)
            hv_extents_add(extents, addr, addr + HV_PAGE_BYTES);
    return extents;
}

/* The kernel rounds a length up to a host page, which would discard the target pages after it. */
static bool is_host_page_multiple(size_t size_bytes)
{
    return size_bytes % hv_pages_get_host_size() == 0;
}

void hv_region_fill_zeros(struct hv_region *region, hv_addr start, hv_addr end)
{
    uint8_t *local_copy = start < end ? hv_region_get_local_copy(region, start) : nullptr;
    if (local_copy && is_host_page_multiple(end - start) &&
        madvise(local_copy, end - start, MADV_DONTNEED) == 0)
        hv_region_mark_present(region, start, end);
}

bool hv_region_map_file(struct hv_region *region, hv_addr start, hv_addr end, int fd,
                        uint64_t offset)
{
    struct stat file_status;
    uint8_t *local_copy = hv_region_get_local_copy(region, start);
    /* Accessing a page that is entirely past the end of the file would raise SIGBUS. */
    if (!local_copy || !is_host_page_multiple(end - start) || fstat(fd, &file_status) != 0 ||
        offset >= (uint64_t)file_status.st_size ||
        end - start - hv_pages_get_host_size() >= (uint64_t)file_status.st_size - offset)
        return false;
    if (mmap(local_copy, end - start, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fd, (off_t)offset) == MAP_FAILED)
        return false;
    hv_region_mark_present(region, start, end);
    return true;
}

/* Returns the address of the first absent page in the page-aligned range, or `end`. */
static hv_addr find_first_absent_page(const struct hv_region *region, hv_addr start, hv_addr end,
                                      bool is_constant)
{
    const uint8_t *present = __atomic_load_n(&region->present, __ATOMIC_ACQUIRE);
    for (; present && start < end; start += HV_PAGE_BYTES) {
        uint8_t state = __atomic_load_n(&present[get_page_index(region, start)], __ATOMIC_ACQUIRE);
        if (state == PAGE_ABSENT || (state == PAGE_CONSTANT_ONLY && !is_constant))
            break;
    }
    return start;
}

/* Fetches each run of absent pages. Returns false at the first that the source lacks. */
static bool fetch_pages(struct hv_memory *memory, struct hv_region *region, hv_addr start,
                        hv_addr end, bool is_constant)
{
    HV_LOCK(&memory->lock);
    while ((start = find_first_absent_page(region, start, end, is_constant)) < end) {
        hv_addr run_end = start + HV_PAGE_BYTES;
        while (run_end < end &&
               find_first_absent_page(region, run_end, run_end + 1, true) == run_end)
            run_end += HV_PAGE_BYTES;
        if (memory->fetch)
            memory->fetch(memory->fetch_data, region, start, run_end, is_constant);
        if (find_first_absent_page(region, start, run_end, is_constant) < run_end)
            return false;
    }
    return true;
}

static const void *get_bytes(struct hv_memory *memory, hv_addr addr, size_t size_bytes,
                             bool is_constant)
{
    struct hv_region *region = hv_memory_find_region(memory, addr);
    if (!region || size_bytes > region->end - addr)
        return nullptr;
    hv_addr start = addr - addr % HV_PAGE_BYTES;
    hv_addr end = ((addr + MAX(size_bytes, 1) - 1) | (HV_PAGE_BYTES - 1)) + 1;
    is_constant &= region != memory->heap;
    if (find_first_absent_page(region, start, end, is_constant) < end &&
        !fetch_pages(memory, region, start, end, is_constant))
        return nullptr;
    return region->local_copy + (addr - region->start);
}

const void *hv_memory_get_bytes(struct hv_memory *memory, hv_addr addr, size_t size_bytes)
{
    return get_bytes(memory, addr, size_bytes, false);
}

const void *hv_memory_get_constant_bytes(struct hv_memory *memory, hv_addr addr, size_t size_bytes)
{
    return get_bytes(memory, addr, size_bytes, true);
}

const void *hv_memory_get_buffer_bytes(struct hv_memory *memory, hv_addr addr, size_t size_bytes)
{
    if (size_bytes == 0)
        return "";
    if (memory->contents && !hv_extents_contain(memory->contents, addr, size_bytes))
        return nullptr;
    return hv_memory_get_bytes(memory, addr, size_bytes);
}

bool hv_memory_read_word(struct hv_memory *memory, hv_addr addr, uint64_t *out)
{
    const void *bytes = hv_memory_get_bytes(memory, addr, sizeof *out);
    if (bytes)
        memcpy(out, bytes, sizeof *out);
    return bytes;
}

const char *hv_memory_get_string(struct hv_memory *memory, hv_addr addr)
{
    size_t size_bytes = HV_PAGE_BYTES - addr % HV_PAGE_BYTES;
    for (;; size_bytes += HV_PAGE_BYTES) {
        const char *text = hv_memory_get_constant_bytes(memory, addr, size_bytes);
        if (!text || memchr(text, '\0', MIN(size_bytes, HV_MAX_NAME_BYTES + 1)))
            return text;
        if (size_bytes > HV_MAX_NAME_BYTES)
            return nullptr;
    }
}

void hv_memory_release_spills(struct hv_memory *memory)
{
    for (unsigned i = 0; i < memory->regions->len; i++) {
        struct hv_region *region = memory->regions->pdata[i];
        if (region->spill && region->spill->mapping) {
            hv_region_free_local_copy(region);
            memory->needs_precopy = true;
        }
    }
}

void hv_memory_invalidate(struct hv_memory *memory)
{
    hv_memory_release_spills(memory);
    for (unsigned i = 0; i < memory->regions->len; i++) {
        struct hv_region *region = memory->regions->pdata[i];
        if (region->present && !region->is_immutable)
            memset(region->present, PAGE_ABSENT, get_page_index(region, region->end));
    }
}

bool hv_region_reserve_memory(struct hv_region *region, const GArray *extents)
{
    g_autoptr(GArray) added = g_array_copy((GArray *)extents);
    hv_extents_merge(added);
    if (region->reserved)
        hv_extents_subtract(added, region->reserved);
    uint64_t size_bytes = hv_extents_sum_bytes(added);
    /* An analysis accesses its arrays less sequentially than the heap, so they have priority. */
    if (region->spill ||
        (size_bytes && !hv_budget_try_reserve(size_bytes, size_bytes / 2) &&
         (hv_spill_has_space(size_bytes) || !hv_budget_try_reserve(size_bytes, 0))))
        return false;
    if (!region->reserved)
        region->reserved = hv_extents_new();
    hv_extents_merge(g_array_append_vals(region->reserved, added->data, added->len));
    return true;
}

struct prefault_job {
    struct hv_region *region;
    GArray *chunks; /* Offset extents that cross no huge page boundary. */
    int64_t deadline_us;
};

static void prefault_chunk(void *data, unsigned, size_t index)
{
    const struct prefault_job *job = data;
    const struct hv_extent *chunk = &g_array_index(job->chunks, struct hv_extent, index);
    if (g_get_monotonic_time() < job->deadline_us)
        madvise(job->region->local_copy + chunk->start, chunk->end - chunk->start,
                MADV_POPULATE_WRITE);
}

/* Page faults dominate the cost of a copy. Huge pages reduce it, and are requested where at least
 * 7/8 of one will be filled. */
struct hv_error *hv_region_prefault(struct hv_region *region, const GArray *extents,
                                    unsigned worker_count, int64_t deadline_us)
{
    constexpr size_t HUGE_PAGE_THRESHOLD_BYTES = HV_HUGE_PAGE_BYTES / 8 * 7;
    uint64_t size_bytes = region->end - region->start;
    if (!hv_region_get_local_copy(region, region->start))
        return hv_pages_make_error(size_bytes, HV_COPY_PURPOSE);
    if (!hv_region_reserve_memory(region, extents)) {
        HV_TRY(hv_spilled_copy_allocate(region, extents));
        return hv_spilled_copy_map(region);
    }

    g_autoptr(GArray) chunks = hv_extents_new();
    g_autofree uint32_t *filled_bytes = g_new0(uint32_t, size_bytes / HV_HUGE_PAGE_BYTES + 1);
    HV_EACH (const struct hv_extent, extent, extents) {
        uint64_t end = MIN(extent->end, region->end) - region->start;
        struct hv_extent chunk = {.end =
                                      (extent->start - region->start) & -hv_pages_get_host_size()};
        while ((chunk.start = chunk.end) < end) {
            chunk.end = MIN(end, (chunk.start / HV_HUGE_PAGE_BYTES + 1) * HV_HUGE_PAGE_BYTES);
            filled_bytes[chunk.start / HV_HUGE_PAGE_BYTES] += chunk.end - chunk.start;
            g_array_append_val(chunks, chunk);
        }
    }
    for (size_t page = 0; page < size_bytes / HV_HUGE_PAGE_BYTES; page++)
        if (filled_bytes[page] >= HUGE_PAGE_THRESHOLD_BYTES)
            madvise(region->local_copy + page * HV_HUGE_PAGE_BYTES, HV_HUGE_PAGE_BYTES,
                    MADV_HUGEPAGE);
    hv_parallel_for(worker_count, chunks->len, prefault_chunk,
                    &(struct prefault_job){region, chunks, deadline_us});
    return nullptr;
}
