#include "ghc/types/interfaces/cache.h"

struct hv_error *hv_cache_open_directory(char **out)
{
    /* The XDG specification says to ignore a relative path. */
    const char *root = g_getenv("XDG_CACHE_HOME");
    g_autofree char *directory =
        root && g_path_is_absolute(root)
            ? g_build_filename(root, "heapvis", nullptr)
            : g_build_filename(g_get_home_dir(), ".cache", "heapvis", nullptr);
    struct stat status;
    if (g_mkdir_with_parents(directory, 0700) != 0 || stat(directory, &status) != 0)
        return hv_error_errno("set $XDG_CACHE_HOME, since %s cannot be created", directory);
    if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
        return hv_error_new(HV_DENIED, "set $XDG_CACHE_HOME, since another user can write to %s",
                            directory);
    *out = g_steal_pointer(&directory);
    return nullptr;
}

char *hv_cache_make_path(const char *directory, const char *kind, const char *key)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_strdup_printf("%s/%s-%.32s", directory, kind, hash);
}

static struct hv_error *write_contents(FILE *out, void *data)
{
    const GString *contents = data;
    fwrite(contents->str, 1, contents->len, out);
    return nullptr;
}

void hv_cache_write(const char *path, const GString *contents)
{
    hv_error_free(hv_file_write(path, true, write_contents, (void *)contents));
}

void hv_cache_remove_unused(const char *directory)
{
    constexpr time_t MAX_UNUSED_SECONDS = 30 * 24 * 60 * 60;
    time_t oldest_kept = time(nullptr) - MAX_UNUSED_SECONDS;
    g_autoptr(GDir) entries = g_dir_open(directory, 0, nullptr);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, name, nullptr);
        struct stat status;
        if (lstat(path, &status) == 0 && MAX(status.st_atime, status.st_mtime) < oldest_kept)
            unlink(path);
    }
}

static int64_t convert_to_nanoseconds(struct timespec time)
{
    constexpr int64_t NANOSECONDS_PER_SECOND = 1'000'000'000;
    constexpr int64_t MAX_SECONDS = INT64_MAX / NANOSECONDS_PER_SECOND - 1;
    return CLAMP(time.tv_sec, 0, MAX_SECONDS) * NANOSECONDS_PER_SECOND + time.tv_nsec;
}

struct hv_file_stamp hv_file_stamp_from_status(const struct stat *status)
{
    return (struct hv_file_stamp){convert_to_nanoseconds(status->st_mtim),
                                  convert_to_nanoseconds(status->st_ctim),
                                  (uint64_t)status->st_size, status->st_ino};
}

struct hv_file_stamp hv_file_stamp_read(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? hv_file_stamp_from_status(&status) : (struct hv_file_stamp){};
}

void hv_file_stamp_append(struct hv_file_stamp stamp, const char *path, GString *out)
{
    g_string_append_printf(out, "%" PRId64 ",%" PRId64 ",%" PRIu64 ",%" PRIu64 " %s",
                           stamp.modification_time, stamp.change_time, stamp.size_bytes,
                           stamp.inode, path);
}

const char *hv_file_stamp_get_path(const char *text)
{
    const char *space = strchr(text, ' ');
    return space ? space + 1 : nullptr;
}
