/* Turns the tokens of a depth-first traversal into documents (documents.h).
 *
 * The traversal brackets each subvalue. A small one stays in the text of the enclosing value. A
 * large one becomes a shared document, which later visits only link to, so the total size is linear
 * in the closures that the rows reach. The subvalues of one cycle have one shared document. */
#ifndef HV_SESSION_BROWSER_DOCUMENT_BUILDER_H
#define HV_SESSION_BROWSER_DOCUMENT_BUILDER_H

#include "session/browser/documents.h"

/** A longer token is replaced by a link to HV_OTHER_TEXT_DOCUMENT. */
constexpr size_t HV_MAX_TOKEN_BYTES = HV_MAX_DOCUMENT_TEXT_BYTES / 4;
/** Separates texts within a token. It is not valid UTF-8, so no term has it. */
#define HV_TOKEN_SEPARATOR "\xff"

struct hv_document_builder;

struct hv_document_builder *hv_document_builder_new(struct hv_documents *documents);
void hv_document_builder_free(struct hv_document_builder *builder);

/** Returns the string to append a token to: a text that no term extends beyond. */
GString *hv_document_builder_begin_token(struct hv_document_builder *builder);
void hv_document_builder_end_token(struct hv_document_builder *builder);

/** Returns the shared document of a frequent token; HV_NO_DOCUMENT for nullptr. Another token
 *  can be in progress. */
uint32_t hv_document_builder_intern_name(struct hv_document_builder *builder, const char *name);
/** HV_NO_DOCUMENT is ignored. */
void hv_document_builder_add_link(struct hv_document_builder *builder, uint32_t document);

/** Counts one visited closure, and returns false if the subvalue `key` needs no traversal because
 *  a link stands for it. */
[[nodiscard]] bool hv_document_builder_visit_value(struct hv_document_builder *builder,
                                                   uint64_t key);
/** Returns whether the innermost subvalue is large enough to become a shared document. */
bool hv_document_builder_is_value_large(const struct hv_document_builder *builder);
/** `is_shared` tells that the subvalue has several referrers. */
void hv_document_builder_begin_value(struct hv_document_builder *builder, uint64_t key,
                                     bool is_shared);
void hv_document_builder_end_value(struct hv_document_builder *builder);

/** Appends the document of `row`, with all that was added since the last row. */
void hv_document_builder_end_row(struct hv_document_builder *builder, uint32_t row);

#endif
