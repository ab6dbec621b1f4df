/* An executable that is not running, with its Haskell libraries, as a source that has files and no
 * memory. */
#ifndef HV_TARGET_ELF_PROGRAM_FILES_H
#define HV_TARGET_ELF_PROGRAM_FILES_H

#include "target/source.h"

/** The source has a module region for the executable, and then one for each needed library named
 *  libHS* that its run path leads to. It has no capabilities, and its capture is empty. */
[[nodiscard]] struct hv_error *hv_program_files_open(const char *path, struct hv_source **out);

#endif
