#include "session/terminal/dialogs.h"

#include "session/terminal/display_text.h"
#include "session/terminal/main_window.h"

static const struct {
    const char *label, *example;
} PROMPTS[HV_PROMPT_COUNT] = {
    [HV_PROMPT_FILTER] = {"Filter:", "text in any column"},
    [HV_PROMPT_FIND] = {"Find:", "a selector, such as con:Order and field:price>100"},
    [HV_PROMPT_VALUE] = {"Value:", "a root, such as App.cache, con:App/sessions or 0x42001f0030"},
    [HV_PROMPT_QUERY] = {"SQL:", "select key, count(*) from closures group by key"},
    [HV_PROMPT_ROW_NUMBER] = {"Row number:", ""},
    [HV_PROMPT_SNAPSHOT_PATH] = {"Save the snapshot to:", ""},
    [HV_PROMPT_PICTURE_PATH] = {"Export to:", "a file with the extension " HV_FORMAT_NAMES},
};

static bool is_cancel_key(int key)
{
    return key == HV_KEY_ESCAPE || key == HV_KEY_INTERRUPT || key == HV_KEY_HANGUP;
}

static void paint_prompt(struct hv_terminal *terminal, enum hv_prompt prompt)
{
    const struct hv_line_editor *editor = terminal->editors[prompt];
    struct hv_screen *screen = terminal->screen;
    hv_main_window_paint(terminal, "");
    int y = hv_screen_get_height(screen) - 1;
    int x = hv_screen_draw_text(screen, y, 1, INT_MAX, HV_TEXT_HEADING, PROMPTS[prompt].label) + 1;
    /* Some of the text after the cursor stays visible. */
    const char *suffix = editor->text->str + editor->cursor;
    int width = hv_screen_get_width(screen) - x - 1;
    int suffix_width = MIN(hv_display_text_measure(suffix), width / 4);
    g_autofree char *prefix = g_strndup(editor->text->str, editor->cursor);
    g_autofree char *visible_prefix = hv_display_text_truncate_start(prefix, width - suffix_width);
    x = hv_screen_draw_text(screen, y, x, INT_MAX, HV_TEXT_PLAIN, visible_prefix);
    if (editor->text->len)
        hv_screen_draw_text(screen, y, x, INT_MAX, HV_TEXT_PLAIN, suffix);
    else
        hv_screen_draw_text(screen, y, x, INT_MAX, HV_TEXT_SECONDARY, PROMPTS[prompt].example);
    hv_screen_show_cursor(screen, y, x);
}

const char *hv_dialog_read_line(struct hv_terminal *terminal, enum hv_prompt prompt,
                                void (*on_change)(struct hv_terminal *terminal, const char *text))
{
    struct hv_line_editor *editor = terminal->editors[prompt];
    for (;;) {
        paint_prompt(terminal, prompt);
        int key = hv_terminal_read_key(terminal);
        if (is_cancel_key(key))
            return nullptr;
        if (key == HV_KEY_ENTER) {
            hv_line_editor_add_to_history(editor);
            return editor->text->str;
        }
        hv_line_editor_handle_key(editor, key);
        if (on_change)
            on_change(terminal, editor->text->str);
    }
}

/* The index after a movement `key` in a list that shows `height` lines, from 0 to `last_index`. */
static int move_index(int index, int key, int height, int last_index)
{
    if (key == HV_KEY_UP || key == 'k')
        index--;
    else if (key == HV_KEY_DOWN || key == 'j')
        index++;
    else if (key == HV_KEY_PAGE_UP || key == 'b')
        index -= height;
    else if (key == HV_KEY_PAGE_DOWN || key == ' ')
        index += height;
    else if (key == HV_KEY_HOME || key == 'g')
        index = 0;
    else if (key == HV_KEY_END || key == 'G')
        index = last_index;
    return MAX(MIN(index, last_index), 0);
}

static void paint_dialog_title(struct hv_screen *screen, int y, const char *title)
{
    hv_screen_fill_line(screen, y, HV_TEXT_TITLE_BAR, " ");
    hv_screen_draw_text(screen, y, 1, INT_MAX, HV_TEXT_TITLE_BAR, title);
}

/* Returns the number of visible items. */
static int paint_menu(struct hv_terminal *terminal, const char *title, const GPtrArray *items,
                      int selected_index)
{
    struct hv_screen *screen = terminal->screen;
    hv_main_window_paint(terminal, "↑↓ move  Enter or 1-9 choose  Esc cancel");
    int height = MIN((int)items->len, MAX(hv_screen_get_height(screen) - 3, 1));
    int y = hv_screen_get_height(screen) - 1 - height;
    for (int line = y - 1; line >= 0 && line > hv_screen_get_height(screen) - 5; line--)
        hv_screen_fill_line(screen, line, HV_TEXT_PLAIN, " ");
    paint_dialog_title(screen, MIN(y - 1, hv_screen_get_height(screen) - 4), title);
    int first_index = MAX(selected_index - height + 1, 0);
    for (int i = first_index; i < first_index + height; i++, y++) {
        enum hv_text_style style = i == selected_index ? HV_TEXT_SELECTED : HV_TEXT_PLAIN;
        g_autofree char *text = g_strdup_printf("%c %c  %s", i == selected_index ? '>' : ' ',
                                                i < 9 ? '1' + i : ' ', (char *)items->pdata[i]);
        hv_screen_fill_line(screen, y, style, " ");
        hv_screen_draw_text(screen, y, 0, INT_MAX, style, text);
    }
    return height;
}

int hv_dialog_choose_item(struct hv_terminal *terminal, const char *title, const GPtrArray *items)
{
    for (int index = 0;;) {
        int height = paint_menu(terminal, title, items, index);
        int key = hv_terminal_read_key(terminal);
        if (is_cancel_key(key) || key == 'q')
            return -1;
        if (key == HV_KEY_ENTER)
            return index;
        if (key >= '1' && key <= '9' && key - '1' < (int)items->len)
            return key - '1';
        index = move_index(index, key, height, (int)items->len - 1);
    }
}

void hv_dialog_show_text(struct hv_terminal *terminal, const char *title, const char *text)
{
    struct hv_screen *screen = terminal->screen;
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (int first_index = 0, wrap_width = 0, key = HV_KEY_NONE;
         !is_cancel_key(key) && key != 'q' && key != HV_KEY_ENTER && key != HV_KEY_BACKSPACE;
         key = hv_terminal_read_key(terminal)) {
        if (wrap_width != hv_screen_get_width(screen)) {
            wrap_width = hv_screen_get_width(screen);
            g_ptr_array_set_size(lines, 0);
            hv_display_text_wrap(text, wrap_width - 1, lines);
        }
        int height = hv_screen_get_height(screen) - 2, line_count = (int)lines->len;
        first_index = move_index(first_index, key, height, line_count - height);
        int end_index = MIN(first_index + height, line_count);

        hv_screen_erase(screen);
        paint_dialog_title(screen, 0, title);
        for (int i = first_index; i < end_index; i++)
            hv_screen_draw_text(screen, 1 + i - first_index, 1, INT_MAX, HV_TEXT_PLAIN,
                                lines->pdata[i]);
        g_autofree char *hints =
            line_count <= height ? g_strdup("q close")
                                 : g_strdup_printf("q close  ↑↓ Space scroll  lines %d-%d of %d",
                                                   first_index + 1, end_index, line_count);
        hv_screen_draw_text(screen, height + 1, 1, INT_MAX, HV_TEXT_SECONDARY, hints);
    }
}
