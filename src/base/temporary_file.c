#include "base/temporary_file.h"

#include <fcntl.h>

int hv_temporary_file_create(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "heapvis-XXXXXX", nullptr);
    HV_AUTO_FD fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    return fd >= 0 && unlink(path) == 0 ? g_steal_fd(&fd) : -1;
}

struct hv_error *hv_temporary_file_open(FILE **out)
{
    HV_AUTO_FD fd = hv_temporary_file_create(g_get_tmp_dir());
    FILE *file = fd >= 0 ? fdopen(fd, "w+") : nullptr;
    if (!file)
        return hv_error_errno("cannot create a temporary file in %s ($TMPDIR)", g_get_tmp_dir());
    g_steal_fd(&fd);
    *out = file;
    return nullptr;
}
