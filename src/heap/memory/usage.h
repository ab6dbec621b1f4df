/* Accounts for the memory of a captured heap's process. The result is computed on first use, and
 * the heap owns it. Both functions fail only if the heap's monitor cancels. */
#ifndef HV_HEAP_MEMORY_USAGE_H
#define HV_HEAP_MEMORY_USAGE_H

#include "heap/heap.h"
#include "model/memory_usage.h"

/** Every source gives a result; `totals.known_rows` says how much of it the source knows. */
[[nodiscard]] struct hv_error *hv_heap_get_memory_usage(const struct hv_heap *heap,
                                                        const struct hv_memory_usage **out);

/** The `allocations` of that result. Their `owner` and `referrer` are live in the full heap. */
[[nodiscard]] struct hv_error *hv_heap_get_foreign_allocations(const struct hv_heap *heap,
                                                               const GArray **out);

/** Whether the source can have any: it is a process, a core, or a full snapshot of one. */
bool hv_heap_records_foreign_allocations(const struct hv_heap *heap);

/** For the live set, which caches the result. */
void hv_memory_usage_free(struct hv_memory_usage *usage);
HV_DEFINE_AUTO(hv_memory_usage, hv_memory_usage_free)

#endif
