/* Whether an object file is linked into an executable. Every program has a module Main, and the
 * object file beside an interface file tells which program that one belongs to. */
#ifndef HV_GHC_TYPES_INTERFACES_OBJECT_MATCH_H
#define HV_GHC_TYPES_INTERFACES_OBJECT_MATCH_H

#include "target/elf/module.h"

enum hv_object_match : uint8_t {
    HV_OBJECT_UNKNOWN, /**< It is missing, or the linker may have split or discarded its code. */
    HV_OBJECT_LINKED,
    HV_OBJECT_NOT_LINKED,
};

/** Looks for the object's code and data in the executable, ignoring the bytes that are relocated.
 */
enum hv_object_match hv_object_match_executable(const char *object_path,
                                                const struct hv_module *executable);

#endif
