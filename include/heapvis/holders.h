/* Holders: the heap divided by what the program stores each closure in. A holder is a record field
 * such as App.sessions, a top-level binding, a variable or large value that only code refers to, or
 * a group of threads. It is identified by its path of constructors and fields, never by address. */
#ifndef HEAPVIS_HOLDERS_H
#define HEAPVIS_HOLDERS_H

#include <heapvis/heap.h>

struct hv_holders;

struct hv_holders_options {
    size_t size;
    const char *const *roots; /**< Divide only the closures reachable from these. */
};

/** Captures the heap, and finds its holders. The result is small, and does not refer to the heap.
 *  `options` may be NULL. */
HV_API HV_MUST_USE struct hv_error *hv_holders_new(struct hv_heap *heap,
                                                   const struct hv_holders_options *options,
                                                   struct hv_holders **out);
HV_API void hv_holders_free(struct hv_holders *holders);

/** The changes from the first of `count` heaps (at least 2) to the last, by descending growth. Rows
 *  have "key" (the holder's name), "path", "bytes" (a signed difference), "now", "container",
 *  "entries_before", "entries" and "grew", the number of steps in which it grew; those that grew in
 *  every step come first. Each byte is in one row: that of the container if it gained entries, and
 *  that of a field of the entries if they became larger. The fields are as in hv_census_diff(). */
HV_API HV_MUST_USE struct hv_error *hv_holders_diff(const struct hv_holders *const *series,
                                                    size_t count, struct hv_table **out);

#endif
