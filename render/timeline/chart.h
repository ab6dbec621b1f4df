/* What the image and the page of a timeline share: options, titles, colours and the time axis. */
#ifndef HV_RENDER_TIMELINE_CHART_H
#define HV_RENDER_TIMELINE_CHART_H

#include "model/band_selection.h"
#include "render/theme.h"

#include <heapvis/chart.h>

struct hv_chart {
    const struct hv_timeline *timeline;
    struct hv_chart_options options; /**< With the defaults filled in. */
    const struct hv_palette *palette;
    const char *title, *subtitle; /**< Printable. */
    double end_time;              /**< The time axis runs from 0 to this, which is positive. */
    /** If all the samples are at one time, they are drawn this far to each side of it; else 0. */
    double sample_radius;
};

struct hv_gauge_style {
    const char *name;
    enum hv_line_style line;
};

extern const struct hv_gauge_style HV_GAUGE_STYLES[HV_GAUGE_COUNT];

/** The rank of the band that merges all the others. */
constexpr size_t HV_OTHER_BAND_RANK = SIZE_MAX;

/** The rank by which the band at `index` of `selection` is painted. */
static inline size_t hv_chart_get_style_rank(const struct hv_band_selection *selection,
                                             size_t index)
{
    return selection->merged_count && index == selection->bands->len - 1 ? HV_OTHER_BAND_RANK
                                                                         : index;
}

/** The fill of the band at `rank`, from the bottom of the stack. */
hv_colour hv_chart_get_band_colour(const struct hv_chart *chart, size_t rank);

/** A printable copy of `text`, of at most `max_characters`. */
char *hv_chart_make_label(const char *text, size_t max_characters);

/* image.c */
[[nodiscard]] struct hv_error *hv_chart_write_image(const struct hv_chart *chart, FILE *out);

/* html.c */
void hv_chart_write_page(const struct hv_chart *chart, FILE *out);

#endif
