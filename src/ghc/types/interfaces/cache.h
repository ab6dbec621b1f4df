/* The user's cache, $XDG_CACHE_HOME/heapvis: one flat directory of files that are each written
 * atomically, and may be deleted at any time. */
#ifndef HV_GHC_TYPES_INTERFACES_CACHE_H
#define HV_GHC_TYPES_INTERFACES_CACHE_H

#include "base/base.h"

#include <sys/stat.h>

/** Creates the directory if need be, and gives its path as a new string. The cache holds a program,
 *  so this fails with HV_DENIED if another user can write to it. */
[[nodiscard]] struct hv_error *hv_cache_open_directory(char **out);

/** The path "DIRECTORY/KIND-HASH" of the entry for `key`, as a new string. */
char *hv_cache_make_path(const char *directory, const char *kind, const char *key);

/** A failure is ignored, since it only means that the entry is computed again. */
void hv_cache_write(const char *path, const GString *contents);

/** Deletes the entries that have not been read or written for a month. */
void hv_cache_remove_unused(const char *directory);

/** What changes when a file does. All is 0 for a missing file. Times are in nanoseconds. */
struct hv_file_stamp {
    int64_t modification_time, change_time;
    uint64_t size_bytes, inode;
};

struct hv_file_stamp hv_file_stamp_from_status(const struct stat *status);
/** Follows symbolic links. */
struct hv_file_stamp hv_file_stamp_read(const char *path);
/** Appends the stamp's numbers, a space and `path`. */
void hv_file_stamp_append(struct hv_file_stamp stamp, const char *path, GString *out);
/** The path in such a text, or nullptr if the text is malformed. */
const char *hv_file_stamp_get_path(const char *text);

#endif
