/* Maps an address in a module's Haskell code to its binding and line, through DWARF. */
#ifndef HV_TARGET_ELF_DWARF_H
#define HV_TARGET_ELF_DWARF_H

#include "base/base.h"

#include <libelf.h>

/** Any string but the first can be nullptr. They live as long as the `struct hv_dwarf`. */
struct hv_code_location {
    const char *function; /**< The binding that encloses the code. */
    const char
        *exported_symbol; /**< The symbol of some function that the same source file exports. */
    const char *file;     /**< Relative to the compilation directory, if it is below that. */
    uint32_t line;
};

/** Never nullptr: without DWARF, every lookup fails. `elf` must outlive it. Not thread-safe. */
struct hv_dwarf *hv_dwarf_open(Elf *elf);
void hv_dwarf_close(struct hv_dwarf *dwarf);

/** `addr` is as in the file, without the module's bias. */
bool hv_dwarf_find_location(struct hv_dwarf *dwarf, uint64_t addr, struct hv_code_location *out);

#endif
