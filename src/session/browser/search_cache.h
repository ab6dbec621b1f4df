/* Decides which listings of a capture have a search index. Together the indexes are at most as
 * large as the heap, and the least recently used is evicted. While the browser is idle, it
 * indexes the listing that is shown, and then, once the background thread has finished, the large
 * containers of the dominator tree. */
#ifndef HV_SESSION_BROWSER_SEARCH_CACHE_H
#define HV_SESSION_BROWSER_SEARCH_CACHE_H

#include "session/browser/search_index.h"

struct hv_search_cache {
    GQueue listings;     /**< Those with an index. The most recently used is first. */
    uint32_t group_rank; /**< The next dominator group to consider, by retained size. */
    size_t max_bytes;
};

struct hv_search_cache *hv_search_cache_new(const struct hv_browser_capture *capture);
/** The listings must have been freed. */
void hv_search_cache_free(struct hv_search_cache *cache);

/** Returns the index of `listing` for a new filter. Any earlier filter of it must have been freed.
 */
struct hv_search_index *hv_search_cache_get_index(struct hv_listing *listing);

/** Frees the index of `listing`, if it has one, and its filter. */
void hv_search_cache_evict(struct hv_listing *listing);

/** Evicts other indexes while the limit is exceeded. Returns false if `index` alone exceeds the
 *  limit, or the memory budget. */
[[nodiscard]] bool hv_search_cache_trim(struct hv_search_index *index);

/** Does a few milliseconds of the idle work. `shown` can be nullptr. Returns the fraction of the
 *  index that it works on; 1 if there is no more work. */
double hv_search_cache_prefetch(struct hv_browser_capture *capture, struct hv_listing *shown);

#endif
