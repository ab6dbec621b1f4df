/* Allocation of the large arrays of a graph and its trees. */
#ifndef HV_ANALYSIS_GRAPH_GRAPH_ARRAY_H
#define HV_ANALYSIS_GRAPH_GRAPH_ARRAY_H

#include "base/page_allocator.h"
#include "base/parallel.h"

/** The purpose that out-of-memory errors name. */
#define HV_GRAPH_PURPOSE "the graph of the heap"

/** Stores a zeroed array in the pointer `*out`. Free it with hv_pages_free(). Page faults would be
 *  half the cost of filling it on one thread, so it is prefaulted in parallel if
 *  `prefault_thread_count` exceeds 1. */
[[nodiscard]] struct hv_error *hv_graph_allocate_array(size_t count, size_t item_bytes,
                                                       unsigned prefault_thread_count, void *out);

struct hv_graph_array {
    size_t item_bytes;
    void *out;
};

/** The same for several `arrays`, which end with a zeroed one. Their page faults overlap
 *  `serial_task`, unless that is nullptr. After a failure, the caller frees those that are set. */
[[nodiscard]] struct hv_error *hv_graph_allocate_arrays(size_t count,
                                                        const struct hv_graph_array *arrays,
                                                        unsigned prefault_thread_count,
                                                        const struct hv_task *serial_task);

/** A growable array for the workers of a pass, which cannot fail: an allocation failure is recorded
 *  for hv_graph_vector_check(). Zero-initialize it. */
struct hv_graph_vector {
    void *items;
    size_t count, capacity;
    size_t failed_bytes; /**< The size of an allocation that failed, or 0. */
};

/** Returns `vector` with a capacity of at least `min_capacity`, or with `failed_bytes` set. */
struct hv_graph_vector hv_graph_vector_grow(struct hv_graph_vector vector, size_t min_capacity,
                                            size_t item_bytes);

/** Makes room for `extra_count` more items. Returns false if out of memory. */
HV_INLINE bool hv_graph_vector_reserve(struct hv_graph_vector *vector, size_t extra_count,
                                       size_t item_bytes)
{
    if (G_LIKELY(vector->count + extra_count <= vector->capacity))
        return true;
    *vector = hv_graph_vector_grow(*vector, vector->count + extra_count, item_bytes);
    return !vector->failed_bytes;
}

/** Fails if any reservation has failed. */
[[nodiscard]] struct hv_error *hv_graph_vector_check(const struct hv_graph_vector *vector);

void hv_graph_vector_clear(struct hv_graph_vector *vector);

#endif
