/* The report: leak suspects, and then the main tables. It is meant to be attached to a bug report,
 * so it contains no string or byte contents unless they are requested. */
#ifndef HEAPVIS_REPORT_H
#define HEAPVIS_REPORT_H

#include <heapvis/heap.h>

struct hv_diagram;
struct hv_holders;
struct hv_report;
struct hv_style;

struct hv_report_options {
    size_t size;
    const char *const *roots; /**< Report only on the closures reachable from these. */
    bool statics;             /**< Count static closures too. */
    bool contents;            /**< Show the contents of duplicate strings and bytes. */
    uint64_t min_retained;    /**< For a suspect. The default is a tenth of the heap, or 250 kB. */
    size_t max_rows;          /**< In each table. The default is 10. */
    /** Earlier heaps of the program, oldest first, from hv_holders_new() with the same roots. With
     *  any, the suspects are the holders that grew by `min_retained`, by default 100 kB. */
    const struct hv_holders *const *earlier;
    size_t earlier_count;
};

/** Runs the analyses. The report does not refer to the heap afterwards. */
HV_API HV_MUST_USE struct hv_error *hv_report_new(struct hv_heap *heap,
                                                  const struct hv_report_options *options,
                                                  struct hv_report **out);
HV_API void hv_report_free(struct hv_report *report);

/** The suspects, largest first; there are no rows if no leak is detected. Rows have "kind" (as in
 *  "thunks"; docs/leaks.md lists them), "key", "count", "bytes", "address", "summary", "holder",
 *  "field" (the last record field on its path), "entries", "source" (the allocation site),
 *  "nearest" (the program's own code that it applies), "contents" (the kinds of data that it
 *  retains), "advice" and "steps", a path as in retainers.h. Those of the kind "growth" come by
 *  descending "growth_bytes", and also have "entries_before", "path" (as in holders.h) and "shape",
 *  the kind that one heap shows. The report owns the table. */
HV_API const struct hv_table *hv_report_suspects(const struct hv_report *report);

/** The paths to the suspects or, with none, to the largest structure. The report owns it. */
HV_API const struct hv_diagram *hv_report_diagram(const struct hv_report *report);

/** Prints the report. JSON has "suspects" and the rows of each table; CSV has the suspects. */
HV_API void hv_report_print(const struct hv_report *report, enum hv_table_format format,
                            bool colour, FILE *out);

/** Writes the report as one web page, with its pictures inline and no scripts. `style` may be NULL.
 *  Fails as hv_diagram_write() does. */
HV_API HV_MUST_USE struct hv_error *hv_report_write_html(const struct hv_report *report,
                                                         const struct hv_style *style, FILE *out);

#endif
