#include "base/memory_budget.h"

#include "base/available_memory.h"
#include "base/page_allocator.h"

#include <fcntl.h>
#include <heapvis/memory_limit.h>

constexpr int64_t AVAILABLE_MEMORY_LIFETIME_MICROSECONDS = 100'000;

static GMutex lock;
static uint64_t max_memory_bytes;
static uint64_t reserved_bytes;
/* The most anonymous memory that was seen beyond the reservations, mostly from malloc(). */
static uint64_t unreserved_bytes;
/* Anonymous plus available memory, which this process's own allocations do not change. */
static uint64_t capacity_bytes;
static int64_t capacity_expiry_time;

void hv_set_max_memory(uint64_t size_bytes)
{
    HV_LOCK(&lock);
    max_memory_bytes = size_bytes;
}

/* statm has the page counts "SIZE RESIDENT SHARED ...", where SHARED is the file-backed part. */
static struct hv_memory_budget read_resident_set(void)
{
    char text[128] = {}, *next = text;
    HV_AUTO_FD fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text - 1) < 0)
        return (struct hv_memory_budget){};
    uint64_t sizes[3];
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        sizes[i] = g_ascii_strtoull(next, &next, 10) * hv_pages_get_host_size();
    return (struct hv_memory_budget){.resident_bytes = sizes[1],
                                     .anonymous_bytes = sizes[1] - MIN(sizes[1], sizes[2])};
}

static struct hv_memory_budget read_budget_locked(void)
{
    struct hv_memory_budget budget = read_resident_set();
    int64_t now = g_get_monotonic_time();
    if (now >= capacity_expiry_time) {
        capacity_bytes = budget.anonymous_bytes + MIN(hv_read_available_memory("/"), INT64_MAX);
        capacity_expiry_time = now + AVAILABLE_MEMORY_LIFETIME_MICROSECONDS;
    }
    budget.available_bytes = capacity_bytes - MIN(capacity_bytes, budget.anonymous_bytes);
    budget.limit_bytes = max_memory_bytes ?: capacity_bytes;
    return budget;
}

struct hv_memory_budget hv_budget_read(void)
{
    HV_LOCK(&lock);
    return read_budget_locked();
}

bool hv_budget_try_reserve(uint64_t size_bytes, uint64_t spare_bytes)
{
    HV_LOCK(&lock);
    struct hv_memory_budget budget = read_budget_locked();
    /* A reservation can be untouched so far, and then hides as much unreserved memory. */
    uint64_t excess_bytes = budget.anonymous_bytes - MIN(budget.anonymous_bytes, reserved_bytes);
    unreserved_bytes = reserved_bytes ? MAX(unreserved_bytes, excess_bytes) : excess_bytes;
    uint64_t share_bytes = budget.limit_bytes / 3 * 2;
    uint64_t free_bytes = share_bytes - MIN(share_bytes, reserved_bytes + unreserved_bytes);
    if (size_bytes > free_bytes || spare_bytes > free_bytes - size_bytes)
        return false;
    reserved_bytes += size_bytes;
    return true;
}

void hv_budget_release(uint64_t size_bytes)
{
    HV_LOCK(&lock);
    reserved_bytes -= size_bytes;
}
