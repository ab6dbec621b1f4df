/* An interactive shell on a pseudoterminal, with libvterm as the terminal emulator. The shell is
 * dash, which has job control, and never repairs the terminal's mode after a command. */
#ifndef HV_TEST_SUPPORT_PTY_H
#define HV_TEST_SUPPORT_PTY_H

#include "test/support/support.h"

#define KEY_UP "\033OA"
#define KEY_DOWN "\033OB"
#define KEY_RIGHT "\033OC"
#define KEY_LEFT "\033OD"
#define KEY_PAGE_DOWN "\033[6~"
#define KEY_ESCAPE "\033"
#define KEY_BACKSPACE "\177"
#define KEY_CTRL_C "\003"
#define KEY_CTRL_U "\025"
#define KEY_CTRL_Z "\032"
#define PASTE(text) "\033[200~" text "\033[201~"

struct pty;

/** Starts the shell at 80x24 in a UTF-8 locale, in the test's temporary directory. */
struct pty *pty_start(void);
void pty_send_keys(struct pty *pty, const char *keys);
void pty_resize(struct pty *pty, int width, int height);
/** The id of the foreground process group. */
int pty_get_foreground_pid(const struct pty *pty);

/** Waits until the screen matches the regular expression `pattern`, and returns the screen. ^ and $
 *  match at each line, which has no trailing spaces. Fails the test after a minute. */
const char *pty_wait_for_pattern(struct pty *pty, const char *pattern);
/** The same for literal text. */
const char *pty_wait_for_text(struct pty *pty, const char *text);
/** Waits for the primary screen, a visible cursor, the initial terminal mode and the shell. */
void pty_wait_for_restoration(struct pty *pty);

/** The column at which `text` starts, on the first line that has it. */
int pty_find_column(const struct pty *pty, const char *text);
/** Whether any cell has a colour other than the default. */
bool pty_has_colour(const struct pty *pty);
/** Every byte that the terminal has received. */
const char *pty_get_raw_output(const struct pty *pty);

#endif
