#include "session/browser/documents.h"

#include "base/page_allocator.h"
#include "session/browser/term_matcher.h"

/* The texts are contiguous from the start of `bytes`, so that one search covers many documents. The
 * runs grow downwards from its end. */
struct block {
    size_t text_bytes, run_bytes;
    alignas(uint32_t) char bytes[HV_HUGE_PAGE_BYTES - 2 * sizeof(size_t)];
};

/* One shared document, or consecutive rows with the same links, as most have. Below it are those
 * links, and then the offset of the end of each document's text. */
struct hv_document_run {
    uint16_t link_count, document_count;
    uint32_t first_row;
};
static_assert(HV_MAX_DOCUMENT_LINK_COUNT <= UINT16_MAX);

void hv_documents_init(struct hv_documents *documents)
{
    *documents = (struct hv_documents){g_ptr_array_new_with_free_func(hv_pages_free)};
}

void hv_documents_clear(struct hv_documents *documents)
{
    g_ptr_array_unref(documents->blocks);
    hv_error_free(documents->error);
}

static struct block *get_last_block(const struct hv_documents *documents)
{
    return documents->blocks->len ? documents->blocks->pdata[documents->blocks->len - 1] : nullptr;
}

/* Returns a block with `size_bytes` free, or nullptr if there is an error. */
static struct block *reserve_bytes(struct hv_documents *documents, size_t size_bytes)
{
    struct block *block = get_last_block(documents);
    if (documents->error)
        return nullptr;
    if (block && block->text_bytes + block->run_bytes + size_bytes + HV_MATCHER_PADDING_BYTES <=
                     sizeof block->bytes)
        return block;
    block = hv_pages_new(sizeof *block, block ? HV_PAGES_DENSE : HV_PAGES_SPARSE);
    if (block)
        g_ptr_array_add(documents->blocks, block);
    else
        documents->error = hv_pages_make_error(sizeof *block, "the search index");
    return block;
}

/* Returns `size_bytes` more of the space for runs. */
static void *push_bytes(struct block *block, size_t size_bytes)
{
    block->run_bytes += size_bytes;
    return block->bytes + sizeof block->bytes - block->run_bytes;
}

static const uint32_t *get_links(const struct hv_document_run *run)
{
    return (const uint32_t *)run - run->link_count;
}

static bool continues_run(const struct hv_document_run *run, const struct hv_document *document)
{
    return run && run->first_row != HV_NO_ROW &&
           document->row == run->first_row + run->document_count &&
           run->document_count < UINT16_MAX && document->link_count == run->link_count &&
           memcmp(document->links, get_links(run), run->link_count * sizeof(uint32_t)) == 0;
}

void hv_documents_append(struct hv_documents *documents, const struct hv_document *document)
{
    g_assert(document->length <= HV_MAX_DOCUMENT_TEXT_BYTES &&
             document->link_count <= HV_MAX_DOCUMENT_LINK_COUNT);
    size_t link_bytes = document->link_count * sizeof(uint32_t);
    struct block *block =
        reserve_bytes(documents, document->length + sizeof(struct hv_document_run) + link_bytes +
                                     sizeof(uint32_t));
    if (!block)
        return;
    memcpy(block->bytes + block->text_bytes, document->text, document->length);
    block->text_bytes += document->length;
    if (!block->run_bytes || !continues_run(documents->open_run, document)) {
        documents->open_run = push_bytes(block, sizeof *documents->open_run);
        *documents->open_run = (struct hv_document_run){document->link_count, 0, document->row};
        memcpy(push_bytes(block, link_bytes), document->links, link_bytes);
        for (size_t i = 0; i < document->link_count; i++)
            documents->has_other_text |= document->links[i] == HV_OTHER_TEXT_DOCUMENT;
    }
    documents->open_run->document_count++;
    *(uint32_t *)push_bytes(block, sizeof(uint32_t)) = block->text_bytes;
}

void hv_documents_flush(struct hv_documents *documents)
{
    documents->open_run = nullptr;
}

size_t hv_documents_get_size_bytes(const struct hv_documents *documents)
{
    return (documents->blocks->len - documents->discarded_count) * sizeof(struct block);
}

bool hv_documents_are_spilled(const struct hv_documents *documents)
{
    return documents->blocks->len && hv_pages_are_spilled(get_last_block(documents));
}

void hv_documents_discard(struct hv_documents *documents)
{
    for (; documents->discarded_count + 1 < documents->blocks->len; documents->discarded_count++)
        g_clear_pointer(&documents->blocks->pdata[documents->discarded_count], hv_pages_free);
}

/* Scanning */

void hv_document_scan_init(struct hv_document_scan *scan)
{
    static const hv_term_set predefined[] = {[HV_OTHER_TEXT_DOCUMENT] = HV_HAS_OTHER_TEXT};
    *scan = (struct hv_document_scan){
        .shared_terms = g_byte_array_append(g_byte_array_new(), predefined, sizeof predefined),
        .shared_count = sizeof predefined};
}

void hv_document_scan_clear(struct hv_document_scan *scan)
{
    g_byte_array_unref(scan->shared_terms);
}

/* Links lead to scattered documents, so it stops once no other can add a term. */
static hv_term_set get_linked_terms(const struct hv_document_scan *scan,
                                    const struct hv_document_run *run)
{
    hv_term_set found = 0;
    for (size_t i = 0; i < run->link_count && found != scan->all_shared_terms; i++)
        found |= scan->shared_terms->data[get_links(run)[i]];
    return found;
}

static void add_shared_terms(struct hv_document_scan *scan, hv_term_set terms)
{
    constexpr unsigned MIN_CAPACITY = 4096;
    if (G_UNLIKELY(scan->shared_count == scan->shared_terms->len))
        g_byte_array_set_size(scan->shared_terms, MAX(2 * scan->shared_count, MIN_CAPACITY));
    scan->shared_terms->data[scan->shared_count++] = terms;
    scan->all_shared_terms |= terms;
}

/** The part of one block that a scan has yet to read. Each term is searched for on first use, since
 *  a name's rows have it through their links. */
struct block_search {
    const struct block *block;
    const struct hv_filter_terms *terms;
    size_t start;
    uint64_t *occurrences[HV_MAX_TERM_COUNT];
};

static const uint64_t *find_occurrences(struct block_search *search, unsigned term)
{
    const struct block *block = search->block;
    search->occurrences[term] = g_new(uint64_t, hv_occurrences_get_word_count(block->text_bytes));
    hv_occurrences_find(&search->terms->terms[term], block->bytes, search->start, block->text_bytes,
                        search->occurrences[term]);
    return search->occurrences[term];
}

HV_INLINE bool has_term(struct block_search *search, unsigned term, size_t start, size_t end)
{
    const uint64_t *occurrences = search->occurrences[term];
    return hv_occurrences_test_range(
        G_LIKELY(occurrences) ? occurrences : find_occurrences(search, term), start, end);
}

/* A match needs the terms from this index on: the filter's words, or else the whole. */
HV_INLINE unsigned get_first_required_term(unsigned term_count)
{
    return term_count > 1;
}

/* Adds the terms in one document's text to `found`. A text that has a filter of several words has
 * each of them too, so only such a text is searched for the whole. */
HV_INLINE unsigned add_text_terms(struct block_search *search, unsigned term_count, size_t start,
                                  size_t end, unsigned found)
{
    for (unsigned term = get_first_required_term(term_count); term < term_count; term++)
        if (!(found & 1U << term))
            found |= (unsigned)has_term(search, term, start, end) << term;
    const struct hv_filter_term *whole = search->terms->terms;
    if (term_count > 1 && hv_filter_terms_allow_match(search->terms, found) &&
        memmem(search->block->bytes + start, end - start, whole->text, whole->length))
        found |= HV_WHOLE_FILTER;
    return found;
}

/* Returns whether the text of some rows can change the result that their `linked_terms` give. */
HV_INLINE bool is_text_relevant(struct block_search *search, unsigned term_count, size_t start,
                                size_t end, unsigned linked_terms)
{
    if (linked_terms & HV_WHOLE_FILTER)
        return false;
    for (unsigned term = get_first_required_term(term_count); term < term_count; term++)
        if (!(linked_terms & 1U << term) && !has_term(search, term, start, end))
            return false;
    return true;
}

/* `ends[-i]` is the end of the text of the run's row `i`, and `start` is the start of the first. */
HV_INLINE void scan_rows(struct block_search *search, const struct hv_document_query *query,
                         unsigned term_count, struct hv_document_run run, size_t start,
                         const uint32_t *ends, unsigned linked_terms)
{
    constexpr ptrdiff_t GROUP_ROW_COUNT = 32;
    uint8_t *results = query->results + run.first_row;
    for (ptrdiff_t row = 0, group_end; row < run.document_count; row = group_end) {
        group_end = MIN(row + GROUP_ROW_COUNT, run.document_count);
        size_t end = ends[1 - group_end];
        if (group_end - row > 1 && !is_text_relevant(search, term_count, start, end, linked_terms))
            memset(results + row, query->results_by_terms[linked_terms], group_end - row);
        else
            for (; row < group_end; start = ends[-row++])
                results[row] = query->results_by_terms[add_text_terms(search, term_count, start,
                                                                      ends[-row], linked_terms)];
        start = end;
    }
}

/* It is specialized for a `term_count` of 1. */
HV_INLINE void scan_block(struct hv_document_scan *scan, const struct block *block,
                          const struct hv_document_query *query, unsigned term_count)
{
    size_t start = scan->text_offset;
    struct block_search search = {block, query->terms, start};
    const char *top = block->bytes + sizeof block->bytes;
    for (const void *next = top - scan->run_offset;
         next > (const void *)(top - block->run_bytes);) {
        const struct hv_document_run *run = (const struct hv_document_run *)next - 1;
        const uint32_t *ends = get_links(run) - 1, *last_end = ends + 1 - run->document_count;
        unsigned linked_terms = get_linked_terms(scan, run);
        if (G_LIKELY(run->first_row != HV_NO_ROW))
            scan_rows(&search, query, term_count, *run, start, ends, linked_terms);
        else
            add_shared_terms(scan, add_text_terms(&search, term_count, start, *ends, linked_terms));
        start = *last_end;
        next = last_end;
    }
    for (unsigned term = 0; term < term_count; term++)
        g_free(search.occurrences[term]);
    scan->text_offset = start;
    scan->run_offset = block->run_bytes;
}

bool hv_document_scan_continue(struct hv_document_scan *scan, const struct hv_documents *documents,
                               const struct hv_document_query *query)
{
    if (!documents->blocks->len)
        return true;
    const struct block *block = documents->blocks->pdata[scan->block_index];
    scan->all_shared_terms |= documents->has_other_text ? HV_HAS_OTHER_TEXT : 0;
    if (query->terms->count == 1)
        scan_block(scan, block, query, 1);
    else
        scan_block(scan, block, query, query->terms->count);
    if (scan->block_index + 1 == documents->blocks->len)
        return true;
    scan->block_index++;
    scan->text_offset = scan->run_offset = 0;
    return false;
}
