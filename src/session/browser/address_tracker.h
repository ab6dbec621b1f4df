/* Keeps the locations that name a value by its address valid after a collection. The tracker has
 * the addresses that were recently opened or shown. Before an update it finds a path of fields and
 * keys (value_path.h) to each, by which later captures resolve it. */
#ifndef HV_SESSION_BROWSER_ADDRESS_TRACKER_H
#define HV_SESSION_BROWSER_ADDRESS_TRACKER_H

#include "session/browser/capture.h"

/** Each address is text, as hv_heap_format_address() returns it. */
struct hv_address_tracker {
    GQueue opened, shown; /**< The most recent is last. */
    GHashTable *paths;    /**< By the address in an earlier capture. */
    /** By a closure's hv_addr: its earlier address, which remains its name, and the key of its row.
     *  It has the closures that have been resolved in this capture. */
    GHashTable *earlier_addresses;
};

struct hv_address_tracker *hv_address_tracker_new(void);
void hv_address_tracker_free(struct hv_address_tracker *tracker);

/** Adds `address` to `opened` or `shown`, from which it evicts the oldest. */
void hv_address_queue_add(GQueue *queue, const char *address);

/** Finds the paths in `capture`, which is about to be replaced. */
void hv_address_tracker_find_paths(struct hv_address_tracker *tracker,
                                   struct hv_browser_capture *capture);

#endif
