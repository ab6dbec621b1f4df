#include "base/spill_file.h"

#include "base/temporary_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/vfs.h>

/* The target may be writing to the same disk. */
constexpr uint64_t MIN_FREE_DISK_BYTES = 16 << 20;

static const char *find_directory(void)
{
    const char *const candidates[] = {g_getenv("TMPDIR"), "/var/tmp", "/tmp"};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        struct statfs filesystem;
        if (candidates[i] && statfs(candidates[i], &filesystem) == 0 &&
            filesystem.f_type != TMPFS_MAGIC && filesystem.f_type != RAMFS_MAGIC &&
            access(candidates[i], W_OK | X_OK) == 0)
            return candidates[i];
    }
    return nullptr;
}

static bool has_free_space(const struct statfs *filesystem, uint64_t size_bytes)
{
    return filesystem->f_bavail * (uint64_t)filesystem->f_frsize >=
           size_bytes + MIN_FREE_DISK_BYTES;
}

bool hv_spill_has_space(uint64_t size_bytes)
{
    const char *directory = find_directory();
    struct statfs filesystem;
    return directory && statfs(directory, &filesystem) == 0 &&
           has_free_space(&filesystem, size_bytes);
}

static struct hv_error *make_write_error(int error_number)
{
    return hv_error_new(HV_NO_MEMORY,
                        "cannot spill to %s: %s; free some disk space, set $TMPDIR to a directory "
                        "on a larger disk, or allow more memory",
                        find_directory() ?: "$TMPDIR", g_strerror(error_number));
}

struct hv_error *hv_spill_file_open(uint64_t size_bytes, int *out)
{
    const char *directory = find_directory();
    if (!directory)
        return hv_error_new(HV_NO_MEMORY, "cannot spill to disk: $TMPDIR, /var/tmp and /tmp are "
                                          "read-only or in memory; set $TMPDIR to a directory on "
                                          "a disk, or allow more memory");
    /* Exceeding this limit would raise SIGXFSZ. */
    struct rlimit file_size_limit;
    if (getrlimit(RLIMIT_FSIZE, &file_size_limit) == 0 && size_bytes > file_size_limit.rlim_cur)
        return make_write_error(EFBIG);
    HV_AUTO_FD fd = hv_temporary_file_create(directory);
    if (fd < 0)
        return make_write_error(errno);
    /* Otherwise Btrfs needs new blocks to overwrite allocated ones. Other filesystems refuse. */
    ioctl(fd, FS_IOC_SETFLAGS, &(int){FS_NOCOW_FL});
    if (ftruncate(fd, (off_t)size_bytes) != 0)
        return make_write_error(errno);
    *out = g_steal_fd(&fd);
    return nullptr;
}

struct hv_error *hv_spill_file_allocate(int fd, uint64_t offset, uint64_t size_bytes)
{
    struct statfs filesystem;
    if (fstatfs(fd, &filesystem) == 0 && !has_free_space(&filesystem, size_bytes))
        return make_write_error(ENOSPC);
    int error_number;
    do
        error_number = posix_fallocate(fd, (off_t)offset, (off_t)size_bytes);
    while (error_number == EINTR);
    return error_number ? make_write_error(error_number) : nullptr;
}

struct hv_error *hv_spill_file_write(int fd, uint64_t offset, const void *bytes, size_t size_bytes)
{
    /* The page cache makes a folio as large as the write, and a fault maps an entire folio. */
    constexpr size_t MAX_WRITE_BYTES = 64 << 10;
    for (size_t written_bytes = 0; written_bytes < size_bytes;) {
        uint64_t position = offset + written_bytes;
        size_t count =
            MIN(size_bytes - written_bytes, MAX_WRITE_BYTES - position % MAX_WRITE_BYTES);
        ssize_t result = pwrite(fd, (const char *)bytes + written_bytes, count, (off_t)position);
        if (result < 0 && errno != EINTR)
            return make_write_error(errno);
        written_bytes += MAX(result, 0);
    }
    return nullptr;
}
