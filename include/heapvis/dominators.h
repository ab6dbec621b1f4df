/* Dominators: the memory that each structure exclusively retains.
 *
 * A closure dominates another if every path from the roots to the other passes through it. Its
 * retained size is the total size of the closures that it dominates, itself included. */
#ifndef HEAPVIS_DOMINATORS_H
#define HEAPVIS_DOMINATORS_H

#include <heapvis/heap.h>

struct hv_diagram;

struct hv_dominators_options {
    size_t size;
    const char *const *roots; /**< Use these as the only roots. */
    const char *where;        /**< Keep only the rows in which a closure matches: see find.h. */
    uint64_t min_retained;    /**< Keep only the rows that retain at least this many bytes. */
    bool statics;             /**< Count static closures too. */
    bool tree;                /**< Nest each row under its dominator, instead of one sorted list. */
    size_t max_rows;          /**< The largest are kept. The default is 1,000. */
    size_t max_nodes;         /**< Boxes in the diagram. The default is 30. */
};

/** Rows of "retained", "bytes" (of the row's own closures), "count" (of those), "entries" (of a
 *  container; else HV_NO_NUMBER), "address" (of the closure with the largest retained size),
 * "field" (that refers to it), "key", "source", "with" (its other kinds), "holder" (the key of its
 *  dominator) and "depth", by descending retained size. One row represents an entire run, such as a
 *  list's cells, or all the small closures of one kind that another row dominates through one
 * field. The summary fields are "closures", "bytes" and "undecoded".
 *
 *  Either of `table` and `diagram` may be NULL. */
HV_API HV_MUST_USE struct hv_error *hv_dominators(struct hv_heap *heap,
                                                  const struct hv_dominators_options *options,
                                                  struct hv_table **table,
                                                  struct hv_diagram **diagram);

#endif
