#include "analysis/graph/graph_array.h"

#include "base/file_mapping.h"

#include <sys/mman.h>

static constexpr size_t MIN_VECTOR_CAPACITY = 4096;

static void prefault_huge_page(void *huge_pages, unsigned, size_t index)
{
    madvise(((GPtrArray *)huge_pages)->pdata[index], HV_HUGE_PAGE_BYTES, MADV_POPULATE_WRITE);
}

struct hv_error *hv_graph_allocate_arrays(size_t count, const struct hv_graph_array *arrays,
                                          unsigned prefault_thread_count,
                                          const struct hv_task *serial_task)
{
    g_autoptr(GPtrArray) huge_pages = g_ptr_array_new();
    for (; arrays->out; arrays++) {
        char *items = hv_pages_new((count + 1) * arrays->item_bytes, HV_PAGES_DENSE);
        if (!items)
            return hv_pages_make_error(count * arrays->item_bytes, HV_GRAPH_PURPOSE);
        memcpy(arrays->out, &items, sizeof items);
        /* The zeros of a spilled array would be written to the disk, and then read back. */
        bool prefaults = prefault_thread_count > 1 &&
                         (!hv_pages_are_spilled(items) || hv_file_mappings_fit_in_cache(0));
        for (size_t i = 0; prefaults && i < count * arrays->item_bytes / HV_HUGE_PAGE_BYTES; i++)
            g_ptr_array_add(huge_pages, items + i * HV_HUGE_PAGE_BYTES);
    }
    return hv_parallel_run(&(struct hv_jobs){huge_pages->len, prefault_huge_page, huge_pages,
                                             MAX(prefault_thread_count, 1),
                                             .serial_task = serial_task});
}

struct hv_error *hv_graph_allocate_array(size_t count, size_t item_bytes,
                                         unsigned prefault_thread_count, void *out)
{
    return hv_graph_allocate_arrays(count, (const struct hv_graph_array[]){{item_bytes, out}, {}},
                                    prefault_thread_count, nullptr);
}

struct hv_graph_vector hv_graph_vector_grow(struct hv_graph_vector vector, size_t min_capacity,
                                            size_t item_bytes)
{
    size_t capacity = MAX(min_capacity, MAX(2 * vector.capacity, MIN_VECTOR_CAPACITY));
    void *items = hv_pages_new(capacity * item_bytes, HV_PAGES_DENSE);
    if (!items) {
        vector.failed_bytes = capacity * item_bytes;
        return vector;
    }
    if (vector.count)
        memcpy(items, vector.items, vector.count * item_bytes);
    hv_pages_free(vector.items);
    return (struct hv_graph_vector){items, vector.count, capacity, vector.failed_bytes};
}

struct hv_error *hv_graph_vector_check(const struct hv_graph_vector *vector)
{
    return vector->failed_bytes ? hv_pages_make_error(vector->failed_bytes, HV_GRAPH_PURPOSE)
                                : nullptr;
}

void hv_graph_vector_clear(struct hv_graph_vector *vector)
{
    hv_pages_free(vector->items);
    *vector = (struct hv_graph_vector){};
}
