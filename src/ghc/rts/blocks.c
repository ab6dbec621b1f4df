#include "ghc/rts/blocks.h"

#include "ghc/rts/segments.h"
#include "target/memory_copy.h"

struct descriptor {
    hv_addr start, free, link, back, generation;
    uint16_t generation_number, destination, node, flags;
    uint32_t block_count, padding[3];
};

/* A megablock starts with a descriptor for each of its blocks. Those fill its first four blocks. */
constexpr size_t DESCRIPTOR_COUNT = HV_MEGABLOCK_BYTES / HV_BLOCK_BYTES;
constexpr size_t FIRST_BLOCK = DESCRIPTOR_COUNT * sizeof(struct descriptor) / HV_BLOCK_BYTES;

/* The `free` field of a group on the free list. */
constexpr hv_addr FREE_GROUP = UINT64_MAX;

static bool starts_with_descriptors(struct hv_source *source, hv_addr megablock)
{
    struct descriptor first;
    return hv_source_read(source, megablock + FIRST_BLOCK * sizeof first, &first, sizeof first) &&
           first.start == megablock + (hv_addr)FIRST_BLOCK * HV_BLOCK_BYTES && first.block_count;
}

static bool contains_megablocks(struct hv_source *source, const struct hv_region *region)
{
    /* The first megablocks can have been returned to the operating system. */
    constexpr uint64_t MAX_PROBE_COUNT = 64;
    if (!hv_region_may_be_heap(region) || region->start % HV_MEGABLOCK_BYTES)
        return false;
    uint64_t count = MIN((region->end - region->start) / HV_MEGABLOCK_BYTES, MAX_PROBE_COUNT);
    for (uint64_t index = 0; index < count; index++)
        if (starts_with_descriptors(source, region->start + index * HV_MEGABLOCK_BYTES))
            return true;
    return false;
}

struct hv_error *hv_blocks_find_heap(struct hv_source *source)
{
    const struct hv_memory *memory = source->memory;
    for (unsigned i = 0; i < memory->regions->len; i++) {
        const struct hv_region *region = memory->regions->pdata[i];
        if (region == memory->heap || !contains_megablocks(source, region))
            continue;
        if (memory->heap)
            return hv_error_new(
                HV_UNSUPPORTED,
                "the heap of %s is in several pieces, which heapvis cannot read: "
                "it has two runtimes, or one configured with --disable-large-address-space",
                source->name);
        HV_TRY(hv_source_set_heap_region(source, region->start));
    }
    if (memory->heap)
        return nullptr;
    return hv_error_new(HV_NOT_FOUND, "%s has no GHC heap: %s", source->name,
                        hv_source_has_capability(source, HV_CAP_LIVE_TARGET)
                            ? "its runtime has not started, or has shut down"
                            : "it was not dumped; see /proc/PID/coredump_filter");
}

typedef bool descriptor_fn(void *data, const struct descriptor *descriptor);

struct group_scan {
    descriptor_fn *visit;
    void *data;
    /* The block allocator can be in the middle of an operation. Then the blocks that it works on
     * have stale descriptors, and are passed one at a time. */
    bool is_in_collection;
};

/* The last descriptor of a free group in one megablock links to its first (setup_tail in
 * rts/sm/BlockAlloc.c). */
static bool has_tail(const struct descriptor *table, uint64_t index, hv_addr megablock)
{
    uint64_t tail_index = index + table[index].block_count - 1;
    return table[index].block_count >= DESCRIPTOR_COUNT - FIRST_BLOCK ||
           (!table[tail_index].block_count &&
            table[tail_index].link == megablock + index * sizeof *table);
}

/* Visits the descriptor of each group in use, until `visit` returns false. Returns false if any was
 * invalid. A free megablock can have a stale descriptor, so only the size of a group in use is
 * trusted. One that a -debug runtime has returned to the system cannot be read. */
static bool visit_groups(struct hv_source *source, hv_addr start, hv_addr end,
                         const struct group_scan *scan)
{
    hv_addr heap_end = source->memory->heap->end;
    bool is_valid = true;
    struct descriptor table[DESCRIPTOR_COUNT];
    for (hv_addr megablock = start, next; megablock < end; megablock = next) {
        next = megablock + HV_MEGABLOCK_BYTES;
        if (!hv_source_read(source, megablock, table, sizeof table)) {
            if (source->build.ways & HV_WAY_DEBUG)
                continue;
            return false;
        }
        for (uint64_t i = FIRST_BLOCK, step; i < DESCRIPTOR_COUNT; i += step) {
            const struct descriptor *group = &table[i];
            hv_addr group_end = group->start + (uint64_t)group->block_count * HV_BLOCK_BYTES;
            step = group->block_count;
            if (group->start != megablock + i * HV_BLOCK_BYTES || !group->block_count ||
                group_end > (i == FIRST_BLOCK ? heap_end : next)) {
                step = scan->is_in_collection && i > FIRST_BLOCK ? 1 : DESCRIPTOR_COUNT;
                is_valid &= scan->is_in_collection || i == FIRST_BLOCK;
            } else if (group->free == FREE_GROUP) {
                step = scan->is_in_collection && !has_tail(table, i, megablock) ? 1 : step;
            } else if (scan->visit(scan->data, group)) {
                next = MAX(next, ((group_end - 1) | (HV_MEGABLOCK_BYTES - 1)) + 1);
            } else {
                return is_valid;
            }
        }
    }
    return is_valid;
}

/* A segment has no fill pointer: the low byte of `free` is its size class. Any other group of
 * small objects with BF_NONMOVING is one of the runtime's lists, with a segment's stale flags. */
static void decode_nonmoving_group(struct hv_block_group *group,
                                   const struct descriptor *descriptor)
{
    if (hv_block_group_is_segment(group)) {
        group->used_bytes = HV_SEGMENT_BYTES;
        group->flags |= (uint32_t)(uint8_t)descriptor->free << HV_SIZE_CLASS_SHIFT;
    } else if (!(group->flags & (HV_BLOCK_LARGE | HV_BLOCK_COMPACT))) {
        group->flags = 0;
        group->generation = HV_NO_GENERATION;
    }
}

static bool add_group(void *groups, const struct descriptor *descriptor)
{
    struct hv_block_group group = {
        .start = descriptor->start,
        .used_bytes = MIN(descriptor->free - descriptor->start,
                          (uint64_t)descriptor->block_count * HV_BLOCK_BYTES),
        .block_count = descriptor->block_count,
        /* The runtime's own lists are in blocks of no generation, whose flags are stale. */
        .flags = descriptor->generation ? descriptor->flags : 0,
        .generation = descriptor->generation ? descriptor->generation_number : HV_NO_GENERATION,
    };
    if (group.flags & HV_BLOCK_NONMOVING)
        decode_nonmoving_group(&group, descriptor);
    g_array_append_val(groups, group);
    return true;
}

struct hv_error *hv_blocks_read(struct hv_source *source, hv_addr start, hv_addr end,
                                bool is_in_collection, GArray *groups)
{
    if (!visit_groups(source, start, end,
                      &(struct group_scan){add_group, groups, is_in_collection}))
        return hv_error_new(HV_TORN, "its block descriptors are missing or contradict each other");
    return nullptr;
}

GArray *hv_blocks_get_extents(const GArray *groups)
{
    GArray *extents = g_array_new(false, false, sizeof(struct hv_extent));
    HV_EACH (const struct hv_block_group, group, groups)
        hv_extents_add(extents, group->start, hv_block_group_get_end(group));
    return extents;
}

static bool is_nursery_block(const struct descriptor *descriptor, hv_addr addr)
{
    uint64_t index = addr % HV_MEGABLOCK_BYTES / sizeof *descriptor;
    return descriptor->start == (addr & -HV_MEGABLOCK_BYTES) + index * HV_BLOCK_BYTES &&
           index + descriptor->block_count <= DESCRIPTOR_COUNT && descriptor->free != FREE_GROUP &&
           descriptor->generation && descriptor->generation_number == 0 && !descriptor->flags;
}

/* Returns nullptr if `addr` is no readable descriptor. `batches` caches them by address. A batch is
 * small, since a nursery can have a few blocks in each of many megablocks. */
static const struct descriptor *read_descriptor(struct hv_source *source, GHashTable *batches,
                                                hv_addr addr)
{
    constexpr size_t BATCH_BYTES = 32 * sizeof(struct descriptor);
    if (!hv_memory_is_in_heap(source->memory, addr) ||
        addr % HV_MEGABLOCK_BYTES >= DESCRIPTOR_COUNT * sizeof(struct descriptor))
        return nullptr;
    hv_addr start = addr - addr % BATCH_BYTES;
    struct descriptor *batch = g_hash_table_lookup(batches, (void *)start);
    if (!batch) {
        batch = g_malloc(BATCH_BYTES);
        g_hash_table_insert(batches, (void *)start, batch);
        if (!hv_source_read(source, start, batch, BATCH_BYTES))
            return nullptr;
    }
    return &batch[(addr - start) / sizeof *batch];
}

void hv_blocks_add_nursery_tail(struct hv_source *source, hv_addr current, GArray *extents)
{
    g_autoptr(GHashTable) batches = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    const struct descriptor *block = read_descriptor(source, batches, current);
    /* A cyclic list contradicts its back links, unless it returns to `current`. */
    for (hv_addr previous = current, addr; block && (addr = block->link) != current;
         previous = addr) {
        block = read_descriptor(source, batches, addr);
        if (!block || block->back != previous || !is_nursery_block(block, addr))
            return;
        hv_extents_add(extents, block->start,
                       block->start + (uint64_t)block->block_count * HV_BLOCK_BYTES);
    }
}

struct generation_search {
    struct hv_source *source;
    hv_addr generation;
};

/* The descriptor of a block of no generation can contain stale data from a large object. */
static bool record_first_generation(void *data, const struct descriptor *descriptor)
{
    struct generation_search *search = data;
    uint32_t number;
    if (descriptor->generation_number == 0 &&
        hv_memory_find_region(search->source->memory, descriptor->generation) !=
            search->source->memory->heap &&
        hv_source_read(search->source, descriptor->generation, &number, sizeof number) &&
        number == 0)
        search->generation = descriptor->generation;
    return !search->generation;
}

hv_addr hv_blocks_find_first_generation(struct hv_source *source)
{
    struct generation_search search = {source};
    const struct hv_region *heap = source->memory->heap;
    visit_groups(source, heap->start, heap->end,
                 &(struct group_scan){record_first_generation, &search});
    return search.generation;
}

hv_addr hv_blocks_find_compact_owner(struct hv_source *source, const struct hv_block_group *group)
{
    uint64_t owner = 0; /* It follows the block's pointer to itself. */
    hv_memory_read_word(source->memory, group->start + 8, &owner);
    return owner;
}
