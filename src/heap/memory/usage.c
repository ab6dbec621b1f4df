#include "heap/memory/usage.h"

#include "heap/live_set.h"
#include "heap/memory/block_usage.h"
#include "heap/memory/foreign_allocations.h"
#include "target/process/process.h"
#include "target/process/residency.h"

void hv_memory_usage_free(struct hv_memory_usage *usage)
{
    if (!usage)
        return;
    g_array_unref(usage->megablocks);
    g_array_unref(usage->allocations);
    g_free(usage);
}

bool hv_heap_records_foreign_allocations(const struct hv_heap *heap)
{
    const struct hv_source *source = heap->program->source;
    return source->saved_allocations || hv_source_has_capability(source, HV_CAP_RUNTIME);
}

static void restore_usage(const struct hv_live *live, struct hv_memory_usage *usage)
{
    const struct hv_source *source = live->program->source;
    usage->totals = g_array_index(source->saved_memory_totals, struct hv_memory_totals, 0);
    g_array_append_vals(usage->megablocks, source->saved_megablocks->data,
                        source->saved_megablocks->len);
    HV_EACH (const struct hv_foreign_allocation, saved, source->saved_allocations)
        if (hv_live_get_id(live, saved->owner) != HV_NO_ID &&
            hv_live_get_id(live, saved->referrer) != HV_NO_ID)
            g_array_append_vals(usage->allocations, saved, 1);
}

/* The kernel's totals and its page flags are read at different times, and after a fork the flags
 * include zero pages. The totals are authoritative, so the most volatile rows give up any excess.
 */
static void remove_excess(struct hv_memory_totals *totals, uint64_t resident_bytes)
{
    static const enum hv_memory_row order[] = {
        HV_MEMORY_NURSERY,        HV_MEMORY_FREE,           HV_MEMORY_GARBAGE,
        HV_MEMORY_MALLOC,         HV_MEMORY_FOREIGN,        HV_MEMORY_PINNED_UNUSED,
        HV_MEMORY_COMPACT_UNUSED, HV_MEMORY_SEGMENT_UNUSED, HV_MEMORY_LIVE,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        uint64_t total_bytes = hv_memory_totals_sum_bytes(totals);
        if (total_bytes > resident_bytes)
            totals->bytes[order[i]] -= MIN(totals->bytes[order[i]], total_bytes - resident_bytes);
    }
}

/* Adds the rows that only the kernel knows, so that the rows add up to its resident set. */
static void add_kernel_rows(const struct hv_source *source, struct hv_memory_totals *totals)
{
    const struct hv_region *heap = source->memory->heap;
    uint64_t resident_bytes = 0, lazy_free_bytes = 0;
    HV_EACH (const struct hv_resident_mapping, mapping, source->residency->mappings) {
        resident_bytes += mapping->resident_bytes;
        totals->swapped_bytes += mapping->swapped_bytes;
        if (mapping->is_file)
            totals->bytes[HV_MEMORY_CODE] += mapping->resident_bytes;
        else if (mapping->range.start < heap->end && mapping->range.end > heap->start)
            lazy_free_bytes += mapping->lazy_free_bytes;
    }
    totals->bytes[HV_MEMORY_RETURNED] = MIN(lazy_free_bytes, totals->bytes[HV_MEMORY_FREE]);
    totals->bytes[HV_MEMORY_FREE] -= totals->bytes[HV_MEMORY_RETURNED];
    remove_excess(totals, resident_bytes);
    totals->bytes[HV_MEMORY_OTHER] = resident_bytes - hv_memory_totals_sum_bytes(totals);
    totals->known_rows = (1u << HV_MEMORY_ROW_COUNT) - 1;
    totals->is_resident = true;
}

static struct hv_memory_usage *create_usage(void)
{
    struct hv_memory_usage *usage = g_new0(struct hv_memory_usage, 1);
    usage->megablocks = g_array_new(false, true, sizeof(struct hv_megablock_usage));
    usage->allocations = g_array_new(false, false, sizeof(struct hv_foreign_allocation));
    return usage;
}

static struct hv_error *add_foreign_allocations(const struct hv_heap *heap,
                                                struct hv_memory_usage *usage)
{
    struct hv_source *source = heap->program->source;
    struct hv_malloc_heap *malloc_heap =
        hv_source_has_capability(source, HV_CAP_RUNTIME) ? hv_malloc_heap_open(source) : nullptr;
    if (!malloc_heap)
        return nullptr;
    g_autoptr(GArray) references = nullptr;
    struct hv_error *error = hv_find_foreign_references(heap, malloc_heap->anonymous, &references);
    if (!error)
        hv_foreign_allocations_find(heap->program, malloc_heap, references, usage);
    hv_malloc_heap_close(malloc_heap);
    return error;
}

static struct hv_error *measure_usage(const struct hv_heap *heap, struct hv_memory_usage *usage)
{
    struct hv_source *source = heap->program->source;
    if (hv_source_has_capability(source, HV_CAP_LIVE_TARGET) && !source->residency) {
        HV_AUTO(hv_error) exit_error = hv_process_check_alive(source->process);
        source->residency = exit_error ? nullptr : hv_residency_read(source->process->pid);
    }
    hv_block_usage_measure(heap->live, usage);
    HV_TRY(add_foreign_allocations(heap, usage));
    if (source->residency)
        add_kernel_rows(source, &usage->totals);
    return nullptr;
}

static struct hv_error *compute_usage(const struct hv_heap *heap)
{
    const struct hv_source *source = heap->program->source;
    HV_AUTO(hv_memory_usage) usage = create_usage();
    if (source->saved_memory_totals) {
        restore_usage(heap->live, usage);
    } else if (hv_source_has_capability(source, HV_CAP_GC_STATE) &&
               hv_source_has_capability(source, HV_CAP_FULL_HEAP)) {
        HV_TRY(measure_usage(heap, usage));
    } else {
        usage->totals.bytes[HV_MEMORY_LIVE] = hv_live_sum_heap_bytes(heap->live);
        usage->totals.known_rows = 1u << HV_MEMORY_LIVE;
    }
    usage->total_bytes = hv_memory_totals_sum_bytes(&usage->totals);
    heap->live->memory_usage = g_steal_pointer(&usage);
    return nullptr;
}

struct hv_error *hv_heap_get_memory_usage(const struct hv_heap *heap,
                                          const struct hv_memory_usage **out)
{
    if (!heap->live->memory_usage)
        HV_TRY(compute_usage(heap));
    *out = heap->live->memory_usage;
    return nullptr;
}

struct hv_error *hv_heap_get_foreign_allocations(const struct hv_heap *heap, const GArray **out)
{
    const struct hv_memory_usage *usage;
    HV_TRY(hv_heap_get_memory_usage(heap, &usage));
    *out = usage->allocations;
    return nullptr;
}
