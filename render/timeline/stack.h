/* The geometry of stacked bands, in pixels with y downward. */
#ifndef HV_RENDER_TIMELINE_STACK_H
#define HV_RENDER_TIMELINE_STACK_H

#include "render/timeline/axis.h"
#include "render/timeline/chart.h"

/** The rectangle between the axes. */
struct hv_plot {
    double left, right, top, bottom;
    struct hv_axis times, sizes;
};

double hv_plot_get_x(const struct hv_plot *plot, double time);
double hv_plot_get_y(const struct hv_plot *plot, double bytes);

/** Each column is a sample. There is about one for each pixel at most, and the peak is one. */
struct hv_stack {
    size_t column_count, band_count;
    double *xs, *totals; /**< By column. A total is in bytes. */
    double *ys;          /**< Band-major: the plot's bottom, and then the top of each band. */
};

struct hv_stack *hv_stack_new(const struct hv_chart *chart, const struct hv_plot *plot,
                              const struct hv_band_selection *selection);
void hv_stack_free(struct hv_stack *stack);
HV_DEFINE_AUTO(hv_stack, hv_stack_free)

/** The lower edge of the band at `rank`, by column. Its upper edge is that of `rank` + 1. */
static inline const double *hv_stack_get_edge(const struct hv_stack *stack, size_t rank)
{
    return stack->ys + rank * stack->column_count;
}

/** The tallest rectangle of some width that is inside a band. */
struct hv_label_box {
    double left, centre_y;
    double height; /**< 0 if there is none. */
};

/** `excluded_xs` (double) are vertical lines, which a box crosses only if it must in order to have
 *  `min_height`. */
struct hv_label_box hv_stack_find_label_box(const struct hv_stack *stack, size_t rank, double width,
                                            double min_height, const GArray *excluded_xs);

#endif
