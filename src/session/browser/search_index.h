/* The search index of a listing: the text that a filter searches in each row, as documents. Each
 * core builds one shard, in time slices. Call these functions from the browser's thread. */
#ifndef HV_SESSION_BROWSER_SEARCH_INDEX_H
#define HV_SESSION_BROWSER_SEARCH_INDEX_H

#include "session/browser/listing.h"

struct hv_search_shard {
    alignas(64) struct hv_documents documents;

    /* Private. */
    struct hv_value_indexer *indexer; /**< nullptr once the index is complete. */
    size_t row, end;                  /**< The rest of its batch. */
    bool is_suspended;                /**< `row` has been started. */
};

struct hv_search_index {
    struct hv_listing *listing;
    const struct hv_info *row_info; /**< Of the first row's value, or nullptr. */
    struct hv_search_shard *shards;
    unsigned shard_count;
    size_t indexed_count; /**< The documents have at least this many of the first rows. */
    bool is_partial;      /**< See hv_search_index_discard(). */

    /* Private. */
    atomic_size_t next_row;
    size_t prepared_count;
    int64_t deadline_us;
};

struct hv_search_index *hv_search_index_new(struct hv_listing *listing);
void hv_search_index_free(struct hv_search_index *index);

static inline bool hv_search_index_is_complete(const struct hv_search_index *index)
{
    return index->indexed_count == index->listing->row_count;
}

/** Adds rows for a few milliseconds. Fails, also in later calls, if memory and disk are full. */
[[nodiscard]] struct hv_error *hv_search_index_extend(struct hv_search_index *index);

size_t hv_search_index_get_size_bytes(const struct hv_search_index *index);
bool hv_search_index_is_spilled(const struct hv_search_index *index);

/** Frees the documents so far. The index is then of use only to a filter that has scanned them. */
void hv_search_index_discard(struct hv_search_index *index);

#endif
