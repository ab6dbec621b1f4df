#include "analysis/report/detectors/memory.h"

#include "analysis/memory/foreign_groups.h"
#include "base/text_format.h"
#include "heap/memory/usage.h"

/* A runtime, its linker and C libraries reach these sizes without any leak. */
static constexpr uint64_t MIN_ROW_BYTES = 8'000'000;
static constexpr uint64_t MIN_MALLOC_BYTES = 32'000'000;
static constexpr uint64_t MIN_RETURNED_BYTES = 32'000'000;
/* With -F2, a copying collection needs up to 4 times the live data. */
static constexpr uint64_t MIN_RETURNED_FACTOR = 6;
/* Slices waste their buffers if they use at most 1/n of them. */
static constexpr uint64_t SPARSE_DIVISOR = 4;
/* So many allocations with one finalizer are a possible cause of growth in the rest of the C heap.
 */
static constexpr uint64_t MIN_SUSPECT_ALLOCATION_COUNT = 100;

/* The memory that the program's data occupies. The other rows depend on the runtime's flags and on
 * the past, and would hide a leak that followed a peak. */
static uint64_t sum_data_bytes(const struct hv_memory_usage *usage)
{
    const uint64_t *bytes = usage->totals.bytes;
    return usage->total_bytes - bytes[HV_MEMORY_NURSERY] - bytes[HV_MEMORY_FREE] -
           bytes[HV_MEMORY_RETURNED] - bytes[HV_MEMORY_CODE];
}

static bool is_dominant(const struct hv_detector_context *context,
                        const struct hv_memory_usage *usage, uint64_t size_bytes)
{
    return size_bytes >= MAX(MIN_ROW_BYTES, context->min_bytes) &&
           size_bytes > sum_data_bytes(usage) / 2;
}

static struct hv_suspect *add_row_suspect(struct hv_detector_context *context, const char *kind,
                                          uint64_t count, uint64_t size_bytes)
{
    struct hv_suspect suspect = {.kind = kind,
                                 .count = count,
                                 .bytes = size_bytes,
                                 .key = kind,
                                 .entry_count = HV_NO_NUMBER};
    g_array_append_val(context->suspects, suspect);
    return &g_array_index(context->suspects, struct hv_suspect, context->suspects->len - 1);
}

/* Foreign allocations */

/* Returns a referrer in the dominator group that owns the most, or 0. Each allocation weighs at
 * least 1, since its size can be unknown. */
static hv_addr find_main_referrer(const struct hv_spanning_tree *spanning,
                                  const GArray *allocations)
{
    g_autofree uint64_t *weights = g_new0(uint64_t, spanning->groups->len);
    uint64_t max_weight = 0;
    hv_addr referrer = 0;
    HV_EACH (const struct hv_foreign_allocation, allocation, allocations) {
        uint32_t index = hv_spanning_tree_find_heap_closure(spanning, allocation->referrer);
        uint32_t owner_index = hv_spanning_tree_find_heap_closure(spanning, allocation->owner);
        if (!index || !owner_index)
            continue;
        uint64_t *weight = &weights[spanning->group_ids[owner_index]];
        *weight += allocation->resident_bytes + 1;
        if (*weight > max_weight) {
            max_weight = *weight;
            referrer = allocation->referrer;
        }
    }
    return referrer;
}

struct foreign_totals {
    uint64_t count, size_bytes, slice_bytes;
    uint64_t unfinalized_count, unfinalized_bytes;
};

static struct foreign_totals sum_allocations(const GArray *allocations)
{
    struct foreign_totals totals = {allocations->len};
    HV_EACH (const struct hv_foreign_allocation, allocation, allocations) {
        totals.size_bytes += allocation->size_bytes;
        totals.slice_bytes += allocation->slice_bytes;
        totals.unfinalized_count += !allocation->finalizer;
        totals.unfinalized_bytes += allocation->finalizer ? 0 : allocation->size_bytes;
    }
    return totals;
}

static const char *summarize_foreign(const struct hv_detector_context *context,
                                     struct foreign_totals totals, bool has_sizes)
{
    g_autoptr(GString) text = g_string_new("Haskell values");
    if (totals.slice_bytes)
        g_string_append_printf(text, ", with %s of ByteStrings,",
                               hv_detector_format_bytes(context, totals.slice_bytes));
    g_autofree char *count = hv_format_quantity(totals.count, "C allocation");
    g_string_append_printf(text, " hold %s", count);
    if (totals.unfinalized_count)
        g_string_append_printf(text, " (%s with no finalizer)",
                               hv_detector_format_count(context, totals.unfinalized_count));
    g_string_append_printf(text, " of %s",
                           has_sizes ? hv_detector_format_bytes(context, totals.size_bytes)
                                     : "unknown size");
    return hv_detector_format(context, "%s", text->str);
}

static const char *advise_on_foreign(const struct hv_detector_context *context,
                                     struct foreign_totals totals)
{
    bool is_sparse = totals.slice_bytes && totals.slice_bytes <= totals.size_bytes / SPARSE_DIVISOR;
    const char *cure =
        is_sparse ? "A slice of a ByteString keeps its whole C buffer, such as a server's receive "
                    "buffer. Store it through Data.ByteString.copy."
        : totals.unfinalized_count == totals.count
            ? "Remove them from the holder on this path."
            : "A finalizer runs only once its ForeignPtr is unreachable. Remove them from the "
              "holder on this path, or call finalizeForeignPtr after the last use.";
    if (totals.unfinalized_bytes <= totals.size_bytes / 10)
        return cure;
    return hv_detector_format(context,
                              "%s The %s with no finalizer would leak even then: call free, or "
                              "create them with 'newForeignPtr finalizerFree'.",
                              cure, hv_detector_format_bytes(context, totals.unfinalized_bytes));
}

static void report_foreign(struct hv_detector_context *context, const struct hv_memory_usage *usage)
{
    hv_addr example = find_main_referrer(context->tree, usage->allocations);
    if (!example)
        return;
    struct foreign_totals totals = sum_allocations(usage->allocations);
    struct hv_suspect *suspect = hv_detector_add_suspect(context, "foreign", example, totals.count,
                                                         usage->totals.bytes[HV_MEMORY_FOREIGN]);
    suspect->summary = summarize_foreign(context, totals, usage->totals.has_glibc_heap);
    suspect->advice = advise_on_foreign(context, totals);
}

/* The rest of the C heap */

/* A finalizer other than free() can release far more than the allocation that it is given. */
static const char *describe_finalizers(const struct hv_detector_context *context,
                                       const struct hv_memory_usage *usage)
{
    g_autoptr(GArray) groups = hv_foreign_groups_new(usage->allocations);
    HV_EACH (const struct hv_foreign_group, group, groups)
        if (group->count >= MIN_SUSPECT_ALLOCATION_COUNT && group->finalizer &&
            !g_str_equal(group->finalizer, "free"))
            return hv_detector_format(
                context,
                "%s live ForeignPtrs are finalized by %s, and their C objects "
                "can own this memory. ",
                hv_detector_format_count(context, group->count), group->finalizer);
    return "";
}

static void report_malloc(struct hv_detector_context *context, const struct hv_memory_usage *usage,
                          uint64_t size_bytes)
{
    const struct hv_malloc_summary *chunks = &usage->totals.malloc_summary;
    struct hv_suspect *suspect = add_row_suspect(context, "malloc", chunks->used_count, size_bytes);
    const char *size = hv_detector_format_bytes(context, size_bytes);
    if (chunks->free_bytes > size_bytes / 2) {
        suspect->summary =
            hv_detector_format(context, "the C heap has %s, of which %s is freed but not released",
                               size, hv_detector_format_bytes(context, chunks->free_bytes));
        suspect->advice = "malloc keeps freed memory that lies below a chunk in use. Call "
                          "malloc_trim(0) after a peak. With many OS threads, also set "
                          "MALLOC_ARENA_MAX=2.";
        return;
    }
    if (!usage->totals.has_glibc_heap)
        suspect->summary = hv_detector_format(
            context, "%s is outside GHC's heap, under an allocator other than glibc's", size);
    else if (chunks->common_count * chunks->common_size > chunks->used_bytes / 2)
        suspect->summary = hv_detector_format(
            context, "the C heap has %s that no Haskell value refers to, mostly %s × %s", size,
            hv_detector_format_count(context, chunks->common_count),
            hv_detector_format_bytes(context, chunks->common_size));
    else
        suspect->summary =
            hv_detector_format(context, "the C heap has %s that no Haskell value refers to", size);
    suspect->advice = hv_detector_format(
        context,
        "%sLook for a malloc, newCString or C constructor with no matching free; heaptrack finds "
        "the call. If finalizers free it, call performMajorGC regularly: C memory triggers no "
        "collection.",
        describe_finalizers(context, usage));
}

/* Another allocator's memory is in `other`, and the sizes of its allocations are unknown. */
static void detect_c_heap(struct hv_detector_context *context, const struct hv_memory_usage *usage)
{
    const struct hv_memory_totals *totals = &usage->totals;
    uint64_t malloc_bytes = totals->bytes[HV_MEMORY_MALLOC] +
                            (totals->has_glibc_heap ? 0 : totals->bytes[HV_MEMORY_OTHER]);
    bool is_malloc_dominant =
        malloc_bytes >= MIN_MALLOC_BYTES && is_dominant(context, usage, malloc_bytes);
    if (is_malloc_dominant)
        report_malloc(context, usage, malloc_bytes);
    if (is_dominant(context, usage, totals->bytes[HV_MEMORY_FOREIGN]) ||
        (is_malloc_dominant && !totals->has_glibc_heap &&
         usage->allocations->len >= MIN_SUSPECT_ALLOCATION_COUNT))
        report_foreign(context, usage);
}

/* Compact regions */

static bool is_in_compact_region(const struct hv_spanning_tree *spanning, uint32_t index)
{
    const struct hv_live *live = spanning->scope->live;
    const struct hv_block_group *group = hv_block_groups_find(
        live->program->capture->groups, hv_live_get_addr(live, spanning->nodes[index].id));
    return group && group->flags & HV_BLOCK_COMPACT;
}

static void report_compact(struct hv_detector_context *context, const struct hv_memory_usage *usage)
{
    const struct hv_spanning_tree *spanning = context->tree;
    const uint32_t *parents = spanning->tree->parents;
    uint32_t index = hv_spanning_tree_find_heap_closure(spanning, usage->totals.compact_example);
    if (!index)
        return;
    while (parents[index] && is_in_compact_region(spanning, parents[index]))
        index = parents[index];
    uint64_t unused_bytes = usage->totals.bytes[HV_MEMORY_COMPACT_UNUSED];
    struct hv_suspect *suspect = hv_detector_add_suspect(
        context, "compact", hv_live_get_addr(spanning->scope->live, spanning->nodes[index].id), 1,
        unused_bytes);
    suspect->summary = hv_detector_format(
        context, "a value of %s keeps a compact region alive; regions have %s of dead data",
        hv_detector_format_bytes(context, spanning->weights[index]),
        hv_detector_format_bytes(context, unused_bytes));
    suspect->advice = "A pointer to any value in a compact region keeps the whole region. Copy the "
                      "value at the end of this path out of it, as with 'getCompact <$> compact "
                      "x', and keep the copy.";
}

/* Memory that the runtime no longer uses */

/* The runtime can release only a megablock in which no block is in use. */
static uint64_t sum_fragmented_bytes(const struct hv_memory_usage *usage)
{
    uint64_t size_bytes = 0;
    HV_EACH (const struct hv_megablock_usage, megablock, usage->megablocks)
        size_bytes += megablock->bytes[HV_MEMORY_LIVE] ? megablock->bytes[HV_MEMORY_FREE] : 0;
    return size_bytes;
}

static const char *advise_on_returned(const struct hv_detector_context *context,
                                      const struct hv_memory_usage *usage, uint64_t idle_bytes)
{
    /* -Fd came with GHC 9.2, whose runtime releases free blocks over several major collections. */
    constexpr unsigned FIRST_DECAY_VERSION = 902;
    if (sum_fragmented_bytes(usage) > idle_bytes / 2)
        return "The runtime releases only whole megablocks, and these each have a little live "
               "data. Pinned and large objects never move: keep long-lived bytes in a "
               "ShortByteString or a Text. 'heapvis memory -o map.svg' shows the megablocks.";
    const char *cause =
        usage->totals.bytes[HV_MEMORY_RETURNED] > idle_bytes / 2
            ? "The runtime has released it with MADV_FREE, and the kernel reclaims it only under "
              "memory pressure. Run with +RTS"
        : context->tree->scope->live->program->source->build.version >= FIRST_DECAY_VERSION
            ? "The runtime releases free blocks gradually, at major collections. Lower +RTS -Fd "
              "(the default is 4), remove any -H, and add"
            : "The runtime releases free blocks only at a major collection. Call performMajorGC "
              "after the peak, remove any +RTS -H, and add";
    return hv_detector_format(context,
                              "This is not a leak. %s --disable-delayed-os-memory-return so that "
                              "the resident set shrinks at once; -with-rtsopts builds it in.",
                              cause);
}

static void detect_returned(struct hv_detector_context *context,
                            const struct hv_memory_usage *usage)
{
    const uint64_t *bytes = usage->totals.bytes;
    uint64_t idle_bytes = bytes[HV_MEMORY_RETURNED] + bytes[HV_MEMORY_FREE], used_bytes = 0;
    for (enum hv_memory_row row = HV_MEMORY_LIVE; row < HV_MEMORY_FREE; row++)
        used_bytes += bytes[row];
    if (!usage->totals.is_resident || idle_bytes < MAX(MIN_RETURNED_BYTES, context->min_bytes) ||
        idle_bytes <= usage->total_bytes / 2 || idle_bytes / MIN_RETURNED_FACTOR < used_bytes)
        return;
    struct hv_suspect *suspect = add_row_suspect(context, "returned", 1, idle_bytes);
    suspect->summary =
        hv_detector_format(context, "only %s is live, but an earlier peak has left %s resident",
                           hv_detector_format_bytes(context, bytes[HV_MEMORY_LIVE]),
                           hv_detector_format_bytes(context, idle_bytes));
    suspect->advice = advise_on_returned(context, usage, idle_bytes);
}

struct hv_error *hv_detect_memory_rows(struct hv_detector_context *context)
{
    const struct hv_scope *scope = context->tree->scope;
    if (!scope->live->is_full_heap)
        return nullptr;
    const struct hv_memory_usage *usage;
    HV_TRY(hv_heap_get_memory_usage(scope->heap, &usage));
    detect_c_heap(context, usage);
    if (is_dominant(context, usage, usage->totals.bytes[HV_MEMORY_COMPACT_UNUSED]))
        report_compact(context, usage);
    detect_returned(context, usage);
    return nullptr;
}
