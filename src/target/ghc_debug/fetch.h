/* Fills a store from a stub whose program is paused. Errors are recorded in the connection.
 *
 * The stub dereferences any address that it is sent. So every address passed here must have been
 * reached by following pointers from the runtime's own roots. */
#ifndef HV_TARGET_GHC_DEBUG_FETCH_H
#define HV_TARGET_GHC_DEBUG_FETCH_H

#include "target/ghc_debug/connection.h"
#include "target/ghc_debug/store.h"

struct hv_debug_fetcher;

/** Borrows both. */
struct hv_debug_fetcher *hv_debug_fetcher_new(struct hv_debug_store *store, struct hv_stub *stub);
/** Invalidates all pointers into static closures. Call hv_debug_map_statics() next. */
void hv_debug_fetcher_free(struct hv_debug_fetcher *fetcher);

/** Fetches the roots and all blocks. Call it before the functions below. */
void hv_debug_fetch_heap(struct hv_debug_fetcher *fetcher, unsigned worker_count);

/* Each requests only what the store lacks. They correspond to the methods of a source. */
void hv_debug_fetch_static(struct hv_debug_fetcher *fetcher, hv_addr addr);
void hv_debug_fetch_code(struct hv_debug_fetcher *fetcher, hv_addr info, hv_addr referrer,
                         hv_addr stack);
/** `code` is that of the closure at `function`. */
void hv_debug_fetch_arguments(struct hv_debug_fetcher *fetcher, const struct hv_debug_code *code,
                              hv_addr function, uint16_t word_count);

#endif
