/* Haskell threads: the state and stack of each. */
#ifndef HEAPVIS_THREADS_H
#define HEAPVIS_THREADS_H

#include <heapvis/heap.h>

struct hv_threads_options {
    size_t size;
    const char *const *roots; /**< List only the threads reachable from these. */
    const char *match;        /**< List only those with this text in a label, state or frame. */
    bool group;               /**< One row for all with the same state and frames. */
    size_t max_rows;          /**< The default is all. */
    size_t max_frames;        /**< Rows of frames for each thread. The default is 1,000. */
};

/** Rows of "id", "label", "state", "descriptor" (that it waits on), "blocked_on" (the address of an
 *  MVar, a thunk, a thread or a transaction's first TVar), "waits_for" (the thread that blocks it,
 *  as in "thread:4"), "deadlock" (a number that the threads of one deadlock share), "address",
 *  "bytes" (of the thread and its stack), "stack_used", "depth" and "frames", largest first.
 *
 *  A row that represents several threads has their "count" and their sum of "bytes"; the other
 *  columns describe the first thread. "frames" is a table of "times" and "frame", innermost first,
 *  in which repeats are collapsed. */
HV_API HV_MUST_USE struct hv_error *
hv_threads(struct hv_heap *heap, const struct hv_threads_options *options, struct hv_table **out);

#endif
