/* Timelines: memory over time.
 *
 * A timeline is a sequence of samples, each of which divides the live bytes into named bands. It
 * also has gauges, which are totals that are measured on their own schedule, and markers. Times are
 * in seconds from the start of the run.
 *
 * Its memory does not depend on the number of samples. Past a limit, runs of adjacent samples are
 * thinned to their largest one. The first sample, the last sample, and the peak of the total, of
 * each band and of each gauge stay exact. <heapvis/chart.h> draws a timeline. */
#ifndef HEAPVIS_TIMELINE_H
#define HEAPVIS_TIMELINE_H

#include <heapvis/table.h>

struct hv_timeline;

/** `title` names the program, and may be NULL. */
HV_API HV_NON_NULL struct hv_timeline *hv_timeline_new(const char *title);
HV_API void hv_timeline_free(struct hv_timeline *timeline);

struct hv_timeline_options {
    size_t size;
    const char *path; /**< NULL or "-" is standard input. */
    struct hv_monitor monitor;
};

/** Reads a .hp file or an eventlog, with the format detected from the content. A truncated file
 *  gives its complete samples, and a note. */
HV_API HV_MUST_USE struct hv_error *hv_timeline_read(const struct hv_timeline_options *options,
                                                     struct hv_timeline **out);

/* Building. Text is copied. A sample or reading that is earlier than the previous one gets its
 * time. */

/** Adds `bytes` to the band `key` of the pending sample. */
HV_API void hv_timeline_add_bytes(struct hv_timeline *timeline, const char *key, uint64_t bytes);
/** Completes the pending sample, which is left out if it has no bytes. `resident_bytes` is 0 if it
 *  is unknown, and otherwise also a reading of HV_GAUGE_RESIDENT. */
HV_API void hv_timeline_end_sample(struct hv_timeline *timeline, double time,
                                   uint64_t resident_bytes);

enum hv_gauge {
    HV_GAUGE_RESIDENT,  /**< The resident set of the process. */
    HV_GAUGE_HEAP_SIZE, /**< The megablocks that the runtime has allocated. */
    HV_GAUGE_LIVE,      /**< The live bytes that the collector counted. */
};

HV_API void hv_timeline_add_reading(struct hv_timeline *timeline, enum hv_gauge gauge, double time,
                                    uint64_t bytes);
HV_API void hv_timeline_add_marker(struct hv_timeline *timeline, double time, const char *text);
/** Adds a message that every output shows. */
HV_API HV_PRINTF(2) void hv_timeline_add_note(struct hv_timeline *timeline, const char *format,
                                              ...);

/* Results. */

struct hv_timeline_point {
    double time;
    uint64_t bytes;
};

/** The number of samples that are kept. */
HV_API size_t hv_timeline_get_sample_count(const struct hv_timeline *timeline);
/** The total of the sample at `index`, which must be less than the sample count. */
HV_API struct hv_timeline_point hv_timeline_get_sample(const struct hv_timeline *timeline,
                                                       size_t index);
/** The earliest of the largest samples; zeros if there are no samples. */
HV_API struct hv_timeline_point hv_timeline_get_peak(const struct hv_timeline *timeline);

enum hv_band_order {
    HV_BANDS_BY_PEAK,   /**< By each band's largest size. */
    HV_BANDS_BY_GROWTH, /**< By the rise of its least-squares line over all the samples. */
};

/** The timeline as a table for `format`.
 *
 *  For text it has a row for each band, in `order`, with a sparkline. For CSV it has a row of
 *  "time", "key" and "bytes" for each band of each sample. For JSON it has the fields "peak_bytes",
 *  "peak_time", "markers" and "bands", and a row for each sample: "time", "bytes", "resident_bytes"
 *  if any sample has it, and "rows" of "key" and "bytes".
 *
 *  The bands after the first `max_bands` are merged into one named "(other)". */
HV_API HV_MUST_USE struct hv_table *hv_timeline_make_table(const struct hv_timeline *timeline,
                                                           enum hv_table_format format,
                                                           enum hv_band_order order,
                                                           size_t max_bands);

#endif
