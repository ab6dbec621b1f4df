#include "session/terminal/main_window.h"

#include "base/text_format.h"
#include "session/terminal/display_text.h"
#include "session/terminal/table_painter.h"

enum { TITLE_BAR_Y, TABS_Y, VIEW_NAME_Y, BODY_Y };

constexpr int DETAIL_HEIGHT = 2;
constexpr int MIN_SCREEN_HEIGHT_FOR_DETAIL = 16;
constexpr int MAX_NOTES_HEIGHT = 2;
constexpr int MAX_TAB_LABEL_WIDTH = 16;

/* Draws `left` and `right` at the two ends of line `y`. `right` has precedence. */
static void paint_justified(struct hv_screen *screen, int y, enum hv_text_style left_style,
                            const char *left, enum hv_text_style right_style, const char *right)
{
    int right_x = hv_screen_get_width(screen) - 1 - hv_display_text_measure(right);
    hv_screen_draw_text(screen, y, 1, right_x - 2, left_style, left);
    hv_screen_draw_text(screen, y, MAX(right_x, 1), INT_MAX, right_style, right);
}

static char *format_progress(const char *stage, double fraction)
{
    return fraction < 0 ? g_strconcat(stage, HV_ELLIPSIS, nullptr)
                        : g_strdup_printf("%s, %.0f%%", stage, 100 * fraction);
}

static void paint_title_bar(const struct hv_terminal *terminal)
{
    const struct hv_browser_status *status = &terminal->status;
    g_autofree char *source =
        g_strjoin(" · ", status->program ?: "heapvis", status->source, nullptr);
    g_autofree char *time =
        g_strconcat(status->has_exited ? "exited · " : "", status->capture_time ? "captured " : "",
                    status->capture_time, nullptr);
    hv_screen_fill_line(terminal->screen, TITLE_BAR_Y, HV_TEXT_TITLE_BAR, " ");
    paint_justified(terminal->screen, TITLE_BAR_Y, HV_TEXT_TITLE_BAR, source, HV_TEXT_TITLE_BAR,
                    time);
}

/* The labels of the other tabs are truncated to `max_label_width`. The caller frees the result. */
static char *format_tab(const struct hv_browser_link *tabs, unsigned index, unsigned current_index,
                        int max_label_width)
{
    if (index == current_index)
        return g_strdup_printf(" [%u %s]", index + 1, tabs[index].label);
    g_autofree char *label = hv_display_text_truncate(tabs[index].label, max_label_width);
    return g_strdup_printf(" %u %s", index + 1, label);
}

static int measure_tabs(const struct hv_browser_link *tabs, unsigned current_index,
                        int max_label_width)
{
    int width = 0;
    for (unsigned i = 0; tabs[i].label; i++) {
        g_autofree char *text = format_tab(tabs, i, current_index, max_label_width);
        width += hv_display_text_measure(text);
    }
    return width;
}

static void paint_tabs(const struct hv_terminal *terminal)
{
    const struct hv_browser_link *tabs = hv_browser_get_tabs(terminal->browser);
    unsigned current_index = terminal->navigation->entry->tab_index;
    int max_label_width = MAX_TAB_LABEL_WIDTH;
    while (max_label_width > 0 && measure_tabs(tabs, current_index, max_label_width) >
                                      hv_screen_get_width(terminal->screen))
        max_label_width--;
    int x = 0;
    for (unsigned i = 0; tabs[i].label; i++) {
        g_autofree char *text = format_tab(tabs, i, current_index, max_label_width);
        x = hv_screen_draw_text(terminal->screen, TABS_Y, x, INT_MAX,
                                i == current_index ? HV_TEXT_HEADING : HV_TEXT_SECONDARY, text);
    }
}

/* "indexing, 40%", or "3 of 1,200". */
static char *format_view_status(const struct hv_terminal *terminal)
{
    const struct hv_browser_page *page = terminal->navigation->page;
    if (page && page->progress < 1)
        return format_progress("scanning", page->progress);
    if (terminal->status.stage)
        return format_progress(terminal->status.stage, terminal->status.fraction);
    if (!page || !page->rows->len || hv_navigation_get_row(terminal->navigation, 0)->is_heading)
        return g_strdup("");
    g_autofree char *position =
        hv_format_count((int64_t)hv_navigation_get_position(terminal->navigation) + 1);
    g_autofree char *match_count = hv_format_count((int64_t)page->match_count);
    g_autofree char *total_count = hv_format_count((int64_t)page->total_count);
    return page->match_count == page->total_count
               ? g_strdup_printf("%s of %s", position, match_count)
               : g_strdup_printf("%s of %s (%s unfiltered)", position, match_count, total_count);
}

static void paint_view_name(const struct hv_terminal *terminal)
{
    const struct hv_navigation_entry *entry = terminal->navigation->entry;
    g_autofree char *name = g_strconcat(entry->title ?: "", entry->state->filter ? "  /" : "",
                                        entry->state->filter, nullptr);
    g_autofree char *status = format_view_status(terminal);
    paint_justified(terminal->screen, VIEW_NAME_Y, HV_TEXT_HEADING, name, HV_TEXT_ACCENT, status);
}

/* An indented line is an excerpt of the user's input or the caret under it, and is not wrapped. */
static GPtrArray *wrap_text(const struct hv_screen *screen, const char *text)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        bool is_excerpt = paragraph != paragraphs && **paragraph == ' ';
        hv_display_text_wrap(*paragraph, is_excerpt ? INT_MAX : hv_screen_get_width(screen) - 2,
                             lines);
    }
    return lines;
}

/* Paints at most `height` of `lines`, and marks a truncation. */
static void paint_lines(struct hv_screen *screen, int y, int height, enum hv_text_style style,
                        const GPtrArray *lines)
{
    for (int i = 0; i < height && i < (int)lines->len; i++) {
        bool is_truncated = i == height - 1 && (int)lines->len > height;
        g_autofree char *line =
            g_strconcat(lines->pdata[i], is_truncated ? HV_ELLIPSIS : "", nullptr);
        hv_screen_draw_text(screen, y + i, 1, INT_MAX, style, line);
    }
}

static const char *describe_empty_page(const struct hv_browser_page *page)
{
    if (page->is_pending || page->progress < 1)
        return "Loading" HV_ELLIPSIS;
    return page->total_count ? "No row matches the filter. Esc clears it." : "No rows.";
}

static void paint_body(struct hv_terminal *terminal, int height, GString *truncated_cells)
{
    struct hv_screen *screen = terminal->screen;
    const struct hv_browser_page *page = terminal->navigation->page;
    if (!page) {
        g_autoptr(GPtrArray) lines =
            wrap_text(screen, hv_error_message(terminal->navigation->error));
        paint_lines(screen, BODY_Y + 1, height - 1, HV_TEXT_ERROR, lines);
        return;
    }
    bool has_message = !page->rows->len && (page->total_count || !page->notes->len);
    g_autoptr(GPtrArray) notes = wrap_text(screen, has_message ? describe_empty_page(page) : "");
    for (unsigned i = 0; i < page->notes->len; i++)
        hv_display_text_wrap(page->notes->pdata[i], hv_screen_get_width(screen) - 2, notes);
    int free_height = height - 1 - (int)page->rows->len;
    int notes_height = MIN((int)notes->len, MAX(free_height, MIN(MAX_NOTES_HEIGHT, height / 4)));
    terminal->has_clipped_columns = hv_paint_table(screen, terminal->navigation, BODY_Y,
                                                   height - notes_height, truncated_cells);
    int notes_y = BODY_Y + (page->rows->len ? height - notes_height : 1);
    paint_lines(screen, notes_y, notes_height, HV_TEXT_SECONDARY, notes);
}

/* Paints a separator, and `lines` on the `height` lines above the last line of the screen. */
static void paint_detail(struct hv_screen *screen, int height, enum hv_text_style style,
                         const GPtrArray *lines)
{
    int y = hv_screen_get_height(screen) - 1 - height;
    hv_screen_fill_line(screen, y - 1, HV_TEXT_SECONDARY, "─");
    for (int i = 0; i < height; i++)
        hv_screen_fill_line(screen, y + i, HV_TEXT_PLAIN, " ");
    paint_lines(screen, y, height, style, lines);
}

void hv_main_window_paint(struct hv_terminal *terminal, const char *key_hints)
{
    struct hv_screen *screen = terminal->screen;
    int height = hv_screen_get_height(screen);
    int detail_height = height >= MIN_SCREEN_HEIGHT_FOR_DETAIL ? DETAIL_HEIGHT : 0;
    g_autoptr(GString) truncated_cells = g_string_new(nullptr);
    hv_screen_erase(screen);
    paint_title_bar(terminal);
    if (terminal->navigation) {
        paint_tabs(terminal);
        paint_view_name(terminal);
        paint_body(terminal, height - BODY_Y - 1 - (detail_height ? detail_height + 1 : 0),
                   truncated_cells);
    }
    bool has_message = terminal->message->len;
    g_autoptr(GPtrArray) lines =
        wrap_text(screen, has_message ? terminal->message->str : truncated_cells->str);
    if (has_message)
        detail_height = MAX(detail_height, MIN((int)lines->len, height / 2));
    if (detail_height)
        paint_detail(screen, detail_height,
                     !has_message                 ? HV_TEXT_PLAIN
                     : terminal->is_error_message ? HV_TEXT_ERROR
                                                  : HV_TEXT_ACCENT,
                     lines);
    hv_screen_draw_text(screen, height - 1, 1, INT_MAX, HV_TEXT_SECONDARY, key_hints);
}

void hv_main_window_show_progress(struct hv_terminal *terminal, const char *stage, double fraction)
{
    g_autofree char *progress = format_progress(stage, fraction);
    hv_main_window_paint(terminal, "");
    paint_justified(terminal->screen, hv_screen_get_height(terminal->screen) - 1, HV_TEXT_ACCENT,
                    progress, HV_TEXT_SECONDARY, "Ctrl-C cancels");
    hv_screen_flush(terminal->screen);
}
