#include "target/malloc_heap.h"

#include "base/binary_search.h"
#include "base/limits.h"
#include "target/memory_copy.h"
#include "target/process/residency.h"
#include "target/process/strided_read.h"

/* A chunk starts with the size of the previous chunk, if that is free, and then its own size, whose
 * low bits are flags. */
constexpr uint64_t HEADER_BYTES = 16;
constexpr uint64_t MIN_CHUNK_BYTES = 32;
constexpr uint64_t PREV_INUSE = 1;
constexpr uint64_t IS_MMAPPED = 2;
constexpr uint64_t FLAG_MASK = 7;
/* In the first word of a mapped chunk: it has huge pages. */
constexpr uint64_t MMAP_HP = 1;
/* HEAP_MAX_SIZE: the size and alignment of each reservation of a thread's arena. */
constexpr uint64_t ARENA_HEAP_BYTES = 64 << 20;

/* A sequence of adjacent chunks, or one chunk with its own mapping. */
struct segment {
    struct hv_extent range;
    bool is_mapped_chunk;
};

/* Returns the two words at `addr`, a multiple of 16, until the next call; or nullptr. */
static const uint64_t *read_header(struct hv_malloc_heap *heap, hv_addr addr)
{
    struct hv_source *source = heap->source;
    hv_addr page_addr = addr - addr % HV_PAGE_BYTES;
    if (page_addr != heap->page_addr) {
        bool is_live = hv_source_has_capability(source, HV_CAP_LIVE_TARGET);
        heap->page_addr = page_addr;
        heap->page_words =
            is_live ? hv_memory_get_bytes(source->memory, page_addr, HV_PAGE_BYTES) : nullptr;
        if (!heap->page_words && (!is_live || heap->page_read_count++ < HV_MAX_MALLOC_PAGE_READS) &&
            hv_source_read(source, page_addr, heap->page_buffer, HV_PAGE_BYTES))
            heap->page_words = heap->page_buffer;
    }
    return heap->page_words ? heap->page_words + addr % HV_PAGE_BYTES / 8 : nullptr;
}

/* Returns the size in the word `size_word` of an arena's chunk at `addr`, or 0 if it is invalid. */
static uint64_t decode_chunk_size(uint64_t size_word, hv_addr addr, hv_addr arena_end)
{
    uint64_t size_bytes = size_word & ~FLAG_MASK;
    bool is_valid = !(size_word & IS_MMAPPED) && size_bytes % HEADER_BYTES == 0 &&
                    size_bytes >= MIN_CHUNK_BYTES && size_bytes <= arena_end - addr;
    return is_valid ? size_bytes : 0;
}

/* Whether a chain of valid chunks starts at `addr`. The first of an arena has no predecessor. */
static bool is_first_chunk(struct hv_malloc_heap *heap, hv_addr addr, hv_addr end)
{
    constexpr unsigned CHAIN_LENGTH = 16;
    uint64_t previous_bytes = 0;
    for (unsigned count = 0; count < CHAIN_LENGTH; count++, addr += previous_bytes) {
        if (addr == end)
            return count > 1;
        const uint64_t *header = read_header(heap, addr);
        if (!header || (!(header[1] & PREV_INUSE) && (!count || header[0] != previous_bytes)))
            return false;
        previous_bytes = decode_chunk_size(header[1], addr, end);
        if (!previous_bytes)
            return false;
    }
    return true;
}

/* Adds the chunks of `range`. What precedes the first depends on glibc's version and on how the
 * program was linked: the arena's state, thread-local storage, or the end of .bss. */
static bool add_arena(struct hv_malloc_heap *heap, struct hv_extent range, uint64_t max_offset)
{
    for (hv_addr addr = range.start; addr < range.end && addr - range.start < max_offset;
         addr += HEADER_BYTES) {
        if (is_first_chunk(heap, addr, range.end)) {
            g_array_append_vals(heap->segments, &(struct segment){{addr, range.end}}, 1);
            return true;
        }
    }
    return false;
}

/* The main arena is the brk area. A core does not say which mapping that is. */
static void add_main_arena(struct hv_malloc_heap *heap)
{
    constexpr uint64_t MAX_OFFSET = 256 << 10;
    const struct hv_residency *residency = heap->source->residency;
    g_autoptr(GArray) candidates = residency ? hv_extents_new() : g_array_ref(heap->anonymous);
    if (residency)
        HV_EACH (const struct hv_resident_mapping, mapping, residency->mappings)
            if (mapping->is_brk)
                hv_extents_add(candidates, mapping->range.start, mapping->range.end);
    HV_EACH (const struct hv_extent, candidate, candidates) {
        heap->is_glibc = add_arena(heap, *candidate, MAX_OFFSET);
        if (heap->is_glibc || residency)
            hv_extents_add(heap->extents, candidate->start, candidate->end);
        if (heap->is_glibc)
            return;
    }
}

/* A heap_info has the arena's address, the previous heap, the size in use and the size that is
 * writable. Returns the last of these, or 0 if there is no such heap at `addr`. */
static uint64_t add_thread_heap(struct hv_malloc_heap *heap, hv_addr addr, hv_addr end)
{
    const uint64_t *links = addr % ARENA_HEAP_BYTES ? nullptr : read_header(heap, addr);
    if (!links || !links[0] || links[0] % ARENA_HEAP_BYTES >= HV_PAGE_BYTES ||
        links[1] % ARENA_HEAP_BYTES)
        return 0;
    uint64_t used_bytes = links[2], writable_bytes = links[3];
    if (!used_bytes || (used_bytes | writable_bytes) % HV_PAGE_BYTES ||
        used_bytes > writable_bytes || writable_bytes > MIN(end - addr, ARENA_HEAP_BYTES))
        return 0;
    add_arena(heap, (struct hv_extent){addr + 2 * HEADER_BYTES, addr + used_bytes}, HV_PAGE_BYTES);
    return writable_bytes;
}

static uint64_t add_mapped_chunk(struct hv_malloc_heap *heap, hv_addr addr, hv_addr end)
{
    const uint64_t *header = read_header(heap, addr);
    if (!header || header[0] > MMAP_HP || (header[1] & FLAG_MASK) != IS_MMAPPED)
        return 0;
    /* The size is that of the mapping or, in glibc 2.43 (mmap_set_chunk), one header less. */
    uint64_t size_bytes = header[1] & ~FLAG_MASK;
    if (size_bytes % HV_PAGE_BYTES)
        size_bytes += HEADER_BYTES;
    if (!size_bytes || size_bytes % HV_PAGE_BYTES || size_bytes > end - addr)
        return 0;
    g_array_append_vals(heap->segments, &(struct segment){{addr, addr + size_bytes}, true}, 1);
    return size_bytes;
}

/* The first page from `addr` on that can have a header: one that has been written. */
static hv_addr skip_untouched_pages(const struct hv_residency *residency, hv_addr addr)
{
    if (!residency)
        return addr;
    size_t index = hv_extents_search(residency->pages, addr);
    return index < residency->pages->len ? MAX(addr, hv_extents_get(residency->pages, index)->start)
                                         : UINT64_MAX;
}

/* The kernel merges adjacent mappings, so a heap or a mapped chunk can start at any page. */
static void add_mapped_segments(struct hv_malloc_heap *heap, struct hv_extent range)
{
    /* Past this many pages without a header, the mapping is taken to be the program's own. */
    constexpr unsigned MAX_MISS_COUNT = 4096;
    unsigned miss_count = 0;
    for (hv_addr addr = range.start;
         miss_count < MAX_MISS_COUNT &&
         (addr = skip_untouched_pages(heap->source->residency, addr)) < range.end;) {
        uint64_t size_bytes =
            add_thread_heap(heap, addr, range.end) ?: add_mapped_chunk(heap, addr, range.end);
        hv_extents_add(heap->extents, addr, addr + size_bytes);
        miss_count = size_bytes ? 0 : miss_count + 1;
        addr += MAX(size_bytes, HV_PAGE_BYTES);
    }
}

struct hv_malloc_heap *hv_malloc_heap_open(struct hv_source *source)
{
    struct hv_malloc_heap *heap = g_new0(struct hv_malloc_heap, 1);
    heap->source = source;
    heap->anonymous = hv_extents_new();
    heap->extents = hv_extents_new();
    heap->segments = g_array_new(false, false, sizeof(struct segment));
    for (unsigned i = 0; i < source->memory->regions->len; i++) {
        const struct hv_region *region = source->memory->regions->pdata[i];
        if (region != source->memory->heap && hv_region_may_be_heap(region))
            hv_extents_add(heap->anonymous, region->start, region->end);
    }
    add_main_arena(heap);
    if (heap->is_glibc) {
        g_autoptr(GArray) remainder = g_array_copy(heap->anonymous);
        hv_extents_subtract(remainder, heap->extents);
        HV_EACH (const struct hv_extent, range, remainder)
            add_mapped_segments(heap, *range);
    }
    hv_extents_merge(heap->extents);
    g_array_sort(heap->segments, hv_compare_keys);
    return heap;
}

void hv_malloc_heap_close(struct hv_malloc_heap *heap)
{
    g_array_unref(heap->anonymous);
    g_array_unref(heap->extents);
    g_array_unref(heap->segments);
    g_free(heap);
}

/* Consecutive chunks of one size, as a leak leaves them. */
struct chunk_run {
    uint64_t chunk_bytes;
    size_t length;
    size_t next, count; /* The unused part of `headers`. */
    uint64_t headers[HV_MAX_STRIDED_ITEM_COUNT][HEADER_BYTES / 8];
};

/* Like read_header(), for the chunk at `addr` that follows one of `chunk_bytes`. In a running
 * process each large chunk would take a system call, so this predicts that the run continues for
 * its length again, and reads those headers at once. */
static const uint64_t *read_next_header(struct hv_malloc_heap *heap, struct chunk_run *run,
                                        hv_addr addr, uint64_t chunk_bytes)
{
    struct hv_source *source = heap->source;
    if (chunk_bytes != run->chunk_bytes)
        run->length = run->next = run->count = 0;
    run->chunk_bytes = chunk_bytes;
    run->length++;
    if (chunk_bytes < HV_PAGE_BYTES || !hv_source_has_capability(source, HV_CAP_LIVE_TARGET) ||
        hv_memory_get_bytes(source->memory, addr, HEADER_BYTES)) {
        run->next = run->count;
        return read_header(heap, addr);
    }
    if (run->next == run->count) {
        struct hv_strided_items items = {addr, chunk_bytes, HEADER_BYTES,
                                         MIN(run->length, HV_MAX_STRIDED_ITEM_COUNT)};
        run->next = 0;
        run->count = hv_process_read_strided(source->process, items, run->headers);
    }
    return run->count && heap->page_read_count++ < HV_MAX_MALLOC_PAGE_READS
               ? run->headers[run->next++]
               : read_header(heap, addr);
}

/* Whether a chunk is in use is in the header of the next. The last, "top", is free. */
static void visit_arena(struct hv_malloc_heap *heap, struct hv_extent range,
                        hv_malloc_chunk_fn *visit, void *data)
{
    struct chunk_run run = {};
    const uint64_t *header = read_header(heap, range.start);
    for (hv_addr addr = range.start, next; header; addr = next) {
        next = addr + decode_chunk_size(header[1], addr, range.end);
        if (next == addr)
            return;
        header = next < range.end ? read_next_header(heap, &run, next, next - addr) : nullptr;
        if (header || next == range.end)
            visit(data, (struct hv_extent){addr, next}, header && header[1] & PREV_INUSE);
    }
}

void hv_malloc_heap_visit_chunks(struct hv_malloc_heap *heap, hv_malloc_chunk_fn *visit, void *data)
{
    HV_EACH (const struct segment, segment, heap->segments) {
        if (segment->is_mapped_chunk)
            visit(data, segment->range, true);
        else
            visit_arena(heap, segment->range, visit, data);
    }
}

bool hv_malloc_heap_find_chunk(struct hv_malloc_heap *heap, hv_addr pointer, struct hv_extent *out)
{
    hv_addr addr = pointer - HEADER_BYTES;
    uint64_t size_word, next_size_word;
    if (!heap->is_glibc || addr % HEADER_BYTES ||
        !hv_extents_contain(heap->extents, addr, MIN_CHUNK_BYTES) ||
        !hv_source_read(heap->source, addr + 8, &size_word, sizeof size_word))
        return false;
    hv_addr end = hv_extents_get(heap->extents, hv_extents_search(heap->extents, addr))->end;
    *out = (struct hv_extent){addr, addr + decode_chunk_size(size_word, addr, end)};
    return out->end > addr && out->end < end &&
           hv_source_read(heap->source, out->end + 8, &next_size_word, sizeof next_size_word) &&
           next_size_word & PREV_INUSE && decode_chunk_size(next_size_word, out->end, end);
}
