#include "session/browser/search_index.h"

#include "base/parallel.h"
#include "session/browser/document_builder.h"

static constexpr int64_t TIME_SLICE_US = 8000;
/** A shard takes a batch of rows at once. A short listing has small ones, as its rows can be large.
 */
static constexpr size_t MIN_BATCH_COUNT = 256;
static constexpr size_t MAX_BATCH_ROW_COUNT = 256;
static constexpr size_t MIN_PREPARED_ROW_COUNT = 4096;

static const struct hv_info *get_first_row_info(struct hv_listing *listing)
{
    if (!listing->methods->get_subject || !listing->row_count)
        return nullptr;
    if (listing->methods->prepare_subjects)
        listing->methods->prepare_subjects(listing, 1);
    struct hv_path_value value =
        listing->methods->get_subject(listing, listing->capture->reader, 0).value;
    return value.field ? nullptr : value.closure.info;
}

struct hv_search_index *hv_search_index_new(struct hv_listing *listing)
{
    struct hv_search_index *index = g_new0(struct hv_search_index, 1);
    index->listing = listing;
    /* Only the browser's thread can read cells. */
    index->shard_count = listing->methods->get_subject ? listing->capture->heap->worker_count : 1;
    index->shards = g_aligned_alloc0(index->shard_count, sizeof(struct hv_search_shard),
                                     alignof(struct hv_search_shard));
    index->row_info = get_first_row_info(listing);
    for (unsigned i = 0; i < index->shard_count; i++) {
        struct hv_search_shard *shard = &index->shards[i];
        hv_documents_init(&shard->documents);
        shard->indexer = hv_value_indexer_new(listing->capture, index->row_info, &shard->documents);
    }
    return index;
}

static void free_indexers(struct hv_search_index *index)
{
    for (unsigned i = 0; i < index->shard_count; i++)
        g_clear_pointer(&index->shards[i].indexer, hv_value_indexer_free);
}

void hv_search_index_free(struct hv_search_index *index)
{
    if (!index)
        return;
    free_indexers(index);
    for (unsigned i = 0; i < index->shard_count; i++)
        hv_documents_clear(&index->shards[i].documents);
    g_aligned_free(index->shards);
    g_free(index);
}

static void start_row(struct hv_listing *listing, struct hv_search_shard *shard)
{
    g_autofree char *cells = nullptr;
    struct hv_row_subject subject = {};
    if (listing->methods->get_subject)
        subject = listing->methods->get_subject(
            listing, hv_value_indexer_get_reader(shard->indexer), shard->row);
    else
        subject.label = cells = hv_listing_join_cells(listing, shard->row, HV_TOKEN_SEPARATOR);
    hv_value_indexer_start_row(shard->indexer, shard->row, &subject);
}

static void extend_shard(void *data, unsigned, size_t shard_index)
{
    struct hv_search_index *index = data;
    struct hv_search_shard *shard = &index->shards[shard_index];
    size_t batch_size = CLAMP(index->listing->row_count / MIN_BATCH_COUNT, 1, MAX_BATCH_ROW_COUNT);
    do {
        if (shard->row == shard->end) {
            shard->row = atomic_fetch_add(&index->next_row, batch_size);
            shard->end = shard->row + batch_size;
        }
        if (shard->row >= index->prepared_count)
            return;
        if (!shard->is_suspended)
            start_row(index->listing, shard);
        shard->is_suspended = !hv_value_indexer_continue_row(shard->indexer);
        shard->row += !shard->is_suspended;
    } while (g_get_monotonic_time() < index->deadline_us);
}

struct hv_error *hv_search_index_extend(struct hv_search_index *index)
{
    struct hv_listing *listing = index->listing;
    index->prepared_count = MIN(2 * index->next_row + MIN_PREPARED_ROW_COUNT, listing->row_count);
    if (listing->methods->prepare_subjects)
        listing->methods->prepare_subjects(listing, index->prepared_count);
    index->deadline_us = g_get_monotonic_time() + TIME_SLICE_US;
    hv_parallel_for(index->shard_count, index->shard_count, extend_shard, index);

    size_t indexed_count = MIN(index->next_row, listing->row_count);
    for (unsigned i = 0; i < index->shard_count; i++) {
        struct hv_search_shard *shard = &index->shards[i];
        hv_documents_flush(&shard->documents);
        const struct hv_error *error = shard->documents.error;
        if (error)
            return hv_error_new(hv_error_code(error), "%s", hv_error_message(error));
        if (shard->row < shard->end)
            indexed_count = MIN(indexed_count, shard->row);
    }
    index->indexed_count = indexed_count;
    if (hv_search_index_is_complete(index))
        free_indexers(index);
    return nullptr;
}

size_t hv_search_index_get_size_bytes(const struct hv_search_index *index)
{
    size_t size_bytes = 0;
    for (unsigned i = 0; i < index->shard_count; i++)
        size_bytes += hv_documents_get_size_bytes(&index->shards[i].documents);
    return size_bytes;
}

bool hv_search_index_is_spilled(const struct hv_search_index *index)
{
    for (unsigned i = 0; i < index->shard_count; i++)
        if (hv_documents_are_spilled(&index->shards[i].documents))
            return true;
    return false;
}

void hv_search_index_discard(struct hv_search_index *index)
{
    index->is_partial = true;
    for (unsigned i = 0; i < index->shard_count; i++)
        hv_documents_discard(&index->shards[i].documents);
}
