/* What a timeline's image has below its plot: the bands, the gauges and the notes. */
#ifndef HV_RENDER_TIMELINE_LEGEND_H
#define HV_RENDER_TIMELINE_LEGEND_H

#include "render/timeline/painter.h"

/** `painter` must outlive the result. */
struct hv_chart_legend *hv_chart_legend_new(const struct hv_painter *painter,
                                            const struct hv_band_selection *selection);
void hv_chart_legend_free(struct hv_chart_legend *legend);
HV_DEFINE_AUTO(hv_chart_legend, hv_chart_legend_free)

double hv_chart_legend_get_height(const struct hv_chart_legend *legend);
void hv_chart_legend_paint(const struct hv_chart_legend *legend, cairo_t *cairo, double top);
/** A new string of the subtitle and the entries, for screen readers. */
char *hv_chart_legend_describe(const struct hv_chart_legend *legend);

#endif
