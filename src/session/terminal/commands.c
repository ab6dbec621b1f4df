#include "session/terminal/commands.h"

#include "session/terminal/dialogs.h"
#include "session/terminal/display_text.h"
#include "session/terminal/export.h"
#include "session/terminal/main_window.h"

/* The labels of the links that have a key. A row of many values has retainers instead of paths. */
static const char *const REFERRERS_LABELS[] = {"Referrers", nullptr};
static const char *const PATHS_LABELS[] = {"Paths", "Retainers", nullptr};
static const char *const IGNORE_LABELS[] = {"Ignore this reference", nullptr};

static void open_location(struct hv_terminal *terminal, const char *location)
{
    hv_terminal_report_error(terminal, hv_navigation_open(terminal->navigation, location));
}

static const struct hv_browser_row *get_selection(const struct hv_terminal *terminal)
{
    return hv_navigation_get_selection(terminal->navigation);
}

static void select_previous_row(struct hv_terminal *terminal)
{
    hv_navigation_move_selection(terminal->navigation, -1);
}

static void select_next_row(struct hv_terminal *terminal)
{
    hv_navigation_move_selection(terminal->navigation, 1);
}

static void scroll_page_up(struct hv_terminal *terminal)
{
    hv_navigation_move_selection(terminal->navigation, -terminal->navigation->viewport_height);
}

static void scroll_page_down(struct hv_terminal *terminal)
{
    hv_navigation_move_selection(terminal->navigation, terminal->navigation->viewport_height);
}

static void select_first_row(struct hv_terminal *terminal)
{
    hv_navigation_select_position(terminal->navigation, 0);
}

static void select_last_row(struct hv_terminal *terminal)
{
    hv_navigation_select_position(terminal->navigation, SIZE_MAX);
}

static void select_row_by_number(struct hv_terminal *terminal)
{
    hv_line_editor_set_text(terminal->editors[HV_PROMPT_ROW_NUMBER], "");
    const char *text = hv_dialog_read_line(terminal, HV_PROMPT_ROW_NUMBER, nullptr);
    guint64 number;
    if (text && g_ascii_string_to_unsigned(text, 10, 1, SIZE_MAX, &number, nullptr))
        hv_navigation_select_position(terminal->navigation, number - 1);
    else if (text)
        hv_terminal_add_message(terminal, "'%s' is not a positive integer.", text);
}

static void scroll_columns_left(struct hv_terminal *terminal)
{
    if (terminal->navigation->entry->scrolled_columns)
        terminal->navigation->entry->scrolled_columns--;
}

static void scroll_columns_right(struct hv_terminal *terminal)
{
    if (terminal->navigation->page && terminal->has_clipped_columns)
        terminal->navigation->entry->scrolled_columns++;
}

static void toggle_expansion(struct hv_terminal *terminal)
{
    hv_navigation_toggle_expansion(terminal->navigation);
}

static void open_row(struct hv_terminal *terminal)
{
    const struct hv_browser_row *row = get_selection(terminal);
    if (row && row->links->label)
        open_location(terminal, row->links->location);
    else
        toggle_expansion(terminal);
}

static void expand_row(struct hv_terminal *terminal)
{
    const struct hv_browser_row *row = get_selection(terminal);
    if (row && row->is_expanded)
        select_next_row(terminal);
    else
        toggle_expansion(terminal);
}

static void collapse_row(struct hv_terminal *terminal)
{
    const struct hv_browser_row *row = get_selection(terminal);
    if (row && row->is_expanded)
        toggle_expansion(terminal);
    else
        hv_navigation_select_parent(terminal->navigation);
}

static void go_back(struct hv_terminal *terminal)
{
    if (!hv_navigation_step_history(terminal->navigation, -1))
        hv_terminal_add_message(terminal, "This is the first view. q quits.");
}

static void go_forward(struct hv_terminal *terminal)
{
    if (!hv_navigation_step_history(terminal->navigation, 1))
        hv_terminal_add_message(terminal, "This is the last view.");
}

static void clear_filter_or_go_back(struct hv_terminal *terminal)
{
    if (terminal->navigation->entry->state->filter)
        hv_navigation_set_filter(terminal->navigation, "");
    else
        go_back(terminal);
}

static unsigned count_tabs(const struct hv_terminal *terminal)
{
    unsigned count = 0;
    while (hv_browser_get_tabs(terminal->browser)[count].label)
        count++;
    return count;
}

static void open_tab(struct hv_terminal *terminal, unsigned index)
{
    if (index < count_tabs(terminal))
        open_location(terminal, hv_browser_get_tabs(terminal->browser)[index].location);
}

static void open_next_tab(struct hv_terminal *terminal)
{
    open_tab(terminal, (terminal->navigation->entry->tab_index + 1) % count_tabs(terminal));
}

static void open_previous_tab(struct hv_terminal *terminal)
{
    open_tab(terminal, (terminal->navigation->entry->tab_index ?: count_tabs(terminal)) - 1);
}

static const char *find_label(const struct hv_browser_link *links, const char *const *labels)
{
    for (; links->label; links++)
        if (g_strv_contains(labels, links->label))
            return links->location;
    return nullptr;
}

/* The location of a link of the selected row, or else of the page; nullptr if neither has it. */
static const char *find_link(const struct hv_terminal *terminal, const char *const *labels)
{
    const struct hv_browser_row *row = get_selection(terminal);
    const struct hv_browser_page *page = terminal->navigation->page;
    const char *location = row ? find_label(row->links, labels) : nullptr;
    return location || !page ? location : find_label(page->links, labels);
}

static void open_link(struct hv_terminal *terminal, const char *const *labels)
{
    const char *location = find_link(terminal, labels);
    if (location)
        open_location(terminal, location);
    else
        hv_terminal_add_message(terminal,
                                "This row has no such view. o lists the views that it has.");
}

static void open_referrers(struct hv_terminal *terminal)
{
    open_link(terminal, REFERRERS_LABELS);
}

static void open_paths(struct hv_terminal *terminal)
{
    open_link(terminal, PATHS_LABELS);
}

static void ignore_reference(struct hv_terminal *terminal)
{
    open_link(terminal, IGNORE_LABELS);
}

/* Skips the links that `locations` already has. */
static void collect_links(const struct hv_browser_link *links, const char *label_suffix,
                          GPtrArray *labels, GPtrArray *locations)
{
    for (; links->label; links++) {
        if (g_ptr_array_find_with_equal_func(locations, links->location, g_str_equal, nullptr))
            continue;
        g_ptr_array_add(labels, g_strconcat(links->label, label_suffix, nullptr));
        g_ptr_array_add(locations, g_strdup(links->location));
    }
}

static void choose_link(struct hv_terminal *terminal)
{
    const struct hv_browser_row *row = get_selection(terminal);
    const struct hv_browser_page *page = terminal->navigation->page;
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) locations = g_ptr_array_new_with_free_func(g_free);
    if (row)
        collect_links(row->links, "", labels, locations);
    if (page) {
        g_autofree char *suffix = g_strdup_printf("  (%s)", page->title);
        collect_links(page->links, suffix, labels, locations);
    }
    if (!labels->len) {
        hv_terminal_add_message(terminal, "This row has no other views.");
        return;
    }
    int index = hv_dialog_choose_item(terminal, "Open", labels);
    if (index >= 0)
        open_location(terminal, locations->pdata[index]);
}

static void show_row_details(struct hv_terminal *terminal)
{
    const struct hv_browser_row *row = get_selection(terminal);
    const struct hv_browser_page *page = terminal->navigation->page;
    if (!page)
        return;
    g_autoptr(GString) text = g_string_new(page->title);
    for (unsigned i = 0; row && i < page->columns->len; i++)
        if (*row->cells[i])
            g_string_append_printf(text, "\n\n%s: %s",
                                   g_array_index(page->columns, struct hv_column, i).name,
                                   row->cells[i]);
    for (unsigned i = 0; i < page->notes->len; i++)
        g_string_append_printf(text, "\n\n%s", (char *)page->notes->pdata[i]);
    hv_dialog_show_text(terminal, "Details", text->str);
}

static void apply_filter(struct hv_terminal *terminal, const char *text)
{
    hv_navigation_set_filter(terminal->navigation, text);
}

static void edit_filter(struct hv_terminal *terminal)
{
    g_autofree char *previous = g_strdup(terminal->navigation->entry->state->filter ?: "");
    hv_line_editor_set_text(terminal->editors[HV_PROMPT_FILTER], previous);
    if (!hv_dialog_read_line(terminal, HV_PROMPT_FILTER, apply_filter))
        apply_filter(terminal, previous);
}

/* Choosing the current column reverses the order. Numbers start with the largest. */
static void choose_sort_column(struct hv_terminal *terminal)
{
    const struct hv_browser_page *page = terminal->navigation->page;
    if (!page)
        return;
    g_autoptr(GArray) columns = g_array_copy(page->columns);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    HV_EACH (struct hv_column, column, columns)
        g_ptr_array_add(names, g_strdup(column->name));
    g_ptr_array_add(names, g_strdup("(default order)"));
    int index = hv_dialog_choose_item(terminal, "Sort by", names);
    if (index == (int)columns->len) {
        hv_navigation_set_sort(terminal->navigation, nullptr, false);
    } else if (index >= 0) {
        const struct hv_browser_state *state = terminal->navigation->entry->state;
        bool is_descending =
            g_strcmp0(state->sort_column, names->pdata[index]) == 0
                ? !state->is_descending
                : hv_value_is_numeric(g_array_index(columns, struct hv_column, index).type);
        hv_navigation_set_sort(terminal->navigation, names->pdata[index], is_descending);
    }
}

/* The prompt starts with the text of the current view if that has `prefix`, and stays open after an
 * error. */
static void open_from_prompt(struct hv_terminal *terminal, enum hv_prompt prompt,
                             const char *prefix)
{
    const char *location = terminal->navigation->entry->state->location;
    const char *current_text = hv_string_skip_prefix(location, prefix);
    hv_line_editor_set_text(terminal->editors[prompt],
                            current_text && prompt != HV_PROMPT_VALUE ? current_text : "");
    const char *text;
    while ((text = hv_dialog_read_line(terminal, prompt, nullptr)) && *text) {
        g_autofree char *new_location = g_strconcat(prefix, text, nullptr);
        struct hv_error *error = hv_navigation_open(terminal->navigation, new_location);
        if (!hv_terminal_report_error(terminal, error))
            return;
    }
}

static void find_values(struct hv_terminal *terminal)
{
    open_from_prompt(terminal, HV_PROMPT_FIND, HV_LOCATION_FIND);
}

static void open_value(struct hv_terminal *terminal)
{
    open_from_prompt(terminal, HV_PROMPT_VALUE, HV_LOCATION_VALUE);
}

static void run_query(struct hv_terminal *terminal)
{
    open_from_prompt(terminal, HV_PROMPT_QUERY, HV_LOCATION_QUERY);
}

static void update_capture(struct hv_terminal *terminal)
{
    if (!terminal->status.can_update) {
        hv_terminal_add_message(terminal, "Cannot capture again: %s.",
                                terminal->status.has_exited ? "the program has exited"
                                                            : "the source is a file");
        return;
    }
    hv_main_window_show_progress(terminal, "capturing", -1);
    if (!hv_terminal_report_error(terminal, hv_browser_update(terminal->browser)))
        hv_terminal_add_message(terminal, "Updated. Growth is since the previous capture.");
    terminal->status = hv_browser_poll_status(terminal->browser);
    terminal->navigation->entry->state->follows_selection = true;
    hv_navigation_reload(terminal->navigation);
}

static void redraw_screen(struct hv_terminal *terminal)
{
    hv_screen_invalidate(terminal->screen);
}

static void quit_browser(struct hv_terminal *terminal)
{
    terminal->should_quit = true;
}

static void cancel_or_quit(struct hv_terminal *terminal)
{
    if (terminal->status.can_cancel)
        hv_browser_cancel(terminal->browser);
    else
        quit_browser(terminal);
}

static void show_help(struct hv_terminal *terminal);

static const struct {
    int keys[2];
    void (*run)(struct hv_terminal *terminal);
    const char *key_names, *description; /* nullptr if the previous binding has them. */
    bool needs_rows;
} BINDINGS[] = {
    {{HV_KEY_UP, 'k'}, select_previous_row, "↑ ↓ k j", "Previous, next row", .needs_rows = true},
    {{HV_KEY_DOWN, 'j'}, select_next_row, .needs_rows = true},
    {{HV_KEY_PAGE_UP, HV_KEY_CONTROL('B')},
     scroll_page_up,
     "PgUp PgDn",
     "Previous, next screen",
     .needs_rows = true},
    {{HV_KEY_PAGE_DOWN, HV_KEY_CONTROL('F')}, scroll_page_down, .needs_rows = true},
    {{HV_KEY_HOME, 'g'},
     select_first_row,
     "g G #",
     "First, last, numbered row",
     .needs_rows = true},
    {{HV_KEY_END, 'G'}, select_last_row, .needs_rows = true},
    {{'#'}, select_row_by_number, .needs_rows = true},
    {{HV_KEY_RIGHT, 'l'},
     expand_row,
     "→ ← l h Space",
     "Expand, collapse, toggle",
     .needs_rows = true},
    {{HV_KEY_LEFT, 'h'}, collapse_row},
    {{' '}, toggle_expansion, .needs_rows = true},
    {{'<'}, scroll_columns_left, "< >", "Scroll the columns"},
    {{'>'}, scroll_columns_right},
    {{HV_KEY_TAB}, open_next_tab, "Tab Shift-Tab 1-9", "Next, previous, numbered tab"},
    {{HV_KEY_BACK_TAB}, open_previous_tab},
    {{HV_KEY_BACKSPACE, '['}, go_back, "Backspace [ ]", "Back, forward"},
    {{']'}, go_forward},
    {{HV_KEY_ENTER}, open_row, "Enter", "Open the row", .needs_rows = true},
    {{'o'}, choose_link, "o", "Open another view of the row", .needs_rows = true},
    {{'r'}, open_referrers, "r", "Referrers of the value", .needs_rows = true},
    {{'p'},
     open_paths,
     "p n",
     "Path from a root; the next path without this reference",
     .needs_rows = true},
    {{'n'}, ignore_reference, .needs_rows = true},
    {{'i'}, show_row_details, "i", "The row and the notes in full", .needs_rows = true},
    {{'/'}, edit_filter, "/ Esc", "Filter all rows as you type; clear the filter, or go back"},
    {{HV_KEY_ESCAPE}, clear_filter_or_go_back},
    {{'s'}, choose_sort_column, "s", "Sort by a column; again to reverse"},
    {{'f'}, find_values, "f", "Find values, as in con:Order and field:price>100"},
    {{'v'}, open_value, "v", "Open a value by name, path or address"},
    {{':'}, run_query, ":", "Run an SQL query"},
    {{'t'}, hv_terminal_show_picture, "t", "Show the selection's text form", .needs_rows = true},
    {{'x'},
     hv_terminal_export_picture,
     "x w",
     "Export the selection as a picture; save a snapshot",
     .needs_rows = true},
    {{'w'}, hv_terminal_export_snapshot},
    {{'u'}, update_capture, "u", "Capture the program again, and show the growth"},
    {{'?', HV_KEY_F1}, show_help, "? Ctrl-L", "This help; redraw the screen"},
    {{HV_KEY_CONTROL('L')}, redraw_screen},
    {{'q'}, quit_browser, "q Ctrl-C", "Quit. Ctrl-C first cancels a prompt or a query"},
    {{HV_KEY_INTERRUPT}, cancel_or_quit},
};

static void show_help(struct hv_terminal *terminal)
{
    constexpr int KEY_NAMES_WIDTH = 19;
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(BINDINGS); i++) {
        const char *key_names = BINDINGS[i].key_names;
        if (key_names)
            g_string_append_printf(text, "%s%*s%s\n", key_names,
                                   KEY_NAMES_WIDTH - hv_display_text_measure(key_names), "",
                                   BINDINGS[i].description);
    }
    hv_dialog_show_text(terminal, "Keys", g_strchomp(text->str));
}

void hv_commands_handle_key(struct hv_terminal *terminal, int key)
{
    if (key >= '1' && key <= '9')
        open_tab(terminal, key - '1');
    for (size_t i = 0; key && i < G_N_ELEMENTS(BINDINGS); i++) {
        if (BINDINGS[i].keys[0] != key && BINDINGS[i].keys[1] != key)
            continue;
        if (BINDINGS[i].needs_rows)
            hv_terminal_wait_for_rows(terminal);
        BINDINGS[i].run(terminal);
    }
}

char *hv_commands_format_hints(const struct hv_terminal *terminal)
{
    const struct hv_browser_row *row = get_selection(terminal);
    const struct {
        bool is_applicable;
        const char *text;
    } hints[] = {
        {terminal->status.can_cancel, "Ctrl-C cancels"},
        {row && row->is_expandable && !row->is_expanded, "→ expand"},
        {row && row->links->label, "Enter open"},
        {find_link(terminal, IGNORE_LABELS) != nullptr, "n next path"},
        {find_link(terminal, REFERRERS_LABELS) != nullptr, "r referrers"},
        {find_link(terminal, PATHS_LABELS) != nullptr, "p paths"},
        {row && row->links->label && row->links[1].label, "o more"},
        {true, "/ filter"},
        {terminal->navigation->history_index > 0, "Esc back"},
        {true, ": SQL"},
        {hv_terminal_find_picture(terminal) != nullptr, "x export"},
        {terminal->status.can_update, "u update"},
        {true, "s sort"},
        {true, "f find"},
    };
    GString *line = g_string_new("? help  q quit");
    int free_width = hv_screen_get_width(terminal->screen) - 1 - (int)line->len;
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++)
        if (hints[i].is_applicable &&
            (free_width -= hv_display_text_measure(hints[i].text) + 2) >= 0)
            g_string_append_printf(line, "  %s", hints[i].text);
    return g_string_free(line, false);
}
