/* The picture of `heapvis memory`: a bar of all the rows, its legend, and a map of GHC's heap in
 * which each cell is filled in proportion to the rows of its megablocks. */
#include "analysis/retention/dominators.h"
#include "base/text_format.h"
#include "base/time_format.h"
#include "heap/memory/usage.h"
#include "render/canvas/canvas.h"
#include "render/canvas/svg_frames.h"

#include <heapvis/memory.h>

/* In pixels. */
static constexpr double MARGIN = 16;
static constexpr double CONTENT_WIDTH = 768;
static constexpr double BAR_HEIGHT = 32;
static constexpr double LINE_HEIGHT = 18;
static constexpr double SWATCH_SIZE = 11;
static constexpr double CELL_GAP = 2;

/* A larger heap has several megablocks in each cell. */
static constexpr size_t MAX_CELL_COUNT = 2048;
static constexpr size_t MAX_NAME_CHARACTERS = 40;

static const struct hv_font TITLE_FONT = {16, true}, HEADING_FONT = {12, true}, FONT = {11};

/* Blue is live, warm colours are dead space, greens are unused blocks, and purples are C's. */
static const struct {
    hv_colour colour, grey;
} row_colours[HV_MEMORY_ROW_COUNT] = {
    [HV_MEMORY_LIVE] = {0x2563eb, 0x000000},
    [HV_MEMORY_GARBAGE] = {0xf0b429, 0x8c8c8c},
    [HV_MEMORY_NURSERY] = {0x7dd3fc, 0xb4b4b4},
    [HV_MEMORY_PINNED_UNUSED] = {0xea580c, 0x505050},
    [HV_MEMORY_COMPACT_UNUSED] = {0xb91c1c, 0x6e6e6e},
    [HV_MEMORY_SEGMENT_UNUSED] = {0x92400e, 0x323232},
    [HV_MEMORY_FREE] = {0x86d9a8, 0xd7d7d7},
    [HV_MEMORY_RETURNED] = {0x15803d, 0xa0a0a0},
    [HV_MEMORY_FOREIGN] = {0x9333ea, 0x414141},
    [HV_MEMORY_MALLOC] = {0xe9a8f5, 0xc6c6c6},
    [HV_MEMORY_CODE] = {0x64748b, 0x5f5f5f},
    [HV_MEMORY_OTHER] = {0xb6c2d2, 0xe6e6e6},
};

struct rectangle {
    double x, y, width, height;
    hv_colour colour;
};

struct label {
    const char *text;
    struct hv_font font;
    double x, y; /* The start of its baseline. */
    hv_colour colour;
};

struct chart {
    const struct hv_memory_usage *usage;
    enum hv_theme theme;
    const struct hv_palette *palette;
    struct hv_text_shaper *shaper;
    GArray *rectangles, *labels;
    GStringChunk *strings;
    double y; /* The bottom of what has been laid out. */
};

static hv_colour get_row_colour(const struct chart *chart, enum hv_memory_row row)
{
    return chart->theme == HV_THEME_PRINT ? row_colours[row].grey : row_colours[row].colour;
}

static void add_rectangle(struct chart *chart, struct rectangle rectangle)
{
    if (rectangle.width > 0 && rectangle.height > 0)
        g_array_append_val(chart->rectangles, rectangle);
}

static void add_label(struct chart *chart, struct hv_font font, hv_colour colour, double x,
                      const char *text)
{
    struct label label = {g_string_chunk_insert(chart->strings, text), font, x, chart->y, colour};
    g_array_append_val(chart->labels, label);
}

static void add_right_aligned_label(struct chart *chart, double right, const char *text)
{
    add_label(chart, FONT, chart->palette->text,
              right - hv_text_shaper_measure(chart->shaper, FONT, text).width, text);
}

static void add_caption(struct chart *chart, const char *text)
{
    chart->y += LINE_HEIGHT;
    add_label(chart, FONT, chart->palette->secondary_text, MARGIN, text);
}

static char *format_title(const struct hv_source *source, const struct hv_memory_usage *usage)
{
    g_autofree char *printable =
        hv_text_make_printable(source->program_name ?: source->name, false);
    g_autofree char *name = hv_text_truncate(printable, MAX_NAME_CHARACTERS);
    g_autofree char *size = hv_format_bytes((int64_t)usage->total_bytes);
    return g_strdup_printf("%s: %s %s", name, size,
                           usage->totals.is_resident ? "resident" : "accounted for");
}

static void add_heading(struct chart *chart, const struct hv_source *source, const char *title)
{
    chart->y = MARGIN + 12;
    add_label(chart, TITLE_FONT, chart->palette->text, MARGIN, title);
    g_autofree char *version = hv_build_format_version(&source->build);
    g_autofree char *time = hv_format_time(source->capture_time_us);
    g_autofree char *subtitle = g_strconcat("GHC ", version, time ? ", " : nullptr, time, nullptr);
    add_caption(chart, subtitle);
    if (!chart->usage->totals.is_resident)
        add_caption(chart,
                    "These are sizes: the source does not record which pages were resident.");
}

static void add_bar(struct chart *chart)
{
    const struct hv_memory_usage *usage = chart->usage;
    double x = MARGIN, top = chart->y + LINE_HEIGHT / 2;
    for (enum hv_memory_row row = 0; usage->total_bytes && row < HV_MEMORY_ROW_COUNT; row++) {
        double width =
            CONTENT_WIDTH * (double)usage->totals.bytes[row] / (double)usage->total_bytes;
        add_rectangle(chart,
                      (struct rectangle){x, top, width, BAR_HEIGHT, get_row_colour(chart, row)});
        x += width;
    }
    chart->y = top + BAR_HEIGHT + LINE_HEIGHT / 4;
}

static void add_legend(struct chart *chart)
{
    constexpr double KEY_X = MARGIN + 18;
    constexpr double SIZE_RIGHT = KEY_X + 170;
    constexpr double SHARE_RIGHT = SIZE_RIGHT + 56;
    const struct hv_memory_usage *usage = chart->usage;
    for (enum hv_memory_row row = 0; usage->total_bytes && row < HV_MEMORY_ROW_COUNT; row++) {
        uint64_t size_bytes = usage->totals.bytes[row];
        if (!size_bytes)
            continue;
        chart->y += LINE_HEIGHT;
        add_rectangle(chart, (struct rectangle){MARGIN, chart->y - SWATCH_SIZE + 1, SWATCH_SIZE,
                                                SWATCH_SIZE, get_row_colour(chart, row)});
        g_autofree char *size = hv_format_bytes((int64_t)size_bytes);
        add_label(chart, FONT, chart->palette->text, KEY_X, hv_memory_row_get_key(row));
        add_right_aligned_label(chart, SIZE_RIGHT, size);
        add_right_aligned_label(chart, SHARE_RIGHT,
                                hv_format_percent(size_bytes, usage->total_bytes).text);
        add_label(chart, FONT, chart->palette->secondary_text, SHARE_RIGHT + MARGIN,
                  hv_memory_row_get_description(row));
    }
}

/* Fills `cell` from the bottom. A little live data is what keeps a megablock from being released,
 * so that row is never too thin to see. */
static void add_cell(struct chart *chart, struct rectangle cell, size_t first, size_t count)
{
    constexpr double MIN_LIVE_HEIGHT = 1.5;
    const GArray *megablocks = chart->usage->megablocks;
    double bottom = cell.y + cell.height;
    add_rectangle(chart, cell);
    for (enum hv_memory_row row = 0; row < HV_MEGABLOCK_ROW_COUNT; row++) {
        uint64_t size_bytes = 0;
        for (size_t i = first; i < MIN(first + count, megablocks->len); i++)
            size_bytes += g_array_index(megablocks, struct hv_megablock_usage, i).bytes[row];
        double height = cell.height * (double)size_bytes / ((double)count * HV_MEGABLOCK_BYTES);
        if (row == HV_MEMORY_LIVE && size_bytes)
            height = MAX(height, MIN_LIVE_HEIGHT);
        height = MIN(height, bottom - cell.y);
        bottom -= height;
        add_rectangle(chart, (struct rectangle){cell.x, bottom, cell.width, height,
                                                get_row_colour(chart, row)});
    }
}

static void add_map_heading(struct chart *chart, size_t megablocks_per_cell)
{
    const struct hv_memory_usage *usage = chart->usage;
    uint64_t occupied_count = 0;
    HV_EACH (const struct hv_megablock_usage, megablock, usage->megablocks)
        occupied_count += megablock->bytes[HV_MEMORY_LIVE] != 0;
    g_autofree char *total = hv_format_quantity(usage->megablocks->len, "megablock");
    g_autofree char *occupied = hv_format_count((int64_t)occupied_count);
    g_autofree char *heading =
        g_strdup_printf("GHC's heap: %s, %s with live data", total, occupied);
    chart->y += 2 * LINE_HEIGHT;
    add_label(chart, HEADING_FONT, chart->palette->text, MARGIN, heading);
    g_autofree char *caption = g_strdup_printf(
        "Each cell is %zu MiB, in address order.%s%s", megablocks_per_cell,
        usage->totals.is_resident ? " Its empty part is not resident." : "",
        usage->totals.bytes[HV_MEMORY_RETURNED] ? " Returned pages are drawn as free." : "");
    add_caption(chart, caption);
}

static void add_map(struct chart *chart)
{
    size_t megablock_count = chart->usage->megablocks->len;
    size_t per_cell = (megablock_count + MAX_CELL_COUNT - 1) / MAX_CELL_COUNT;
    size_t cell_count = (megablock_count + per_cell - 1) / per_cell;
    size_t column_count = cell_count <= MAX_CELL_COUNT / 4 ? 32 : 64;
    add_map_heading(chart, per_cell);
    double pitch = CONTENT_WIDTH / (double)column_count, top = chart->y + LINE_HEIGHT / 2;
    hv_colour empty_colour =
        hv_colour_interpolate(chart->palette->background, chart->palette->text, 0.07);
    for (size_t i = 0; i < cell_count; i++) {
        size_t column = i % column_count, row = i / column_count;
        struct rectangle cell = {MARGIN + (double)column * pitch, top + (double)row * pitch,
                                 pitch - CELL_GAP, pitch - CELL_GAP, empty_colour};
        add_cell(chart, cell, i * per_cell, per_cell);
        chart->y = cell.y + cell.height;
    }
}

static void paint_chart(cairo_t *cairo, const void *data)
{
    const struct chart *chart = data;
    HV_EACH (const struct rectangle, rectangle, chart->rectangles) {
        hv_canvas_set_colour(cairo, rectangle->colour);
        hv_paint->cairo_rectangle(cairo, rectangle->x, rectangle->y, rectangle->width,
                                  rectangle->height);
        hv_paint->cairo_fill(cairo);
    }
    HV_EACH (const struct label, label, chart->labels) {
        hv_canvas_set_colour(cairo, label->colour);
        hv_text_shaper_draw(chart->shaper, cairo, label->font, label->text, label->x, label->y);
    }
}

static void append_chart_text(GString *elements, double dx, double dy, const void *data)
{
    const struct chart *chart = data;
    HV_EACH (const struct label, label, chart->labels)
        hv_svg_append_text(elements, label->text, label->font, label->x + dx, label->y + dy,
                           hv_text_shaper_measure(chart->shaper, label->font, label->text).width);
}

struct hv_error *hv_memory_chart_check(const struct hv_memory_chart_options *options)
{
    struct hv_memory_chart_options arguments = HV_OPTIONS_READ(hv_memory_chart_options, options);
    if (arguments.format != HV_FORMAT_SVG && arguments.format != HV_FORMAT_PNG &&
        arguments.format != HV_FORMAT_PDF && arguments.format != HV_FORMAT_PS)
        return hv_error_new(HV_USAGE, "the format of a memory chart must be svg, png, pdf or ps");
    return hv_style_check(
        &HV_OPTIONS(hv_style, .theme = arguments.theme, .scale = arguments.scale));
}

struct hv_error *hv_memory_chart_write(struct hv_heap *heap,
                                       const struct hv_memory_chart_options *options, FILE *out)
{
    HV_TRY(hv_memory_chart_check(options));
    struct hv_memory_chart_options arguments = HV_OPTIONS_READ(hv_memory_chart_options, options);
    HV_TRY(hv_heap_capture(heap));
    const struct hv_memory_usage *usage;
    HV_TRY(hv_heap_get_memory_usage(heap, &usage));
    HV_TRY(hv_paint_load_backend());

    HV_AUTO(hv_text_shaper) shaper = hv_text_shaper_new();
    g_autoptr(GArray) rectangles = g_array_new(false, false, sizeof(struct rectangle));
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(struct label));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
    struct chart chart = {usage,  arguments.theme, hv_theme_get_palette(arguments.theme),
                          shaper, rectangles,      labels,
                          strings};
    g_autofree char *title = format_title(heap->program->source, usage);
    add_heading(&chart, heap->program->source, title);
    add_bar(&chart);
    add_legend(&chart);
    if (usage->megablocks->len)
        add_map(&chart);
    struct hv_canvas canvas = {
        .format = arguments.format,
        .width = CONTENT_WIDTH + 2 * MARGIN,
        .height = chart.y + MARGIN,
        .scale = arguments.scale,
        .background = chart.palette->background,
        .title = title,
        .paint = paint_chart,
        .data = &chart,
        .append_text = append_chart_text,
    };
    return hv_canvas_write(&canvas, out);
}
