/* Haskell's own tools are GHC programs too. These functions tell them from the program that a
 * command is meant to run. `executable` is a path, and `arguments` is a whole command line. */
#ifndef HV_PROFILE_LAUNCH_WRAPPERS_H
#define HV_PROFILE_LAUNCH_WRAPPERS_H

/** Whether it only starts another program, as `cabal run` and `stack exec` do. `cabal update` does
 *  its own work, and is no wrapper. */
bool hv_is_wrapper(const char *executable, const char *const *arguments);

/** Whether a descendant of the wrapper with `wrapper_arguments` only prepares the program. */
bool hv_is_build_step(const char *executable, const char *const *arguments,
                      const char *const *wrapper_arguments);

#endif
