/* Finds the figure blocks of a Markdown or Haskell file, and splits them into GHCi statements. */
#ifndef HV_SESSION_DOCUMENT_BLOCKS_H
#define HV_SESSION_DOCUMENT_BLOCKS_H

#include "base/base.h"

enum hv_document_syntax {
    HV_DOCUMENT_MARKDOWN,
    HV_DOCUMENT_HASKELL,
    HV_DOCUMENT_BLOCK, /**< The text is the contents of one block. */
};

struct hv_statement {
    char *text;           /**< One line, or the lines from ":{" to ":}". UTF-8, and not blank. */
    unsigned line_number; /**< Of its first line, from 1. */
    bool starts_block;
};

/** Returns a new array of `struct hv_statement`. An error starts with "NAME:LINE". */
[[nodiscard]] struct hv_error *hv_document_parse(const char *name, const char *text, size_t size,
                                                 enum hv_document_syntax syntax, GArray **out);

#endif
