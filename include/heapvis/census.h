/* The census: the count and total size of the live closures of each kind.
 *
 * A census is a table with the fields "closures", "bytes" and "undecoded", and rows of "count",
 * "bytes", "max" (the largest closure) and "key", largest first. A census of thunks also has an
 * "example", what that "holds", and its Haskell "type" if that is known. The blocking, incremental
 * and asynchronous interfaces all produce the same table. A census of the whole heap has the field
 * "compact_unused": the dead space in the compact regions that its closures keep alive. */
#ifndef HEAPVIS_CENSUS_H
#define HEAPVIS_CENSUS_H

#include <heapvis/heap.h>

enum hv_census_by {
    HV_BY_CONSTRUCTOR, /**< Thunks and functions by name, and other closures by type. */
    HV_BY_TYPE,        /**< GHC's closure type. */
    HV_BY_MODULE,
    HV_BY_PACKAGE,
    HV_BY_SOURCE, /**< The file and line of the allocation site. */
    HV_BY_GENERATION,
    HV_BY_INFO,     /**< As by constructor, but by info table if there is no exact name. */
    HV_BY_CHILDREN, /**< Two levels: as by constructor, with each closure's children. */
};

struct hv_census_options {
    size_t size;
    const char *const *roots; /**< Count only the closures reachable from these. */
    const char *where;        /**< Count only what this selector matches: see find.h. */
    bool statics;             /**< Count static closures too. */
    bool thunks;              /**< Count only thunks. By constructor then means by info table. */
    enum hv_census_by by;
    bool examples; /**< Add an "example" to each row: the address of its largest closure. */
    /** Add the field "foreign_bytes", the size of the C allocations that the counted closures refer
     *  to, if the source records those. The alignment puts it beyond the tail padding of 0.1.0. */
    __attribute__((aligned(8))) bool foreign;
};

/** Captures the heap, and computes its census. */
HV_API HV_MUST_USE struct hv_error *
hv_census(struct hv_heap *heap, const struct hv_census_options *options, struct hv_table **out);

/** Receives the census of the closures counted so far, valid until the callback returns. `fraction`
 *  is the share of the heap that it covers. Return false to cancel. */
typedef bool hv_census_fn(void *data, const struct hv_table *partial, double fraction);

/** Like hv_census(), but calls `on_partial` on the calling thread with partial results: after the
 *  first megabyte, then up to ten times per second, and finally with the complete census. The
 *  capture counts closures, so the first is complete unless the options have `where`,
 *  HV_BY_GENERATION or HV_BY_CHILDREN. */
HV_API HV_MUST_USE struct hv_error *hv_census_incremental(struct hv_heap *heap,
                                                          const struct hv_census_options *options,
                                                          hv_census_fn *on_partial, void *data,
                                                          struct hv_table **out);

struct hv_census_job;

/** Starts a census, capture included, on other threads. The options are copied. Do not use the heap
 *  until hv_census_finish(); its monitor is called from one of those threads. */
HV_API HV_MUST_USE struct hv_error *hv_census_start(struct hv_heap *heap,
                                                    const struct hv_census_options *options,
                                                    struct hv_census_job **out);
/** Whether the job has finished. `fraction`, unless NULL, receives the share of the heap
 *  counted. */
HV_API bool hv_census_poll(struct hv_census_job *job, double *fraction);
/** The census of the closures counted so far, as a new table. */
HV_API struct hv_table *hv_census_partial(struct hv_census_job *job);
/** Requests cancellation and returns at once. An unfinished job then fails with HV_CANCELLED. */
HV_API void hv_census_cancel(struct hv_census_job *job);
/** Waits for the job, and frees it. `out` may be NULL. */
HV_API HV_MUST_USE struct hv_error *hv_census_finish(struct hv_census_job *job,
                                                     struct hv_table **out);

/** Block utilization. Rows have "key" (as in "pinned blocks, under 25% alive"), "count", "bytes",
 *  "live", "wasted" and "example", a closure in the emptiest block. Of the options, only `roots`
 *  and `where` apply. Fails with HV_UNSUPPORTED if the source has no blocks. */
HV_API HV_MUST_USE struct hv_error *hv_census_blocks(struct hv_heap *heap,
                                                     const struct hv_census_options *options,
                                                     struct hv_table **out);

/** The changes from the first of `count` censuses (at least 2) to the last: rows of "key", and of
 *  "count" and "bytes" as signed differences, with the fields "closures" and "bytes". With more
 *  than two, "grew" is the number of steps in which a key grew, and keys that grew in every step
 *  come first. No census may be truncated. Keys whose source lines moved are matched, but only
 *  between censuses of different builds. The fields "foreign_bytes" and "compact_unused" are there
 *  if the first and last census both have them. */
HV_API HV_MUST_USE struct hv_error *hv_census_diff(const struct hv_table *const *censuses,
                                                   size_t count, struct hv_table **out);

#endif
