/* A flame graph as an image: callers below, and the widest callee first. */
#include "base/limits.h"
#include "render/canvas/canvas.h"
#include "render/flame/flame.h"

/* In pixels. */
static constexpr int MARGIN = 16;
static constexpr int HEADER_HEIGHT = 60;
static constexpr int ROW_HEIGHT = 18;
static constexpr int FOOTER_LINE_HEIGHT = 20;
static constexpr int PADDING = 3;
static constexpr int SWATCH_SIZE = 11;
static constexpr int MIN_BAR_WIDTH = 2;

static constexpr int MIN_NAME_COLUMNS = 6;

static const struct hv_font TITLE_FONT = {16, true}, FONT = {11};

struct box {
    double x, width;
    uint32_t row;
    const struct hv_trie_line *bar; /* nullptr for a run of bars too narrow to draw. */
};

struct picture {
    const struct hv_flame *flame;
    const struct hv_palette *palette;
    struct hv_text_shaper *shaper;
    double column_width; /* The width of a character. */
    GArray *boxes;
    uint32_t row_count, omitted_row_count;
    bool has_narrow_bars;
};

static void add_box(struct picture *picture, struct box box)
{
    GArray *boxes = picture->boxes;
    struct box *last = boxes->len ? &g_array_index(boxes, struct box, boxes->len - 1) : nullptr;
    if (!box.bar && last && !last->bar && last->row == box.row)
        last->width += box.width;
    else
        g_array_append_val(boxes, box);
    picture->row_count = MAX(picture->row_count, box.row + 1);
    picture->has_narrow_bars |= !box.bar;
}

static void lay_out_boxes(struct picture *picture)
{
    const struct hv_flame *flame = picture->flame;
    double scale = (double)(flame->options.width - 2 * MARGIN) / flame->total;
    uint64_t next_offsets[HV_MAX_FLAME_ROWS + 1] = {}; /* By row, where its next bar starts. */
    uint32_t narrow_row = UINT32_MAX;
    HV_EACH (struct hv_trie_line, bar, flame->bars) {
        if (bar->depth > narrow_row)
            continue;
        if (bar->depth >= HV_MAX_FLAME_ROWS) {
            picture->omitted_row_count =
                MAX(picture->omitted_row_count, bar->depth + 1 - HV_MAX_FLAME_ROWS);
            continue;
        }
        uint64_t start = next_offsets[bar->depth + 1] = next_offsets[bar->depth];
        next_offsets[bar->depth] += bar->inherited;
        double width = bar->inherited * scale;
        bool is_narrow = width < MIN_BAR_WIDTH;
        narrow_row = is_narrow ? bar->depth : UINT32_MAX;
        add_box(picture,
                (struct box){MARGIN + start * scale, width, bar->depth, is_narrow ? nullptr : bar});
    }
}

/* Returns the first character of `text` that does not fit in `column_count`, or its end. */
static const char *find_overflow(const char *text, int column_count)
{
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        column_count -= g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
        if (column_count < 0)
            break;
    }
    return text;
}

static char *truncate_text(const char *text, int column_count)
{
    if (!*find_overflow(text, column_count))
        return g_strdup(text);
    return g_strdup_printf("%.*s…", (int)(find_overflow(text, column_count - 1) - text), text);
}

static char *format_name_and_value(const struct hv_flame *flame, const struct hv_trie_line *bar)
{
    g_autofree char *value = hv_flame_format_value(flame, bar);
    return g_strconcat(hv_trie_get_name(flame->profile, bar->name)->text, " ", value, nullptr);
}

/* Returns the longest label that fits in `box`, or nullptr. A differential graph shortens a name to
 * MIN_NAME_COLUMNS before it omits the values. */
static char *format_label(const struct picture *picture, const struct box *box)
{
    int column_count = (int)((box->width - 2 * PADDING) / picture->column_width);
    if (!box->bar || column_count < 3)
        return nullptr;
    const char *name = hv_trie_get_name(picture->flame->profile, box->bar->name)->text;
    g_autofree char *value = hv_flame_format_value(picture->flame, box->bar);
    int name_columns = column_count - (int)g_utf8_strlen(value, -1) - 1;
    bool has_value = !*find_overflow(name, name_columns) ||
                     (picture->flame->comparison && name_columns >= MIN_NAME_COLUMNS);
    if (!has_value)
        name_columns = column_count;
    g_autofree char *short_name = hv_flame_shorten_name(name);
    g_autofree char *label =
        truncate_text(*find_overflow(name, name_columns) ? short_name : name, name_columns);
    return has_value ? g_strconcat(label, " ", value, nullptr) : g_steal_pointer(&label);
}

static void fill_rect(cairo_t *cairo, hv_colour colour, double x, double y, double width,
                      double height)
{
    hv_canvas_set_colour(cairo, colour);
    hv_paint->cairo_rectangle(cairo, x, y, width, height);
    hv_paint->cairo_fill(cairo);
}

/* Draws a line, truncated at the right margin, and returns the x coordinate of its end. */
static double draw_line(const struct picture *picture, cairo_t *cairo, struct hv_font font,
                        hv_colour colour, const char *text, double x, double y)
{
    double column_width = picture->column_width * font.size / FONT.size;
    int column_count = (int)((picture->flame->options.width - MARGIN - x) / column_width);
    if (column_count < 1)
        return x;
    g_autofree char *line = truncate_text(text, column_count);
    hv_canvas_set_colour(cairo, colour);
    hv_text_shaper_draw(picture->shaper, cairo, font, line, x, y);
    return x + hv_text_shaper_measure(picture->shaper, font, line).width;
}

static void paint_box(const struct picture *picture, cairo_t *cairo, const struct box *box)
{
    double top = HEADER_HEIGHT + (picture->row_count - 1 - box->row) * ROW_HEIGHT;
    double gap = MIN(1, box->width / 4);
    if (box->bar)
        fill_rect(cairo, hv_flame_get_colour(picture->flame, box->bar), box->x, top,
                  box->width - gap, ROW_HEIGHT - 1);
    else
        fill_rect(cairo, picture->palette->secondary_text, box->x, top + ROW_HEIGHT - 5,
                  box->width - gap, 4);
    g_autofree char *label = format_label(picture, box);
    if (label)
        draw_line(picture, cairo, FONT, HV_FLAME_TEXT_COLOUR, label, box->x + PADDING, top + 12.5);
}

static char *format_caption(const struct picture *picture)
{
    if (picture->omitted_row_count)
        return g_strdup_printf("%" PRIu32 " deeper rows are omitted. HTML output can zoom in.",
                               picture->omitted_row_count);
    return g_strdup(
        picture->has_narrow_bars
            ? "Thin grey bars represent frames too narrow to draw. HTML output can zoom in."
            : nullptr);
}

static void paint_footer(const struct picture *picture, cairo_t *cairo)
{
    hv_colour text_colour = picture->palette->secondary_text;
    double x = MARGIN, y = HEADER_HEIGHT + picture->row_count * ROW_HEIGHT + FOOTER_LINE_HEIGHT;
    HV_EACH (struct hv_flame_legend_entry, entry, picture->flame->legend) {
        fill_rect(cairo, entry->colour, x, y - SWATCH_SIZE + 1, SWATCH_SIZE, SWATCH_SIZE);
        x = draw_line(picture, cairo, FONT, text_colour, entry->meaning, x + SWATCH_SIZE + 5, y) +
            MARGIN;
    }
    g_autofree char *caption = format_caption(picture);
    if (caption)
        draw_line(picture, cairo, FONT, text_colour, caption, MARGIN,
                  x > MARGIN ? y + FOOTER_LINE_HEIGHT : y);
}

static void paint_flame_graph(cairo_t *cairo, const void *data)
{
    const struct picture *picture = data;
    const struct hv_palette *palette = picture->palette;
    draw_line(picture, cairo, TITLE_FONT, palette->text, picture->flame->title, MARGIN, 28);
    draw_line(picture, cairo, FONT, palette->secondary_text, picture->flame->subtitle, MARGIN, 46);
    HV_EACH (struct box, box, picture->boxes)
        paint_box(picture, cairo, box);
    paint_footer(picture, cairo);
}

/* cairo writes text as outlines, so search and screen readers need this description. */
static char *format_description(const struct picture *picture)
{
    GString *text = g_string_new(picture->flame->subtitle);
    HV_EACH (struct box, box, picture->boxes) {
        g_autofree char *line =
            box->bar ? format_name_and_value(picture->flame, box->bar) : nullptr;
        if (line)
            g_string_append_printf(text, "\n%*s%s", (int)box->row, "", line);
    }
    return g_string_free(text, false);
}

struct hv_error *hv_flame_write_picture(const struct hv_flame *flame, FILE *out)
{
    HV_TRY(hv_paint_load_backend());
    HV_AUTO(hv_text_shaper) shaper = hv_text_shaper_new();
    g_autoptr(GArray) boxes = g_array_new(false, false, sizeof(struct box));
    struct picture picture = {flame, hv_theme_get_palette(flame->options.theme), shaper,
                              hv_text_shaper_measure(shaper, FONT, "M").width, boxes};
    lay_out_boxes(&picture);

    int footer_line_count =
        (flame->legend->len > 0) + (picture.has_narrow_bars || picture.omitted_row_count);
    g_autofree char *description = format_description(&picture);
    struct hv_canvas canvas = {
        .format = flame->options.format,
        .width = flame->options.width,
        .height = HEADER_HEIGHT + picture.row_count * ROW_HEIGHT +
                  footer_line_count * FOOTER_LINE_HEIGHT + MARGIN,
        .scale = flame->options.scale,
        .background = picture.palette->background,
        .title = flame->title,
        .description = description,
        .paint = paint_flame_graph,
        .data = &picture,
    };
    return hv_canvas_write(&canvas, out);
}
