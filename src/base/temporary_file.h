/* Temporary files with no name, which disappear however the process ends. */
#ifndef HV_BASE_TEMPORARY_FILE_H
#define HV_BASE_TEMPORARY_FILE_H

#include "base/base.h"

/** Returns the descriptor of an empty file of mode 0600 in `directory`, or -1 with `errno` set. */
int hv_temporary_file_create(const char *directory);

/** Opens an empty file in $TMPDIR for writing and reading. tmpfile() would ignore $TMPDIR. */
[[nodiscard]] struct hv_error *hv_temporary_file_open(FILE **out);

#endif
