/* Haskell code generated at run time. Like heapvis.ghci, it
 * compiles regardless of the user's imports and extensions. */
#ifndef HV_SESSION_GHCI_CODEGEN_H
#define HV_SESSION_GHCI_CODEGEN_H

#include "base/base.h"

/** Returns the error for a failure to start `program`, with the reason from `errno`. */
[[nodiscard]] struct hv_error *hv_ghci_make_spawn_error(const char *program);

/** Returns new GHCi input that runs `statement`, which can have several lines. */
char *hv_codegen_quote_statement(const char *statement);
/** Returns a new GHCi command that pins `expression` without evaluating it and then runs ":heapvis
 *  root PIN". */
char *hv_codegen_pin_command(const char *expression);
/** Returns a new GHCi command that starts to force `pin` under the debugger. It binds no variable,
 *  and discards an exception. */
char *hv_codegen_step_command(uint64_t pin);
/** If `expression` has the form of a variable with a path, such as "app/sessions/2", returns the
 *  variable as a new string and sets `*path`. Otherwise nullptr. It is a path only if it does not
 *  compile as a division. */
char *hv_codegen_split_path(const char *expression, const char **path);
/** Parses the PIN of that line. */
bool hv_codegen_parse_pin(const char *text, uint64_t *out);

/** Returns a new GHCi command that defines ":NAME" as an alias of ":heapvis NAME". */
char *hv_codegen_alias_command(const char *name);

#endif
