/* The user's compiler of a given version, and the interface reader that it builds.
 *
 * It is named by this process's environment alone, never by the target's directory or environment.
 * What it says about itself and what it builds are cached, so a second use runs nothing. */
#ifndef HV_GHC_TYPES_INTERFACES_COMPILER_H
#define HV_GHC_TYPES_INTERFACES_COMPILER_H

#include "base/base.h"

struct hv_compiler {
    char *path;
    char *cache_directory;
    char *library_directory, *global_database;
    bool is_dynamic;
    char *cache_key; /**< It changes with the compiler and with the reader's source. */
};

/** Takes the first of `version`, as in "9.6.6", among $HEAPVIS_GHC, ghc-VERSION and ghc on $PATH,
 *  and those that stack has installed. Fails with HV_NOT_FOUND if there is none. */
[[nodiscard]] struct hv_error *
hv_compiler_find(const char *version, const struct hv_monitor *monitor, struct hv_compiler **out);
void hv_compiler_free(struct hv_compiler *compiler);
HV_DEFINE_AUTO(hv_compiler, hv_compiler_free)

/** Gives the path of src/haskell/InterfaceReader.hs as a program, in a new string. Of concurrent
 *  processes, one builds it and the others wait. */
[[nodiscard]] struct hv_error *hv_compiler_build_reader(const struct hv_compiler *compiler,
                                                        const struct hv_monitor *monitor,
                                                        char **out);

/** Caches the interface reader of $HEAPVIS_GHC, or else of `ghc`, if that compiler exists. */
[[nodiscard]] struct hv_error *hv_compiler_build_default_reader(const struct hv_monitor *monitor);

#endif
