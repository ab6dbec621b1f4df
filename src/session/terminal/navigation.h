/* The history of views, and the selection and scroll position in each. It does no input or output.
 *
 * A list of any length scrolls as one: the loaded page is a window of a few screens, which slides
 * as the selection approaches its edge. */
#ifndef HV_SESSION_TERMINAL_NAVIGATION_H
#define HV_SESSION_TERMINAL_NAVIGATION_H

#include "session/browser/browser.h"

struct hv_navigation_entry {
    struct hv_browser_state *state;
    char *title;
    unsigned tab_index;        /**< Of the tab from which the view was reached. */
    unsigned selected_index;   /**< In the rows of the page. */
    int selected_line;         /**< In the viewport. */
    unsigned scrolled_columns; /**< The number of columns after the first that are scrolled out. */
};

struct hv_navigation {
    struct hv_browser *browser;
    GPtrArray *history; /**< struct hv_navigation_entry */
    unsigned history_index;
    struct hv_navigation_entry *entry; /**< The one at `history_index`. */
    struct hv_browser_page *page;      /**< That entry's, or nullptr if there is an `error`. */
    struct hv_error *error;
    int viewport_height;
};

/** Starts at the first tab. `browser` is borrowed. */
struct hv_navigation *hv_navigation_new(struct hv_browser *browser, int viewport_height);
void hv_navigation_free(struct hv_navigation *navigation);

/** Adds a view to the history, unless it is the current one. A failure changes nothing. */
[[nodiscard]] struct hv_error *hv_navigation_open(struct hv_navigation *navigation,
                                                  const char *location);
/** Goes back for a `step` of -1, and forward for 1. Returns false at the end of the history. */
bool hv_navigation_step_history(struct hv_navigation *navigation, int step);
/** Reads the page again, and keeps the selected row if it still exists. */
void hv_navigation_reload(struct hv_navigation *navigation);

unsigned hv_navigation_get_row_count(const struct hv_navigation *navigation);
/** A row of the page, or nullptr if `index` is out of range. */
const struct hv_browser_row *hv_navigation_get_row(const struct hv_navigation *navigation,
                                                   unsigned index);
const struct hv_browser_row *hv_navigation_get_selection(const struct hv_navigation *navigation);
/** The index, among all pages, of the top-level row that is or contains the selection. */
size_t hv_navigation_get_position(const struct hv_navigation *navigation);

/** Scrolls so that a viewport of `height` shows the selection. Returns the index of its first row.
 */
unsigned hv_navigation_fit_viewport(struct hv_navigation *navigation, int height);

void hv_navigation_move_selection(struct hv_navigation *navigation, int row_count);
/** Selects the top-level row at `position`, or the last row if there is none. */
void hv_navigation_select_position(struct hv_navigation *navigation, size_t position);
/** Returns false if the selection has no parent. */
bool hv_navigation_select_parent(struct hv_navigation *navigation);
/** Expands or collapses the selection. */
void hv_navigation_toggle_expansion(struct hv_navigation *navigation);

/** An empty `filter` keeps all rows. */
void hv_navigation_set_filter(struct hv_navigation *navigation, const char *filter);
/** A `column` of nullptr restores the view's own order. */
void hv_navigation_set_sort(struct hv_navigation *navigation, const char *column,
                            bool is_descending);

#endif
