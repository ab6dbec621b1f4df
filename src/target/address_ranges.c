#include "target/address_ranges.h"

#include "base/binary_search.h"
#include "base/radix_sort.h"

void hv_extents_add(GArray *extents, hv_addr start, hv_addr end)
{
    struct hv_extent *last =
        extents->len ? &g_array_index(extents, struct hv_extent, extents->len - 1) : nullptr;
    if (last && start >= last->start && start <= last->end)
        last->end = MAX(last->end, end);
    else if (start < end)
        g_array_append_vals(extents, &(struct hv_extent){start, end}, 1);
}

/* `extent` starts no earlier than the last of the `count` in `sorted`. Returns their new count. */
HV_INLINE size_t append_sorted(struct hv_extent *sorted, size_t count, struct hv_extent extent)
{
    if (count && extent.start <= sorted[count - 1].end)
        sorted[count - 1].end = MAX(sorted[count - 1].end, extent.end);
    else if (extent.start < extent.end)
        sorted[count++] = extent;
    return count;
}

void hv_extents_merge(GArray *extents)
{
    if (hv_extents_are_disjoint(extents))
        return;
    struct hv_extent *items = (void *)extents->data;
    g_autofree uint64_t *scratch = g_malloc_n(extents->len, sizeof *items);
    hv_radix_sort((uint64_t *)items, scratch, extents->len, 2, UINT64_MAX);
    size_t merged_count = 0;
    for (size_t i = 0; i < extents->len; i++)
        merged_count = append_sorted(items, merged_count, items[i]);
    g_array_set_size(extents, merged_count);
}

/* In place: the result never overtakes the original extents, which are first moved to the end. */
void hv_extents_unite(GArray *extents, const GArray *other)
{
    if (!other->len)
        return;
    size_t count = extents->len, result_count = 0;
    struct hv_extent *result = (void *)g_array_set_size(extents, count + other->len)->data;
    const struct hv_extent *original = memmove(result + other->len, result, count * sizeof *result);
    const struct hv_extent *added = (const void *)other->data;
    for (size_t i = 0, j = 0; i < count || j < other->len;) {
        bool is_original_first =
            j == other->len || (i < count && original[i].start < added[j].start);
        result_count =
            append_sorted(result, result_count, is_original_first ? original[i++] : added[j++]);
    }
    g_array_set_size(extents, result_count);
}

/* One pass over both arrays. Each hole adds at most one extent. */
void hv_extents_subtract(GArray *extents, const GArray *holes)
{
    if (holes->len == 0)
        return;
    gsize count;
    g_autofree struct hv_extent *original = g_array_steal(extents, &count);
    struct hv_extent *result = (void *)g_array_set_size(extents, count + holes->len)->data;
    const struct hv_extent *hole = (const void *)holes->data, *holes_end = hole + holes->len;
    size_t result_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct hv_extent remainder = original[i];
        for (; hole < holes_end && hole->start < remainder.end; hole++) {
            if (remainder.start < hole->start)
                result[result_count++] = (struct hv_extent){remainder.start, hole->start};
            remainder.start = MAX(remainder.start, hole->end);
            if (hole->end > remainder.end)
                break; /* It can overlap the next extent too. */
        }
        if (remainder.start < remainder.end)
            result[result_count++] = remainder;
    }
    g_array_set_size(extents, result_count);
}

GArray *hv_extents_split(const GArray *extents, uint64_t max_bytes)
{
    GArray *chunks = hv_extents_new();
    HV_EACH (const struct hv_extent, extent, extents)
        for (struct hv_extent chunk = {.end = extent->start}; chunk.end < extent->end;) {
            chunk = (struct hv_extent){chunk.end, MIN(chunk.end + max_bytes, extent->end)};
            g_array_append_val(chunks, chunk);
        }
    return chunks;
}

uint64_t hv_extents_sum_bytes(const GArray *extents)
{
    uint64_t total_bytes = 0;
    HV_EACH (const struct hv_extent, extent, extents)
        total_bytes += extent->end - extent->start;
    return total_bytes;
}

uint64_t hv_extents_measure_overlap(const GArray *extents, struct hv_extent range)
{
    uint64_t total_bytes = 0;
    HV_FOR_EACH_OVERLAP (i, extents, range.start, range.end) {
        const struct hv_extent *extent = hv_extents_get(extents, i);
        total_bytes += MIN(extent->end, range.end) - MAX(extent->start, range.start);
    }
    return total_bytes;
}

bool hv_extents_are_disjoint(const GArray *items)
{
    hv_addr previous_end = 0;
    for (size_t i = 0; i < items->len; i++) {
        const struct hv_extent *extent = hv_extents_get(items, i);
        if (extent->start < previous_end || extent->end <= extent->start)
            return false;
        previous_end = extent->end;
    }
    return true;
}

size_t hv_extents_search(const GArray *items, hv_addr addr)
{
    size_t upper_bound = hv_find_upper_bound((GArray *)items, addr);
    return upper_bound - (upper_bound && hv_extents_get(items, upper_bound - 1)->end > addr);
}

bool hv_extents_contain(const GArray *items, hv_addr addr, uint64_t size_bytes)
{
    size_t index = hv_extents_search(items, addr);
    return index < items->len && hv_extents_get(items, index)->start <= addr &&
           size_bytes <= hv_extents_get(items, index)->end - addr;
}
