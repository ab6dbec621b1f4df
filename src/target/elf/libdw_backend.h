/* `hv_libdw`: the functions of elfutils' libdw. It is loaded when a process or a core is opened,
 * because the lookups that use it cannot return an error. */
#ifndef HV_TARGET_ELF_LIBDW_BACKEND_H
#define HV_TARGET_ELF_LIBDW_BACKEND_H

#include "base/backend.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>

#define HV_LIBDW_FUNCTIONS(X) \
    X(dwarf_addrdie)          \
    X(dwarf_attr)             \
    X(dwarf_begin_elf)        \
    X(dwarf_cfi_addrframe)    \
    X(dwarf_cfi_end)          \
    X(dwarf_child)            \
    X(dwarf_diename)          \
    X(dwarf_end)              \
    X(dwarf_formflag)         \
    X(dwarf_formstring)       \
    X(dwarf_getcfi_elf)       \
    X(dwarf_getsrc_die)       \
    X(dwarf_lineaddr)         \
    X(dwarf_lineno)           \
    X(dwarf_linesrc)          \
    X(dwarf_lowpc)            \
    X(dwarf_siblingof)        \
    X(dwarf_srclang)          \
    X(dwarf_tag)              \
    X(dwelf_elf_gnu_build_id) \
    X(dwelf_elf_gnu_debuglink)

HV_DEFINE_BACKEND(libdw, HV_LIBDW_FUNCTIONS)

#endif
