/* What `serve` shows: a browser (session/browser/browser.h) as JSON, and the explorer that holds
 * the frames of its pictures. render/page/common.js has the types of the JSON. */
#ifndef HV_SESSION_WEB_SERVED_HEAP_H
#define HV_SESSION_WEB_SERVED_HEAP_H

#include "session/browser/browser.h"
#include "session/explorer.h"

struct hv_served_heap {
    struct hv_browser *browser;
    /** Its `heap` is nullptr until a picture of the current capture has been drawn. */
    struct hv_explorer *explorer;
    struct hv_browser_status status; /**< As of the explorer's `version`. */
    int64_t last_page_time_us;       /**< Monotonic. */
};

[[nodiscard]] struct hv_error *hv_served_heap_open(const struct hv_server_options *options,
                                                   struct hv_served_heap **out);
void hv_served_heap_close(struct hv_served_heap *served);
HV_DEFINE_AUTO(hv_served_heap, hv_served_heap_close)

/** Refreshes `status`, and increments the explorer's `version` if it has changed. */
void hv_served_heap_poll(struct hv_served_heap *served);

/** Returns the time until hv_browser_run_idle_work() should be called, or 0. */
int hv_served_heap_get_idle_delay_ms(const struct hv_served_heap *served);

/** Returns a new `BrowserStatus`. */
json_t *hv_served_heap_encode_status(const struct hv_served_heap *served);

/** Writes the `Page` for `request`, which is the JSON of a `ViewState`. */
[[nodiscard]] struct hv_error *hv_served_heap_write_page(struct hv_served_heap *served,
                                                         const GString *request, FILE *out);

/** Adds a frame with the picture at `location`. */
[[nodiscard]] struct hv_error *hv_served_heap_draw(struct hv_served_heap *served,
                                                   const char *location);

/** Starts to capture the source again. A later failure is the explorer's message. */
[[nodiscard]] struct hv_error *hv_served_heap_update(struct hv_served_heap *served);

#endif
