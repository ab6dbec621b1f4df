/* A core file, from the kernel or from gcore, as a source.
 *
 * A core usually omits code and constants. Those are read from the program's own files, after their
 * build ids are verified. Reading anything else that it omits fails. */
#ifndef HV_TARGET_ELF_CORE_H
#define HV_TARGET_ELF_CORE_H

#include "target/source.h"

/** True for any ELF file, so that hv_core_open() can report one that is not a core. */
bool hv_core_has_magic(const void *header, size_t size_bytes);

/** `executable_path` is the program's current path, or nullptr if it has not moved. */
[[nodiscard]] struct hv_error *hv_core_open(const char *path, const char *executable_path,
                                            struct hv_source **out);

#endif
