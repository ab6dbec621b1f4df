/* Text as a terminal shows it. Widths are in terminal columns, by wcwidth() as in ncurses, so they
 * depend on the locale. Each function takes any bytes, and the caller frees each result. */
#ifndef HV_SESSION_TERMINAL_DISPLAY_TEXT_H
#define HV_SESSION_TERMINAL_DISPLAY_TEXT_H

#include "base/base.h"

/** Converts `text` to UTF-8 with only characters that the locale can print. The symbols of the user
 *  interface become ASCII if necessary, and any other character becomes Haskell's numeric escape.
 */
char *hv_display_text_sanitize(const char *text);

/** The width of the sanitized text. */
int hv_display_text_measure(const char *text);

/** Sanitizes `text`, and truncates it to `max_width`, including the ellipsis that marks that. */
char *hv_display_text_truncate(const char *text, int max_width);

/** The same, but keeps the end of `text`. */
char *hv_display_text_truncate_start(const char *text, int max_width);

/** Sanitizes `text`, and appends it to `lines`, which owns its strings. It breaks at newlines, and
 *  at `max_width`: after a space if there is one. */
void hv_display_text_wrap(const char *text, int max_width, GPtrArray *lines);

#endif
