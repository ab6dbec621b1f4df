/* Merges two sequences that are in address order: the references, and the allocator's chunks. */
#include "heap/memory/foreign_allocations.h"

#include "target/elf/call_sites.h"
#include "target/process/residency.h"

struct merge {
    struct hv_program *program;
    struct hv_malloc_heap *malloc_heap;
    struct hv_memory_usage *usage;
    const struct hv_foreign_reference *next, *end;
    hv_addr assigned_end;         /* Memory below this is not added to another allocation. */
    uint64_t in_malloc_bytes;     /* The part of `foreign` that is in the allocator's extents. */
    GHashTable *finalizer_names;  /* By function address. */
    GHashTable *counts_by_size;   /* Of the unreferenced chunks. */
    uint64_t run_size, run_count; /* The latest of those, which have one size. */
};

static const char *get_c_finalizer_name(struct merge *merge, hv_addr function)
{
    static const char *const free_aliases[] = {"cfree", "__libc_free", "__free", nullptr};
    const char *name = g_hash_table_lookup(merge->finalizer_names, (void *)function);
    if (name)
        return name;
    name = hv_find_function_name(merge->program->source->memory, merge->program->symbols, function);
    name = !name                                 ? HV_UNNAMED_FINALIZER
           : g_strv_contains(free_aliases, name) ? "free"
                                                 : hv_string_intern(name);
    g_hash_table_insert(merge->finalizer_names, (void *)function, (char *)name);
    return name;
}

/* Consumes the references up to `end`, which are into one allocation, and describes that. */
static struct hv_foreign_allocation consume_references(struct merge *merge,
                                                       const struct hv_foreign_reference *end)
{
    const struct hv_foreign_reference *owning = merge->next, *referring = nullptr;
    uint64_t slice_bytes = 0;
    for (; merge->next < end; merge->next++) {
        const struct hv_foreign_reference *reference = merge->next;
        slice_bytes += reference->slice_bytes;
        if (reference->kind > owning->kind)
            owning = reference;
        if (reference->referrer && (!referring || reference->kind > referring->kind))
            referring = reference;
    }
    return (struct hv_foreign_allocation){
        .owner = owning->owner,
        .referrer = referring ? referring->referrer : owning->owner,
        .slice_bytes = slice_bytes,
        .finalizer = owning->kind == HV_FOREIGN_C_FINALIZER
                         ? get_c_finalizer_name(merge, owning->c_finalizer)
                     : owning->kind == HV_FOREIGN_HASKELL_FINALIZER ? HV_HASKELL_FINALIZER
                                                                    : nullptr,
    };
}

static void assign_range(struct merge *merge, struct hv_foreign_allocation *allocation,
                         struct hv_extent range)
{
    range.start = MAX(range.start, merge->assigned_end);
    if (range.start >= range.end)
        return;
    merge->assigned_end = range.end;
    uint64_t resident_bytes = hv_residency_measure(merge->program->source->residency, range);
    allocation->size_bytes += range.end - range.start;
    allocation->resident_bytes += resident_bytes;
    merge->usage->totals.bytes[HV_MEMORY_FOREIGN] += resident_bytes;
    if (hv_extents_contain(merge->malloc_heap->extents, range.start, 1))
        merge->in_malloc_bytes += resident_bytes;
}

/* The argument of free() is the start of a chunk, even one that the traversal did not reach. */
static bool find_freed_chunk(struct merge *merge, const struct hv_foreign_reference *first,
                             struct hv_extent *out)
{
    for (const struct hv_foreign_reference *reference = first; reference < merge->next; reference++)
        if (reference->c_finalizer &&
            g_str_equal(get_c_finalizer_name(merge, reference->c_finalizer), "free"))
            return hv_malloc_heap_find_chunk(merge->malloc_heap, reference->addr, out);
    return false;
}

/* Consumes the references below `limit`, which are in no chunk that is known to be in use. Adjacent
 * ones with the same owner or address are one allocation. A Ptr alone proves none. */
static void add_unsized_allocations(struct merge *merge, hv_addr limit)
{
    while (merge->next < merge->end && merge->next->addr < limit) {
        const struct hv_foreign_reference *first = merge->next, *end = first + 1;
        bool has_foreign_ptr = first->kind != HV_FOREIGN_PTR;
        for (; end < merge->end && end->addr < limit &&
               (end->owner == end[-1].owner || end->addr == end[-1].addr);
             end++)
            has_foreign_ptr |= end->kind != HV_FOREIGN_PTR;
        struct hv_foreign_allocation allocation = consume_references(merge, end);
        struct hv_extent chunk;
        allocation.is_size_exact = find_freed_chunk(merge, first, &chunk);
        if (allocation.is_size_exact)
            assign_range(merge, &allocation, chunk);
        for (const struct hv_foreign_reference *slice = first; slice < end; slice++)
            assign_range(merge, &allocation,
                         (struct hv_extent){slice->addr, slice->addr + slice->slice_bytes});
        if (has_foreign_ptr)
            g_array_append_val(merge->usage->allocations, allocation);
    }
}

static void flush_size_run(struct merge *merge)
{
    struct hv_malloc_summary *summary = &merge->usage->totals.malloc_summary;
    void *key = GSIZE_TO_POINTER(merge->run_size);
    uint64_t count =
        GPOINTER_TO_SIZE(g_hash_table_lookup(merge->counts_by_size, key)) + merge->run_count;
    g_hash_table_insert(merge->counts_by_size, key, GSIZE_TO_POINTER(count));
    if (count * merge->run_size > summary->common_count * summary->common_size) {
        summary->common_size = merge->run_size;
        summary->common_count = count;
    }
    merge->run_count = 0;
}

static void count_unreferenced_chunk(struct merge *merge, uint64_t size_bytes)
{
    struct hv_malloc_summary *summary = &merge->usage->totals.malloc_summary;
    summary->used_count++;
    summary->used_bytes += size_bytes;
    if (size_bytes != merge->run_size)
        flush_size_run(merge);
    merge->run_size = size_bytes;
    merge->run_count++;
}

static void merge_chunk(void *data, struct hv_extent chunk, bool is_used)
{
    struct merge *merge = data;
    if (!is_used) {
        merge->usage->totals.malloc_summary.free_bytes +=
            hv_residency_measure(merge->program->source->residency, chunk);
        return;
    }
    add_unsized_allocations(merge, chunk.start);
    const struct hv_foreign_reference *end = merge->next;
    while (end < merge->end && end->addr < chunk.end)
        end++;
    if (end == merge->next) {
        count_unreferenced_chunk(merge, chunk.end - chunk.start);
        return;
    }
    struct hv_foreign_allocation allocation = consume_references(merge, end);
    allocation.is_size_exact = true;
    assign_range(merge, &allocation, chunk);
    g_array_append_val(merge->usage->allocations, allocation);
}

void hv_foreign_allocations_find(struct hv_program *program, struct hv_malloc_heap *malloc_heap,
                                 const GArray *references, struct hv_memory_usage *usage)
{
    g_autoptr(GHashTable) finalizer_names = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GHashTable) counts_by_size = g_hash_table_new(nullptr, nullptr);
    const struct hv_foreign_reference *first = (const void *)references->data;
    struct merge merge = {program,
                          malloc_heap,
                          usage,
                          first,
                          first ? first + references->len : nullptr,
                          .finalizer_names = finalizer_names,
                          .counts_by_size = counts_by_size};
    hv_malloc_heap_visit_chunks(malloc_heap, merge_chunk, &merge);
    add_unsized_allocations(&merge, UINT64_MAX);
    flush_size_run(&merge);

    uint64_t managed_bytes = 0;
    HV_EACH (const struct hv_extent, extent, malloc_heap->extents)
        managed_bytes += hv_residency_measure(program->source->residency, *extent);
    struct hv_memory_totals *totals = &usage->totals;
    totals->bytes[HV_MEMORY_MALLOC] = managed_bytes - MIN(merge.in_malloc_bytes, managed_bytes);
    totals->known_rows |= 1u << HV_MEMORY_FOREIGN | 1u << HV_MEMORY_MALLOC;
    totals->has_glibc_heap = malloc_heap->is_glibc;
}
