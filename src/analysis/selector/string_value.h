/* Reads a value that denotes a sequence of bytes or characters: a String, a strict or lazy Text or
 * ByteString, a byte array, or a constructor of nothing but a byte array. */
#ifndef HV_ANALYSIS_SELECTOR_STRING_VALUE_H
#define HV_ANALYSIS_SELECTOR_STRING_VALUE_H

#include "ghc/closure/buffer_contents.h"

enum hv_string_status : uint8_t {
    HV_STRING_COMPLETE,
    HV_STRING_TRUNCATED,   /**< It reached `max_bytes`, and there can be more. */
    HV_STRING_UNEVALUATED, /**< Or cyclic. The prefix before that point was read. */
    HV_STRING_MISSING,     /**< Some of its bytes are missing from the source. */
    HV_STRING_OTHER_TYPE,
};

/** Appends the contents to `out`, characters as UTF-8, until `out` has at least `max_bytes`.
 *  `value` can be from hv_boxed_constructor_load(), and `builtin` is its classification. `cursor`
 *  supplies the reader; reusing it saves time. */
enum hv_string_status hv_string_value_read(struct hv_char_cursor *cursor, struct hv_closure value,
                                           enum hv_builtin builtin, size_t max_bytes, GString *out);

#endif
