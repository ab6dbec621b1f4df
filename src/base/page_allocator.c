#include "base/page_allocator.h"

#include "base/available_memory.h"
#include "base/file_mapping.h"
#include "base/memory_budget.h"
#include "base/spill_file.h"
#include "base/text_format.h"

#include <stdckdint.h>
#include <sys/mman.h>

/* A smaller block is not worth a file, or the time to read the budget. */
constexpr size_t MIN_BUDGETED_BYTES = 256 << 10;

/* Stored immediately before the block that the caller receives, in anonymous memory. */
struct header {
    void *mapping;
    size_t mapping_bytes;
    size_t reserved_bytes;
    struct hv_file_mapping *spill_mapping; /* nullptr if the block is anonymous. */
};

/* Why this thread's last allocation could not be spilled, for hv_pages_make_error(). */
static GPrivate spill_error = G_PRIVATE_INIT((GDestroyNotify)hv_error_free);

static struct header *get_header(void *pages)
{
    return (struct header *)pages - 1;
}

static struct hv_error *spill_block(void *pages, size_t size_bytes)
{
    HV_AUTO_FD fd = -1;
    HV_TRY(hv_spill_file_open(size_bytes, &fd));
    HV_TRY(hv_spill_file_allocate(fd, 0, size_bytes));
    if (mmap(pages, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
        MAP_FAILED)
        return hv_error_errno("cannot map a spill file");
    get_header(pages)->spill_mapping = hv_file_mapping_register(pages, size_bytes, fd, 0);
    return nullptr;
}

/* An anonymous block keeps its memory while it is idle, whereas the mapped files share theirs
 * according to use. So once there are files, they get most of the limit. */
static uint64_t get_spare_bytes(void)
{
    return MIN(hv_file_mappings_get_total_bytes(), hv_budget_read().limit_bytes / 100 * 45);
}

void *hv_pages_new(size_t size_bytes, enum hv_pages_density density)
{
    size_t page_bytes = hv_pages_get_host_size();
    size_t alignment = size_bytes >= HV_HUGE_PAGE_BYTES ? HV_HUGE_PAGE_BYTES : page_bytes;
    size_t mapping_bytes;
    if (ckd_add(&mapping_bytes, size_bytes, alignment))
        return nullptr;
    uint8_t *mapping = mmap(nullptr, mapping_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return nullptr;
    uint8_t *pages = mapping + alignment - (uintptr_t)mapping % alignment;
    madvise(pages, size_bytes, density == HV_PAGES_DENSE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    *get_header(pages) = (struct header){mapping, mapping_bytes};
    if (density == HV_PAGES_UNBUDGETED || size_bytes < MIN_BUDGETED_BYTES)
        return pages;
    if (hv_budget_try_reserve(size_bytes, get_spare_bytes())) {
        get_header(pages)->reserved_bytes = size_bytes;
        return pages;
    }
    struct hv_error *error = spill_block(pages, (size_bytes + page_bytes - 1) & -page_bytes);
    g_private_replace(&spill_error, error);
    if (error)
        g_clear_pointer(&pages, hv_pages_free);
    return pages;
}

void hv_pages_free(void *pages)
{
    if (!pages)
        return;
    struct header header = *get_header(pages);
    hv_file_mapping_unregister(header.spill_mapping);
    munmap(header.mapping, header.mapping_bytes);
    hv_budget_release(header.reserved_bytes);
}

bool hv_pages_are_spilled(const void *pages)
{
    return get_header((void *)pages)->spill_mapping;
}

struct hv_error *hv_pages_make_error(size_t size_bytes, const char *purpose)
{
    g_autofree char *size = hv_format_bytes((int64_t)MIN(size_bytes, (size_t)INT64_MAX));
    struct hv_error *cause = g_private_get(&spill_error);
    g_private_set(&spill_error, nullptr);
    if (cause)
        return hv_error_prefix(cause, "too little memory for %s, which needs %s", purpose, size);
    return hv_error_new(HV_NO_MEMORY,
                        "too little memory for %s, which needs %s; free some or raise the limit, "
                        "or read a core of the program on a larger machine",
                        purpose, size);
}

struct hv_error *hv_pages_check_available(size_t size_bytes, const char *purpose)
{
    return size_bytes > hv_read_available_memory("/") ? hv_pages_make_error(size_bytes, purpose)
                                                      : nullptr;
}
