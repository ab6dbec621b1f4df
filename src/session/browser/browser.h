/* The browser model: one captured heap as views of rows, with no user interface. The page and the
 * terminal are both drawn from it.
 *
 * A view is named by a location: "overview", "value:@App.sessions/3", "query:select 1". Apart from
 * the tabs and the prefixes below, locations are opaque, and come from links. They name values by
 * path where possible, so they stay valid after hv_browser_update().
 *
 * An interface keeps a `struct hv_browser_state`, or a stack of them for Back, and calls
 * hv_browser_read_page() whenever that state or the status's `version` changes.
 *
 * The heap index, and each view that makes a pass over the heap, are built on a background thread;
 * until then their pages are pending. Call every function from one thread. All text is
 * valid UTF-8 without control characters. */
#ifndef HV_SESSION_BROWSER_BROWSER_H
#define HV_SESSION_BROWSER_BROWSER_H

#include "model/diagram.h"
#include "model/table.h"

#include <heapvis/picture.h>
#include <heapvis/view.h>

/* Prefixes of locations that take the user's text. */
#define HV_LOCATION_QUERY "query:" /**< SQL. */
#define HV_LOCATION_FIND "find:"   /**< A selector. */
#define HV_LOCATION_VALUE "value:" /**< A root, in the syntax of --root. */

struct hv_browser;

/** Captures the heap, and starts to index it. The views cover what `roots` reach, or the whole heap
 *  for nullptr. The strings in both arguments must outlive the browser. The monitor is called only
 *  during a call of one of these functions, and can cancel the capture that it makes. */
[[nodiscard]] struct hv_error *hv_browser_open(const struct hv_heap_options *source,
                                               const char *const *roots, struct hv_browser **out);
void hv_browser_close(struct hv_browser *browser);
HV_DEFINE_AUTO(hv_browser, hv_browser_close)

/** Captures the source again. Rows then show their growth. A failure keeps the last capture. */
[[nodiscard]] struct hv_error *hv_browser_update(struct hv_browser *browser);

/** The same on the background thread, unless an update is running. The last capture stays usable
 *  until hv_browser_poll_status() replaces it, or reports an `update_error`. */
[[nodiscard]] struct hv_error *hv_browser_start_update(struct hv_browser *browser);

/** Stops the work of a status that has `can_cancel`: a query, another pass over the heap, or an
 *  update. If the last page was pending for it, reading that again fails once, with HV_CANCELLED.
 */
void hv_browser_cancel(struct hv_browser *browser);

/** Its strings are valid until the next poll or update. */
struct hv_browser_status {
    const char *program;      /**< The executable's name, or nullptr. */
    const char *source;       /**< "process 4242", or the file. */
    const char *capture_time; /**< "2027-01-08T14:39:41Z", or nullptr. */
    bool can_update;          /**< The source is a program that has not exited. */
    bool has_exited;
    bool can_cancel;
    unsigned capture_serial;  /**< Increases with each update. */
    const char *update_error; /**< Set in one status, if an update has failed. */
    bool has_named_roots;     /**< The user named roots, now or for a partial snapshot. */
    const char
        *stage;      /**< What pending pages or an update wait for; nullptr if there is nothing. */
    double fraction; /**< Of that stage, from 0 to 1; negative if it is unknown. */
    /** The fraction of the search index that hv_browser_run_idle_work() is building; 1 if it has
     *  no work. */
    double idle_progress;
    unsigned version; /**< Changes whenever a page that was read is out of date. */
};

/** Poll this about ten times per second while `stage` is set, and once per second otherwise. */
struct hv_browser_status hv_browser_poll_status(struct hv_browser *browser);

/** Builds search indexes for a few milliseconds, so that later filters are fast. Call it between
 *  events, without waiting while the status's `idle_progress` is below 1. */
void hv_browser_run_idle_work(struct hv_browser *browser);

/** Blocks until the index and the last view that was requested are complete. */
void hv_browser_wait(struct hv_browser *browser);

/** Saves the capture as hv_snapshot_save() does, even if the program has exited. Waits for the
 *  index. */
[[nodiscard]] struct hv_error *hv_browser_save_snapshot(struct hv_browser *browser,
                                                        const char *path);

struct hv_browser_link {
    const char *label; /**< "Referrers". nullptr ends an array of links. */
    const char *location;
};

/** The top-level views. The first is the initial one. */
const struct hv_browser_link *hv_browser_get_tabs(const struct hv_browser *browser);

/** What an interface shows. It owns its strings, and each but `location` can be nullptr. */
struct hv_browser_state {
    char *location;
    char *filter;      /**< Keeps the rows that contain this text, in either case. */
    char *sort_column; /**< A column's name. nullptr keeps the view's own order. */
    bool is_descending;
    size_t offset;          /**< The index of the page's first top-level row. */
    char *selected_id;      /**< The `id` of a row. */
    GHashTable *expansions; /**< See hv_browser_state_set_expanded(). */
    /** Move the page so that it has `selected_id`, if that row is within 20,000 rows. Set this
     *  for the read after an update, and keep the page's `offset`. */
    bool follows_selection;
};

struct hv_browser_state *hv_browser_state_new(const char *location);
void hv_browser_state_free(struct hv_browser_state *state);
HV_DEFINE_AUTO(hv_browser_state, hv_browser_state_free)

/** Overrides the default expansion of the row whose `id` is `row_id`. */
void hv_browser_state_set_expanded(struct hv_browser_state *state, const char *row_id,
                                   bool is_expanded);

struct hv_browser_row {
    const char *id;           /**< Unique in its view, and the same after an update. */
    const char *const *cells; /**< One for each column; never nullptr. */
    unsigned depth;           /**< Indents the first cell. */
    bool is_heading;          /**< It starts a section of the overview. */
    bool is_expandable, is_expanded;
    double share; /**< Of the memory, from 0 to 1, for a bar; negative if it has none. */
    /** The views of this row; never nullptr. The first, if there is one, is what opening it shows.
     */
    const struct hv_browser_link *links;
    const char *picture; /**< For hv_browser_get_picture(), or nullptr. */
};

/** It owns all that it points to, and does not refer to the browser. */
struct hv_browser_page {
    const char *title; /**< "App.sessions", "Referrers of App.sessions". */
    GArray *columns;   /**< struct hv_column. hv_value_is_numeric() tells which to align right. */
    /** struct hv_browser_row: the top-level rows, each followed by its expanded descendants. A long
     *  list of children ends with a row that links to the rest. */
    GArray *rows;
    size_t offset;      /**< The state's, unless that is past the end or follows the selection. */
    size_t match_count; /**< The number of top-level rows that pass the filter, on all pages. */
    size_t total_count; /**< The same without the filter. */
    GPtrArray *notes;   /**< Paragraphs to show with the rows. */
    const struct hv_browser_link *links; /**< The views of the same subject; never nullptr. */
    const char *picture;                 /**< As for a row. */
    /** Below 1, a filter or sort has covered only this fraction of a long list. Show the page, and
     *  read it again at once: each call continues for a few milliseconds. */
    double progress;
    bool is_pending; /**< Rows are missing. The status's `version` changes when there are more. */

    GStringChunk *strings; /**< Private, like `allocations`. */
    GPtrArray *allocations;
};

/** Reads up to `max_row_count` top-level rows. Fails with HV_NOT_FOUND if the location does not
 *  exist in this capture, and otherwise as its query or analysis does. */
[[nodiscard]] struct hv_error *hv_browser_read_page(struct hv_browser *browser,
                                                    const struct hv_browser_state *state,
                                                    size_t max_row_count,
                                                    struct hv_browser_page **out);
void hv_browser_page_free(struct hv_browser_page *page);
HV_DEFINE_AUTO(hv_browser_page, hv_browser_page_free)

/** What to draw: a finished `diagram`, or else a view of `heap` with `roots`, which are nullptr for
 *  those of a partial snapshot. */
struct hv_browser_picture {
    char *title;
    struct hv_heap *heap; /**< Borrowed until the next update. */
    char **roots;
    struct hv_diagram *diagram;
};

/** `location` is the `picture` of a row or page. Waits if that view is pending. */
[[nodiscard]] struct hv_error *hv_browser_get_picture(struct hv_browser *browser,
                                                      const char *location,
                                                      struct hv_browser_picture **out);
void hv_browser_picture_free(struct hv_browser_picture *picture);
HV_DEFINE_AUTO(hv_browser_picture, hv_browser_picture_free)

/** Draws that picture. `view` and `style` can be nullptr. Fails as hv_diagram_write() does. */
[[nodiscard]] struct hv_error *hv_browser_write_picture(struct hv_browser *browser,
                                                        const char *location,
                                                        const struct hv_view_options *view,
                                                        const struct hv_style *style,
                                                        enum hv_format format, FILE *out);

#endif
