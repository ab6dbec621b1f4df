/* Where a program's interface files are: the conventions of ghc, cabal and stack. Only directory
 * listings and object files are read; no project file is, and nothing is executed. */
#ifndef HV_GHC_TYPES_INTERFACES_SEARCH_PATH_H
#define HV_GHC_TYPES_INTERFACES_SEARCH_PATH_H

#include "ghc/types/executable.h"

/** Paths are absolute, and have no line breaks. */
struct hv_search_path {
    GPtrArray *directories; /**< Of the program's own modules. None has a colon. */
    GPtrArray *databases;   /**< Package databases besides the global one; later ones override. */
    /** Of the program's own interface files: "hi", "p_hi", "dyn_hi" or "p_dyn_hi". */
    char *suffix;
    /** The interface of module Main, which ghc names after its source file; or nullptr. */
    char *main_interface;
    char *foreign_main_interface; /**< A Main.hi that belongs to another program, or nullptr. */
    GPtrArray *stack_build_directories; /**< From which stack copies its libraries' interfaces. */
    const struct hv_executable *executable;
};

/** Searches in and around `directory`. `executable` may be nullptr, and must otherwise outlive the
 *  result. */
struct hv_search_path *hv_search_path_discover(const char *directory,
                                               const struct hv_executable *executable,
                                               const struct hv_build *build);
void hv_search_path_free(struct hv_search_path *search_path);

/** The interface file of one of the program's own modules, as a new string, or nullptr. */
char *hv_search_path_find_interface(const struct hv_search_path *search_path, const char *module);

/** When the compiler wrote the interface at `path`, whose modification time is given. They differ
 *  for the copy of a library that stack installs after it has linked the executable. */
int64_t hv_search_path_get_compile_time(const struct hv_search_path *search_path, const char *path,
                                        int64_t modification_time);

/** The user's $STACK_ROOT, or its default, as a new string. */
char *hv_get_stack_root(void);

/** Appends to `paths`, as new strings, those under `directory` that match a pattern of glob(3),
 *  which may have braces. A path that `paths` already has, or with a line break, is left out. */
HV_PRINTF(3)
void hv_add_matching_paths(GPtrArray *paths, const char *directory, const char *pattern_format,
                           ...);

#endif
