/* Reads process information from /proc, without affecting the process. */
#ifndef HV_TARGET_PROCESS_PROCFS_H
#define HV_TARGET_PROCESS_PROCFS_H

#include "target/memory.h"

/** Returns the contents of /proc/PID/NAME, which the caller frees; nullptr, with errno set, on
 *  failure. `size_bytes` can be nullptr. `pid` can also be a thread id. */
char *hv_proc_read(int pid, const char *name, size_t *size_bytes);

/** `pid`, or the id of another of its threads if its main thread has exited. The entries of
 *  /proc/PID that describe memory and files are then empty, and must be read through that id. The
 *  functions below that read such entries do so. */
int hv_proc_find_live_thread(int pid);

/** Returns the value of `field` in `status`, the text of /proc/PID/status or nullptr; or "". */
const char *hv_proc_find_field(const char *status, const char *field);
/** The rest of a line of /proc/PID/status, as a new string; nullptr if there is none. */
char *hv_proc_read_status_text(int pid, const char *field);
/** The same as a number; 0 if there is none. */
int64_t hv_proc_read_status_number(int pid, const char *field);
/** R, S, T, Z and so on; 0 if the process does not exist. */
char hv_proc_read_state(int pid);

/** The resident set size; 0 once the process has exited. */
uint64_t hv_proc_read_resident_bytes(int pid);

/** The path of the executable, as a new string; nullptr if it is unreadable. */
char *hv_proc_read_executable_path(int pid);

/** The command line; nullptr if the process does not exist. */
GStrv hv_proc_read_arguments(int pid);

/** The numeric entries of a directory such as /proc or /proc/PID/task, as an array of int. */
GArray *hv_proc_list_ids(const char *directory);

/** The ids of the threads of process `pid`, as an array of int. */
GArray *hv_proc_list_threads(int pid);

/** The mappings, as an array of `struct hv_region` that owns their paths; nullptr, with errno set,
 * if they cannot be read. */
GArray *hv_proc_read_maps(int pid);

/** Parses "start-end rwxp offset device inode path". On success the caller frees `out->path`. */
bool hv_proc_parse_mapping(const char *line, struct hv_region *out);

/* From the kernel's admin-guide/mm/pagemap. */
constexpr uint64_t HV_PAGEMAP_PRESENT = UINT64_C(1) << 63;
constexpr uint64_t HV_PAGEMAP_SWAPPED = UINT64_C(1) << 62;
constexpr uint64_t HV_PAGEMAP_FILE = UINT64_C(1) << 61;
constexpr uint64_t HV_PAGEMAP_EXCLUSIVE = UINT64_C(1) << 56;

/** Matches a pagemap entry that has some bit of `any`, each bit of `all`, and no bit of `none`. */
struct hv_page_filter {
    uint64_t any, all, none;
};

/** Adds to `extents` the pages of `range` that match `filter`, or whose entry is unreadable. */
void hv_proc_add_pages(int pid, struct hv_extent range, struct hv_page_filter filter,
                       GArray *extents);

/** Returns the extents of `region` whose pages are private: neither file-backed nor untouched. If
 *  the pagemap is unreadable, all pages count as private. */
GArray *hv_proc_find_private_pages(int pid, const struct hv_region *region);

#endif
