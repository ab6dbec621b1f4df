/* Formatting of text and numbers for display. The caller frees each result. */
#ifndef HV_BASE_TEXT_FORMAT_H
#define HV_BASE_TEXT_FORMAT_H

#include "base/base.h"

#define HV_ELLIPSIS "…"

/** Converts any bytes to valid UTF-8 that is safe for a terminal: control and format characters
 *  become Haskell's numeric escapes. */
char *hv_text_make_printable(const char *text, bool keep_newlines);

/** Truncates UTF-8 text to `max_characters`, including the ellipsis that marks a truncation. */
char *hv_text_truncate(const char *text, size_t max_characters);

/** Two indented lines for an error message: the UTF-8 `text` around `location`, and a caret. */
char *hv_text_format_excerpt(const char *text, const char *location);

/** "1,234,567". */
char *hv_format_count(int64_t count);

/** "1 byte", "2,000 bytes". */
char *hv_format_quantity(uint64_t count, const char *noun);

/** "512 B", "1.5 MB". A kilobyte is 1,000 bytes. */
char *hv_format_bytes(int64_t bytes);

/** "0.085 s", "12.50 s", "3 min 20 s", "26 h 5 min". `seconds` is not negative. */
char *hv_format_seconds(double seconds);

#endif
