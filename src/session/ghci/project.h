/* Running GHCi through `cabal repl` or `stack ghci`. */
#ifndef HV_SESSION_GHCI_PROJECT_H
#define HV_SESSION_GHCI_PROJECT_H

#include "base/base.h"

enum hv_build_tool { HV_BUILD_TOOL_NONE, HV_BUILD_TOOL_CABAL, HV_BUILD_TOOL_STACK };

/** The tool whose GHCi the null-terminated `command` starts. `cabal exec -- ghci` has none. */
enum hv_build_tool hv_project_get_tool(char *const *command);
/** Returns the new command that starts GHCi in the project that contains the current directory. */
[[nodiscard]] struct hv_error *hv_project_find_command(char ***out);
/** Returns the new argument that makes `tool` pass `argument` to GHCi. */
char *hv_project_wrap_argument(enum hv_build_tool tool, const char *argument);

#endif
