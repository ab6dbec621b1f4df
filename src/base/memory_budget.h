/* How much memory this process may use: the limit from hv_set_max_memory(), or else what it holds
 * plus what is available.
 *
 * Anonymous memory cannot be reclaimed, so it gets only a share of the limit, which large
 * allocations reserve in advance. The rest is for the pages of mapped files. Thread-safe. */
#ifndef HV_BASE_MEMORY_BUDGET_H
#define HV_BASE_MEMORY_BUDGET_H

#include "base/base.h"

struct hv_memory_budget {
    uint64_t limit_bytes;
    uint64_t resident_bytes;  /**< The resident set of this process. */
    uint64_t anonymous_bytes; /**< The part of it that no file backs. */
    uint64_t available_bytes; /**< From hv_read_available_memory(). */
};

/** Takes a few microseconds: only the resident set is read on every call. */
struct hv_memory_budget hv_budget_read(void);

/** Reserves `size_bytes` of anonymous memory, unless fewer than `spare_bytes` would remain. */
[[nodiscard]] bool hv_budget_try_reserve(uint64_t size_bytes, uint64_t spare_bytes);
void hv_budget_release(uint64_t size_bytes);

#endif
