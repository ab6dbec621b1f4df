#include "target/process/procfs.h"

#include "base/page_allocator.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

static int open_entry(int pid, const char *name)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* g_file_get_contents() would lose errno, which distinguishes ENOENT from EACCES. */
char *hv_proc_read(int pid, const char *name, size_t *size_bytes)
{
    HV_AUTO_FD fd = open_entry(pid, name);
    if (fd < 0)
        return nullptr;
    GString *text = g_string_new(nullptr);
    char buffer[16384];
    for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer))) > 0;)
        g_string_append_len(text, buffer, count);
    if (size_bytes)
        *size_bytes = text->len;
    return g_string_free(text, false);
}

/* A thread releases its reference to the executable together with the address space. */
static bool has_address_space(int tid)
{
    char path[64], target;
    g_snprintf(path, sizeof path, "/proc/%d/exe", tid);
    return readlink(path, &target, sizeof target) >= 0 || errno != ENOENT;
}

int hv_proc_find_live_thread(int pid)
{
    if (has_address_space(pid))
        return pid;
    g_autoptr(GArray) tids = hv_proc_list_threads(pid);
    HV_EACH (const int, tid, tids)
        if (has_address_space(*tid))
            return *tid;
    return pid;
}

const char *hv_proc_find_field(const char *status, const char *field)
{
    size_t length = strlen(field);
    for (const char *line = status; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, field, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return "";
}

char *hv_proc_read_status_text(int pid, const char *field)
{
    g_autofree char *status = hv_proc_read(pid, "status", nullptr);
    const char *value = hv_proc_find_field(status, field);
    return *value ? g_strndup(value, strcspn(value, "\n")) : nullptr;
}

int64_t hv_proc_read_status_number(int pid, const char *field)
{
    g_autofree char *text = hv_proc_read_status_text(pid, field);
    return text ? g_ascii_strtoll(text, nullptr, 10) : 0;
}

char hv_proc_read_state(int pid)
{
    g_autofree char *text = hv_proc_read_status_text(pid, "State");
    return text ? text[0] : '\0';
}

uint64_t hv_proc_read_resident_bytes(int pid)
{
    g_autofree char *page_counts = hv_proc_read(hv_proc_find_live_thread(pid), "statm", nullptr);
    const char *resident = page_counts ? strchr(page_counts, ' ') : nullptr;
    return resident ? g_ascii_strtoull(resident, nullptr, 10) * hv_pages_get_host_size() : 0;
}

char *hv_proc_read_executable_path(int pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", hv_proc_find_live_thread(pid));
    return g_file_read_link(link, nullptr);
}

GStrv hv_proc_read_arguments(int pid)
{
    size_t size_bytes;
    g_autofree char *text = hv_proc_read(hv_proc_find_live_thread(pid), "cmdline", &size_bytes);
    if (!text)
        return nullptr;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t offset = 0; offset < size_bytes; offset += strlen(text + offset) + 1)
        g_strv_builder_add(builder, text + offset);
    return g_strv_builder_end(builder);
}

GArray *hv_proc_list_ids(const char *directory)
{
    GArray *ids = g_array_new(false, false, sizeof(int));
    g_autoptr(GDir) entries = g_dir_open(directory, 0, nullptr);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        int id = (int)g_ascii_strtoll(name, nullptr, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

GArray *hv_proc_list_threads(int pid)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d/task", pid);
    return hv_proc_list_ids(directory);
}

static void clear_region(void *region)
{
    g_free(((struct hv_region *)region)->path);
}

bool hv_proc_parse_mapping(const char *line, struct hv_region *out)
{
    char access[5];
    int path_offset = 0;
    *out = (struct hv_region){};
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel prints 64 bits.
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &out->start,
               &out->end, access, &out->offset, &out->inode, &path_offset) != 5 ||
        (int64_t)out->start < 0)
        return false;
    out->flags =
        (access[0] == 'r' ? HV_REGION_READ : 0) | (access[1] == 'w' ? HV_REGION_WRITE : 0) |
        (access[2] == 'x' ? HV_REGION_EXECUTE : 0) | (access[3] == 's' ? HV_REGION_SHARED : 0);
    out->path = line[path_offset] == '/' ? g_strdup(line + path_offset) : nullptr;
    return true;
}

GArray *hv_proc_read_maps(int pid)
{
    g_autofree char *text = hv_proc_read(hv_proc_find_live_thread(pid), "maps", nullptr);
    if (!text)
        return nullptr;
    GArray *regions = g_array_new(false, false, sizeof(struct hv_region));
    g_array_set_clear_func(regions, clear_region);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct hv_region region;
        if (hv_proc_parse_mapping(line, &region))
            g_array_append_val(regions, region);
    }
    return regions;
}

void hv_proc_add_pages(int pid, struct hv_extent range, struct hv_page_filter filter,
                       GArray *extents)
{
    HV_AUTO_FD fd = open_entry(hv_proc_find_live_thread(pid), "pagemap");
    uint64_t entries[2048];
    size_t page_bytes = hv_pages_get_host_size();
    for (hv_addr addr = range.start; addr < range.end;) {
        size_t page_count = MIN(G_N_ELEMENTS(entries), (range.end - addr) / page_bytes);
        bool has_entries = pread(fd, entries, page_count * 8, (off_t)(addr / page_bytes * 8)) ==
                           (ssize_t)(page_count * 8);
        for (size_t i = 0; i < page_count; i++, addr += page_bytes)
            if (!has_entries || (entries[i] & filter.any &&
                                 (entries[i] & (filter.all | filter.none)) == filter.all))
                hv_extents_add(extents, addr, addr + page_bytes);
    }
}

GArray *hv_proc_find_private_pages(int pid, const struct hv_region *region)
{
    GArray *extents = hv_extents_new();
    struct hv_page_filter filter = {.any = HV_PAGEMAP_PRESENT | HV_PAGEMAP_SWAPPED,
                                    .none = HV_PAGEMAP_FILE};
    hv_proc_add_pages(pid, (struct hv_extent){region->start, region->end}, filter, extents);
    return extents;
}
