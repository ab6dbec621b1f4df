#include "base/file_mapping.h"

#include "base/memory_budget.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* With less than this for mapped pages, even a sequential pass would evict what it is reading. */
constexpr uint64_t MIN_MAPPED_BYTES = 16 << 20;
constexpr size_t EVICTION_BYTES = 8 << 20;
constexpr unsigned BUSY_POLL_MICROSECONDS = 500;
constexpr unsigned IDLE_POLL_MICROSECONDS = 20'000;
constexpr int64_t IDLE_TIMEOUT_MICROSECONDS = G_USEC_PER_SEC;

struct hv_file_mapping {
    uint8_t *start;
    size_t size_bytes;
    int fd;
    uint64_t offset;
};

static _Atomic uint64_t total_bytes;
static _Atomic int64_t next_check_time; /* In the past during an eviction. */

static GMutex lock;     /* Guards the following variables, and is held during an eviction. */
static GQueue mappings; /* The largest is first. */
/* Where the next range to drop from the page cache starts; nullptr for the first mapping. */
static GList *cursor;
static size_t cursor_offset;
static unsigned unmap_count;
static bool is_polling;

void hv_file_drop_cache(int fd, uint64_t offset, uint64_t size_bytes)
{
    sync_file_range(fd, (off_t)offset, (off_t)size_bytes, SYNC_FILE_RANGE_WRITE_AND_WAIT);
    posix_fadvise(fd, (off_t)offset, (off_t)size_bytes, POSIX_FADV_DONTNEED);
}

static bool fits_in_cache(const struct hv_memory_budget *budget, uint64_t size_bytes)
{
    return size_bytes <= budget->available_bytes / 4 * 3;
}

bool hv_file_mappings_fit_in_cache(uint64_t extra_bytes)
{
    struct hv_memory_budget budget = hv_budget_read();
    return fits_in_cache(&budget, total_bytes + extra_bytes);
}

static uint64_t get_file_share_bytes(struct hv_memory_budget budget)
{
    return budget.limit_bytes - MIN(budget.limit_bytes, budget.anonymous_bytes);
}

/* The resident set grows between two polls, so 100 percent leaves a margin. */
static bool exceeds_percentage(struct hv_memory_budget budget, unsigned percentage)
{
    uint64_t max_mapped_bytes = MAX(get_file_share_bytes(budget) / 6 * 5, MIN_MAPPED_BYTES);
    return budget.resident_bytes - budget.anonymous_bytes > max_mapped_bytes / 100 * percentage;
}

uint64_t hv_file_mappings_get_total_bytes(void)
{
    return total_bytes;
}

bool hv_file_mappings_exceed_budget(void)
{
    return total_bytes && total_bytes > get_file_share_bytes(hv_budget_read());
}

uint64_t hv_file_mappings_get_window_bytes(void)
{
    constexpr uint64_t MIN_WINDOW_BYTES = 4 << 20;
    return UINT64_C(1) << (g_bit_storage(MAX(hv_budget_read().limit_bytes / 8, MIN_WINDOW_BYTES)) -
                           1);
}

/* A cached page is cheap to map again, so entire mappings are unmapped. The larger ones have fewer
 * accesses per page, and go first. Periodically all do, or idle ones would stay resident. */
static void unmap_largest_mappings(void)
{
    constexpr unsigned REMAINING_PERCENTAGE = 75;
    constexpr unsigned FULL_UNMAP_INTERVAL = 16;
    bool unmaps_all = ++unmap_count % FULL_UNMAP_INTERVAL == 0;
    for (const GList *link = mappings.head;
         link && (unmaps_all || exceeds_percentage(hv_budget_read(), REMAINING_PERCENTAGE));
         link = link->next) {
        const struct hv_file_mapping *mapping = link->data;
        madvise(mapping->start, mapping->size_bytes, MADV_DONTNEED);
    }
}

/* Returns the size of the range. */
static size_t drop_next_range(void)
{
    cursor = cursor ?: mappings.head;
    const struct hv_file_mapping *mapping = cursor->data;
    size_t size_bytes = MIN(mapping->size_bytes - cursor_offset, EVICTION_BYTES);
    madvise(mapping->start + cursor_offset, size_bytes, MADV_DONTNEED);
    hv_file_drop_cache(mapping->fd, mapping->offset + cursor_offset, size_bytes);
    cursor_offset += size_bytes;
    if (cursor_offset == mapping->size_bytes) {
        cursor = cursor->next;
        cursor_offset = 0;
    }
    return size_bytes;
}

/* A dropped page must be read from the disk, so as few as possible are, in rotation. */
static void drop_excess_pages(void)
{
    for (uint64_t dropped_bytes = 0;
         dropped_bytes < total_bytes && exceeds_percentage(hv_budget_read(), 100);)
        dropped_bytes += drop_next_range();
}

/* Returns the size of the resident set before the eviction. */
static uint64_t enforce_limit_locked(void)
{
    struct hv_memory_budget budget = hv_budget_read();
    if (exceeds_percentage(budget, 100)) {
        next_check_time = 0;
        if (fits_in_cache(&budget, total_bytes))
            unmap_largest_mappings();
        else
            drop_excess_pages();
    }
    next_check_time = g_get_monotonic_time() + BUSY_POLL_MICROSECONDS;
    return budget.resident_bytes;
}

void hv_file_mappings_wait_for_eviction(void)
{
    if (!total_bytes || g_get_monotonic_time() < next_check_time)
        return;
    HV_LOCK(&lock);
    enforce_limit_locked();
}

static void *poll_resident_set(void *)
{
    uint64_t previous_bytes = 0;
    for (int64_t change_time = 0;;) {
        int64_t now = g_get_monotonic_time();
        g_usleep(change_time && now > change_time + IDLE_TIMEOUT_MICROSECONDS
                     ? IDLE_POLL_MICROSECONDS
                     : BUSY_POLL_MICROSECONDS);
        HV_LOCK(&lock);
        if (g_queue_is_empty(&mappings)) {
            is_polling = false;
            return nullptr;
        }
        uint64_t resident_bytes = enforce_limit_locked();
        if (resident_bytes != previous_bytes)
            change_time = now;
        previous_bytes = resident_bytes;
    }
}

/* The thread inherits a mask that leaves every signal to the caller's threads. If it cannot be
 * created, parallel loops still enforce the limit. */
static bool start_polling(void)
{
    sigset_t all_signals, saved_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &saved_mask);
    g_autoptr(GThread) thread =
        g_thread_try_new("heapvis-evict", poll_resident_set, nullptr, nullptr);
    pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
    return thread;
}

static int compare_sizes_descending(const void *left, const void *right, void *)
{
    const struct hv_file_mapping *a = left, *b = right;
    return HV_COMPARE(b->size_bytes, a->size_bytes);
}

struct hv_file_mapping *hv_file_mapping_register(void *start, size_t size_bytes, int fd,
                                                 uint64_t offset)
{
    struct hv_file_mapping *mapping = g_new(struct hv_file_mapping, 1);
    *mapping = (struct hv_file_mapping){start, size_bytes, fcntl(fd, F_DUPFD_CLOEXEC, 0), offset};
    HV_LOCK(&lock);
    g_queue_insert_sorted(&mappings, mapping, compare_sizes_descending, nullptr);
    total_bytes += size_bytes;
    if (!is_polling)
        is_polling = start_polling();
    return mapping;
}

void hv_file_mapping_unregister(struct hv_file_mapping *mapping)
{
    if (!mapping)
        return;
    HV_LOCK(&lock);
    if (cursor && cursor->data == mapping) {
        cursor = cursor->next;
        cursor_offset = 0;
    }
    g_queue_remove(&mappings, mapping);
    total_bytes -= mapping->size_bytes;
    hv_fd_release_(&mapping->fd);
    g_free(mapping);
}
