/* The state of `heapvis browse`. All views and rows come from the browser model;
 * this directory only paints them and maps keys to them. */
#ifndef HV_SESSION_TERMINAL_TERMINAL_H
#define HV_SESSION_TERMINAL_TERMINAL_H

#include "session/terminal/line_editor.h"
#include "session/terminal/navigation.h"
#include "session/terminal/screen.h"

#include <heapvis/browse.h>

/** The minimum time between two frames of an operation that blocks, and before the first. */
constexpr int64_t HV_PROGRESS_INTERVAL_MICROSECONDS = 100'000;

/** Each prompt has its own text and history. */
enum hv_prompt {
    HV_PROMPT_FILTER,
    HV_PROMPT_FIND,
    HV_PROMPT_VALUE,
    HV_PROMPT_QUERY,
    HV_PROMPT_ROW_NUMBER,
    HV_PROMPT_PICTURE_PATH,
    HV_PROMPT_SNAPSHOT_PATH,
    HV_PROMPT_COUNT,
};

struct hv_terminal {
    struct hv_browse_options options;
    struct hv_screen *screen;
    struct hv_browser *browser;       /**< nullptr until the first capture is complete. */
    struct hv_navigation *navigation; /**< Likewise. */
    struct hv_browser_status status;
    struct hv_line_editor *editors[HV_PROMPT_COUNT];
    GString *message; /**< Shown above the last line until the next key. */
    bool is_error_message;
    bool has_clipped_columns; /**< In the last frame. */
    bool should_quit;
    int64_t next_progress_time;
};

/** Shows the frame, and waits for an event of keys.h. A key clears the message. After any other
 *  event, the status and the page are up to date. */
int hv_terminal_read_key(struct hv_terminal *terminal);

/** Waits briefly for the first rows of a pending view, so that a key that was typed ahead applies
 *  to them. Ctrl-C cancels the view. */
void hv_terminal_wait_for_rows(struct hv_terminal *terminal);

/** Adds a line to the message. */
HV_PRINTF(2) void hv_terminal_add_message(struct hv_terminal *terminal, const char *format, ...);
/** Adds `error` to the message, and frees it. Returns whether `error` is not nullptr. */
bool hv_terminal_report_error(struct hv_terminal *terminal, struct hv_error *error);

#endif
