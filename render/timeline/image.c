/* A timeline as an image: the first band at the bottom of the stack, and a legend below. A gauge
 * that would flatten the bands is drawn in an overview above them, which has its own size axis. */
#include "base/text_format.h"
#include "ghc/names/mangling.h"
#include "render/timeline/legend.h"
#include "render/timeline/stack.h"

#include <math.h>

/* In pixels. */
constexpr int HEADER_HEIGHT = 62;
constexpr int TIME_AXIS_HEIGHT = 34;
constexpr int OVERVIEW_HEIGHT = 96;
constexpr int OVERVIEW_GAP = 26;
constexpr int MIN_PLOT_HEIGHT = 220;
constexpr int MIN_SIZE_STEP = 24;
constexpr int MIN_TIME_STEP = 75;
constexpr int GAP = 6;

constexpr size_t MIN_LABEL_COLUMNS = 8;
constexpr size_t MAX_LABEL_COLUMNS = 60;
constexpr int MAX_MARKER_COLUMNS = 30;
/* With more markers than this, their lines would hide the bands, so they are only ticks. */
constexpr size_t MAX_MARKER_LINES = 40;
constexpr double PLOT_ASPECT_RATIO = 0.42;
constexpr double HEADROOM = 1.06;     /* Above the peak, for its label. */
constexpr double MAX_GAUGE_RATIO = 2; /* To the peak of the bands, for a gauge in their plot. */
constexpr hv_colour BAND_TEXT_COLOUR = 0x10151c; /* Bands are light in every theme. */

static const struct hv_font TITLE_FONT = {16, true}, BOLD_FONT = {12, true};

struct image {
    const struct hv_chart *chart;
    struct hv_painter painter;
    struct hv_plot plot, overview; /* They share the time axis. */
    bool has_overview;
    const struct hv_band_selection *selection;
    const struct hv_stack *stack;
    const struct hv_chart_legend *legend;
};

static bool is_in_overview(const struct hv_timeline *timeline, size_t gauge)
{
    return timeline->samples.added_count &&
           (double)timeline->gauges[gauge].peak.bytes >
               MAX_GAUGE_RATIO * (double)timeline->samples.peak.bytes;
}

static void paint_size_axis(const struct image *image, cairo_t *cairo, const struct hv_plot *plot)
{
    const struct hv_palette *palette = image->chart->palette;
    for (int i = 0; i < hv_axis_get_tick_count(&plot->sizes); i++) {
        double y = round(hv_plot_get_y(plot, i * plot->sizes.step)) + 0.5;
        hv_add_line(cairo, plot->left, y, plot->right, y);
        hv_stroke_path(cairo,
                       hv_colour_interpolate(palette->line, palette->background, i ? 0.85 : 0), 1,
                       HV_LINE_SOLID);
        g_autofree char *label = hv_axis_format_tick(&plot->sizes, i);
        hv_painter_draw_text(&image->painter, cairo, HV_CHART_FONT, palette->secondary_text, label,
                             plot->left - GAP, y, 1);
    }
}

static void paint_time_axis(const struct image *image, cairo_t *cairo)
{
    const struct hv_plot *plot = &image->plot;
    const struct hv_palette *palette = image->chart->palette;
    for (int i = 0; i < hv_axis_get_tick_count(&plot->times); i++) {
        double x = floor(hv_plot_get_x(plot, i * plot->times.step)) + 0.5;
        hv_add_line(cairo, x, plot->bottom, x, plot->bottom + 5);
        hv_stroke_path(cairo, palette->line, 1, HV_LINE_SOLID);
        g_autofree char *label = hv_axis_format_tick(&plot->times, i);
        double max_x = image->chart->options.width - 2 -
                       hv_painter_measure_text(&image->painter, HV_CHART_FONT, label) / 2;
        hv_painter_draw_text(&image->painter, cairo, HV_CHART_FONT, palette->secondary_text, label,
                             MIN(x, max_x), plot->bottom + 15, 0.5);
    }
}

static void add_edge(const struct hv_stack *stack, cairo_t *cairo, size_t rank)
{
    for (size_t i = 0; i < stack->column_count; i++)
        hv_paint->cairo_line_to(cairo, stack->xs[i], hv_stack_get_edge(stack, rank)[i]);
}

/* Each band is filled down to the axis and then covered by the next, so no seams show. */
static void paint_bands(const struct image *image, cairo_t *cairo)
{
    const struct hv_stack *stack = image->stack;
    const struct hv_plot *plot = &image->plot;
    for (size_t rank = stack->band_count; rank-- > 0;) {
        hv_paint->cairo_move_to(cairo, stack->xs[0], plot->bottom);
        add_edge(stack, cairo, rank + 1);
        hv_paint->cairo_line_to(cairo, stack->xs[stack->column_count - 1], plot->bottom);
        hv_painter_fill_band(&image->painter, cairo,
                             hv_chart_get_style_rank(image->selection, rank),
                             (cairo_rectangle_t){plot->left, plot->top, plot->right - plot->left,
                                                 plot->bottom - plot->top});
        if (image->chart->options.theme == HV_THEME_PRINT) {
            add_edge(stack, cairo, rank + 1);
            hv_stroke_path(cairo, image->chart->palette->line, 0.5, HV_LINE_SOLID);
        }
    }
}

/* Repeats the sum of the bands, for scale. */
static void paint_overview(const struct image *image, cairo_t *cairo)
{
    const struct hv_plot *overview = &image->overview;
    const struct hv_stack *stack = image->stack;
    paint_size_axis(image, cairo, overview);
    hv_paint->cairo_move_to(cairo, stack->xs[0], overview->bottom);
    for (size_t i = 0; i < stack->column_count; i++)
        hv_paint->cairo_line_to(cairo, stack->xs[i], hv_plot_get_y(overview, stack->totals[i]));
    hv_paint->cairo_line_to(cairo, stack->xs[stack->column_count - 1], overview->bottom);
    const struct hv_palette *palette = image->chart->palette;
    hv_canvas_set_colour(cairo, hv_colour_interpolate(palette->line, palette->background, 0.6));
    hv_paint->cairo_fill(cairo);
}

static void paint_gauges(const struct image *image, cairo_t *cairo)
{
    for (size_t gauge = 0; gauge < HV_GAUGE_COUNT; gauge++) {
        const struct hv_plot *plot =
            is_in_overview(image->chart->timeline, gauge) ? &image->overview : &image->plot;
        g_autoptr(GPtrArray) readings = hv_time_series_select(
            &image->chart->timeline->gauges[gauge], (size_t)(plot->right - plot->left) / 2);
        for (size_t i = 0; i < readings->len; i++) {
            const struct hv_series_point *reading = readings->pdata[i];
            double x = hv_plot_get_x(plot, reading->time);
            double y = hv_plot_get_y(plot, (double)reading->bytes);
            if (readings->len == 1)
                hv_add_line(cairo, x - GAP, y, x + GAP, y);
            else
                hv_paint->cairo_line_to(cairo, x, y);
        }
        hv_stroke_path(cairo, image->chart->palette->text, HV_GAUGE_LINE_WIDTH,
                       HV_GAUGE_STYLES[gauge].line);
    }
}

/* Appends the position of each line to `line_xs`. A label is truncated at the next marker. */
static void paint_markers(const struct image *image, cairo_t *cairo, GArray *line_xs)
{
    const struct hv_plot *plot = &image->plot;
    const GArray *markers = image->chart->timeline->markers;
    hv_colour colour = image->chart->palette->secondary_text;
    double top = image->overview.top, previous_x = 0;
    HV_EACH (const struct hv_marker, marker, markers) {
        double x = floor(hv_plot_get_x(plot, marker->time)) + 0.5;
        bool has_line = markers->len <= MAX_MARKER_LINES;
        if (x != previous_x) {
            hv_add_line(cairo, x, top - HV_CHART_LINE_HEIGHT + 2, x, has_line ? plot->bottom : top);
            hv_stroke_path(cairo, colour, 0.7, HV_LINE_SOLID);
        }
        if (has_line)
            g_array_append_val(line_xs, x);
        bool is_last = marker == &g_array_index(markers, struct hv_marker, markers->len - 1);
        double right = is_last ? image->chart->options.width : hv_plot_get_x(plot, marker[1].time);
        double right_width = right - x - GAP, left_width = x - MAX(previous_x, plot->left) - GAP;
        previous_x = x;
        g_autofree char *text = hv_chart_make_label(marker->text, MAX_MARKER_COLUMNS);
        double width = hv_painter_measure_text(&image->painter, HV_CHART_FONT, text);
        bool is_flipped = is_last && width > right_width &&
                          left_width > width + MAX_MARKER_COLUMNS * image->painter.column_width;
        if (!is_flipped && right_width < MIN(width, 4 * image->painter.column_width))
            continue;
        g_autofree char *label = hv_painter_fit_text(&image->painter, HV_CHART_FONT, text,
                                                     is_flipped ? width : right_width);
        hv_painter_draw_text(&image->painter, cairo, HV_CHART_FONT, colour, label,
                             x + (is_flipped ? -4 : 4), top - 9, is_flipped);
    }
}

/* Returns the part of `key` that identifies it best: "Map.Bin" for "containers-0.7:Map.Bin", and
 * without a source location. */
static char *shorten_key(const char *key)
{
    size_t package_length = strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789.-");
    if (package_length && key[package_length] == ':' && g_ascii_isupper(key[package_length + 1]))
        key += package_length + 1;
    const char *location = g_str_has_suffix(key, ")") ? g_strrstr(key, " (") : nullptr;
    return g_strndup(key, location ? (size_t)(location - key) : strlen(key));
}

/* Returns false if `label` fits nowhere in the band at `rank`. */
static bool try_paint_label(const struct image *image, cairo_t *cairo, size_t rank,
                            const char *label, const GArray *line_xs)
{
    double width = hv_painter_measure_text(&image->painter, HV_CHART_FONT, label) + GAP;
    double height = HV_CHART_FONT.size + 2;
    struct hv_label_box box = hv_stack_find_label_box(image->stack, rank, width, height, line_xs);
    if (!box.height)
        return false;
    const struct hv_chart *chart = image->chart;
    hv_colour fill =
        chart->options.theme == HV_THEME_PRINT
            ? chart->palette->background
            : hv_chart_get_band_colour(chart, hv_chart_get_style_rank(image->selection, rank));
    hv_fill_rect(cairo, fill, box.left, box.centre_y - height / 2, width, height, 2);
    hv_painter_draw_text(&image->painter, cairo, HV_CHART_FONT, BAND_TEXT_COLOUR, label,
                         box.left + width / 2, box.centre_y, 0.5);
    return true;
}

/* A name that does not fit loses its module, and then its end. A field's position, as in
 * "Env.#7", would mean nothing without its record. */
static void paint_band_label(const struct image *image, cairo_t *cairo, size_t rank,
                             const GArray *line_xs)
{
    g_autofree char *name =
        shorten_key(g_array_index(image->selection->bands, struct hv_selected_band, rank).key);
    const char *text = name;
    for (size_t count = MAX_LABEL_COLUMNS; count >= MIN_LABEL_COLUMNS; count = count * 3 / 4) {
        g_autofree char *label = hv_chart_make_label(text, count);
        if (try_paint_label(image, cairo, rank, label, line_xs))
            return;
        const char *unqualified = hv_skip_module_prefix(name);
        text = unqualified && *unqualified != '#' ? unqualified : name;
    }
}

static void paint_peak(const struct image *image, cairo_t *cairo)
{
    const struct hv_plot *plot = &image->plot;
    const struct hv_palette *palette = image->chart->palette;
    struct hv_timeline_point peak = hv_timeline_get_peak(image->chart->timeline);
    double x = hv_plot_get_x(plot, peak.time), y = hv_plot_get_y(plot, (double)peak.bytes);
    g_autofree char *size = hv_format_bytes((int64_t)peak.bytes);
    g_autofree char *label = g_strconcat("peak ", size, nullptr);
    double width = hv_painter_measure_text(&image->painter, BOLD_FONT, label) + GAP;
    double left = CLAMP(x - width / 2, plot->left, plot->right - width), label_y = y - 14;
    hv_fill_rect(cairo, palette->background, left, label_y - 8, width, 16, 3);
    hv_painter_draw_text(&image->painter, cairo, BOLD_FONT, palette->text, label, left + width / 2,
                         label_y, 0.5);
    hv_fill_rect(cairo, palette->background, x - 5, y - 5, 10, 10, 5);
    hv_fill_rect(cairo, palette->text, x - 3.5, y - 3.5, 7, 7, 3.5);
}

static void paint_chart(cairo_t *cairo, const void *data)
{
    const struct image *image = data;
    const struct hv_chart *chart = image->chart;
    double text_width = chart->options.width - 2 * HV_CHART_MARGIN;
    g_autofree char *title =
        hv_painter_fit_text(&image->painter, TITLE_FONT, chart->title, text_width);
    g_autofree char *subtitle =
        hv_painter_fit_text(&image->painter, HV_CHART_FONT, chart->subtitle, text_width);
    hv_painter_draw_text(&image->painter, cairo, TITLE_FONT, chart->palette->text, title,
                         HV_CHART_MARGIN, 22, 0);
    hv_painter_draw_text(&image->painter, cairo, HV_CHART_FONT, chart->palette->secondary_text,
                         subtitle, HV_CHART_MARGIN, 42, 0);
    if (image->has_overview)
        paint_overview(image, cairo);
    paint_size_axis(image, cairo, &image->plot);
    paint_time_axis(image, cairo);
    paint_bands(image, cairo);
    g_autoptr(GArray) line_xs = g_array_new(false, false, sizeof(double));
    paint_markers(image, cairo, line_xs);
    paint_gauges(image, cairo);
    for (size_t rank = 0; rank < image->stack->band_count; rank++)
        paint_band_label(image, cairo, rank, line_xs);
    if (image->stack->band_count)
        paint_peak(image, cairo);
    hv_chart_legend_paint(image->legend, cairo, image->plot.bottom + TIME_AXIS_HEIGHT);
}

static double measure_size_axis(const struct image *image, const struct hv_axis *axis)
{
    double width = 0;
    for (int i = 0; i < hv_axis_get_tick_count(axis); i++) {
        g_autofree char *label = hv_axis_format_tick(axis, i);
        width = fmax(width, hv_painter_measure_text(&image->painter, HV_CHART_FONT, label));
    }
    return width;
}

static void lay_out_plots(struct image *image)
{
    const struct hv_chart *chart = image->chart;
    double max_bytes = (double)chart->timeline->samples.peak.bytes * HEADROOM;
    double max_overview_bytes = 0;
    for (size_t gauge = 0; gauge < HV_GAUGE_COUNT; gauge++) {
        double *max = is_in_overview(chart->timeline, gauge) ? &max_overview_bytes : &max_bytes;
        *max = fmax(*max, (double)chart->timeline->gauges[gauge].peak.bytes);
    }
    image->has_overview = max_overview_bytes > 0;

    struct hv_plot *plot = &image->plot, *overview = &image->overview;
    double height =
        round(fmax(chart->options.width * PLOT_ASPECT_RATIO - image->has_overview * OVERVIEW_HEIGHT,
                   MIN_PLOT_HEIGHT));
    overview->top = HEADER_HEIGHT + (chart->timeline->markers->len ? HV_CHART_LINE_HEIGHT : GAP);
    overview->bottom = overview->top + OVERVIEW_HEIGHT;
    overview->sizes = hv_axis_make_for_sizes(max_overview_bytes, OVERVIEW_HEIGHT / MIN_SIZE_STEP);
    plot->top = image->has_overview ? overview->bottom + OVERVIEW_GAP : overview->top;
    plot->bottom = plot->top + height;
    plot->sizes = hv_axis_make_for_sizes(max_bytes, (int)(height / MIN_SIZE_STEP * 2 / 3));

    double label_width =
        fmax(measure_size_axis(image, &plot->sizes), measure_size_axis(image, &overview->sizes));
    overview->left = plot->left = ceil(HV_CHART_MARGIN + label_width + GAP);
    overview->right = plot->right = chart->options.width - HV_CHART_MARGIN;
    overview->times = plot->times =
        hv_axis_make_for_times(chart->end_time, (int)((plot->right - plot->left) / MIN_TIME_STEP));
}

struct hv_error *hv_chart_write_image(const struct hv_chart *chart, FILE *out)
{
    HV_TRY(hv_paint_load_backend());
    HV_AUTO(hv_text_shaper) shaper = hv_text_shaper_new();
    HV_AUTO(hv_band_selection) selection =
        hv_band_selection_new(chart->timeline, chart->options.order, chart->options.max_bands);
    struct image image = {chart,
                          {chart, shaper, hv_text_shaper_measure(shaper, HV_CHART_FONT, "M").width},
                          .selection = selection};
    lay_out_plots(&image);
    HV_AUTO(hv_stack) stack = hv_stack_new(chart, &image.plot, selection);
    HV_AUTO(hv_chart_legend) legend = hv_chart_legend_new(&image.painter, selection);
    image.stack = stack;
    image.legend = legend;

    g_autofree char *description = hv_chart_legend_describe(legend);
    struct hv_canvas canvas = {
        .format = chart->options.format,
        .width = chart->options.width,
        .height = image.plot.bottom + TIME_AXIS_HEIGHT + HV_CHART_MARGIN +
                  hv_chart_legend_get_height(legend),
        .scale = chart->options.scale,
        .background = chart->palette->background,
        .title = chart->title,
        .description = description,
        .paint = paint_chart,
        .data = &image,
    };
    return hv_canvas_write(&canvas, out);
}
