#include "render/timeline/legend.h"

#include "base/text_format.h"

/* In pixels. */
constexpr int SWATCH_WIDTH = 22;
constexpr int SWATCH_HEIGHT = 12;
constexpr int COLUMN_GAP = 28;
constexpr int NOTE_GAP = 6;

constexpr int SIZE_COLUMNS = sizeof "+999.9 MB" - 1;

struct legend_entry {
    char *name, *value;
    size_t rank;                        /* Of a band. */
    const struct hv_gauge_style *gauge; /* nullptr for a band. */
};

struct hv_chart_legend {
    const struct hv_painter *painter;
    GArray *entries; /* struct legend_entry, column by column. */
    size_t row_count;
    double column_width;
    char **note_lines;
};

static void add_entries(const struct hv_chart_legend *legend,
                        const struct hv_band_selection *selection)
{
    bool shows_growth = legend->painter->chart->options.order == HV_BANDS_BY_GROWTH;
    for (size_t i = 0; i < selection->bands->len; i++) {
        const struct hv_selected_band *band =
            &g_array_index(selection->bands, struct hv_selected_band, i);
        size_t rank = hv_chart_get_style_rank(selection, i);
        g_autofree char *count = hv_format_quantity(selection->merged_count, "other band");
        g_autofree char *size =
            hv_format_bytes(shows_growth ? band->growth_bytes : (int64_t)band->peak_bytes);
        struct legend_entry entry = {
            hv_text_make_printable(rank == HV_OTHER_BAND_RANK ? count : band->key, false),
            g_strconcat(shows_growth && band->growth_bytes > 0 ? "+" : "", size, nullptr), rank};
        g_array_append_val(legend->entries, entry);
    }
    for (size_t i = 0; i < HV_GAUGE_COUNT; i++) {
        const struct hv_time_series *gauge = &legend->painter->chart->timeline->gauges[i];
        if (!gauge->added_count)
            continue;
        struct legend_entry entry = {g_strdup(HV_GAUGE_STYLES[i].name),
                                     hv_format_bytes((int64_t)gauge->peak.bytes),
                                     .gauge = &HV_GAUGE_STYLES[i]};
        g_array_append_val(legend->entries, entry);
    }
}

/* Uses as many columns as fit the longest name. */
static void lay_out_entries(struct hv_chart_legend *legend)
{
    double entry_width = 0,
           width = legend->painter->chart->options.width - 2 * HV_CHART_MARGIN + COLUMN_GAP;
    HV_EACH (const struct legend_entry, entry, legend->entries)
        entry_width =
            MAX(entry_width, hv_painter_measure_text(legend->painter, HV_CHART_FONT, entry->name));
    entry_width += SWATCH_WIDTH + (SIZE_COLUMNS + 2) * legend->painter->column_width + COLUMN_GAP;
    size_t column_count = (size_t)CLAMP(width / entry_width, 1, 3);
    legend->row_count = (legend->entries->len + column_count - 1) / column_count;
    legend->column_width = width / column_count - COLUMN_GAP;
}

static char **wrap_notes(const struct hv_chart_legend *legend)
{
    g_autoptr(GString) notes =
        g_string_new(legend->painter->chart->options.order == HV_BANDS_BY_GROWTH
                         ? "The legend gives each band's growth over the run."
                         : "The legend gives each band's own peak.");
    const GPtrArray *messages = legend->painter->chart->timeline->notes;
    for (size_t i = 0; i < messages->len; i++) {
        g_autofree char *note = hv_text_make_printable(messages->pdata[i], false);
        g_string_append_printf(notes, "\n%s", note);
    }
    return hv_text_shaper_wrap(legend->painter->shaper, HV_CHART_FONT, notes->str,
                               legend->painter->chart->options.width - 2 * HV_CHART_MARGIN);
}

char *hv_chart_legend_describe(const struct hv_chart_legend *legend)
{
    GString *text = g_string_new(legend->painter->chart->subtitle);
    HV_EACH (const struct legend_entry, entry, legend->entries)
        g_string_append_printf(text, "\n%s: %s", entry->name, entry->value);
    return g_string_free(text, false);
}

static void clear_entry(void *entry)
{
    g_free(((struct legend_entry *)entry)->name);
    g_free(((struct legend_entry *)entry)->value);
}

void hv_chart_legend_paint(const struct hv_chart_legend *legend, cairo_t *cairo, double top)
{
    const struct hv_palette *palette = legend->painter->chart->palette;
    top += HV_CHART_LINE_HEIGHT / 2.0;
    for (size_t i = 0; i < legend->entries->len; i++) {
        const struct legend_entry *entry = &g_array_index(legend->entries, struct legend_entry, i);
        size_t column = i / legend->row_count, row = i % legend->row_count;
        double x = HV_CHART_MARGIN + column * (legend->column_width + COLUMN_GAP);
        double y = top + row * HV_CHART_LINE_HEIGHT;
        cairo_rectangle_t swatch = {x, y - SWATCH_HEIGHT / 2.0, SWATCH_WIDTH, SWATCH_HEIGHT};
        if (entry->gauge) {
            hv_add_line(cairo, x, y, x + SWATCH_WIDTH, y);
            hv_stroke_path(cairo, palette->text, HV_GAUGE_LINE_WIDTH, entry->gauge->line);
        } else {
            hv_paint->cairo_rectangle(cairo, swatch.x, swatch.y, swatch.width, swatch.height);
            hv_painter_fill_band(legend->painter, cairo, entry->rank, swatch);
        }
        if (!entry->gauge && legend->painter->chart->options.theme == HV_THEME_PRINT) {
            hv_paint->cairo_rectangle(cairo, swatch.x, swatch.y, swatch.width, swatch.height);
            hv_stroke_path(cairo, palette->line, 0.5, HV_LINE_SOLID);
        }
        double name_x = x + SWATCH_WIDTH + (SIZE_COLUMNS + 2) * legend->painter->column_width;
        hv_painter_draw_text(legend->painter, cairo, HV_CHART_FONT, palette->secondary_text,
                             entry->value, name_x - 1.5 * legend->painter->column_width, y, 1);
        g_autofree char *name = hv_painter_fit_text(legend->painter, HV_CHART_FONT, entry->name,
                                                    x + legend->column_width - name_x);
        hv_painter_draw_text(legend->painter, cairo, HV_CHART_FONT, palette->text, name, name_x, y,
                             0);
    }
    for (size_t i = 0; legend->note_lines[i]; i++)
        hv_painter_draw_text(legend->painter, cairo, HV_CHART_FONT, palette->secondary_text,
                             legend->note_lines[i], HV_CHART_MARGIN,
                             top + NOTE_GAP + (legend->row_count + i) * HV_CHART_LINE_HEIGHT, 0);
}

struct hv_chart_legend *hv_chart_legend_new(const struct hv_painter *painter,
                                            const struct hv_band_selection *selection)
{
    struct hv_chart_legend *legend = g_new(struct hv_chart_legend, 1);
    *legend =
        (struct hv_chart_legend){painter, g_array_new(false, false, sizeof(struct legend_entry))};
    g_array_set_clear_func(legend->entries, clear_entry);
    add_entries(legend, selection);
    lay_out_entries(legend);
    legend->note_lines = wrap_notes(legend);
    return legend;
}

void hv_chart_legend_free(struct hv_chart_legend *legend)
{
    g_array_unref(legend->entries);
    g_strfreev(legend->note_lines);
    g_free(legend);
}

double hv_chart_legend_get_height(const struct hv_chart_legend *legend)
{
    return (double)(legend->row_count + g_strv_length(legend->note_lines)) * HV_CHART_LINE_HEIGHT;
}
