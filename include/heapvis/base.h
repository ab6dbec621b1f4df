/* Definitions common to all of libheapvis: errors, options and progress.
 *
 * A function that can fail returns a `struct hv_error *`: NULL on success, and otherwise a value
 * that the caller frees. Results are returned through the last parameters, which a failure leaves
 * unchanged. Closing or freeing NULL is a no-op. The library never prints and never exits. */
#ifndef HEAPVIS_BASE_H
#define HEAPVIS_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
#define HV_API extern "C" __attribute__((visibility("default")))
#else
#define HV_API __attribute__((visibility("default")))
#endif
#define HV_MUST_USE __attribute__((warn_unused_result))
#define HV_NON_NULL __attribute__((returns_nonnull))
#define HV_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/** An address in the target, never in this process. */
typedef uint64_t hv_addr;

/** The library's version, as in "0.1.0". */
HV_API const char *hv_version(void);

enum hv_code {
    HV_USAGE = 1,   /**< An argument, root or selector is malformed. */
    HV_NOT_FOUND,   /**< A file, process, root or name does not exist. */
    HV_DENIED,      /**< The system denied access. */
    HV_UNSUPPORTED, /**< A GHC version, way or format that heapvis cannot read. */
    HV_BAD_DATA,    /**< The input is truncated or corrupt. */
    HV_FAULT,       /**< Some target memory is missing from the source. */
    HV_TORN,        /**< The target was stopped while its heap was inconsistent. */
    HV_LIMIT,       /**< The input size or the elapsed time exceeded a documented limit. */
    HV_NO_MEMORY,
    HV_SYSTEM, /**< Any other failure of the system or of another program. */
    HV_CANCELLED,
};

struct hv_error;

/** Creates an error. The message names the cause and, if there is one, the next step. */
HV_API HV_MUST_USE HV_NON_NULL HV_PRINTF(2) struct hv_error *hv_error_new(enum hv_code code,
                                                                          const char *format, ...);
/** Creates an error from `errno`: the message, a colon, and the strerror() text. */
HV_API HV_MUST_USE HV_NON_NULL HV_PRINTF(1) struct hv_error *hv_error_errno(const char *format,
                                                                            ...);
/** Prepends context and a colon to the message of `error`, and returns it. NULL stays NULL. */
HV_API HV_MUST_USE HV_PRINTF(2) struct hv_error *hv_error_prefix(struct hv_error *error,
                                                                 const char *format, ...);
/** The error's code, or 0 for NULL. */
HV_API enum hv_code hv_error_code(const struct hv_error *error);
/** Valid UTF-8 with no control characters except newlines. The error owns it. */
HV_API const char *hv_error_message(const struct hv_error *error);
HV_API void hv_error_free(struct hv_error *error);

/** Returns from the calling function if `call` fails. */
#define HV_TRY(call)                          \
    do {                                      \
        struct hv_error *hv_failed_ = (call); \
        if (hv_failed_)                       \
            return hv_failed_;                \
    } while (0)

/** Initializes an options struct: `HV_OPTIONS(hv_heap_options, .threads = 1)`. Each starts with its
 *  size, so that it can be extended. Zero means the default, as does NULL for the entire struct. */
#define HV_OPTIONS(type, ...) ((struct type){.size = sizeof(struct type), __VA_ARGS__})

/** Callbacks of long-running operations. Either may be NULL. Neither is called while a target is
 *  stopped, nor by two threads at once. */
struct hv_monitor {
    /** `fraction` runs from 0 to 1, or is negative if unknown. Return false to cancel. */
    bool (*progress)(void *data, const char *stage, double fraction);
    /** A diagnostic line for the user that is not part of the result. */
    void (*note)(void *data, const char *message);
    void *data;
};

/** Atomically writes the file `path` through `write`. NULL or "-" is standard output. A `secret`
 *  file gets mode 0600; any other gets no wider permissions than the file that it replaces. */
HV_API HV_MUST_USE struct hv_error *hv_file_write(const char *path, bool secret,
                                                  struct hv_error *(*write)(FILE *out, void *data),
                                                  void *data);

#endif
