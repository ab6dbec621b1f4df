/* Axes that start at 0, with ticks at round values of one unit. */
#ifndef HV_RENDER_TIMELINE_AXIS_H
#define HV_RENDER_TIMELINE_AXIS_H

#include "base/base.h"

struct hv_axis {
    double end, step; /**< In bytes or seconds. */
    double unit_size;
    const char *unit;
};

/** These make at most `max_step_count` steps up to `end`, which is positive. The size axis is then
 *  extended to a tick. */
struct hv_axis hv_axis_make_for_sizes(double end, int max_step_count);
struct hv_axis hv_axis_make_for_times(double end, int max_step_count);

int hv_axis_get_tick_count(const struct hv_axis *axis);
/** A new string such as "1.5 MB", or "0" for the first tick. */
char *hv_axis_format_tick(const struct hv_axis *axis, int index);

#endif
