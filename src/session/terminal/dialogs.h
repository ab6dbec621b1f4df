/* Modal dialogs over the main window. Each returns when it is closed; Esc and Ctrl-C cancel it. The
 * page can be reloaded meanwhile, so no argument may point into it. */
#ifndef HV_SESSION_TERMINAL_DIALOGS_H
#define HV_SESSION_TERMINAL_DIALOGS_H

#include "session/terminal/terminal.h"

/** Edits the text of `prompt` on the last line, and returns it, or nullptr if it is cancelled.
 *  `on_change`, which can be nullptr, is called after each key. */
const char *hv_dialog_read_line(struct hv_terminal *terminal, enum hv_prompt prompt,
                                void (*on_change)(struct hv_terminal *terminal, const char *text));

/** Returns the index of the chosen string in `items`, or -1. `items` is not empty. */
int hv_dialog_choose_item(struct hv_terminal *terminal, const char *title, const GPtrArray *items);

/** Shows `text`, wrapped, on the whole screen. */
void hv_dialog_show_text(struct hv_terminal *terminal, const char *title, const char *text);

#endif
