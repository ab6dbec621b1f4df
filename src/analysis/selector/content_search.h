/* Searching the contents of Strings, Texts, ByteStrings and byte arrays. */
#ifndef HV_ANALYSIS_SELECTOR_CONTENT_SEARCH_H
#define HV_ANALYSIS_SELECTOR_CONTENT_SEARCH_H

#include "analysis/common/pass.h"

/** Adds each value that contains `needle`, which is not empty, to the set `matches`. For a String
 *  that is its first cell, and any later cell that has another referrer. For an unpacked Text or
 * ByteString it is the enclosing constructor. Only evaluated data is searched. The scope's `filter`
 * is ignored. */
[[nodiscard]] struct hv_error *hv_search_contents(const struct hv_scope *scope, const char *needle,
                                                  uint64_t *matches);

#endif
