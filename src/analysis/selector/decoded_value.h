/* Decodes a value in the same way whether it is boxed or unpacked. */
#ifndef HV_ANALYSIS_SELECTOR_DECODED_VALUE_H
#define HV_ANALYSIS_SELECTOR_DECODED_VALUE_H

#include "analysis/common/buffers.h"
#include "ghc/types/boxed_field.h"
#include "heap/roots/field_path.h"

/** One thread's state. Set `cursor.reader`, `builtins` and `scratch`, and zero the rest. */
struct hv_value_decoder {
    struct hv_char_cursor cursor;
    const struct hv_builtin_table *builtins;
    GString *scratch;
    const struct hv_constructor_layout *boxed_layout; /**< What `box` caches, or nullptr. */
    struct hv_boxed_constructor box;
    uint64_t box_words[HV_MAX_BOXED_WORDS];
};

struct hv_decoded_value {
    /** The type of a number or character, or HV_PRIMITIVE_NONE. A big integer is an INT64. */
    enum hv_primitive primitive;
    long double number; /**< Exact, except for a big integer. */
    /** Any other value as a closure, which is valid until the decoder's next use. Its `info` is
     *  nullptr if the value is unreadable, or is an unpacked constructor that is too large. */
    struct hv_closure closure;
    enum hv_builtin builtin;
};

struct hv_decoded_value hv_value_decode(struct hv_value_decoder *decoder,
                                        const struct hv_path_value *value);

/** Decodes the payload word of a boxed number or Char. */
struct hv_decoded_value hv_scalar_decode(enum hv_builtin builtin, const uint64_t *word);

#endif
