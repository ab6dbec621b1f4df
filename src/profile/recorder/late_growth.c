#include "base/base.h"

#include <heapvis/recorder.h>
#include <math.h>

/* Integrals of the piecewise linear curve through the samples, with time scaled to [-1, 1]. They
 * weight each sample by its duration, since a recorder samples growth more densely than rest. */
struct curve {
    double weighted_sum; /* Of bytes * time. */
    double min_bytes, max_bytes;
};

struct vertex {
    double time, bytes;
};

static void add_segment(struct curve *curve, struct vertex from, struct vertex to)
{
    if (to.time <= -1)
        return;
    if (from.time < -1)
        from = (struct vertex){-1, from.bytes + (to.bytes - from.bytes) * (-1 - from.time) /
                                                    (to.time - from.time)};
    curve->weighted_sum +=
        (to.time - from.time) / 6 *
        (from.bytes * (2 * from.time + to.time) + to.bytes * (from.time + 2 * to.time));
    curve->min_bytes = MIN(curve->min_bytes, MIN(from.bytes, to.bytes));
    curve->max_bytes = MAX(curve->max_bytes, MAX(from.bytes, to.bytes));
}

int64_t hv_timeline_compute_late_growth(const struct hv_timeline *timeline)
{
    size_t count = hv_timeline_get_sample_count(timeline);
    double start_time = count ? hv_timeline_get_sample(timeline, 0).time : 0;
    double duration = count ? hv_timeline_get_sample(timeline, count - 1).time - start_time : 0;
    if (duration <= 0)
        return 0;
    struct curve curve = {.min_bytes = G_MAXDOUBLE};
    struct vertex previous = {};
    for (size_t i = 0; i < count; i++) {
        struct hv_timeline_point sample = hv_timeline_get_sample(timeline, i);
        struct vertex vertex = {4 * (sample.time - start_time) / duration - 3,
                                (double)sample.bytes};
        if (i > 0)
            add_segment(&curve, previous, vertex);
        previous = vertex;
    }
    /* The least-squares slope is weighted_sum / (2/3), and the interval's length is 2. */
    double range_bytes = MIN(curve.max_bytes - curve.min_bytes, (double)(INT64_MAX / 2));
    return (int64_t)round(CLAMP(3 * curve.weighted_sum, -range_bytes, range_bytes));
}
