/* Filters and sorts a listing. That reads every row, so it proceeds in time slices, and its result
 * so far is always available. The listing caches the last order that was requested. */
#ifndef HV_SESSION_BROWSER_ROW_ORDER_H
#define HV_SESSION_BROWSER_ROW_ORDER_H

#include "session/browser/listing.h"

struct hv_row_criteria {
    const char *filter, *sort_column; /**< As in `struct hv_browser_state`. */
    bool is_descending;
};

/** The rows that pass the filter, in order. */
struct hv_row_selection {
    size_t count;
    double progress;                    /**< The fraction of the listing that has been read. */
    const struct hv_ordered_row *rows;  /**< nullptr unless they are sorted. */
    const struct hv_row_filter *filter; /**< nullptr unless they are filtered. */
};

/** Continues until the monotonic time `deadline_us`. Until `progress` is 1, only the first rows of
 *  a sort are in order. The result is valid until the next call for the listing, or with a filter.
 *  Only a filter can fail. */
[[nodiscard]] struct hv_error *hv_listing_select_rows(struct hv_listing *listing,
                                                      struct hv_row_criteria criteria,
                                                      int64_t deadline_us,
                                                      struct hv_row_selection *out);

/** Returns the index in the listing of the selection's row at `position`. */
size_t hv_row_selection_get_index(const struct hv_row_selection *selection, size_t position);

void hv_row_order_free(struct hv_row_order *order);

#endif
