#include "render/scene/legend.h"

#include "render/canvas/text_block.h"
#include "render/scene/placement.h"

#include <math.h>

static constexpr int MIN_TEXT_WIDTH = 380; /* A narrower picture is widened. */
static constexpr int MAX_TEXT_WIDTH = 960;
static constexpr int SWATCH_WIDTH = 28;
static constexpr int SWATCH_HEIGHT = 20;
static constexpr int SWATCH_GAP = 6;
static constexpr int ENTRY_GAP = 15;
static constexpr int ROW_HEIGHT = 30;

static constexpr unsigned FONT_SIZE = 12;
static constexpr int DENSE_TEXT_GAP = 8;

struct footer {
    struct hv_scene *scene;
    struct hv_font font;
    double text_width;
    struct hv_point cursor; /* Of the next entry of the legend. */
};

static void add_text(const struct footer *footer, hv_colour colour, const char *text)
{
    struct hv_scene *scene = footer->scene;
    HV_TEXT_BLOCK(block, scene);
    hv_text_block_add(&block, footer->font, colour, text, footer->text_width);
    if (scene->is_dense && scene->height > HV_MARGIN)
        scene->height -= HV_MARGIN - DENSE_TEXT_GAP;
    struct hv_rect bounds = {HV_MARGIN, scene->height, block.width, block.height};
    hv_text_block_add_to_scene(&block, hv_rect_get_centre(bounds), false);
    scene->width = fmax(scene->width, ceil(block.width) + 2 * HV_MARGIN);
    scene->height += ceil(block.height) + HV_MARGIN;
}

/* Adds an entry's text at the cursor, or on the next row, and returns the bounds of its swatch. */
static struct hv_rect add_entry(struct footer *footer, const char *description)
{
    struct hv_scene *scene = footer->scene;
    struct hv_point *cursor = &footer->cursor;
    struct hv_text_metrics metrics =
        hv_text_shaper_measure(scene->shaper, footer->font, description);
    double width = SWATCH_WIDTH + SWATCH_GAP + ceil(metrics.width);
    if (cursor->x > HV_MARGIN && cursor->x + width > HV_MARGIN + footer->text_width)
        *cursor = (struct hv_point){HV_MARGIN, cursor->y + ROW_HEIGHT};
    struct hv_rect swatch = {cursor->x, cursor->y, SWATCH_WIDTH, SWATCH_HEIGHT};
    struct hv_point corner = {cursor->x + SWATCH_WIDTH + SWATCH_GAP,
                              cursor->y + (SWATCH_HEIGHT - metrics.height) / 2};
    hv_scene_add_text(scene, corner, footer->font, hv_scene_get_palette(scene)->secondary_text,
                      description);
    scene->width = fmax(scene->width, cursor->x + width + HV_MARGIN);
    scene->height = cursor->y + SWATCH_HEIGHT + HV_MARGIN;
    cursor->x += width + ENTRY_GAP;
    return swatch;
}

/* A miniature box with a header and, for a table, two columns. */
static void add_layout_swatch(struct hv_scene *scene, struct hv_rect rect,
                              enum hv_box_layout layout)
{
    double top = rect.y + 7, bottom = rect.y + rect.height, right = rect.x + rect.width;
    double row_y = (top + bottom) / 2, column_x = rect.x + rect.width / 2;
    const struct hv_point endpoints[] = {
        {rect.x, top},  {right, top},    {rect.x, row_y},
        {right, row_y}, {column_x, top}, {column_x, bottom},
    };
    hv_scene_add_outline(scene, rect, &(struct hv_box){HV_BOX_DATA});
    hv_scene_add_dividers(scene, endpoints, layout == HV_BOX_LAYOUT_TABLE ? 6 : 4,
                          hv_scene_get_palette(scene)->kinds[HV_BOX_DATA].stroke);
}

/* What the legend must explain. */
struct usage {
    bool has_kind[HV_BOX_KIND_COUNT], has_layout[HV_BOX_LAYOUT_TABLE + 1];
    bool has_tint, has_change, has_empty_leaf;
};

static struct usage collect_usage(const struct hv_diagram *diagram)
{
    struct usage usage = {};
    HV_EACH (struct hv_box, box, diagram->boxes) {
        usage.has_kind[box->kind] = box->kind != HV_BOX_ROOT;
        usage.has_layout[box->layout] = true;
        usage.has_tint |= box->tinted;
        usage.has_change |= box->changed;
    }
    HV_EACH (struct hv_cell, cell, diagram->cells)
        usage.has_empty_leaf |= cell->kind == HV_CELL_EMPTY;
    return usage;
}

static void add_legend(struct footer *footer)
{
    struct hv_scene *scene = footer->scene;
    struct usage usage = collect_usage(scene->diagram);
    footer->cursor = (struct hv_point){HV_MARGIN, scene->height + SWATCH_GAP};
    for (enum hv_box_kind kind = 0; kind < HV_BOX_KIND_COUNT; kind++)
        if (usage.has_kind[kind])
            hv_scene_add_outline(scene, add_entry(footer, hv_box_kind_get_style(kind)->description),
                                 &(struct hv_box){kind});
    if (usage.has_tint)
        hv_scene_add_outline(scene, add_entry(footer, "several roots reach it"),
                             &(struct hv_box){HV_BOX_DATA, .tinted = true});
    if (usage.has_empty_leaf)
        hv_scene_add_empty_mark(scene, hv_rect_get_centre(add_entry(footer, "empty")));
    if (usage.has_layout[HV_BOX_LAYOUT_RECORD])
        add_layout_swatch(scene, add_entry(footer, "record fields"), HV_BOX_LAYOUT_RECORD);
    if (usage.has_layout[HV_BOX_LAYOUT_TABLE])
        add_layout_swatch(scene, add_entry(footer, "container entries"), HV_BOX_LAYOUT_TABLE);
    if (usage.has_change) {
        struct hv_rect swatch = hv_rect_inflate(add_entry(footer, "changed"), -3);
        hv_scene_add_halo(scene, swatch, HV_BOX_DATA);
        hv_scene_add_outline(scene, swatch, &(struct hv_box){HV_BOX_DATA});
    }
}

void hv_scene_add_footer(struct hv_scene *scene, const char *step, double max_width, double scale)
{
    struct footer footer = {
        .scene = scene,
        .font = {MIN((unsigned)lround(FONT_SIZE / scale), HV_PLAIN_FONT.size)},
        .text_width = fmin(CLAMP(scene->width - 2 * HV_MARGIN, MIN_TEXT_WIDTH, MAX_TEXT_WIDTH),
                           floor(max_width) - 2 * HV_MARGIN),
    };
    const struct hv_palette *palette = hv_scene_get_palette(scene);
    if (step)
        add_text(&footer, palette->text, step);
    if (scene->style.legend)
        add_legend(&footer);
    if (scene->diagram->caption || scene->box_count == 0)
        add_text(&footer, palette->secondary_text,
                 scene->diagram->caption ?: "There is nothing to draw.");
    scene->footer = hv_scene_get_range_since(scene, scene->footer.first);
}
