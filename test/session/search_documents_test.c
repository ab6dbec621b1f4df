/* Compares the scan of a search index's documents to strstr(), on seeded random documents. */
#include "session/browser/documents.h"
#include "test/support/support.h"

static constexpr uint32_t ROW_COUNT = 5000;
static constexpr uint32_t SHARED_COUNT = 40;
static constexpr int FILTER_COUNT = 100;

static char *generate_text(GRand *random, int max_length)
{
    static const char ALPHABET[] = "aab12 ";
    int length = g_rand_int_range(random, 0, max_length + 1);
    char *text = add_cleanup(g_free, g_malloc0(length + 1));
    for (int i = 0; i < length; i++)
        text[i] = ALPHABET[g_rand_int_range(random, 0, sizeof ALPHABET - 1)];
    return text;
}

/* Returns the text of the document and of the one that it links to. */
static const char *append_document(struct hv_documents *documents, uint32_t row, const char *text,
                                   uint32_t link, const char *linked_text)
{
    const char *terminated = *text ? format_text("%s\xff", text) : "";
    hv_documents_append(documents,
                        &(struct hv_document){row, terminated, strlen(terminated), &link, 1});
    return format_text("%s%s", terminated, linked_text);
}

/* Links change and runs are flushed rarely, so that runs have several groups of rows. */
static void append_random_documents(GRand *random, struct hv_documents *documents,
                                    const char **row_texts)
{
    const char *shared_texts[SHARED_COUNT] = {[HV_OTHER_TEXT_DOCUMENT] = ""};
    for (uint32_t i = HV_OTHER_TEXT_DOCUMENT + 1; i < SHARED_COUNT; i++) {
        uint32_t link = g_rand_int_range(random, HV_OTHER_TEXT_DOCUMENT, (int)i);
        shared_texts[i] = append_document(documents, HV_NO_ROW, generate_text(random, 5), link,
                                          shared_texts[link]);
    }
    for (uint32_t row = 0, link = HV_OTHER_TEXT_DOCUMENT; row < ROW_COUNT; row++) {
        if (g_rand_int_range(random, 0, 80) == 0)
            link = g_rand_int_range(random, HV_OTHER_TEXT_DOCUMENT, SHARED_COUNT);
        if (g_rand_int_range(random, 0, 200) == 0)
            hv_documents_flush(documents);
        const char *text = generate_text(random, row % 50 ? 12 : 300);
        row_texts[row] = append_document(documents, row, text, link, shared_texts[link]);
    }
    hv_documents_flush(documents);
}

static void assert_scan_matches(const struct hv_documents *documents, const char *filter,
                                const char *const *row_texts)
{
    uint8_t results[ROW_COUNT];
    memset(results, UINT8_MAX, sizeof results);
    struct hv_document_query query = {
        add_cleanup((GDestroyNotify)hv_filter_terms_free, hv_filter_terms_new(filter)),
        .results = results};
    for (unsigned found = 0; found < G_N_ELEMENTS(query.results_by_terms); found++)
        query.results_by_terms[found] = found & HV_WHOLE_FILTER;
    struct hv_document_scan scan;
    hv_document_scan_init(&scan);
    while (!hv_document_scan_continue(&scan, documents, &query))
        continue;
    hv_document_scan_clear(&scan);
    for (uint32_t row = 0; row < ROW_COUNT; row++)
        if (results[row] != (strstr(row_texts[row], filter) != nullptr))
            fail_msg("the filter '%s' gives %d for row %u", filter, results[row], row);
}

static void test_scan_finds_rows_that_contain_filter(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(18);
    g_autofree const char **row_texts = g_new(const char *, ROW_COUNT);
    __attribute__((cleanup(hv_documents_clear))) struct hv_documents documents;
    hv_documents_init(&documents);
    append_random_documents(random, &documents, row_texts);
    for (int i = 0; i < FILTER_COUNT; i++) {
        const char *filter = generate_text(random, 8);
        assert_scan_matches(&documents, *filter ? filter : "a", row_texts);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(test_scan_finds_rows_that_contain_filter)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
