/* Finds the addresses of C memory that live closures contain.
 *
 * An integer can equal such an address, so a word counts only if its type is certain: it is in a
 * Ptr, a ForeignPtr or a ByteString, is the argument of a C finalizer, or is in a closure that also
 * points to a PlainForeignPtr, as one with an unpacked ForeignPtr does. */
#ifndef HV_HEAP_MEMORY_FOREIGN_REFERENCES_H
#define HV_HEAP_MEMORY_FOREIGN_REFERENCES_H

#include "heap/heap.h"

/** In ascending order of their claim to own the allocation. */
enum hv_foreign_reference_kind {
    HV_FOREIGN_PTR,
    HV_FOREIGN_UNFINALIZED, /**< A ForeignPtr with no Haskell finalizer. */
    HV_FOREIGN_HASKELL_FINALIZER,
    HV_FOREIGN_C_FINALIZER, /**< The finalizer itself; it has no `referrer`. */
};

struct hv_foreign_reference {
    hv_addr addr;
    uint64_t slice_bytes; /**< A ByteString's length; otherwise 0. */
    hv_addr referrer;     /**< The closure that contains `addr`. */
    /** A ForeignPtr's MUT_VAR, which its copies share and its finalizers watch; else `referrer`. */
    hv_addr owner;
    hv_addr c_finalizer;
    enum hv_foreign_reference_kind kind;
};

/** Returns the addresses within `c_memory`, which is disjoint extents, as a new array of
 *  `struct hv_foreign_reference` that is sorted by `addr`. Fails only if cancelled. */
[[nodiscard]] struct hv_error *hv_find_foreign_references(const struct hv_heap *heap,
                                                          const GArray *c_memory, GArray **out);

#endif
