#include "session/browser/search_cache.h"

#include "session/browser/row_order.h"
#include "session/browser/scheduler.h"

static constexpr size_t MIN_LIMIT_BYTES = 128 << 20;
/** The fields of a record are not indexed ahead of a filter, as they often reach the whole heap. */
static constexpr size_t MIN_SHOWN_ROW_COUNT = 100;
static constexpr int64_t MIN_CONTAINER_ENTRY_COUNT = 20000;

struct hv_search_cache *hv_search_cache_new(const struct hv_browser_capture *capture)
{
    struct hv_search_cache *cache = g_new0(struct hv_search_cache, 1);
    cache->max_bytes = MAX(capture->scope->live->heap_bytes, MIN_LIMIT_BYTES);
    return cache;
}

void hv_search_cache_free(struct hv_search_cache *cache)
{
    g_free(cache);
}

void hv_search_cache_evict(struct hv_listing *listing)
{
    if (!listing->search_index)
        return;
    g_queue_remove(&listing->capture->search_cache->listings, listing);
    g_clear_pointer(&listing->order, hv_row_order_free);
    g_clear_pointer(&listing->search_index, hv_search_index_free);
}

struct hv_search_index *hv_search_cache_get_index(struct hv_listing *listing)
{
    GQueue *listings = &listing->capture->search_cache->listings;
    if (listing->search_index && listing->search_index->is_partial)
        g_clear_pointer(&listing->search_index, hv_search_index_free);
    if (!listing->search_index)
        listing->search_index = hv_search_index_new(listing);
    g_queue_remove(listings, listing);
    g_queue_push_head(listings, listing);
    return listing->search_index;
}

static bool is_full(const struct hv_search_cache *cache)
{
    size_t size_bytes = 0;
    for (const GList *link = cache->listings.head; link; link = link->next) {
        const struct hv_search_index *index = ((struct hv_listing *)link->data)->search_index;
        size_bytes += hv_search_index_get_size_bytes(index);
    }
    return size_bytes > cache->max_bytes;
}

bool hv_search_cache_trim(struct hv_search_index *index)
{
    struct hv_search_cache *cache = index->listing->capture->search_cache;
    while (is_full(cache) && cache->listings.length > 1) {
        const GList *oldest = cache->listings.tail;
        hv_search_cache_evict((oldest->data == index->listing ? oldest->prev : oldest)->data);
    }
    return !is_full(cache) && !hv_search_index_is_spilled(index);
}

/* Idle work */

static bool needs_index(const struct hv_listing *listing)
{
    const struct hv_search_index *index = listing->search_index;
    return !listing->is_index_too_large &&
           !(index && (index->is_partial || hv_search_index_is_complete(index)));
}

/* Returns the listing that the dominator tree's row of `group` opens, if it is a large container.
 */
static struct hv_listing *open_container(struct hv_browser_capture *capture, uint32_t group)
{
    const struct hv_group_name *names = capture->group_names->groups;
    const struct hv_dominator_group *groups = capture->groups->groups;
    uint32_t parent = groups[group].parent;
    if (!group || groups[group].head_count > 1 || names[parent].contents != parent ||
        groups[names[group].contents].entry_count < MIN_CONTAINER_ENTRY_COUNT)
        return nullptr;
    g_autofree char *location = g_strconcat(HV_LOCATION_VALUE "@", names[group].id, nullptr);
    struct hv_listing *listing = nullptr;
    hv_error_free(hv_listing_get(capture, location, &listing));
    return listing;
}

/* Versions of a container share their entries, so this stops at the limit, and does not evict. */
static struct hv_listing *find_next_container(struct hv_browser_capture *capture)
{
    struct hv_search_cache *cache = capture->search_cache;
    if (!hv_browser_capture_has_parts(capture, HV_PART_VALUES) ||
        hv_scheduler_get_status(capture->scheduler).is_running)
        return nullptr;
    for (; cache->group_rank < capture->groups->count; cache->group_rank++) {
        struct hv_listing *listing =
            open_container(capture, capture->group_names->by_retained[cache->group_rank]);
        if (!listing || !needs_index(listing))
            continue;
        if (!is_full(cache)) {
            listing->is_pinned = true;
            return listing;
        }
        hv_search_cache_evict(listing);
        break;
    }
    cache->group_rank = capture->groups->count;
    return nullptr;
}

double hv_search_cache_prefetch(struct hv_browser_capture *capture, struct hv_listing *shown)
{
    bool is_shown = shown && shown->row_count >= MIN_SHOWN_ROW_COUNT && needs_index(shown);
    struct hv_listing *listing = is_shown ? shown : find_next_container(capture);
    if (!listing)
        return 1;
    struct hv_search_index *index = hv_search_cache_get_index(listing);
    HV_AUTO(hv_error) error = hv_search_index_extend(index);
    double fraction = (double)index->indexed_count / (double)(listing->row_count + 1);
    if (error || (is_shown ? !hv_search_cache_trim(index) : hv_search_index_is_spilled(index))) {
        listing->is_index_too_large = true;
        hv_search_cache_evict(listing);
    }
    return fraction;
}
