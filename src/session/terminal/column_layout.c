#include "session/terminal/column_layout.h"

/* The minimum widths of truncated text. The first column names the row, and is indented. */
constexpr int MIN_FIRST_WIDTH = 34;
constexpr int MIN_TEXT_WIDTH = 12;

/* Widens the truncated columns in turn, so the short ones are complete first. The first column
 * grows twice as fast. */
static void distribute_width(struct hv_column_extent *columns, unsigned column_count,
                             int free_width)
{
    for (int previous_width = INT_MAX; free_width > 0 && free_width < previous_width;) {
        previous_width = free_width;
        for (unsigned i = 0; i < column_count && free_width > 0; i++) {
            int missing_width = columns[i].width ? columns[i].content_width - columns[i].width : 0;
            int increment = MIN(MIN(missing_width, free_width), i == 0 ? 2 : 1);
            columns[i].width += increment;
            free_width -= increment;
        }
    }
}

bool hv_column_layout_compute(struct hv_column_extent *columns, unsigned column_count,
                              unsigned scrolled_count, int total_width)
{
    int free_width = total_width + HV_COLUMN_GAP;
    bool is_clipped = false;
    for (unsigned i = 0; i < column_count; i++) {
        struct hv_column_extent *column = &columns[i];
        int min_text_width = i ? MIN_TEXT_WIDTH : MIN(MIN_FIRST_WIDTH, total_width / 2);
        int width = MIN(column->content_width, column->is_number ? INT_MAX : min_text_width);
        column->width = 0;
        if (width <= 0 || (i > 0 && i <= scrolled_count))
            continue;
        is_clipped |= width + HV_COLUMN_GAP > free_width;
        if (!is_clipped) {
            column->width = width;
            free_width -= width + HV_COLUMN_GAP;
        }
    }
    distribute_width(columns, column_count, free_width);
    for (unsigned i = 0, x = 0; i < column_count; i++) {
        columns[i].x = (int)x;
        x += columns[i].width ? columns[i].width + HV_COLUMN_GAP : 0;
    }
    return is_clipped;
}
