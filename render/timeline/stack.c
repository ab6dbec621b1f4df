#include "render/timeline/stack.h"

#include <math.h>

constexpr int LABEL_POSITION_COUNT = 100;

double hv_plot_get_x(const struct hv_plot *plot, double time)
{
    return plot->left + (plot->right - plot->left) * CLAMP(time / plot->times.end, 0, 1);
}

double hv_plot_get_y(const struct hv_plot *plot, double bytes)
{
    return plot->bottom - (plot->bottom - plot->top) * MIN(bytes / plot->sizes.end, 1);
}

struct hv_stack *hv_stack_new(const struct hv_chart *chart, const struct hv_plot *plot,
                              const struct hv_band_selection *selection)
{
    g_autoptr(GPtrArray) samples =
        hv_time_series_select(&chart->timeline->samples, (size_t)(plot->right - plot->left));
    if (samples->len == 1)
        g_ptr_array_add(samples, samples->pdata[0]);
    size_t column_count = samples->len, band_count = selection->bands->len;
    struct hv_stack *stack = g_new(struct hv_stack, 1);
    *stack = (struct hv_stack){column_count, band_count, g_new(double, column_count),
                               g_new(double, column_count),
                               g_new(double, (band_count + 1) * column_count)};
    g_autofree uint64_t *sizes = g_new(uint64_t, band_count);
    for (size_t column = 0; column < column_count; column++) {
        const struct hv_series_point *sample = samples->pdata[column];
        double offset = chart->sample_radius * (2.0 * column / (column_count - 1) - 1);
        stack->xs[column] = hv_plot_get_x(plot, sample->time + offset);
        hv_band_selection_get_sizes(selection, sample, sizes);
        stack->totals[column] = (double)sample->bytes;
        double total = 0;
        stack->ys[column] = plot->bottom;
        for (size_t rank = 0; rank < band_count; rank++) {
            total += (double)sizes[rank];
            stack->ys[(rank + 1) * column_count + column] = hv_plot_get_y(plot, total);
        }
    }
    return stack;
}

void hv_stack_free(struct hv_stack *stack)
{
    g_free(stack->xs);
    g_free(stack->totals);
    g_free(stack->ys);
    g_free(stack);
}

/* The tallest box from `left` to `right`. The edges are piecewise linear, so their extremes are at
 * the ends of the segments, clipped to that range. */
static struct hv_label_box measure_box(const struct hv_stack *stack, size_t rank, double left,
                                       double right)
{
    const double *lower = hv_stack_get_edge(stack, rank),
                 *upper = hv_stack_get_edge(stack, rank + 1);
    double top = 0, bottom = INFINITY;
    for (size_t i = 0; i + 1 < stack->column_count && stack->xs[i] < right; i++) {
        double start = stack->xs[i], end = stack->xs[i + 1];
        const double xs[] = {MAX(start, left), MIN(end, right)};
        for (size_t side = 0; end > left && side < G_N_ELEMENTS(xs); side++) {
            double fraction = end > start ? (xs[side] - start) / (end - start) : (double)side;
            top = MAX(top, upper[i] + (upper[i + 1] - upper[i]) * fraction);
            bottom = MIN(bottom, lower[i] + (lower[i + 1] - lower[i]) * fraction);
        }
    }
    return (struct hv_label_box){left, (top + bottom) / 2, MAX(bottom - top, 0)};
}

struct hv_label_box hv_stack_find_label_box(const struct hv_stack *stack, size_t rank, double width,
                                            double min_height, const GArray *excluded_xs)
{
    struct hv_label_box best = {};
    double best_score = 0, slack = stack->xs[stack->column_count - 1] - stack->xs[0] - width;
    for (int i = 0; slack >= 0 && i <= LABEL_POSITION_COUNT; i++) {
        double position = (double)i / LABEL_POSITION_COUNT, left = stack->xs[0] + slack * position;
        struct hv_label_box box = measure_box(stack, rank, left, left + width);
        /* Among boxes of about the same height, the one nearest the middle is best. */
        double score = box.height * (1 - fabs(position - 0.5) / 10);
        HV_EACH (const double, x, excluded_xs)
            if (*x > left && *x < left + width)
                score = MIN(score, min_height / 2);
        if (box.height >= min_height && score > best_score) {
            best = box;
            best_score = score;
        }
    }
    return best;
}
