/* A series of heaps, oldest first: files, and then the running program if --pid or --socket is
 * given. Its commands keep one heap open at a time. */
#ifndef HV_CLI_OPTIONS_SERIES_H
#define HV_CLI_OPTIONS_SERIES_H

#include "cli/cli.h"

/** Opens one heap of a series. A nullptr `file` is the running program. */
[[nodiscard]] struct hv_error *cli_series_open(const char *file, struct hv_heap **out);

/** Returns a new array with the `struct hv_holders` of each of the first `heap_count` of `files`.
 *  The terminator of `files` is the running program. */
[[nodiscard]] struct hv_error *cli_series_read_holders(char **files, unsigned heap_count,
                                                       GPtrArray **out);

/** Appends the holders of one more heap to such an array. */
[[nodiscard]] struct hv_error *cli_series_add_holders(GPtrArray *series, const char *file);

#endif
