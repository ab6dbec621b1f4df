/* Divides the width of the screen among the columns of a table. */
#ifndef HV_SESSION_TERMINAL_COLUMN_LAYOUT_H
#define HV_SESSION_TERMINAL_COLUMN_LAYOUT_H

#include "base/base.h"

constexpr int HV_COLUMN_GAP = 2;

struct hv_column_extent {
    int content_width; /**< Of the widest cell. */
    bool is_number;    /**< It is shown in full or not at all. */
    int x, width;      /**< The result. `width` is 0 for a column that is not shown. */
};

/** Lays out `columns` from `x` = 0. The first is always shown, and the `scrolled_count` after it
 * are not. Returns whether columns are left out on the right. */
bool hv_column_layout_compute(struct hv_column_extent *columns, unsigned column_count,
                              unsigned scrolled_count, int total_width);

#endif
