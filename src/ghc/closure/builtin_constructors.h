/* The constructors of GHC's own libraries that have a special text representation. One is
 * recognized only if its package, module, name and layout all match. */
#ifndef HV_GHC_CLOSURE_BUILTIN_CONSTRUCTORS_H
#define HV_GHC_CLOSURE_BUILTIN_CONSTRUCTORS_H

#include "ghc/program.h"

enum hv_builtin {
    HV_BUILTIN_NONE,

    /* One word, of which a narrow type uses the low bytes. A small Integer is an
     * HV_BUILTIN_INT64. */
    HV_BUILTIN_INT, /**< I# itself, of which the runtime has static copies. */
    HV_BUILTIN_INT8,
    HV_BUILTIN_INT16,
    HV_BUILTIN_INT32,
    HV_BUILTIN_INT64,
    HV_BUILTIN_WORD8,
    HV_BUILTIN_WORD16,
    HV_BUILTIN_WORD32,
    HV_BUILTIN_WORD64,
    HV_BUILTIN_FLOAT,
    HV_BUILTIN_DOUBLE,
    HV_BUILTIN_CHAR,

    /* These have a buffer: see buffer_contents.h. */
    HV_BUILTIN_BIG_POSITIVE,
    HV_BUILTIN_BIG_NEGATIVE,
    HV_BUILTIN_BYTESTRING,       /**< PS or BS. */
    HV_BUILTIN_BYTESTRING_CHUNK, /**< Its second pointer is the tail. */
    HV_BUILTIN_TEXT,
    HV_BUILTIN_TEXT_CHUNK, /**< Likewise. */

    HV_BUILTIN_CONS,
    HV_BUILTIN_NIL,
    HV_BUILTIN_TUPLE, /**< Of arity 2 or more. */
    HV_BUILTIN_DICTIONARY,
    HV_BUILTIN_MALLOC_PTR, /**< Owns the bytes of a ForeignPtr, such as a Handle's buffer. */
};

/** Compares strings, so a pass should cache the result for each info table. */
enum hv_builtin hv_builtin_classify(const struct hv_info *info);

static inline bool hv_builtin_is_scalar(enum hv_builtin builtin)
{
    return builtin >= HV_BUILTIN_INT && builtin <= HV_BUILTIN_CHAR;
}

static inline bool hv_builtin_has_buffer(enum hv_builtin builtin)
{
    return builtin >= HV_BUILTIN_BIG_POSITIVE && builtin <= HV_BUILTIN_TEXT_CHUNK;
}

/** The number of significant bytes in a scalar's word. The rest is padding. */
unsigned hv_builtin_get_size_bytes(enum hv_builtin builtin);

/** Whether a collection would replace this Int or Char with the runtime's static copy of it. */
bool hv_builtin_has_static_copy(enum hv_builtin builtin, uint64_t word);

/** Returns whether `builtin` is a ByteString or a Text, or a chunk of a lazy one. */
static inline bool hv_builtin_is_slice(enum hv_builtin builtin)
{
    return builtin >= HV_BUILTIN_BYTESTRING && builtin <= HV_BUILTIN_TEXT_CHUNK;
}

#endif
