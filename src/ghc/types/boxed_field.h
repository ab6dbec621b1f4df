/* Presents a small unpacked constructor as the closure that it would be if it were boxed, so that
 * the decoders of boxed values apply to it: hv_buffer_decode(), hv_vector_decode(). */
#ifndef HV_GHC_TYPES_BOXED_FIELD_H
#define HV_GHC_TYPES_BOXED_FIELD_H

#include "ghc/closure/builtin_constructors.h"
#include "ghc/closure/closure.h"
#include "ghc/containers/container.h"
#include "model/constructor_layout.h"

/** Enough for any builtin constructor. */
constexpr size_t HV_MAX_BOXED_WORDS = 5;

struct hv_boxed_constructor {
    struct hv_info info; /**< Synthetic: it has no address and no valid `index`. */
    enum hv_builtin builtin;
    const struct hv_field *leaves[HV_MAX_BOXED_WORDS]; /**< The source of each payload word. */
};

/** False if `layout` has more than HV_MAX_BOXED_WORDS words, a sum, or primitives that share a
 * word. This compares strings, so a pass should do it once for each layout. */
[[nodiscard]] bool hv_boxed_constructor_init(const struct hv_constructor_layout *layout,
                                             struct hv_boxed_constructor *out);

/** Copies the constructor out of `payload`, that of the enclosing closure, into `words`. The result
 *  borrows `box` and `words`, and its address is 0. */
struct hv_closure hv_boxed_constructor_load(const struct hv_boxed_constructor *box,
                                            const uint64_t *payload,
                                            uint64_t words[static HV_MAX_BOXED_WORDS]);

/** Matches the container that is unpacked into `field` of `payload`. `out` borrows `words`. */
[[nodiscard]] bool hv_field_match_container(const struct hv_container_reader *reader,
                                            const struct hv_field *field, const uint64_t *payload,
                                            uint64_t words[static HV_MAX_BOXED_WORDS],
                                            struct hv_container *out);

#endif
