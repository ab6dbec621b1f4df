#include "session/browser/row_filter.h"

#include "base/binary_search.h"
#include "base/byte_vector.h"
#include "base/page_allocator.h"
#include "base/parallel.h"
#include "base/text_format.h"
#include "session/browser/document_builder.h"
#include "session/browser/search_cache.h"
#include "session/browser/value.h"

static constexpr size_t ROWS_PER_GROUP = 256;
static constexpr size_t MAX_CANDIDATE_COUNT = 512;

enum row_state : uint8_t {
    UNDECIDED,
    REJECTED,
    MATCHED,
    CHECK_CELLS,
    CHECK_VALUES,
    CHECK_VALUES_AND_CELLS,
};

struct shard_scan {
    alignas(64) struct hv_document_scan scan;
    bool is_at_end;
    struct hv_reader *reader; /* Of the worker with this index; nullptr until its first use. */
};

struct hv_row_filter {
    struct hv_search_index *index;
    struct hv_filter_terms *terms;
    struct hv_document_query query; /* Its results are an `enum row_state` for each row. */
    struct shard_scan *scans;
    unsigned scan_count;
    int64_t deadline_us;
    uint32_t *ranks; /* By group of rows that has been reached: the matches before it. */
    size_t match_count, decided_count;
    uint32_t candidates[MAX_CANDIDATE_COUNT]; /* The rows whose values are being formatted. */
};

static enum row_state classify_row(const struct hv_listing *listing,
                                   const struct hv_filter_terms *terms, hv_term_set found)
{
    if (found & HV_WHOLE_FILTER)
        return MATCHED;
    if (!listing->methods->get_subject || !hv_filter_terms_allow_match(terms, found))
        return found & HV_HAS_OTHER_TEXT ? CHECK_CELLS : REJECTED;
    /* A name such as "[12]" is punctuation around one word of the subject. */
    bool has_one_word = terms->count <= 2;
    return found & HV_HAS_OTHER_TEXT || has_one_word ? CHECK_VALUES_AND_CELLS : CHECK_VALUES;
}

struct hv_error *hv_row_filter_new(struct hv_listing *listing, const char *text,
                                   struct hv_row_filter **out)
{
    if ((size_t)g_utf8_strlen(text, -1) > HV_MAX_FILTER_CHARACTERS)
        return hv_error_new(HV_LIMIT, "a filter has at most %zu characters",
                            HV_MAX_FILTER_CHARACTERS);
    size_t group_count = listing->row_count / ROWS_PER_GROUP + 1;
    size_t size_bytes = group_count * (sizeof(uint32_t) + ROWS_PER_GROUP * sizeof(enum row_state));
    uint32_t *ranks = hv_pages_new(size_bytes, HV_PAGES_DENSE);
    if (!ranks)
        return hv_pages_make_error(size_bytes, "the matches of the filter");
    struct hv_row_filter *filter = *out = g_new0(struct hv_row_filter, 1);
    filter->index = hv_search_cache_get_index(listing);
    filter->query.terms = filter->terms = hv_filter_terms_new(text);
    filter->ranks = ranks;
    filter->query.results = (uint8_t *)(ranks + group_count);
    for (unsigned found = 0; found < G_N_ELEMENTS(filter->query.results_by_terms); found++)
        filter->query.results_by_terms[found] = classify_row(listing, filter->terms, found);
    filter->scan_count = filter->index->shard_count;
    filter->scans =
        g_aligned_alloc0(filter->scan_count, sizeof(struct shard_scan), alignof(struct shard_scan));
    for (unsigned i = 0; i < filter->scan_count; i++)
        hv_document_scan_init(&filter->scans[i].scan);
    return nullptr;
}

void hv_row_filter_free(struct hv_row_filter *filter)
{
    if (!filter)
        return;
    for (unsigned i = 0; i < filter->scan_count; i++) {
        hv_document_scan_clear(&filter->scans[i].scan);
        g_free(filter->scans[i].reader);
    }
    g_aligned_free(filter->scans);
    hv_pages_free(filter->ranks);
    hv_filter_terms_free(filter->terms);
    g_free(filter);
}

struct hv_row_matches hv_row_filter_get_matches(const struct hv_row_filter *filter)
{
    return (struct hv_row_matches){filter->match_count, filter->decided_count};
}

/* Returns a bit for each of the 16 rows from `row` on. */
HV_INLINE unsigned compare_states(const struct hv_row_filter *filter, size_t row,
                                  enum row_state state)
{
    return hv_bytes16_get_high_bits(
        (hv_bytes16)(hv_bytes16_load(filter->query.results + row) == (uint8_t)state));
}

size_t hv_row_filter_get_match(const struct hv_row_filter *filter, size_t position)
{
    size_t group =
        hv_find_rank_index(filter->ranks, filter->decided_count / ROWS_PER_GROUP + 1, position);
    position -= filter->ranks[group];
    for (size_t row = group * ROWS_PER_GROUP;; row += sizeof(hv_bytes16)) {
        unsigned bits = compare_states(filter, row, MATCHED), count = __builtin_popcount(bits);
        if (position < count)
            return row + hv_find_set_bit(bits, position);
        position -= count;
    }
}

/* Scanning the index */

static void scan_shard(void *data, unsigned, size_t shard_index)
{
    struct hv_row_filter *filter = data;
    struct shard_scan *shard = &filter->scans[shard_index];
    do
        shard->is_at_end = hv_document_scan_continue(
            &shard->scan, &filter->index->shards[shard_index].documents, &filter->query);
    while (!shard->is_at_end && g_get_monotonic_time() < filter->deadline_us);
}

/* Returns whether all the documents so far have been scanned. */
static bool scan_index(struct hv_row_filter *filter)
{
    hv_parallel_for(filter->scan_count, filter->scan_count, scan_shard, filter);
    for (unsigned i = 0; i < filter->scan_count; i++)
        if (!filter->scans[i].is_at_end)
            return false;
    return true;
}

/* Searching text forms */

/* Takes ownership of `text`. */
static bool contains_filter(const struct hv_row_filter *filter, char *text)
{
    g_autoptr(GString) lower = g_string_new(text);
    g_free(text);
    hv_text_convert_to_lower(lower, 0);
    return strstr(lower->str, filter->terms->terms[0].text);
}

static bool value_contains_filter(const struct hv_row_filter *filter, struct hv_reader *reader,
                                  const struct hv_path_value *value)
{
    if (!value->closure.info)
        return false;
    char *summary = hv_value_format_line(reader, value);
    bool is_truncated = strstr(summary, HV_ELLIPSIS);
    return contains_filter(filter, summary) ||
           (is_truncated && contains_filter(filter, hv_value_format_long_line(
                                                        filter->index->listing->capture, reader,
                                                        value, filter->index->row_info)));
}

static void check_values(void *data, unsigned worker, size_t candidate_index)
{
    struct hv_row_filter *filter = data;
    if (candidate_index && g_get_monotonic_time() >= filter->deadline_us)
        return;
    const struct hv_listing *listing = filter->index->listing;
    struct shard_scan *shard = &filter->scans[worker];
    shard->reader = shard->reader ?: hv_reader_new(listing->capture->heap->program);
    uint32_t row = filter->candidates[candidate_index];
    struct hv_row_subject subject = listing->methods->get_subject(listing, shard->reader, row);
    uint8_t *state = &filter->query.results[row];
    if (value_contains_filter(filter, shard->reader, &subject.value) ||
        value_contains_filter(filter, shard->reader, &subject.key))
        *state = MATCHED;
    else
        *state = *state == CHECK_VALUES ? REJECTED : CHECK_CELLS;
}

/* Checks the values of the first row that is not decided, and of others until the deadline. */
static void check_next_values(struct hv_row_filter *filter)
{
    constexpr size_t STEP = sizeof(hv_bytes16);
    size_t count = 0;
    for (size_t row = filter->decided_count / STEP * STEP; count + STEP <= MAX_CANDIDATE_COUNT;
         row += STEP) {
        unsigned bits = compare_states(filter, row, CHECK_VALUES) |
                        compare_states(filter, row, CHECK_VALUES_AND_CELLS);
        for (; bits; bits &= bits - 1)
            filter->candidates[count++] = row + __builtin_ctz(bits);
        if (compare_states(filter, row, UNDECIDED))
            break;
    }
    hv_parallel_for(filter->scan_count, count, check_values, filter);
}

/* Collecting matches */

/* Continues up to the first row that is neither rejected nor matched, and returns its state;
 * REJECTED if there is none. */
static enum row_state collect_decided_rows(struct hv_row_filter *filter)
{
    constexpr size_t STEP = sizeof(hv_bytes16);
    /* The states after the last row's are UNDECIDED. */
    size_t row = filter->decided_count, count = filter->match_count;
    while (true) {
        size_t base = row - row % STEP;
        unsigned matched = compare_states(filter, base, MATCHED);
        unsigned end = __builtin_ctz(~(matched | compare_states(filter, base, REJECTED)));
        count += __builtin_popcount((matched & ((1 << end) - 1)) >> (row - base));
        row = base + end;
        if (end < STEP)
            break;
        if (row % ROWS_PER_GROUP == 0)
            filter->ranks[row / ROWS_PER_GROUP] = count;
    }
    filter->decided_count = row;
    filter->match_count = count;
    return row < filter->index->listing->row_count ? filter->query.results[row] : REJECTED;
}

struct hv_error *hv_row_filter_continue(struct hv_row_filter *filter, int64_t deadline_us)
{
    filter->deadline_us = deadline_us;
    for (bool is_first = true;; is_first = false) {
        enum row_state state = collect_decided_rows(filter);
        if (state == REJECTED || (!is_first && g_get_monotonic_time() >= deadline_us))
            return nullptr;
        size_t row = filter->decided_count;
        if (state == CHECK_CELLS) {
            char *cells = hv_listing_join_cells(filter->index->listing, row, HV_TOKEN_SEPARATOR);
            filter->query.results[row] = contains_filter(filter, cells) ? MATCHED : REJECTED;
        } else if (state != UNDECIDED) {
            check_next_values(filter);
        } else if (scan_index(filter) && filter->query.results[row] == UNDECIDED) {
            if (!hv_search_cache_trim(filter->index))
                hv_search_index_discard(filter->index);
            HV_TRY(hv_search_index_extend(filter->index));
        }
    }
}
