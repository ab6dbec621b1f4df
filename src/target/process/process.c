#include "target/process/process.h"

#include "target/address_ranges.h"
#include "target/memory_copy.h"
#include "target/process/procfs.h"
#include "target/process/residency.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* Small reads fill caches that outlive a pause, so only the chunks of a heap copy can fail. */
static bool is_copy_invalid(const struct hv_process *process, hv_addr addr, size_t size_bytes)
{
    const struct hv_copy_guard *guard = &process->copy_guard;
    return guard->is_invalid && size_bytes >= HV_MEGABLOCK_BYTES / 4 &&
           hv_memory_is_in_heap(process->source.memory, addr) &&
           guard->is_invalid(guard->user_data);
}

static ssize_t read_once(const struct hv_process *process, hv_addr addr, void *buffer,
                         size_t size_bytes)
{
    /* Keeps the reads of a running target in order on AArch64. */
    atomic_thread_fence(memory_order_acquire);
    if (process->memory_fd >= 0)
        return pread(process->memory_fd, buffer, size_bytes, (off_t)addr);
    struct iovec local = {buffer, size_bytes}, remote = {(void *)addr, size_bytes};
    ssize_t count = process_vm_readv(process->live_tid, &local, 1, &remote, 1, 0);
    if (count >= 0 || errno != ESRCH)
        return count;
    return process_vm_readv(hv_proc_find_live_thread(process->pid), &local, 1, &remote, 1, 0);
}

static size_t read_memory(struct hv_source *source, hv_addr addr, void *buffer, size_t size_bytes)
{
    const struct hv_process *process = source->process;
    if (is_copy_invalid(process, addr, size_bytes))
        return 0;
    size_t read_bytes = 0;
    while (read_bytes < size_bytes &&
           !(process->pause && g_get_monotonic_time() > process->deadline)) {
        ssize_t count = read_once(process, addr + read_bytes, (char *)buffer + read_bytes,
                                  size_bytes - read_bytes);
        if (count <= 0)
            break;
        read_bytes += count;
    }
    return read_bytes;
}

/* The file can have been deleted or replaced since it was mapped, or be in a container. */
static int open_file(struct hv_source *source, const struct hv_region *region)
{
    if (!region->path)
        return -1;
    int pid = hv_proc_find_live_thread(source->process->pid);
    g_autofree char *executable_path = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *rooted_path = g_strdup_printf("/proc/%d/root%s", pid, region->path);
    g_autofree char *map_file_path =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, region->start, region->end);
    const char *const paths[] = {executable_path, rooted_path, region->path, map_file_path};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        struct stat file_status;
        if (stat(paths[i], &file_status) != 0 || !S_ISREG(file_status.st_mode) ||
            (file_status.st_ino != region->inode && paths[i] != map_file_path))
            continue;
        int fd = open(paths[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd >= 0)
            return fd;
    }
    return -1;
}

/* Maps code and constants from their file, which is faster and survives the process's exit. */
static bool map_from_file(struct hv_source *source, struct hv_region *region)
{
    if (!region->path || region->flags & (HV_REGION_WRITE | HV_REGION_SHARED))
        return false;
    g_autoptr(GArray) modified_pages = hv_proc_find_private_pages(source->process->pid, region);
    HV_AUTO_FD fd = modified_pages->len ? -1 : open_file(source, region);
    region->is_immutable =
        fd >= 0 && hv_region_map_file(region, region->start, region->end, fd, region->offset);
    return region->is_immutable;
}

static void fetch_pages(void *data, struct hv_region *region, hv_addr start, hv_addr end,
                        bool is_constant)
{
    struct hv_source *source = data;
    if (!(region->flags & HV_REGION_READ) || (!region->local_copy && map_from_file(source, region)))
        return;
    if (source->process->pause || !(region->flags & HV_REGION_WRITE))
        hv_region_mark_present(region, start, hv_source_read_pages(source, region, start, end));
    else if (is_constant)
        hv_region_mark_constant(region, start, hv_source_read_pages(source, region, start, end));
}

struct data_region {
    struct hv_region *region;
    GArray *extents;
};

static void clear_data_region(void *data)
{
    g_array_unref(((struct data_region *)data)->extents);
}

/* Selects all of a file-backed region, and the touched pages of an anonymous one. */
static GArray *select_data_regions(const struct hv_process *process, uint64_t budget_bytes)
{
    /* Even reading the pagemap of a huge reservation takes too long. */
    constexpr uint64_t MAX_REGION_TO_BUDGET_RATIO = 16;
    const GPtrArray *regions = process->source.memory->regions;
    uint64_t max_region_bytes = budget_bytes * MAX_REGION_TO_BUDGET_RATIO;
    GArray *selected = g_array_new(false, false, sizeof(struct data_region));
    g_array_set_clear_func(selected, clear_data_region);
    for (int is_file_backed = 1; is_file_backed >= 0; is_file_backed--) {
        for (unsigned i = 0; i < regions->len; i++) {
            struct hv_region *region = regions->pdata[i];
            if ((region->flags & ~HV_REGION_EXECUTE) != (HV_REGION_READ | HV_REGION_WRITE) ||
                !!region->path != is_file_backed || region->end - region->start > max_region_bytes)
                continue;
            g_autoptr(GArray) extents = is_file_backed
                                            ? hv_extents_new()
                                            : hv_proc_find_private_pages(process->pid, region);
            if (is_file_backed)
                hv_extents_add(extents, region->start, region->end);
            if (hv_extents_sum_bytes(extents) > budget_bytes)
                continue;
            budget_bytes -= hv_extents_sum_bytes(extents);
            g_array_append_vals(selected, &(struct data_region){region, g_steal_pointer(&extents)},
                                1);
        }
    }
    return selected;
}

struct hv_error *hv_process_prefault_data(struct hv_process *process, uint64_t budget_bytes,
                                          unsigned worker_count)
{
    g_autoptr(GArray) selected = select_data_regions(process, budget_bytes);
    HV_EACH (const struct data_region, data, selected)
        if (hv_extents_sum_bytes(data->extents) >= HV_MEGABLOCK_BYTES)
            HV_TRY(hv_source_prepare_copy(&process->source, data->region, data->extents,
                                          worker_count, INT64_MAX));
    return nullptr;
}

/* Untouched pages of an anonymous region contain zeros. */
void hv_process_copy_data(struct hv_process *process, uint64_t budget_bytes, unsigned worker_count)
{
    g_autoptr(GArray) selected = select_data_regions(process, budget_bytes);
    HV_EACH (const struct data_region, data, selected) {
        hv_error_free(
            hv_source_copy_region(&process->source, data->region, data->extents, worker_count));
        hv_addr copied_end = data->region->start;
        HV_EACH (const struct hv_extent, extent, data->extents) {
            hv_region_fill_zeros(data->region, copied_end, extent->start);
            copied_end = extent->end;
        }
        hv_region_fill_zeros(data->region, copied_end, data->region->end);
    }
}

struct hv_error *hv_process_check_alive(const struct hv_process *process)
{
    struct pollfd exit_event = {process->pidfd, POLLIN};
    /* An exiting process has already released its memory, and has no VmSize. */
    if (poll(&exit_event, 1, 0) <= 0 &&
        hv_proc_read_status_number(hv_proc_find_live_thread(process->pid), "VmSize"))
        return nullptr;
    return hv_error_new(HV_NOT_FOUND,
                        "process %d has exited; 'heapvis ps' lists the running GHC programs, and "
                        "'heapvis watch' saves a heap before the process exits",
                        process->pid);
}

struct hv_error *hv_process_prefer_exit_error(const struct hv_process *process,
                                              struct hv_error *error)
{
    struct hv_error *exit_error = error && process ? hv_process_check_alive(process) : nullptr;
    if (!exit_error)
        return error;
    hv_error_free(error);
    return exit_error;
}

const char *hv_get_ptrace_advice(int yama_scope, bool is_other_user)
{
    if (yama_scope >= 3)
        return "kernel.yama.ptrace_scope is 3, which disables ptrace for all users until a reboot; "
               "read a core from the kernel, or use --socket";
    if (yama_scope == 2)
        return "kernel.yama.ptrace_scope is 2, so use sudo, or in a container add the capability "
               "SYS_PTRACE";
    if (is_other_user)
        return "it is another user's, so run heapvis as that user or with sudo";
    if (yama_scope == 1)
        return "kernel.yama.ptrace_scope is 1, so use sudo, or start the program with 'heapvis "
               "watch -- COMMAND', or run 'sudo sysctl kernel.yama.ptrace_scope=0'";
    return "in a container, add the capability SYS_PTRACE; otherwise use sudo";
}

struct hv_error *hv_process_make_permission_error(int pid)
{
    g_autofree char *scope = nullptr;
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, nullptr, nullptr);
    int yama_scope = scope ? (int)g_ascii_strtoll(scope, nullptr, 10) : 0;
    bool is_other_user = hv_proc_read_status_number(pid, "Uid") != geteuid() && geteuid() != 0;
    return hv_error_new(HV_DENIED, "no permission to trace process %d: %s", pid,
                        hv_get_ptrace_advice(yama_scope, is_other_user));
}

static bool is_same_mapping(const struct hv_region *a, const struct hv_region *b)
{
    return a->start == b->start && a->end == b->end && a->flags == b->flags &&
           a->offset == b->offset && a->inode == b->inode;
}

static int compare_starts(const void *left, const void *right)
{
    return HV_COMPARE(((const struct hv_region *)left)->start,
                      ((const struct hv_region *)right)->start);
}

/* Extends the heap to its current mappings. Returns false if that exceeds its local copy. */
static bool grow_heap(const struct hv_source *source, const GArray *mappings)
{
    struct hv_region *heap = source->memory->heap;
    struct hv_heap_search search = {heap->start, heap->start, heap->start};
    HV_EACH (const struct hv_region, mapping, mappings)
        if (!hv_heap_search_add_region(&search, source, mapping))
            break;
    hv_addr end = search.end;
    if (end < heap->end || end - heap->end > heap->growth_bytes || end % HV_MEGABLOCK_BYTES)
        return false;
    heap->growth_bytes -= end - heap->end;
    heap->end = end;
    return true;
}

struct hv_error *hv_process_refresh(struct hv_process *process)
{
    struct hv_memory *memory = process->source.memory;
    process->live_tid = hv_proc_find_live_thread(process->pid);
    g_autoptr(GArray) mappings = hv_proc_read_maps(process->pid);
    bool is_denied = !mappings && (errno == EACCES || errno == EPERM);
    if (!mappings || !mappings->len) {
        HV_TRY(hv_process_check_alive(process));
        if (is_denied)
            return hv_process_make_permission_error(process->pid);
        return hv_error_new(HV_SYSTEM, "cannot read /proc/%d/maps", process->pid);
    }

    for (unsigned i = memory->regions->len; i-- > 0;) {
        struct hv_region *region = memory->regions->pdata[i];
        const struct hv_region *current =
            bsearch(region, mappings->data, mappings->len, sizeof *current, compare_starts);
        if (region != memory->heap && !(current && is_same_mapping(region, current)))
            hv_memory_remove(memory, region);
    }
    hv_addr heap_start = memory->heap ? memory->heap->start : 0;
    if (memory->heap && !grow_heap(&process->source, mappings))
        hv_memory_remove(memory, memory->heap);
    /* /proc/PID/maps is not read atomically, so a mapping can overlap another. */
    HV_EACH (const struct hv_region, mapping, mappings) {
        HV_AUTO(hv_error) add_error = hv_memory_find_region(memory, mapping->start)
                                          ? nullptr
                                          : hv_memory_add(memory, mapping, nullptr);
        if (hv_error_code(add_error) == HV_LIMIT)
            return g_steal_pointer(&add_error);
    }
    if (!heap_start || memory->heap)
        return nullptr;
    HV_AUTO(hv_error) heap_error = hv_source_set_heap_region(&process->source, heap_start);
    return heap_error
               ? hv_error_new(HV_NOT_FOUND, "process %d has shut its runtime down, or exited",
                              process->pid)
               : nullptr;
}

static void close_process(struct hv_source *source)
{
    struct hv_process *process = source->process;
    hv_residency_free(source->residency);
    hv_fd_release_(&process->pidfd);
    hv_fd_release_(&process->memory_fd);
    g_array_unref(process->blocked_threads);
    g_hash_table_unref(process->tids_by_inner_tid);
    g_hash_table_unref(process->io_manager_fds);
}

/* A kernel without CONFIG_CROSS_MEMORY_ATTACH has no process_vm_readv(), and some sandboxes hide
 * it. /proc/PID/mem needs the same permission, and copies twice. */
static struct hv_error *open_memory(struct hv_process *process)
{
    const struct hv_region *first = process->source.memory->regions->pdata[0];
    char byte;
    if (read_once(process, first->start, &byte, 1) >= 0 || (errno != EPERM && errno != ENOSYS))
        return nullptr;
    if (errno == EPERM)
        return hv_process_make_permission_error(process->pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", process->live_tid);
    process->memory_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (process->memory_fd >= 0)
        return nullptr;
    if (errno == EACCES || errno == EPERM)
        return hv_process_make_permission_error(process->pid);
    return hv_error_new(HV_SYSTEM, "the kernel has no process_vm_readv, and cannot open %s: %s",
                        path, g_strerror(errno));
}

struct hv_error *hv_process_open(int pid, struct hv_source **out)
{
    static const struct hv_source_methods methods = {
        .close = close_process, .read = read_memory, .open_file = open_file};
    int tgid = pid > 0 ? (int)hv_proc_read_status_number(pid, "Tgid") : 0;
    if (!tgid)
        return hv_error_new(HV_NOT_FOUND,
                            "there is no process %d; 'heapvis ps' lists the running GHC programs",
                            pid);
    if (tgid == getpid())
        return hv_error_new(HV_UNSUPPORTED, "a process cannot stop itself to be read; run the "
                                            "heapvis command on it instead");

    g_autofree char *name = g_strdup_printf("process %d", tgid);
    struct hv_process *process = hv_source_new(sizeof *process, &methods, name, fetch_pages);
    HV_AUTO(hv_source) source = &process->source;
    source->capabilities = HV_PROCESS_IMAGE_CAPABILITIES | HV_CAP_LIVE_TARGET;
    source->process = process;
    process->pid = tgid;
    process->memory_fd = -1;
    process->blocked_threads = g_array_new(false, false, sizeof(struct hv_blocked_thread));
    process->tids_by_inner_tid = g_hash_table_new(nullptr, nullptr);
    process->io_manager_fds = g_hash_table_new(nullptr, nullptr);
    process->pidfd = (int)syscall(SYS_pidfd_open, tgid, 0);
    HV_TRY(hv_process_refresh(process));
    HV_TRY(open_memory(process));
    g_autofree char *executable_path = hv_proc_read_executable_path(tgid);
    source->program_name = executable_path ? hv_mapped_path_get_name(executable_path) : nullptr;
    *out = g_steal_pointer(&source);
    return nullptr;
}
