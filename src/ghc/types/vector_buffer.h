/* The byte range of an immutable vector's elements, for passes over the full heap: all names are
 * compared in advance. ghc/containers/ iterates over vectors of every kind. */
#ifndef HV_GHC_TYPES_VECTOR_BUFFER_H
#define HV_GHC_TYPES_VECTOR_BUFFER_H

#include "ghc/closure/buffer_contents.h"
#include "model/constructor_layout.h"

enum hv_vector_kind : uint8_t {
    HV_VECTOR_NONE,
    HV_VECTOR_BOXED,
    HV_VECTOR_PRIMITIVE, /**< Also an unboxed vector of a scalar, which is a newtype of one. */
    HV_VECTOR_STORABLE,
};

enum hv_vector_kind hv_vector_classify(const struct hv_info *info);

/** The box of a fixed-size number or a Char, given its qualified type name, which can be nullptr.
 *  HV_BUILTIN_NONE for any other type. */
enum hv_builtin hv_type_get_scalar_builtin(const char *type_name);

struct hv_element_type {
    unsigned bit_count;      /**< 0 if it is unknown. */
    enum hv_builtin builtin; /**< A scalar, or HV_BUILTIN_NONE for Bool. */
};

/** The unboxed representation of the elements of the vector or array type `type`. It is known only
 *  for scalars and Bool, since an instance for another type can choose any representation. */
struct hv_element_type hv_type_get_element_type(const struct hv_type_term *type);

/** Decodes a vector of `kind` whose elements have `element_bytes` each: 8 if it is boxed. False if
 *  it is malformed, or if it is boxed and its array is not frozen. */
[[nodiscard]] bool hv_vector_decode(struct hv_reader *reader, const struct hv_closure *vector,
                                    enum hv_vector_kind kind, unsigned element_bytes,
                                    struct hv_buffer *out);

#endif
