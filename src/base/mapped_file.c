#include "base/mapped_file.h"

#include "base/file_mapping.h"
#include "base/memory_budget.h"

#include <fcntl.h>

struct mapped_file {
    GMappedFile *file;
    struct hv_file_mapping *mapping;
};

static void free_mapped_file(void *data)
{
    g_autofree struct mapped_file *mapped = data;
    hv_file_mapping_unregister(mapped->mapping);
    g_mapped_file_unref(mapped->file);
}

static bool needs_eviction(size_t size_bytes)
{
    constexpr size_t MIN_BYTES = 4 << 20;
    return size_bytes >= MIN_BYTES && size_bytes >= hv_budget_read().limit_bytes / 8;
}

struct hv_error *hv_file_map(const char *path, GBytes **out)
{
    GError *error = nullptr;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &error);
    if (!file)
        return hv_error_from_glib(HV_SYSTEM, error);
    char *contents = g_mapped_file_get_contents(file);
    size_t size_bytes = g_mapped_file_get_length(file);
    HV_AUTO_FD fd = needs_eviction(size_bytes) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0) {
        *out = g_mapped_file_get_bytes(file);
        return nullptr;
    }
    struct mapped_file mapped = {g_steal_pointer(&file),
                                 hv_file_mapping_register(contents, size_bytes, fd, 0)};
    *out = g_bytes_new_with_free_func(contents, size_bytes, free_mapped_file,
                                      g_memdup2(&mapped, sizeof mapped));
    return nullptr;
}
