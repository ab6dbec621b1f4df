#include "render/timeline/axis.h"

#include <math.h>

struct unit {
    const char *name;
    double size;
    double min_end; /* The shortest axis that uses it. */
};

static const struct unit SIZE_UNITS[] = {{"B", 1, 0},
                                         {"kB", 1e3, 1e3},
                                         {"MB", 1e6, 1e6},
                                         {"GB", 1e9, 1e9},
                                         {"TB", 1e12, 1e12},
                                         {"PB", 1e15, 1e15},
                                         {}};
static const struct unit TIME_UNITS[] = {{"ms", 1e-3, 0},         {"s", 1, 0.5},
                                         {"min", 60, 600},        {"h", 3600, 36000},
                                         {"d", 86400, 8 * 86400}, {}};

/* The step is 1, 2 or 5 times a power of ten. */
static struct hv_axis make_axis(const struct unit *unit, double end, int max_step_count)
{
    while (unit[1].name && end >= unit[1].min_end)
        unit++;
    double min_step = end / unit->size / max_step_count;
    double power = pow(10, floor(log10(min_step)));
    double factor = min_step <= power       ? 1
                    : min_step <= 2 * power ? 2
                    : min_step <= 5 * power ? 5
                                            : 10;
    return (struct hv_axis){end, factor * power * unit->size, unit->size, unit->name};
}

struct hv_axis hv_axis_make_for_sizes(double end, int max_step_count)
{
    struct hv_axis axis = make_axis(SIZE_UNITS, MAX(end, max_step_count), max_step_count);
    axis.end = ceil(axis.end / axis.step) * axis.step;
    return axis;
}

struct hv_axis hv_axis_make_for_times(double end, int max_step_count)
{
    return make_axis(TIME_UNITS, end, max_step_count);
}

int hv_axis_get_tick_count(const struct hv_axis *axis)
{
    return 1 + (int)(axis->end / axis->step + 1e-9);
}

char *hv_axis_format_tick(const struct hv_axis *axis, int index)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, "%g", index * axis->step / axis->unit_size);
    return index ? g_strconcat(digits, " ", axis->unit, nullptr) : g_strdup("0");
}
