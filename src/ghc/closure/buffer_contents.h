/* The bytes of a ByteString, a Text, a big number or a byte array, and the characters of a String.
 * `builtin` is always hv_builtin_classify() of the closure's info table. */
#ifndef HV_GHC_CLOSURE_BUFFER_CONTENTS_H
#define HV_GHC_CLOSURE_BUFFER_CONTENTS_H

#include "ghc/closure/builtin_constructors.h"
#include "ghc/closure/closure.h"

enum hv_encoding { HV_ENCODING_BYTES, HV_ENCODING_UTF8, HV_ENCODING_UTF16 };

/** The slice of a buffer that a value denotes. hv_memory_get_buffer_bytes() returns its bytes. */
struct hv_buffer {
    hv_addr addr;
    uint64_t size_bytes;
    enum hv_encoding encoding;
    uint64_t offset, length; /**< In its library's units: two bytes for UTF-16. */
    hv_addr array;           /**< The ARR_WORDS that contains it; 0 if there is none. */
    uint64_t array_bytes;
    uint64_t array_size;   /**< In bytes, with its header. */
    hv_addr owner_pointer; /**< The value's pointer that retains the buffer; 0 for an array. */
    hv_addr owner;         /**< Equal for slices of one buffer; 0 if unknown. */
};

/** False unless the closure is an ARR_WORDS, or has a buffer and is well-formed. For a lazy
 *  ByteString or Text it decodes the first chunk. It does not read the contents. */
bool hv_buffer_decode(struct hv_reader *reader, const struct hv_closure *closure,
                      enum hv_builtin builtin, struct hv_buffer *out);

/** Appends up to `max_bytes` of the buffer to `out`, converting UTF-16 to UTF-8. False if they are
 *  missing from the source. */
bool hv_buffer_append(struct hv_reader *reader, const struct hv_buffer *buffer, size_t max_bytes,
                      GString *out);

/** Iterates over a String. Zero-initialize it and set `reader`. It caches info tables, so reuse one
 *  cursor for many strings. */
struct hv_char_cursor {
    struct hv_reader *reader;
    hv_addr rest; /**< Set this to the list. After each step, it is the unread tail. */
    hv_addr cell; /**< The cell that was read last. */
    bool at_nil;  /**< After a step that failed: `rest` is []. */
    const struct hv_info *cons, *nil, *character, *other;
};

/** False if the list ends, is unevaluated, or its head is not an evaluated Char. A string can be
 *  cyclic, so the caller must bound the iteration. */
bool hv_char_cursor_next(struct hv_char_cursor *cursor, gunichar *out);

#endif
