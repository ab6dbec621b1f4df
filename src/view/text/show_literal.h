/* Numbers, characters and strings as Haskell's `show` formats them, except that printable Unicode
 * is not escaped. For any input, the output is valid UTF-8 without control characters. */
#ifndef HV_VIEW_TEXT_SHOW_LITERAL_H
#define HV_VIEW_TEXT_SHOW_LITERAL_H

#include "ghc/closure/buffer_contents.h"

void hv_show_unsigned(GString *out, uint64_t number);
void hv_show_signed(GString *out, int64_t number);
/** Appends the payload word of a boxed number or Char. */
void hv_show_scalar(GString *out, enum hv_builtin builtin, uint64_t word);
/** Appends a natural number of `count` 64-bit limbs, least significant first. */
void hv_show_magnitude(GString *out, const void *words, size_t count);

/** Appends one character of a string literal. `previous` is the preceding one, or ' '. */
void hv_show_in_string(GString *out, gunichar previous, gunichar character);
/** Appends a string literal from bytes, or from the UTF-8 that hv_buffer_append() produces. Returns
 *  false if it was truncated at `max_characters`. */
bool hv_show_string(GString *out, const char *text, size_t size, bool utf8, size_t max_characters);

#endif
