#include "session/terminal/line_editor.h"

#include "session/terminal/keys.h"

struct hv_line_editor *hv_line_editor_new(void)
{
    struct hv_line_editor *editor = g_new0(struct hv_line_editor, 1);
    editor->text = g_string_new(nullptr);
    editor->history = g_ptr_array_new_with_free_func(g_free);
    return editor;
}

void hv_line_editor_free(struct hv_line_editor *editor)
{
    g_string_free(editor->text, true);
    g_ptr_array_unref(editor->history);
    g_free(editor);
}

void hv_line_editor_set_text(struct hv_line_editor *editor, const char *text)
{
    g_string_assign(editor->text, text);
    editor->cursor = editor->text->len;
    editor->history_index = editor->history->len;
}

void hv_line_editor_add_to_history(struct hv_line_editor *editor)
{
    GPtrArray *history = editor->history;
    if (editor->text->len &&
        (!history->len || !g_str_equal(history->pdata[history->len - 1], editor->text->str)))
        g_ptr_array_add(history, g_strdup(editor->text->str));
    editor->history_index = history->len;
}

/* The index after the last entry is an empty line. */
static void recall_history(struct hv_line_editor *editor, unsigned index)
{
    if (index > editor->history->len)
        return;
    hv_line_editor_set_text(editor,
                            index < editor->history->len ? editor->history->pdata[index] : "");
    editor->history_index = index;
}

static size_t find_previous_character(const struct hv_line_editor *editor)
{
    const char *text = editor->text->str;
    return editor->cursor ? g_utf8_prev_char(text + editor->cursor) - text : 0;
}

static size_t find_next_character(const struct hv_line_editor *editor)
{
    const char *text = editor->text->str;
    return text[editor->cursor] ? (size_t)(g_utf8_next_char(text + editor->cursor) - text)
                                : editor->cursor;
}

static size_t find_word_start(const struct hv_line_editor *editor)
{
    size_t start = editor->cursor;
    while (start && editor->text->str[start - 1] == ' ')
        start--;
    while (start && editor->text->str[start - 1] != ' ')
        start--;
    return start;
}

static void erase_range(struct hv_line_editor *editor, size_t start, size_t end)
{
    g_string_erase(editor->text, (gssize)start, (gssize)(end - start));
    editor->cursor = start;
}

void hv_line_editor_handle_key(struct hv_line_editor *editor, int key)
{
    switch (key) {
    case HV_KEY_LEFT:
    case HV_KEY_CONTROL('B'):
        editor->cursor = find_previous_character(editor);
        break;
    case HV_KEY_RIGHT:
    case HV_KEY_CONTROL('F'):
        editor->cursor = find_next_character(editor);
        break;
    case HV_KEY_HOME:
    case HV_KEY_CONTROL('A'):
        editor->cursor = 0;
        break;
    case HV_KEY_END:
    case HV_KEY_CONTROL('E'):
        editor->cursor = editor->text->len;
        break;
    case HV_KEY_UP:
    case HV_KEY_CONTROL('P'):
        recall_history(editor, editor->history_index - 1);
        break;
    case HV_KEY_DOWN:
    case HV_KEY_CONTROL('N'):
        recall_history(editor, editor->history_index + 1);
        break;
    case HV_KEY_BACKSPACE:
        erase_range(editor, find_previous_character(editor), editor->cursor);
        break;
    case HV_KEY_DELETE:
    case HV_KEY_CONTROL('D'):
        erase_range(editor, editor->cursor, find_next_character(editor));
        break;
    case HV_KEY_CONTROL('W'):
        erase_range(editor, find_word_start(editor), editor->cursor);
        break;
    case HV_KEY_CONTROL('U'):
        erase_range(editor, 0, editor->cursor);
        break;
    case HV_KEY_CONTROL('K'):
        erase_range(editor, editor->cursor, editor->text->len);
        break;
    default:
        if (g_unichar_validate(key) && g_unichar_isprint(key)) {
            g_string_insert_unichar(editor->text, (gssize)editor->cursor, key);
            editor->cursor = find_next_character(editor);
        }
    }
}
