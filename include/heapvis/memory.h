/* The resident set of a program, divided into rows that add up to it. */
#ifndef HEAPVIS_MEMORY_H
#define HEAPVIS_MEMORY_H

#include <heapvis/heap.h>
#include <heapvis/picture.h>

/** Captures the heap, and accounts for the memory of its process.
 *
 *  Rows have "key", "bytes", "share" and "description". The keys are "live", "garbage", "nursery",
 *  "pinned_unused", "compact_unused", "segment_unused", "free", "returned", "foreign", "malloc",
 *  "code" and "other"; a row that the source does not know is omitted. The rows add up to the field
 *  "total_bytes". That equals "resident_bytes", which is HV_NO_NUMBER if the source does not record
 *  residency. The nested table "finalizers" has the C allocations that Haskell values refer to:
 *  "finalizer" (NULL for none), "count", "bytes" (HV_NO_NUMBER if unknown) and "slice_bytes". */
HV_API HV_MUST_USE struct hv_error *hv_memory_measure(struct hv_heap *heap, struct hv_table **out);

struct hv_memory_chart_options {
    size_t size;
    enum hv_format format; /**< SVG, PNG, PDF or PS. */
    enum hv_theme theme;
    double scale; /**< As in struct hv_style. */
};

/** Fails with HV_USAGE if a field is invalid. Writing checks this too. */
HV_API HV_MUST_USE struct hv_error *
hv_memory_chart_check(const struct hv_memory_chart_options *options);

/** Captures the heap, and draws those rows as a bar, above a map of the heap's megablocks. The
 *  caller checks `out` for write errors. */
HV_API HV_MUST_USE struct hv_error *
hv_memory_chart_write(struct hv_heap *heap, const struct hv_memory_chart_options *options,
                      FILE *out);

#endif
