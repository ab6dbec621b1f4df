/* Finds the rows of a listing that match a filter, in time slices.
 *
 * All cores scan the listing's search index, which is built first unless it exists. A row is
 * formatted only if the filter can span several of its names, numbers and strings. */
#ifndef HV_SESSION_BROWSER_ROW_FILTER_H
#define HV_SESSION_BROWSER_ROW_FILTER_H

#include "session/browser/listing.h"

struct hv_row_filter;

/** `text` must be valid UTF-8, and not empty. A listing has one filter at a time. Fails if `text`
 *  exceeds HV_MAX_FILTER_CHARACTERS. */
[[nodiscard]] struct hv_error *hv_row_filter_new(struct hv_listing *listing, const char *text,
                                                 struct hv_row_filter **out);
void hv_row_filter_free(struct hv_row_filter *filter);

/** Continues until the monotonic time `deadline_us`. Fails if memory and disk are full. */
[[nodiscard]] struct hv_error *hv_row_filter_continue(struct hv_row_filter *filter,
                                                      int64_t deadline_us);

struct hv_row_matches {
    size_t count;
    size_t decided_count; /**< They are the matches among this many of the first rows. */
};

struct hv_row_matches hv_row_filter_get_matches(const struct hv_row_filter *filter);
/** Returns the row of the match at `position`, which must be less than their count. */
size_t hv_row_filter_get_match(const struct hv_row_filter *filter, size_t position);

#endif
