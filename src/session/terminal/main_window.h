/* Paints the main window. From the top: the title bar, the tabs, the name of the view, its table,
 * its notes, the selected row's truncated cells or a message, and the key hints. */
#ifndef HV_SESSION_TERMINAL_MAIN_WINDOW_H
#define HV_SESSION_TERMINAL_MAIN_WINDOW_H

#include "session/terminal/terminal.h"

/** Starts a frame with the main window. Its last line lists `key_hints`. */
void hv_main_window_paint(struct hv_terminal *terminal, const char *key_hints);
/** The same, for an operation that blocks. `fraction` is negative if it is unknown. */
void hv_main_window_show_progress(struct hv_terminal *terminal, const char *stage, double fraction);

#endif
