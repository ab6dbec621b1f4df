/* A listing: the top-level rows of one location, read on demand by index. A view is a function that
 * opens one; views.c lists them. Filtering, sorting, paging and expansion are written once, over
 * this interface. An implementation embeds `struct hv_listing` as its first member. */
#ifndef HV_SESSION_BROWSER_LISTING_H
#define HV_SESSION_BROWSER_LISTING_H

#include "session/browser/browser.h"
#include "session/browser/value_indexer.h"

constexpr size_t HV_MAX_LINK_COUNT = 7;

/** The columns of every listing that is not a table. A row's children must have its columns. */
enum hv_tree_column : uint8_t {
    HV_COLUMN_NAME,
    HV_COLUMN_RETAINED,
    HV_COLUMN_SHARE,
    HV_COLUMN_GROWTH,
    HV_COLUMN_ENTRIES,
    HV_COLUMN_COUNT,
    HV_COLUMN_VALUE,
    HV_TREE_COLUMN_COUNT
};

/** A link array, with its terminator. Zero-initialize it. */
struct hv_links {
    struct hv_browser_link items[HV_MAX_LINK_COUNT + 1];
};

struct hv_listing_row {
    GStringChunk *strings; /**< Owns the text that is made for this row. */
    union hv_value cells[HV_TREE_COLUMN_COUNT];
    const union hv_value *table_cells; /**< Replaces `cells`, unless it is nullptr. */
    const char *key;      /**< Identifies it among its siblings; nullptr for its index. */
    const char *children; /**< A location, or nullptr. */
    bool is_heading, is_expanded_by_default;
    double share;
    struct hv_links links;
    const char *picture;
};

struct hv_listing;

struct hv_listing_methods {
    /** `row` has its `strings`, and empty cells. */
    void (*read_row)(struct hv_listing *listing, size_t index, struct hv_listing_row *row);
    /** Optional. Sets the `roots` or `diagram` of `picture`. */
    void (*draw)(struct hv_listing *listing, struct hv_browser_picture *picture);
    /** Optional. Frees what the implementation added. */
    void (*clear)(struct hv_listing *listing);
    /** Optional. Returns only the row's retained size, so that a sort by size formats no text. */
    int64_t (*get_size)(struct hv_listing *listing, size_t index);
    /** Optional. Returns the values of a row, so that a filter covers their whole contents. Many
     *  threads call it at once, each with its own `reader`. */
    struct hv_row_subject (*get_subject)(const struct hv_listing *listing, struct hv_reader *reader,
                                         size_t index);
    /** Optional. Makes `get_subject` valid for the first `row_count` rows. */
    void (*prepare_subjects)(struct hv_listing *listing, size_t row_count);
};

struct hv_listing {
    const struct hv_listing_methods *methods;
    struct hv_browser_capture *capture;
    GStringChunk *strings;
    const char *title;
    const struct hv_column *columns; /**< Those that hv_column_is_shown() rejects are hidden. */
    size_t column_count, row_count;
    size_t preview_count; /**< The number of rows to show under an expanded row. */
    /** The sum of the rows' retained sizes, for the row that stands for the rest; 0 if unknown. */
    int64_t total_bytes;
    bool has_fixed_order; /**< Sorting does not apply. */
    bool is_pending;      /**< See hv_listing_get_pending(). */
    bool is_pinned;       /**< hv_listing_trim_cache() keeps it. */
    /** The location that a filter applies to, if it is another: all the rows of a tree. */
    const char *flat_location;
    GPtrArray *notes; /**< Borrowed strings. */
    struct hv_links links;
    const char *picture;
    struct hv_row_order *order;           /**< The cache of row_order.h. */
    struct hv_search_index *search_index; /**< Or nullptr. It belongs to search_cache.h. */
    bool is_index_too_large;              /**< It is built only for a filter. */
};

/** Opens a view. `argument` follows the colon of the location. */
typedef struct hv_error *hv_open_view_fn(struct hv_browser_capture *capture, const char *argument,
                                         struct hv_listing **out);

/** Returns the listing of `location`. It is valid until hv_listing_trim_cache(). */
[[nodiscard]] struct hv_error *hv_listing_get(struct hv_browser_capture *capture,
                                              const char *location, struct hv_listing **out);
/** Returns the listing without rows that stands for each view that is not available yet. */
struct hv_listing *hv_listing_get_pending(struct hv_browser_capture *capture);
/** Removes the listings that are not pinned, if there are many. */
void hv_listing_trim_cache(struct hv_browser_capture *capture);

/** Returns a zeroed struct of `size_bytes` that starts with a listing, which has the tree columns
 *  and no rows. `title` is copied. */
void *hv_listing_new(size_t size_bytes, const struct hv_listing_methods *methods,
                     struct hv_browser_capture *capture, const char *title);
void hv_listing_free(struct hv_listing *listing);
HV_DEFINE_AUTO(hv_listing, hv_listing_free)

HV_PRINTF(2) void hv_listing_add_note(struct hv_listing *listing, const char *format, ...);

/** Returns a row with empty cells, whose text `strings` owns. */
struct hv_listing_row hv_listing_row_make(GStringChunk *strings);

/** Reads the row at `index`. `strings` receives its text. */
struct hv_listing_row hv_listing_read_row(struct hv_listing *listing, size_t index,
                                          GStringChunk *strings);

/** Returns the cells of the row at `index` that a filter searches, as a new string. For a row with
 *  a subject those are the text cells, and otherwise all that are shown. */
char *hv_listing_join_cells(struct hv_listing *listing, size_t index, const char *separator);

static inline const union hv_value *hv_listing_row_get_cells(const struct hv_listing_row *row)
{
    return row->table_cells ? row->table_cells : row->cells;
}

/** Sets the retained size, and its share of the memory. `bytes` can be HV_NO_NUMBER. */
void hv_listing_row_set_size(struct hv_listing_row *row, const struct hv_browser_capture *capture,
                             int64_t bytes);

/** Appends a link to the location "`view`:`argument`", whose text `strings` owns; or to `view`,
 *  which must be static, if `argument` is nullptr. */
void hv_links_add(struct hv_links *links, GStringChunk *strings, const char *label,
                  const char *view, const char *argument);

/** Formats a string that `strings` owns. */
HV_PRINTF(2) const char *hv_strings_format(GStringChunk *strings, const char *format, ...);

#endif
