#include "session/terminal/table_painter.h"

#include "session/terminal/column_layout.h"
#include "session/terminal/display_text.h"

#include <math.h>

constexpr int MARKER_WIDTH = 2;     /* For the ">" of the selection. */
constexpr unsigned MAX_INDENT = 10; /* A row that is indented further shows its depth instead. */
constexpr int BAR_WIDTH = 10;
constexpr int MIN_SCREEN_WIDTH_FOR_BAR = 100;

struct painter {
    struct hv_screen *screen;
    const struct hv_browser_page *page;
    const struct hv_browser_state *state;
    struct hv_column_extent *extents;
    unsigned column_count;
    unsigned base_depth; /* The depth that is not indented. */
    bool is_tree;
    bool has_bars;
};

static const struct hv_column *get_column(const struct painter *painter, unsigned index)
{
    return &g_array_index(painter->page->columns, struct hv_column, index);
}

static char *format_column_name(const struct painter *painter, unsigned index)
{
    const char *name = get_column(painter, index)->name;
    bool is_sorted = g_strcmp0(name, painter->state->sort_column) == 0;
    return g_strconcat(name,
                       !is_sorted                      ? ""
                       : painter->state->is_descending ? " ↓"
                                                       : " ↑",
                       nullptr);
}

static char *format_cell(const struct painter *painter, const struct hv_browser_row *row,
                         unsigned index)
{
    if (index > 0 || !painter->is_tree)
        return g_strdup(row->cells[index]);
    unsigned indent = row->depth - MIN(row->depth, painter->base_depth);
    const char *expander = !row->is_expandable ? " " : row->is_expanded ? "▾" : "▸";
    if (indent > MAX_INDENT)
        return g_strdup_printf("%*u %s %s", (int)MAX_INDENT, row->depth, expander, row->cells[0]);
    return g_strdup_printf("%*s%s %s", (int)indent, "", expander, row->cells[0]);
}

/* A column whose cells are all empty has no width. */
static void measure_column(struct painter *painter, unsigned index)
{
    int width = 0;
    HV_EACH (struct hv_browser_row, row, painter->page->rows) {
        g_autofree char *cell = format_cell(painter, row, index);
        int cell_width = hv_display_text_measure(cell);
        width = MAX(width, cell_width);
    }
    g_autofree char *name = format_column_name(painter, index);
    int name_width = hv_display_text_measure(name);
    painter->extents[index] = (struct hv_column_extent){
        .content_width = width ? MAX(width, name_width) : 0,
        .is_number = hv_value_is_numeric(get_column(painter, index)->type),
    };
}

/* Returns whether columns are left out on the right. */
static bool lay_out_columns(struct painter *painter, unsigned scrolled_count)
{
    int screen_width = hv_screen_get_width(painter->screen);
    HV_EACH (struct hv_browser_row, row, painter->page->rows) {
        painter->is_tree |= row->is_expandable || row->depth;
        painter->has_bars |= row->share >= 0 && screen_width >= MIN_SCREEN_WIDTH_FOR_BAR;
    }
    for (unsigned i = 0; i < painter->column_count; i++)
        measure_column(painter, i);
    int table_x = MARKER_WIDTH + (painter->has_bars ? BAR_WIDTH + 1 : 0);
    bool is_clipped = hv_column_layout_compute(painter->extents, painter->column_count,
                                               scrolled_count, screen_width - table_x - 1);
    for (unsigned i = 0; i < painter->column_count; i++)
        painter->extents[i].x += table_x;
    return is_clipped;
}

/* Returns whether `text` is shown in full. */
static bool paint_cell(const struct painter *painter, int y, struct hv_column_extent extent,
                       enum hv_text_style style, const char *text)
{
    int padding = extent.width - hv_display_text_measure(text);
    hv_screen_draw_text(painter->screen, y, extent.x + (extent.is_number ? MAX(padding, 0) : 0),
                        extent.width, style, text);
    return padding >= 0;
}

static void paint_bar(const struct painter *painter, int y, double share)
{
    g_autoptr(GString) bar = g_string_new(nullptr);
    for (long half_count = lround(MIN(share, 1) * BAR_WIDTH * 2); half_count > 0; half_count -= 2)
        g_string_append(bar, half_count > 1 ? "█" : "▌");
    g_string_append_printf(bar, "%*s", BAR_WIDTH - hv_display_text_measure(bar->str), "");
    hv_screen_draw_text(painter->screen, y, MARKER_WIDTH, BAR_WIDTH, HV_TEXT_ACCENT, bar->str);
}

/* A text cell can also use the columns of the empty cells that follow it. */
static struct hv_column_extent get_cell_extent(const struct painter *painter,
                                               const struct hv_browser_row *row, unsigned index)
{
    struct hv_column_extent extent = painter->extents[index];
    if (extent.is_number || !extent.width)
        return extent;
    unsigned next = index + 1;
    while (next < painter->column_count && (!*row->cells[next] || !painter->extents[next].width))
        next++;
    int end_x = next < painter->column_count ? painter->extents[next].x - HV_COLUMN_GAP
                                             : hv_screen_get_width(painter->screen);
    extent.width = end_x - extent.x;
    return extent;
}

/* `truncated_cells` is nullptr unless the row is selected. */
static void paint_row(const struct painter *painter, int y, const struct hv_browser_row *row,
                      GString *truncated_cells)
{
    enum hv_text_style style = row->is_heading ? HV_TEXT_HEADING : HV_TEXT_PLAIN;
    if (truncated_cells) {
        style = HV_TEXT_SELECTED;
        hv_screen_fill_line(painter->screen, y, style, " ");
        hv_screen_draw_text(painter->screen, y, 0, MARKER_WIDTH, style, ">");
    }
    if (painter->has_bars)
        paint_bar(painter, y, row->share);
    for (unsigned i = 0; i < painter->column_count; i++) {
        g_autofree char *cell = format_cell(painter, row, i);
        bool is_complete = paint_cell(painter, y, get_cell_extent(painter, row, i), style, cell);
        if (truncated_cells && !is_complete)
            g_string_append_printf(truncated_cells, "%s%s", truncated_cells->len ? " · " : "",
                                   row->cells[i]);
    }
}

/* A deep tree shifts to the left, as far as its shallowest visible row allows. */
static unsigned choose_base_depth(const struct hv_navigation *navigation, unsigned first_index)
{
    unsigned min_depth = UINT_MAX, max_depth = 0;
    const struct hv_browser_row *row;
    for (int line = 0; line < navigation->viewport_height &&
                       (row = hv_navigation_get_row(navigation, first_index + line));
         line++) {
        min_depth = MIN(min_depth, row->depth);
        max_depth = MAX(max_depth, row->depth);
    }
    return MIN(min_depth, max_depth - MIN(max_depth, MAX_INDENT));
}

bool hv_paint_table(struct hv_screen *screen, struct hv_navigation *navigation, int y, int height,
                    GString *truncated_cells)
{
    const struct hv_browser_row *selection = hv_navigation_get_selection(navigation);
    unsigned column_count = navigation->page->columns->len;
    g_autofree struct hv_column_extent *extents = g_new0(struct hv_column_extent, column_count);
    struct painter painter = {screen, navigation->page, navigation->entry->state, extents,
                              column_count};
    unsigned index = hv_navigation_fit_viewport(navigation, height - 1);
    painter.base_depth = choose_base_depth(navigation, index);
    bool is_clipped = lay_out_columns(&painter, navigation->entry->scrolled_columns);

    for (unsigned i = 0; i < column_count; i++) {
        g_autofree char *name = format_column_name(&painter, i);
        paint_cell(&painter, y, extents[i], HV_TEXT_SECONDARY, name);
    }
    if (navigation->entry->scrolled_columns)
        hv_screen_draw_text(screen, y, 0, 1, HV_TEXT_ACCENT, "<");
    if (is_clipped)
        hv_screen_draw_text(screen, y, hv_screen_get_width(screen) - 1, 1, HV_TEXT_ACCENT, ">");

    const struct hv_browser_row *row;
    for (int line = 1; line < height && (row = hv_navigation_get_row(navigation, index++)); line++)
        paint_row(&painter, y + line, row, row == selection ? truncated_cells : nullptr);
    return is_clipped;
}
