/* Large arrays from mmap(): zeroed, resident only where touched, and with allocation failure
 * reported to the caller where GLib would abort.
 *
 * Everything whose size is proportional to the heap comes from here. A block that does not fit in
 * the memory budget (base/memory_budget.h) is a mapping of a spill file. Sequential access to that
 * is cheap and random access is not, so allocate randomly accessed arrays first. */
#ifndef HV_BASE_PAGE_ALLOCATOR_H
#define HV_BASE_PAGE_ALLOCATOR_H

#include "base/base.h"

constexpr size_t HV_HUGE_PAGE_BYTES = 2 << 20;

/** The host's page size in bytes: the unit of mmap(), madvise() and the files in /proc. */
static inline size_t hv_pages_get_host_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

enum hv_pages_density {
    HV_PAGES_SPARSE,     /**< Few pages will be touched. */
    HV_PAGES_DENSE,      /**< Most pages will be touched, so huge pages are requested. */
    HV_PAGES_UNBUDGETED, /**< Sparse and never spilled: the caller accounts for what it touches. */
};

/** Returns nullptr if out of memory and disk space. A block of HV_HUGE_PAGE_BYTES or more is
 * aligned to that. */
void *hv_pages_new(size_t size_bytes, enum hv_pages_density density);
void hv_pages_free(void *pages);

bool hv_pages_are_spilled(const void *pages);

/** Declares a pointer from hv_pages_new() that is freed when it goes out of scope. */
#define HV_AUTO_PAGES __attribute__((cleanup(hv_pages_release_)))
static inline void hv_pages_release_(void *variable)
{
    hv_pages_free(*(void **)variable);
}

/** The error for a failed allocation of `size_bytes`. `purpose` is a noun phrase. */
[[nodiscard]] HV_NON_NULL struct hv_error *hv_pages_make_error(size_t size_bytes,
                                                               const char *purpose);

/** For memory from malloc(), which cannot be spilled. Fails if `size_bytes` more could trigger the
 * OOM killer of the machine or of this process's control group, which might select the target. */
[[nodiscard]] struct hv_error *hv_pages_check_available(size_t size_bytes, const char *purpose);

#endif
