/* Paints the rows of the current page. */
#ifndef HV_SESSION_TERMINAL_TABLE_PAINTER_H
#define HV_SESSION_TERMINAL_TABLE_PAINTER_H

#include "session/terminal/navigation.h"
#include "session/terminal/screen.h"

/** Paints the column names on line `y`, and the rows on the `height` - 1 lines below. There must be
 *  a page. Appends to `truncated_cells` those of the selected row that are not shown in full.
 *  Returns whether columns are left out on the right. */
bool hv_paint_table(struct hv_screen *screen, struct hv_navigation *navigation, int y, int height,
                    GString *truncated_cells);

#endif
