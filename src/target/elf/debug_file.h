/* Separate debug files, with the symbols and DWARF of a stripped module. */
#ifndef HV_TARGET_ELF_DEBUG_FILE_H
#define HV_TARGET_ELF_DEBUG_FILE_H

#include "target/elf/module.h"

/** Searches gdb's debug file paths for the build id of `module`, whose file is `path`. Returns
 *  nullptr if none matches. The caller calls elf_end(). */
Elf *hv_debug_file_open(const struct hv_module *module, const char *path);

#endif
