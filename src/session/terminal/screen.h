/* The terminal in full-screen mode: styled text out, and keys in. Only this module calls ncurses.
 * It handles resizing and job control, and sanitizes all text, so no string can send a control
 * sequence. At most one screen is open at a time, and one thread uses it. */
#ifndef HV_SESSION_TERMINAL_SCREEN_H
#define HV_SESSION_TERMINAL_SCREEN_H

#include "base/base.h"
#include "session/terminal/keys.h"

struct hv_screen;

/** Takes over the controlling terminal, and SIGINT, SIGTSTP, SIGCONT and SIGWINCH. Fails with
 *  HV_USAGE if standard output is not a terminal, or $TERM cannot address the cursor. */
[[nodiscard]] struct hv_error *hv_screen_open(bool use_colour, struct hv_screen **out);
void hv_screen_close(struct hv_screen *screen);
HV_DEFINE_AUTO(hv_screen, hv_screen_close)

int hv_screen_get_width(const struct hv_screen *screen);
int hv_screen_get_height(const struct hv_screen *screen);

/** Colour only adds to a style: no information depends on it. */
enum hv_text_style {
    HV_TEXT_PLAIN,
    HV_TEXT_SECONDARY,
    HV_TEXT_HEADING,
    HV_TEXT_ACCENT,
    HV_TEXT_ERROR,
    HV_TEXT_SELECTED,
    HV_TEXT_TITLE_BAR,
};

/** Starts a frame, with no text and no cursor. */
void hv_screen_erase(struct hv_screen *screen);
/** Draws `text`, truncated to `max_width` and to the screen. Returns the `x` that follows it. */
int hv_screen_draw_text(struct hv_screen *screen, int y, int x, int max_width,
                        enum hv_text_style style, const char *text);
/** Fills line `y` with copies of `character`, which is one column wide. */
void hv_screen_fill_line(struct hv_screen *screen, int y, enum hv_text_style style,
                         const char *character);
void hv_screen_show_cursor(struct hv_screen *screen, int y, int x);
/** Sends the frame to the terminal. */
void hv_screen_flush(struct hv_screen *screen);
/** Makes the next flush send every cell, in case another program has written to the terminal. */
void hv_screen_invalidate(struct hv_screen *screen);

/** Flushes the frame, and waits up to `timeout_ms` for one of the events in keys.h. Pasted text is
 *  dropped unless the frame has a cursor, and then its line breaks are spaces. */
int hv_screen_read_key(struct hv_screen *screen, int timeout_ms);

/** For an operation that blocks: handles pending signals without reading keys, and returns whether
 *  SIGINT has arrived since the last event. That SIGINT is then not an event, and a second one
 *  before the next hv_screen_read_key() ends the process. */
bool hv_screen_poll_interrupt(struct hv_screen *screen);

#endif
