/* A module: the executable or a shared library, as the file that the target has mapped. */
#ifndef HV_TARGET_ELF_MODULE_H
#define HV_TARGET_ELF_MODULE_H

#include "target/source.h"

#include <libelf.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/** Maps an ELF file for a supported architecture; `fd` can then be closed. Returns nullptr for any
 *  other file, or if `fd` is -1. */
Elf *hv_elf_open(int fd);
/** The architecture of `elf`, or nullptr if it is not supported. */
const struct hv_arch *hv_elf_get_arch(Elf *elf);
/** Returns a hexadecimal string that the caller frees; nullptr if `elf` is, or has no build id. */
char *hv_elf_get_build_id(Elf *elf);

struct hv_module {
    Elf *elf;
    hv_addr bias; /**< Run-time address minus address in the file. */
};

struct hv_section {
    hv_addr start, end;   /**< In the target. */
    const uint8_t *bytes; /**< From the file; nullptr for .bss, or if there is no section. */
};

/** Whether the region is code from a file. Each module has one such region. */
static inline bool hv_region_is_module(const struct hv_region *region)
{
    return region->flags & HV_REGION_EXECUTE && region->path && region->path[0] == '/';
}

/** Opens the module whose code is `region`. nullptr unless that is a readable ELF file for the
 * source's architecture. */
struct hv_module *hv_module_open(struct hv_source *source, const struct hv_region *region);
void hv_module_close(struct hv_module *module);
HV_DEFINE_AUTO(hv_module, hv_module_close)

/** The section of this name, or an empty one. Its bytes live as long as the module. */
struct hv_section hv_module_get_section(const struct hv_module *module, const char *name);

#endif
