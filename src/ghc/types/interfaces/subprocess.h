/* Runs the compiler or the interface reader to completion, with a timeout and cancellation. */
#ifndef HV_GHC_TYPES_INTERFACES_SUBPROCESS_H
#define HV_GHC_TYPES_INTERFACES_SUBPROCESS_H

#include "base/base.h"

struct hv_tool_call {
    const char *const *argv; /**< The first is an absolute path. */
    const char *directory;   /**< Its working directory, in which GHC must find no user's file. */
    const char *input;       /**< Its standard input, or nullptr. */
    const struct hv_monitor *monitor;
    const char *stage; /**< For progress reports. */
};

/** Appends the program's standard output to `output`, even if it fails. Fails with HV_SYSTEM, and
 *  quotes its standard error, unless it exits with 0; or with HV_LIMIT or HV_CANCELLED. */
[[nodiscard]] struct hv_error *hv_tool_run(const struct hv_tool_call *call, GString *output);

/** Creates a directory that only this user may read. Its path is a new string. */
[[nodiscard]] struct hv_error *hv_temporary_directory_create(char **out);
/** Removes `*path` recursively, and frees it. It is meant as a cleanup attribute. */
void hv_temporary_directory_remove(char **path);
#define HV_AUTO_TEMPORARY_DIRECTORY [[gnu::cleanup(hv_temporary_directory_remove)]] char *

#endif
