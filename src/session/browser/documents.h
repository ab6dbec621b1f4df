/* The storage of a search index: an append-only sequence of documents, which a filter scans.
 *
 * A document has lower-case text, and links to earlier shared documents, whose terms it has too.
 * Each row is one document. A shared document holds a name, or a subvalue that is too large to
 * repeat in every row that reaches it. */
#ifndef HV_SESSION_BROWSER_DOCUMENTS_H
#define HV_SESSION_BROWSER_DOCUMENTS_H

#include "session/browser/filter_terms.h"

constexpr size_t HV_MAX_DOCUMENT_TEXT_BYTES = 256 << 10;
constexpr size_t HV_MAX_DOCUMENT_LINK_COUNT = 2000;

/** The `row` of a shared document. Those are numbered in order, from HV_OTHER_TEXT_DOCUMENT + 1. */
constexpr uint32_t HV_NO_ROW = UINT32_MAX;
/** A predefined shared document, which has only HV_HAS_OTHER_TEXT. */
constexpr uint32_t HV_OTHER_TEXT_DOCUMENT = 1;
constexpr uint32_t HV_NO_DOCUMENT = 0;

struct hv_document {
    uint32_t row;
    const char *text; /**< Empty, or else it ends with a byte that no term has. */
    size_t length;
    const uint32_t *links;
    size_t link_count;
};

struct hv_documents {
    GPtrArray *blocks;
    struct hv_document_run *open_run; /**< One that the next row can extend, or nullptr. */
    bool has_other_text;              /**< Some document links to HV_OTHER_TEXT_DOCUMENT. */
    size_t discarded_count;           /**< Of the first `blocks`. */
    /** A block could not be allocated. Further documents are ignored. */
    struct hv_error *error;
};

void hv_documents_init(struct hv_documents *documents);
void hv_documents_clear(struct hv_documents *documents);

void hv_documents_append(struct hv_documents *documents, const struct hv_document *document);
/** Call it between an append and a scan. */
void hv_documents_flush(struct hv_documents *documents);
size_t hv_documents_get_size_bytes(const struct hv_documents *documents);
bool hv_documents_are_spilled(const struct hv_documents *documents);

/** Frees all blocks but the last. Only a scan that has reached the end can continue afterwards. */
void hv_documents_discard(struct hv_documents *documents);

/** The position of one filter in the documents. */
struct hv_document_scan {
    size_t block_index, text_offset, run_offset;
    GByteArray *shared_terms; /**< The hv_term_set of each shared document so far. */
    uint32_t shared_count;
    hv_term_set all_shared_terms; /**< Those that a link can add. */
};

void hv_document_scan_init(struct hv_document_scan *scan);
void hv_document_scan_clear(struct hv_document_scan *scan);

struct hv_document_query {
    const struct hv_filter_terms *terms;
    uint8_t results_by_terms[UINT8_MAX + 1]; /**< By the hv_term_set of a row. */
    uint8_t *results;                        /**< By row. */
};

/** Sets the `results` of the rows in one block. Returns whether it has reached the end of the
 *  documents, after which more can be appended. */
bool hv_document_scan_continue(struct hv_document_scan *scan, const struct hv_documents *documents,
                               const struct hv_document_query *query);

#endif
