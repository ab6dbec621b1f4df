/* Duplicates: equal values that are stored in the heap more than once, and could be shared. */
#ifndef HEAPVIS_DUPS_H
#define HEAPVIS_DUPS_H

#include <heapvis/heap.h>

enum hv_dup_kind {
    HV_DUP_STRING = 1,
    HV_DUP_TEXT = 2,
    HV_DUP_BYTESTRING = 4,
    HV_DUP_BYTE_ARRAY = 8,
    HV_DUP_STRUCTURE = 16, /**< Evaluated constructors that are structurally equal. */
};

struct hv_dups_options {
    size_t size;
    const char *const *roots; /**< Search only the closures reachable from these. */
    const char *where;        /**< Count only the copies that this selector matches. */
    unsigned kinds;           /**< A set of `enum hv_dup_kind`. The default is all. */
    size_t max_rows;          /**< The default is 1,000. */
    bool hide_contents;       /**< "text" then has only keys and lengths. */
};

/** Rows of "kind", "count" (of copies), "wasted" (the bytes that sharing would free), "address" (of
 *  one copy) and "text", by descending "wasted". The field "wasted" covers all duplicates. */
HV_API HV_MUST_USE struct hv_error *
hv_dups(struct hv_heap *heap, const struct hv_dups_options *options, struct hv_table **out);

#endif
