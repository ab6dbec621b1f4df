/* Stacked charts of timelines. Equal timelines produce byte-identical files. */
#ifndef HEAPVIS_CHART_H
#define HEAPVIS_CHART_H

#include <heapvis/picture.h>
#include <heapvis/report.h>
#include <heapvis/timeline.h>

struct hv_chart_options {
    size_t size;
    /** SVG, PNG, PDF or PS; or HTML, with zoom and search. */
    enum hv_format format;
    const char *title; /**< The default is the timeline's. */
    enum hv_theme theme;
    int width;    /**< In pixels, from 400 to 20,000. The default is 1,000. */
    double scale; /**< As in struct hv_style. */
    enum hv_band_order order;
    /** The bands after this many are drawn as one. The default is 12, and at most 200 are drawn. */
    size_t max_bands;
    /** A report on the heap at the peak, whose suspects the page shows. May be NULL. */
    const struct hv_report *report;
};

/** Fails with HV_USAGE if a field is out of range. Writing checks this too. */
HV_API HV_MUST_USE struct hv_error *hv_chart_check(const struct hv_chart_options *options);

/** Writes the chart to `out`, which the caller checks for write errors. Fails with HV_NOT_FOUND if
 *  the timeline has no samples and no readings, and with HV_LIMIT if a PNG would be too large. */
HV_API HV_MUST_USE struct hv_error *hv_chart_write(const struct hv_timeline *timeline,
                                                   const struct hv_chart_options *options,
                                                   FILE *out);

#endif
