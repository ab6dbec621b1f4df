#include "ghc/rts/counters.h"

#include "ghc/rts/capability.h"
#include "target/memory_copy.h"

/* The start of `generation` in rts/storage/GC.h, which is the same in every release and way. */
struct generation {
    uint32_t number;
    hv_addr blocks;
    uint64_t block_count, word_count;
    hv_addr large_objects;
    uint64_t large_block_count, large_word_count, new_large_word_count;
    hv_addr compact_objects;
    uint64_t compact_block_count;
    hv_addr imported_compact_blocks;
    uint64_t imported_compact_block_count, max_block_count;
    hv_addr threads, weak_pointers, next;
    uint32_t collection_count;
};

/* From `weak_ptr_list_hd`, past the list's tail and two ints (rts/Capability.h). */
constexpr unsigned WEAK_POINTERS_TO_TOTAL_ALLOCATED = 24;

static bool read_generation(const struct hv_runtime *runtime, unsigned number,
                            struct generation *out)
{
    const GArray *addresses = runtime->generations;
    return hv_source_read(runtime->program->source, g_array_index(addresses, hv_addr, number), out,
                          sizeof *out) &&
           out->number == number &&
           out->next == g_array_index(addresses, hv_addr, MIN(number + 1, addresses->len - 1));
}

bool hv_generation_read_counts(const struct hv_runtime *runtime, unsigned number,
                               struct hv_generation_counts *out)
{
    struct generation generation;
    if (!read_generation(runtime, number, &generation))
        return false;
    *out = (struct hv_generation_counts){generation.block_count, generation.word_count,
                                         generation.large_block_count};
    return true;
}

static bool add_generations(const struct hv_runtime *runtime, struct hv_counters *counters)
{
    const GArray *addresses = runtime->generations;
    for (unsigned number = 0; number < addresses->len; number++) {
        struct generation generation;
        if (!read_generation(runtime, number, &generation))
            return false;
        /* Segments are counted by their blocks. `word_count` wraps around in 9.10.3, where
         * nonmovingPruneFreeSegmentList subtracts bytes from it. */
        bool has_segments = counters->is_nonmoving && number == addresses->len - 1;
        uint64_t block_count = generation.large_block_count + generation.compact_block_count +
                               (has_segments ? generation.block_count : 0);
        counters->oldest_small_bytes = has_segments ? 0 : generation.word_count * sizeof(uint64_t);
        counters->oldest_bytes = counters->oldest_small_bytes + block_count * HV_BLOCK_BYTES;
        counters->occupied_bytes += counters->oldest_bytes;
        counters->major_collection_count = generation.collection_count;
        counters->collection_count += generation.collection_count;
    }
    return true;
}

static bool add_allocation(const struct hv_runtime *runtime, struct hv_counters *counters)
{
    unsigned offset =
        runtime->program->layout.capability.weak_pointers + WEAK_POINTERS_TO_TOTAL_ALLOCATED;
    HV_EACH (const hv_addr, capability, runtime->capabilities) {
        uint64_t word_count;
        if (!hv_source_read(runtime->program->source, *capability + offset, &word_count,
                            sizeof word_count))
            return false;
        counters->allocated_bytes += word_count * sizeof(uint64_t);
    }
    return true;
}

enum hv_counters_status hv_counters_read(const struct hv_runtime *runtime, struct hv_counters *out)
{
    struct hv_counters counters = {.is_nonmoving = runtime->is_nonmoving};
    if (!add_generations(runtime, &counters) || !add_allocation(runtime, &counters))
        return HV_COUNTERS_MISSING;
    /* A collection that overlapped the read is either still in progress, or has been counted. */
    if (hv_runtime_is_collecting(runtime) ||
        hv_read_collection_count(runtime) != counters.collection_count)
        return HV_COUNTERS_COLLECTING;
    *out = counters;
    return HV_COUNTERS_VALID;
}

/* Minor collections after the major one can have promoted anything that was allocated meanwhile. */
uint64_t hv_counters_get_major_survivor_bytes(const struct hv_counters *before,
                                              const struct hv_counters *after)
{
    uint64_t allocated_bytes = after->allocated_bytes - before->allocated_bytes;
    return after->major_collection_count == before->major_collection_count
               ? 0
               : after->oldest_small_bytes - MIN(allocated_bytes, after->oldest_small_bytes);
}
