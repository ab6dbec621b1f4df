#include "heap/walk_check.h"

#include "ghc/rts/blocks.h"
#include "ghc/rts/layout_check.h"
#include "ghc/rts/segments.h"

/* What the block descriptors and the walk say about one generation. */
struct generation_usage {
    uint64_t large_block_count, small_block_count, small_bytes;
    /* Of the groups in which the walk reached a closure. */
    uint64_t live_large_block_count, live_full_group_count;
};

static void add_group_usage(const struct hv_live *live, const struct hv_block_group *group,
                            struct generation_usage *usage)
{
    /* The collector keeps a block with more free space in its workspace, and does not count it
     * (push_scanned_block in rts/sm/GCUtils.c). */
    constexpr uint64_t MAX_FULL_BLOCK_FREE_BYTES = 512;
    if (group->flags & HV_BLOCK_COMPACT)
        return;
    hv_addr end = hv_block_group_get_end(group);
    bool is_live = hv_live_count_range(live, group->start, end);
    if (group->flags & HV_BLOCK_LARGE) {
        usage->large_block_count += group->block_count;
        usage->live_large_block_count += is_live ? group->block_count : 0;
        return;
    }
    usage->small_block_count += group->block_count;
    usage->small_bytes += group->used_bytes;
    usage->live_full_group_count +=
        is_live && end - group->start - group->used_bytes <= MAX_FULL_BLOCK_FREE_BYTES;
}

/* The runtime's counts include garbage, and omit the collector's workspaces and spare blocks, so
 * they lie between what the walk reached and what the descriptors show. Each capability's workspace
 * can hold one full group. Generation 0 is skipped, since allocation changes it. */
static bool are_block_counts_consistent(const struct hv_layout_check *check,
                                        const struct hv_runtime *runtime,
                                        const struct hv_live *live)
{
    struct generation_usage usages[G_N_ELEMENTS(check->generations)] = {};
    HV_EACH (const struct hv_block_group, group, live->program->capture->groups)
        if (group->generation && group->generation < check->generation_count)
            add_group_usage(live, group, &usages[group->generation]);
    for (unsigned number = 1; number < check->generation_count; number++) {
        const struct hv_generation_counts *counts = &check->generations[number];
        const struct generation_usage *usage = &usages[number];
        if (usage->large_block_count < counts->large_block_count ||
            usage->live_large_block_count > counts->large_block_count ||
            usage->small_block_count < counts->small_block_count ||
            usage->small_bytes / sizeof(uint64_t) < counts->small_word_count ||
            usage->live_full_group_count > counts->small_block_count + runtime->capabilities->len)
            return false;
    }
    return true;
}

/* A collection copies closures back to back, so a copied TSO ends at the next header or at its
 * block's fill pointer. */
static bool is_thread_size_valid(struct hv_reader *reader, hv_addr tso)
{
    const struct hv_program *program = reader->program;
    const struct hv_block_group *group = hv_block_groups_find(program->capture->groups, tso);
    if (!group || !(group->flags & HV_BLOCK_EVACUATED) || hv_block_group_is_segment(group))
        return true;
    hv_addr end = tso + program->layout.tso.size, fill_pointer = group->start + group->used_bytes;
    if (end >= fill_pointer)
        return end == fill_pointer;
    uint64_t header;
    return !hv_memory_read_word(program->source->memory, end, &header) ||
           hv_reader_get_info(reader, header, end, 0);
}

static bool are_thread_sizes_valid(const struct hv_live *live)
{
    constexpr unsigned MAX_CHECKED_THREADS = 8;
    HV_AUTO(hv_reader) reader = hv_reader_new(live->program);
    unsigned checked_count = 0;
    HV_EACH (const struct hv_root, root, live->roots) {
        if (root->kind != HV_ROOT_THREAD)
            continue;
        if (!is_thread_size_valid(reader, root->addr))
            return false;
        if (++checked_count == MAX_CHECKED_THREADS)
            break;
    }
    return true;
}

struct hv_error *hv_live_check_layout(const struct hv_live *live, struct hv_runtime *runtime)
{
    struct hv_layout_check *check = runtime->layout_check;
    if (!check->generation_count)
        return nullptr;
    if (!are_block_counts_consistent(check, runtime, live))
        return hv_layout_check_report_mismatch(runtime, "block counts");
    if (!are_thread_sizes_valid(live))
        return hv_layout_check_report_mismatch(runtime, "threads");
    check->mismatch_count = 0;
    return nullptr;
}
