/* What each key does in the main window. One table has the keys and their help. */
#ifndef HV_SESSION_TERMINAL_COMMANDS_H
#define HV_SESSION_TERMINAL_COMMANDS_H

#include "session/terminal/terminal.h"

/** Runs the command that `key` is bound to, if there is one. */
void hv_commands_handle_key(struct hv_terminal *terminal, int key);

/** The main keys that apply to the selection, for the last line. The caller frees the result. */
char *hv_commands_format_hints(const struct hv_terminal *terminal);

#endif
