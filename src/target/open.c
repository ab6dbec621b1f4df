#include "target/open.h"

#include "base/temporary_file.h"
#include "target/elf/core.h"
#include "target/ghc_debug/ghc_debug.h"
#include "target/process/process.h"
#include "target/snapshot/reader.h"

#include <fcntl.h>
#include <stdckdint.h>
#include <sys/stat.h>

/* 0 for a time that does not fit. */
static int64_t get_time_us(struct timespec time)
{
    int64_t time_us;
    return ckd_mul(&time_us, time.tv_sec, G_USEC_PER_SEC) ||
                   ckd_add(&time_us, time_us, time.tv_nsec / 1000)
               ? 0
               : time_us;
}

static struct hv_error *open_file(const char *path, const char *executable_path,
                                  struct hv_source **out)
{
    uint8_t header[64];
    struct stat file_status;
    HV_AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT && *path && !path[strspn(path, "0123456789")])
        return hv_error_errno("cannot read %s (for a process, give --pid %s)", path, path);
    if (fd < 0 || fstat(fd, &file_status) != 0)
        return hv_error_errno("cannot read %s", path);
    if (!S_ISREG(file_status.st_mode))
        return hv_error_new(HV_BAD_DATA, "%s is not a regular file; give a snapshot or a core",
                            path);
    ssize_t size_bytes = read(fd, header, sizeof header);
    if (size_bytes < 0)
        return hv_error_errno("cannot read %s", path);

    if (hv_snapshot_has_magic(header, size_bytes))
        return hv_snapshot_open(path, out);
    bool is_core = hv_core_has_magic(header, size_bytes);
    if (is_core || hv_ghc_debug_has_magic(header, size_bytes)) {
        HV_TRY(is_core ? hv_core_open(path, executable_path, out)
                       : hv_ghc_debug_open_file(path, out));
        (*out)->capture_time_us = get_time_us(file_status.st_mtim);
        return nullptr;
    }
    if (size_bytes == 0)
        return hv_error_new(HV_BAD_DATA, "%s is empty or truncated; save it again", path);
    return hv_error_new(HV_BAD_DATA,
                        "%s is not a heapvis snapshot, a core or a ghc-debug snapshot; if it is "
                        "compressed, unpack it; for a running program give --pid; and 'heapvis "
                        "timeline' reads a .hp file or an eventlog",
                        path);
}

/* The readers need random access, so the input is copied to a temporary file. The input can be read
 * only once, so that file stays open for later calls. */
static struct hv_error *get_standard_input_copy(int *fd)
{
    static GMutex lock;
    static FILE *copy;
    HV_LOCK(&lock);
    if (isatty(STDIN_FILENO))
        return hv_error_new(HV_USAGE, "standard input is a terminal; pipe in a snapshot");
    if (!copy)
        HV_TRY(hv_temporary_file_open(&copy));
    char buffer[BUFSIZ];
    for (size_t size; !ferror(copy) && (size = fread(buffer, 1, sizeof buffer, stdin));)
        fwrite(buffer, 1, size, copy);
    if (ferror(stdin) || ferror(copy) || fflush(copy) != 0)
        return hv_error_errno("cannot copy standard input to %s ($TMPDIR)", g_get_tmp_dir());
    *fd = fileno(copy);
    return nullptr;
}

static struct hv_error *open_standard_input(const char *executable_path, struct hv_source **out)
{
    int fd = -1;
    HV_TRY(get_standard_input_copy(&fd));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    HV_AUTO(hv_error) error = open_file(path, executable_path, out);
    if (!error) {
        g_free((*out)->name);
        (*out)->name = g_strdup("standard input");
        return nullptr;
    }
    g_autoptr(GString) message = g_string_new(hv_error_message(error));
    g_string_replace(message, path, "standard input", 0);
    return hv_error_new(hv_error_code(error), "%s", message->str);
}

struct hv_error *hv_source_open(const struct hv_heap_options *options, struct hv_source **out)
{
    if ((options->pid != 0) + !!options->path + !!options->socket != 1)
        return hv_error_new(HV_USAGE, "exactly one of pid, path and socket must be set");
    if (options->socket)
        return hv_ghc_debug_connect(options->socket, options->fork, out);
    if (g_strcmp0(options->path, "-") == 0)
        return open_standard_input(options->exe, out);
    if (options->path)
        return open_file(options->path, options->exe, out);
    return hv_process_open(options->pid, out);
}
