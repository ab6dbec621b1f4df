/* Makes a page from a listing and the listings of its expanded rows. */
#ifndef HV_SESSION_BROWSER_PAGE_H
#define HV_SESSION_BROWSER_PAGE_H

#include "session/browser/listing.h"

/** Implements hv_browser_read_page(). */
[[nodiscard]] struct hv_error *hv_browser_page_new(struct hv_browser_capture *capture,
                                                   const struct hv_browser_state *state,
                                                   size_t max_row_count,
                                                   struct hv_browser_page **out);

#endif
