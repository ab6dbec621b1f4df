#include "heap/memory/block_usage.h"

#include "ghc/rts/blocks.h"
#include "ghc/rts/segments.h"
#include "target/process/residency.h"

/* FIRST_BLOCK_OFF: a megablock in which a group starts begins with its block descriptors. */
constexpr uint64_t DESCRIPTOR_BYTES = 4 * HV_BLOCK_BYTES;

static uint64_t sum_live_bytes(const struct hv_live *live, const struct hv_block_group *group)
{
    hv_addr end = hv_block_group_get_end(group);
    return MIN(hv_live_sum_bytes(live, group->start, end), end - group->start);
}

/* The row of the part of a group that is not live. */
static enum hv_memory_row classify_unused_space(const struct hv_block_group *group,
                                                uint64_t live_bytes)
{
    if (group->generation == HV_NO_GENERATION)
        return HV_MEMORY_OTHER;
    if (group->flags & HV_BLOCK_COMPACT)
        return group->flags & HV_BLOCK_RETAINED ? HV_MEMORY_COMPACT_UNUSED : HV_MEMORY_GARBAGE;
    if (hv_block_group_is_segment(group))
        return HV_MEMORY_SEGMENT_UNUSED;
    if (group->flags & HV_BLOCK_PINNED)
        return live_bytes ? HV_MEMORY_PINNED_UNUSED : HV_MEMORY_GARBAGE;
    return group->generation == 0 && !(group->flags & (HV_BLOCK_EVACUATED | HV_BLOCK_LARGE))
               ? HV_MEMORY_NURSERY
               : HV_MEMORY_GARBAGE;
}

/* Every megablock starts as `free`, and each of its other uses is taken from that. */
struct megablock_map {
    const struct hv_residency *residency;
    hv_addr heap_start;
    struct hv_megablock_usage *megablocks;
};

static struct hv_megablock_usage *get_megablock(const struct megablock_map *map, hv_addr addr)
{
    return &map->megablocks[(addr - map->heap_start) / HV_MEGABLOCK_BYTES];
}

/* Removes `range`, which is within one megablock, from `free`, and returns its resident bytes. */
static uint32_t take_range(const struct megablock_map *map, struct hv_extent range)
{
    uint32_t *free_bytes = &get_megablock(map, range.start)->bytes[HV_MEMORY_FREE];
    uint32_t size_bytes = MIN(hv_residency_measure(map->residency, range), *free_bytes);
    *free_bytes -= size_bytes;
    return size_bytes;
}

/* A large array is resident only where it has been written, so `live_bytes` can be too many. */
static void add_group(const struct megablock_map *map, const struct hv_block_group *group,
                      uint64_t live_bytes)
{
    enum hv_memory_row row = classify_unused_space(group, live_bytes);
    hv_addr end = hv_block_group_get_end(group);
    for (struct hv_extent part = {.end = group->start}; part.end < end;) {
        part = (struct hv_extent){part.end, MIN((part.end | (HV_MEGABLOCK_BYTES - 1)) + 1, end)};
        uint32_t size_bytes = take_range(map, part), used_bytes = MIN(size_bytes, live_bytes);
        struct hv_megablock_usage *megablock = get_megablock(map, part.start);
        live_bytes -= used_bytes;
        megablock->bytes[HV_MEMORY_LIVE] += used_bytes;
        if (row < HV_MEGABLOCK_ROW_COUNT)
            megablock->bytes[row] += size_bytes - used_bytes;
    }
}

static void fill_megablocks(const struct hv_live *live, GArray *megablocks)
{
    g_array_set_size(megablocks, live->heap_bytes / HV_MEGABLOCK_BYTES);
    struct megablock_map map = {live->program->source->residency, live->heap_start,
                                (void *)megablocks->data};
    for (size_t i = 0; i < megablocks->len; i++) {
        hv_addr start = live->heap_start + i * HV_MEGABLOCK_BYTES;
        map.megablocks[i].bytes[HV_MEMORY_FREE] = hv_residency_measure(
            map.residency, (struct hv_extent){start, start + HV_MEGABLOCK_BYTES});
    }
    hv_addr previous_megablock = 0;
    HV_EACH (const struct hv_block_group, group, live->program->capture->groups) {
        hv_addr megablock = group->start - group->start % HV_MEGABLOCK_BYTES;
        if (megablock != previous_megablock)
            take_range(&map, (struct hv_extent){megablock, megablock + DESCRIPTOR_BYTES});
        previous_megablock = megablock;
        add_group(&map, group, sum_live_bytes(live, group));
    }
}

struct compact_region {
    uint64_t unused_bytes;
    hv_addr example;
};

static hv_addr find_compact_example(const struct hv_live *live)
{
    g_autoptr(GHashTable) regions = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    const struct compact_region *emptiest = nullptr;
    HV_EACH (const struct hv_block_group, group, live->program->capture->groups) {
        if (!(group->flags & HV_BLOCK_RETAINED))
            continue;
        void *owner = (void *)hv_blocks_find_compact_owner(live->program->source, group);
        struct compact_region *region = g_hash_table_lookup(regions, owner);
        if (!region) {
            region = g_new0(struct compact_region, 1);
            g_hash_table_insert(regions, owner, region);
        }
        hv_addr end = hv_block_group_get_end(group);
        region->unused_bytes += end - group->start - sum_live_bytes(live, group);
        struct hv_slice closures = hv_live_get_range(live, group->start, end);
        if (!region->example)
            hv_slice_next(&closures, &(uint32_t){}, &region->example);
        if (!emptiest || region->unused_bytes > emptiest->unused_bytes)
            emptiest = region;
    }
    return emptiest ? emptiest->example : 0;
}

uint64_t hv_live_measure_compact_unused(const struct hv_live *live)
{
    uint64_t unused_bytes = 0;
    HV_EACH (const struct hv_block_group, group, live->program->capture->groups)
        if (group->flags & HV_BLOCK_RETAINED)
            unused_bytes +=
                hv_block_group_get_end(group) - group->start - sum_live_bytes(live, group);
    return unused_bytes;
}

void hv_block_usage_measure(const struct hv_live *live, struct hv_memory_usage *usage)
{
    fill_megablocks(live, usage->megablocks);
    HV_EACH (const struct hv_megablock_usage, megablock, usage->megablocks)
        for (size_t row = 0; row < HV_MEGABLOCK_ROW_COUNT; row++)
            usage->totals.bytes[row] += megablock->bytes[row];
    usage->totals.compact_example = find_compact_example(live);
    usage->totals.known_rows |= (1u << HV_MEGABLOCK_ROW_COUNT) - 1;
}
