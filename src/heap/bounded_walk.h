/* A bounded breadth-first search from a few closures, which needs no copy of the heap. */
#ifndef HV_HEAP_BOUNDED_WALK_H
#define HV_HEAP_BOUNDED_WALK_H

#include "ghc/closure/closure.h"

struct hv_bounded_walk {
    GHashTable *targets;   /**< Addresses, each removed when it is reached; or nullptr. */
    size_t budget;         /**< In closures. With `targets`, static ones go first and are free. */
    bool has_decode_error; /**< Set if something could not be decoded. */
};

/** Follows strong pointers from the roots, until `targets` is empty or `budget` is 0. Without
 *  `targets`, it stops at the first decode error. */
void hv_bounded_walk_run(struct hv_reader *reader, const struct hv_root *roots, size_t root_count,
                         struct hv_bounded_walk *walk);

#endif
