/* A line of input, with Readline's basic keys and a history. It does no input or output. */
#ifndef HV_SESSION_TERMINAL_LINE_EDITOR_H
#define HV_SESSION_TERMINAL_LINE_EDITOR_H

#include "base/base.h"

struct hv_line_editor {
    GString *text;      /**< Valid UTF-8. */
    size_t cursor;      /**< A byte offset in `text`, at a character boundary. */
    GPtrArray *history; /**< The submitted lines, oldest first. */
    unsigned history_index;
};

struct hv_line_editor *hv_line_editor_new(void);
void hv_line_editor_free(struct hv_line_editor *editor);
HV_DEFINE_AUTO(hv_line_editor, hv_line_editor_free)

/** Replaces the text, and moves the cursor to its end. */
void hv_line_editor_set_text(struct hv_line_editor *editor, const char *text);
/** Applies an event of keys.h, and ignores one that is not an editing key. */
void hv_line_editor_handle_key(struct hv_line_editor *editor, int key);
void hv_line_editor_add_to_history(struct hv_line_editor *editor);

#endif
