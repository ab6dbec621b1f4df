/* The text of a Haskell source file, addressed by GHC's lines and columns. */
#ifndef HV_BASE_SOURCE_TEXT_H
#define HV_BASE_SOURCE_TEXT_H

#include "base/base.h"

/** Lines and columns count from 1. A column is a character, and tab stops are 8 columns apart. */
struct hv_source_span {
    uint32_t line, column;
    uint32_t end_line, end_column; /**< `end_column` is exclusive. */
};

struct hv_source_text;

/** Returns nullptr unless `path` is a readable regular file within HV_MAX_DOCUMENT_BYTES. */
struct hv_source_text *hv_source_text_open(const char *path);
void hv_source_text_free(struct hv_source_text *text);
HV_DEFINE_AUTO(hv_source_text, hv_source_text_free)

/** Returns a line as valid UTF-8 with its tabs expanded, so that each character is one column;
 *  nullptr if `number` is out of range. It can contain control characters. The caller frees it. */
char *hv_source_text_copy_line(const struct hv_source_text *text, uint32_t number);

/** Returns the character at `column` of such a line, or the end of the line. */
const char *hv_source_line_find_column(const char *line, uint32_t column);

/** Returns the printable text of `span`, with each line break and the white space around it
 *  replaced by one space; nullptr if the file does not contain the span. The caller frees it. */
char *hv_source_text_format_span(const struct hv_source_text *text, struct hv_source_span span);

#endif
