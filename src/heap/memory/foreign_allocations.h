/* Divides the C heap into the allocations that live closures refer to, and the rest. */
#ifndef HV_HEAP_MEMORY_FOREIGN_ALLOCATIONS_H
#define HV_HEAP_MEMORY_FOREIGN_ALLOCATIONS_H

#include "heap/memory/foreign_references.h"
#include "model/memory_usage.h"
#include "target/malloc_heap.h"

/** Sets `usage->allocations`, the rows `foreign` and `malloc`, and the totals' description of the
 *  allocator. `references` is from hv_find_foreign_references(). */
void hv_foreign_allocations_find(struct hv_program *program, struct hv_malloc_heap *malloc_heap,
                                 const GArray *references, struct hv_memory_usage *usage);

#endif
