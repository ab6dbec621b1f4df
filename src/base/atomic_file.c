/* Atomic file replacement. The contents go to an unnamed file (O_TMPFILE), which the kernel removes
 * however this process ends, and which is linked and renamed once it is complete. */
#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct hv_error *write_fn(FILE *out, void *data);

static struct hv_error *make_write_error(const char *path)
{
    const char *advice = errno == ENOSPC || errno == EDQUOT || errno == EFBIG
                             ? "free some space or choose another path"
                             : "choose a path in a writable directory";
    return hv_error_new(HV_SYSTEM, "cannot write %s: %s; %s", path, g_strerror(errno), advice);
}

static struct hv_error *write_stream(FILE *out, const char *path, write_fn *write, void *data)
{
    HV_AUTO(hv_error) error = write(out, data);
    /* After a full disk, errno is more precise than the writer's own error. */
    if (fflush(out) != 0 || ferror(out))
        return make_write_error(path);
    return g_steal_pointer(&error);
}

static struct hv_error *write_descriptor(int fd, const char *path, write_fn *write, void *data)
{
    FILE *out = fd < 0 ? nullptr : fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
    if (!out)
        return make_write_error(path);
    struct hv_error *error = write_stream(out, path, write, data);
    if (fclose(out) != 0 && !error)
        return make_write_error(path);
    return error;
}

static struct hv_error *replace_file(const char *path, mode_t mode, write_fn *write, void *data)
{
    g_autofree char *resolved =
        realpath(path, nullptr); /* Replace the target of a symbolic link. */
    const char *target_path = resolved ? resolved : path;
    g_autofree char *directory = g_path_get_dirname(target_path);
    g_autofree char *temp_path = g_strdup_printf("%s/.heapvis-%08x", directory, g_random_int());

    HV_AUTO_FD fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    bool is_unnamed = fd >= 0 && access("/proc/self/fd", X_OK) == 0;
    if (!is_unnamed) { /* NFS has no O_TMPFILE, and linking such a file needs /proc. */
        hv_fd_release_(&fd);
        fd = open(temp_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    }
    struct hv_error *error = write_descriptor(fd, path, write, data);

    g_autofree char *fd_path = g_strdup_printf("/proc/self/fd/%d", fd);
    if (!error && is_unnamed &&
        linkat(AT_FDCWD, fd_path, AT_FDCWD, temp_path, AT_SYMLINK_FOLLOW) != 0)
        error = make_write_error(path);
    if (!error && rename(temp_path, target_path) != 0)
        error = make_write_error(path);
    if (error)
        unlink(temp_path);
    return error;
}

/* True for /dev/stdout. Replacing that file would lose what the shell is appending to. */
static bool is_standard_output(const struct stat *file)
{
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file->st_dev &&
           output.st_ino == file->st_ino;
}

struct hv_error *hv_file_write(const char *path, bool secret, write_fn *write, void *data)
{
    struct stat existing;
    bool exists = path && stat(path, &existing) == 0;
    if (!path || strcmp(path, "-") == 0 || (exists && !secret && is_standard_output(&existing)))
        return write_stream(stdout, "standard output", write, data);
    if (!exists || S_ISREG(existing.st_mode))
        return replace_file(path,
                            secret   ? 0600
                            : exists ? existing.st_mode & 0666
                                     : 0666,
                            write, data);
    HV_AUTO_FD device = open(path, O_WRONLY | O_CLOEXEC);
    return write_descriptor(device, path, write, data);
}
