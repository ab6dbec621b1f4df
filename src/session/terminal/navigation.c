#include "session/terminal/navigation.h"

/* The size of a page, and the distance from its edge at which it slides, in viewports. */
constexpr int PAGE_VIEWPORTS = 6;
constexpr int MARGIN_VIEWPORTS = 2;
constexpr int MIN_VIEWPORT_HEIGHT = 24;

static void free_entry(struct hv_navigation_entry *entry)
{
    hv_browser_state_free(entry->state);
    g_free(entry->title);
    g_free(entry);
}

static void replace_string(char **variable, const char *text)
{
    char *copy = g_strdup(text);
    g_free(*variable);
    *variable = copy;
}

static size_t count_viewport_rows(const struct hv_navigation *navigation, int viewport_count)
{
    return (size_t)viewport_count * MAX(navigation->viewport_height, MIN_VIEWPORT_HEIGHT);
}

static struct hv_error *read_page(const struct hv_navigation *navigation,
                                  const struct hv_browser_state *state,
                                  struct hv_browser_page **out)
{
    return hv_browser_read_page(navigation->browser, state,
                                count_viewport_rows(navigation, PAGE_VIEWPORTS), out);
}

unsigned hv_navigation_get_row_count(const struct hv_navigation *navigation)
{
    return navigation->page ? navigation->page->rows->len : 0;
}

const struct hv_browser_row *hv_navigation_get_row(const struct hv_navigation *navigation,
                                                   unsigned index)
{
    return index < hv_navigation_get_row_count(navigation)
               ? &g_array_index(navigation->page->rows, struct hv_browser_row, index)
               : nullptr;
}

const struct hv_browser_row *hv_navigation_get_selection(const struct hv_navigation *navigation)
{
    return hv_navigation_get_row(navigation, navigation->entry->selected_index);
}

/* Takes ownership of `page` and `error`, of which one is nullptr. */
static void set_page(struct hv_navigation *navigation, struct hv_browser_page *page,
                     struct hv_error *error)
{
    g_clear_pointer(&navigation->page, hv_browser_page_free);
    hv_error_free(navigation->error);
    navigation->page = page;
    navigation->error = error;
    struct hv_navigation_entry *entry = navigation->entry;
    replace_string(&entry->title, page ? page->title : "Error");
    if (!page)
        return;
    if (entry->state->follows_selection && !page->is_pending && page->progress >= 1) {
        entry->state->follows_selection = false;
        entry->state->offset = page->offset;
    }
    entry->selected_index = MIN(entry->selected_index, MAX(page->rows->len, 1) - 1);
    for (unsigned i = 0; i < page->rows->len; i++)
        if (g_strcmp0(hv_navigation_get_row(navigation, i)->id, entry->state->selected_id) == 0)
            entry->selected_index = i;
}

void hv_navigation_reload(struct hv_navigation *navigation)
{
    struct hv_browser_page *page = nullptr;
    struct hv_error *error = read_page(navigation, navigation->entry->state, &page);
    set_page(navigation, page, error);
}

/* Takes ownership of `state`, and discards the entries after the current one. */
static void push_entry(struct hv_navigation *navigation, struct hv_browser_state *state)
{
    struct hv_navigation_entry *entry = g_new0(struct hv_navigation_entry, 1);
    entry->state = state;
    if (navigation->entry) {
        entry->tab_index = navigation->entry->tab_index;
        g_ptr_array_set_size(navigation->history, (int)++navigation->history_index);
    }
    const struct hv_browser_link *tabs = hv_browser_get_tabs(navigation->browser);
    for (unsigned i = 0; tabs[i].label; i++)
        if (g_str_equal(tabs[i].location, state->location))
            entry->tab_index = i;
    g_ptr_array_add(navigation->history, entry);
    navigation->entry = entry;
}

struct hv_navigation *hv_navigation_new(struct hv_browser *browser, int viewport_height)
{
    struct hv_navigation *navigation = g_new0(struct hv_navigation, 1);
    navigation->browser = browser;
    navigation->history = g_ptr_array_new_with_free_func((GDestroyNotify)free_entry);
    navigation->viewport_height = viewport_height;
    push_entry(navigation, hv_browser_state_new(hv_browser_get_tabs(browser)->location));
    hv_navigation_reload(navigation);
    return navigation;
}

void hv_navigation_free(struct hv_navigation *navigation)
{
    set_page(navigation, nullptr, nullptr);
    g_ptr_array_unref(navigation->history);
    g_free(navigation);
}

struct hv_error *hv_navigation_open(struct hv_navigation *navigation, const char *location)
{
    HV_AUTO(hv_browser_state) state = hv_browser_state_new(location);
    if (g_str_equal(state->location, navigation->entry->state->location)) {
        hv_navigation_reload(navigation);
        return nullptr;
    }
    struct hv_browser_page *page;
    HV_TRY(read_page(navigation, state, &page));
    push_entry(navigation, g_steal_pointer(&state));
    set_page(navigation, page, nullptr);
    return nullptr;
}

bool hv_navigation_step_history(struct hv_navigation *navigation, int step)
{
    unsigned index = navigation->history_index + step;
    if (index >= navigation->history->len)
        return false;
    navigation->history_index = index;
    navigation->entry = navigation->history->pdata[index];
    hv_navigation_reload(navigation);
    return true;
}

size_t hv_navigation_get_position(const struct hv_navigation *navigation)
{
    if (!hv_navigation_get_selection(navigation))
        return 0;
    size_t position = navigation->page->offset;
    for (unsigned i = 1; i <= navigation->entry->selected_index; i++)
        position += hv_navigation_get_row(navigation, i)->depth == 0;
    return position;
}

unsigned hv_navigation_fit_viewport(struct hv_navigation *navigation, int height)
{
    struct hv_navigation_entry *entry = navigation->entry;
    navigation->viewport_height = height = MAX(height, 1);
    if (!hv_navigation_get_selection(navigation))
        return 0;
    int index = (int)entry->selected_index;
    int remaining_count = (int)hv_navigation_get_row_count(navigation) - index;
    int line = MAX(CLAMP(entry->selected_line, 0, height - 1), height - remaining_count);
    entry->selected_line = MIN(line, index);
    return index - entry->selected_line;
}

static void centre_page(struct hv_navigation *navigation, size_t position)
{
    size_t half_page = count_viewport_rows(navigation, PAGE_VIEWPORTS) / 2;
    navigation->entry->state->offset = position - MIN(position, half_page);
    hv_navigation_reload(navigation);
}

static void select_row(struct hv_navigation *navigation, unsigned index)
{
    const struct hv_browser_row *row = hv_navigation_get_row(navigation, index);
    if (!row)
        return;
    struct hv_navigation_entry *entry = navigation->entry;
    entry->selected_line += (int)index - (int)entry->selected_index;
    entry->selected_index = index;
    replace_string(&entry->state->selected_id, row->id);

    size_t position = hv_navigation_get_position(navigation);
    size_t margin = count_viewport_rows(navigation, MARGIN_VIEWPORTS);
    size_t start = navigation->page->offset;
    size_t end = start + count_viewport_rows(navigation, PAGE_VIEWPORTS);
    if ((start > 0 && position < start + margin) ||
        (end < navigation->page->match_count && position + margin > end))
        centre_page(navigation, position);
}

void hv_navigation_move_selection(struct hv_navigation *navigation, int row_count)
{
    int index = (int)navigation->entry->selected_index + row_count;
    select_row(navigation, CLAMP(index, 0, (int)hv_navigation_get_row_count(navigation) - 1));
}

void hv_navigation_select_position(struct hv_navigation *navigation, size_t position)
{
    if (!hv_navigation_get_selection(navigation))
        return;
    centre_page(navigation, MIN(position, navigation->page->match_count));
    if (!navigation->page)
        return;
    unsigned index = 0;
    for (size_t current = navigation->page->offset;
         current < position && index + 1 < navigation->page->rows->len;)
        current += hv_navigation_get_row(navigation, ++index)->depth == 0;
    navigation->entry->selected_index = index;
    navigation->entry->selected_line = navigation->viewport_height / 2;
    select_row(navigation, index);
}

bool hv_navigation_select_parent(struct hv_navigation *navigation)
{
    const struct hv_browser_row *selection = hv_navigation_get_selection(navigation);
    for (unsigned index = navigation->entry->selected_index; selection && index-- > 0;) {
        if (hv_navigation_get_row(navigation, index)->depth < selection->depth) {
            select_row(navigation, index);
            return true;
        }
    }
    return false;
}

/* Scrolls to show as many descendants of the selection as fit. */
static void reveal_descendants(struct hv_navigation *navigation)
{
    struct hv_navigation_entry *entry = navigation->entry;
    const struct hv_browser_row *selection = hv_navigation_get_selection(navigation), *row;
    int subtree_size = 1;
    while ((row = hv_navigation_get_row(navigation, entry->selected_index + subtree_size)) &&
           row->depth > selection->depth)
        subtree_size++;
    entry->selected_line = MIN(entry->selected_line, navigation->viewport_height - subtree_size);
}

void hv_navigation_toggle_expansion(struct hv_navigation *navigation)
{
    const struct hv_browser_row *row = hv_navigation_get_selection(navigation);
    if (!row || !row->is_expandable)
        return;
    struct hv_browser_state *state = navigation->entry->state;
    replace_string(&state->selected_id, row->id);
    hv_browser_state_set_expanded(state, row->id, !row->is_expanded);
    hv_navigation_reload(navigation);
    reveal_descendants(navigation);
}

static void reload_from_first_row(struct hv_navigation *navigation)
{
    navigation->entry->state->offset = 0;
    navigation->entry->selected_index = 0;
    replace_string(&navigation->entry->state->selected_id, nullptr);
    hv_navigation_reload(navigation);
}

void hv_navigation_set_filter(struct hv_navigation *navigation, const char *filter)
{
    struct hv_browser_state *state = navigation->entry->state;
    if (g_str_equal(state->filter ?: "", filter))
        return;
    replace_string(&state->filter, *filter ? filter : nullptr);
    reload_from_first_row(navigation);
}

void hv_navigation_set_sort(struct hv_navigation *navigation, const char *column,
                            bool is_descending)
{
    replace_string(&navigation->entry->state->sort_column, column);
    navigation->entry->state->is_descending = is_descending;
    reload_from_first_row(navigation);
}
