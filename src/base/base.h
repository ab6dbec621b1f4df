/* Included by every file of the library: the public base header, GLib, and scope guards. */
#ifndef HV_BASE_BASE_H
#define HV_BASE_BASE_H

#include <glib.h>
#include <heapvis/base.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/** Declares a pointer to `struct type` that is released when it goes out of scope. Transfer
 *  ownership with g_steal_pointer(). HV_DEFINE_AUTO, beside the type, names its destructor. */
#define HV_AUTO(type) __attribute__((cleanup(type##_release_), unused)) struct type *
#define HV_DEFINE_AUTO(type, release)                          \
    static inline void type##_release_(struct type **variable) \
    {                                                          \
        if (*variable)                                         \
            release(*variable);                                \
    }

HV_DEFINE_AUTO(hv_error, hv_error_free)

/** Declares a file descriptor that is closed when it goes out of scope, unless it is negative. */
#define HV_AUTO_FD __attribute__((cleanup(hv_fd_release_))) int
static inline void hv_fd_release_(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

/** Holds a mutex until the end of the scope. */
#define HV_LOCK(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(mutex)

/* The sanitized build uses -Og, which cannot inline a call through a constant pointer. */
#ifdef __SANITIZE_ADDRESS__
#define HV_INLINE static inline
#else
#define HV_INLINE static inline __attribute__((always_inline))
#endif
/** For what an inner loop calls seldom, or rarely. The loop's variables then stay in registers. */
#define HV_NOINLINE __attribute__((noinline))
#define HV_COLD __attribute__((noinline, cold))

/** -1, 0 or 1, for sorting. */
#define HV_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** Iterates over a GArray of `type`, with `item` pointing at each element. The array must not be
 *  resized meanwhile. */
#define HV_EACH(type, item, array)                                 \
    for (type *item = (type *)(void *)(array)->data,               \
              *item##_end_ = item ? item + (array)->len : nullptr; \
         item != item##_end_; item++)

/** A copy of the caller's options struct in this release's layout. Fields that the caller's version
 *  lacks are zero. */
#define HV_OPTIONS_READ(type, options) \
    (*(struct type *)hv_options_copy(&(struct type){}, sizeof(struct type), (options)))
void *hv_options_copy(void *destination, size_t destination_size, const void *options);

/** The interned copy of `text`, valid for the life of the process; nullptr for nullptr. */
const char *hv_string_intern(const char *text);

/** What follows `prefix` in `text`; nullptr if `text` does not start with it. */
static inline const char *hv_string_skip_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : nullptr;
}

/** The same, but `text` itself if it does not start with `prefix`. */
static inline const char *hv_string_strip_prefix(const char *text, const char *prefix)
{
    return hv_string_skip_prefix(text, prefix) ?: text;
}

/** Converts a GError, and frees it. */
[[nodiscard]] struct hv_error *hv_error_from_glib(enum hv_code code, GError *error);

/** Reports progress, and fails with HV_CANCELLED if the monitor cancels. `monitor` can be
 *  nullptr. */
[[nodiscard]] struct hv_error *hv_monitor_report_progress(const struct hv_monitor *monitor,
                                                          const char *stage, double fraction);
HV_PRINTF(2) void hv_monitor_report_note(const struct hv_monitor *monitor, const char *format, ...);

#endif
