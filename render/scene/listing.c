#include "render/scene/listing.h"

#include "render/scene/placement.h"
#include "render/scene/primitives.h"

#include <math.h>

static constexpr int LINE_HEIGHT = 20;
static constexpr int NUMBER_GAP = 12;
static constexpr int BOTTOM_GAP = 8;
static constexpr int MARK_PADDING = 2;
/* From the background to the colour of a halo. */
static constexpr double MARK_CONTRAST = 0.7;

static void move_down(struct hv_scene *scene, double distance)
{
    HV_EACH (struct hv_primitive, primitive, scene->primitives)
        primitive->rect.y += primitive->points.count ? 0 : distance;
    HV_EACH (struct hv_point, point, scene->points)
        point->y += distance;
    for (uint32_t i = 0; i < scene->box_count; i++)
        scene->boxes[i].rect.y += distance;
    for (uint32_t i = 0; i < scene->diagram->cells->len; i++) {
        scene->cells[i].rect.y += distance;
        scene->cells[i].anchor.y += distance;
    }
    scene->height += distance;
}

/* The layout leaves space above the boxes if that keeps them at their previous positions. */
static double measure_top_gap(const struct hv_scene *scene)
{
    double top = scene->height;
    for (uint32_t i = 0; i < scene->box_count; i++)
        top = fmin(top, scene->boxes[i].rect.y);
    HV_EACH (const struct hv_primitive, primitive, scene->primitives)
        if (primitive->layer == HV_LAYER_LABEL)
            top = fmin(top, primitive->rect.y);
    HV_EACH (const struct hv_point, point, scene->points)
        top = fmin(top, point->y);
    return fmax(floor(top) - HV_MARGIN, 0);
}

static double measure_prefix(struct hv_scene *scene, const char *text, size_t size_bytes)
{
    g_autofree char *prefix = g_strndup(text, size_bytes);
    return hv_text_shaper_measure(scene->shaper, HV_PLAIN_FONT, prefix).width;
}

/* Centres `text` vertically in the line that starts at `corner`. */
static void add_text(struct hv_scene *scene, struct hv_point corner, struct hv_font font,
                     hv_colour colour, const char *text)
{
    if (!*text)
        return;
    corner.y += (LINE_HEIGHT - hv_text_shaper_measure(scene->shaper, font, text).height) / 2;
    struct hv_rect bounds = hv_scene_add_text(scene, corner, font, colour, text);
    scene->width = fmax(scene->width, ceil(bounds.x + bounds.width) + HV_MARGIN);
}

static void add_code(struct hv_scene *scene, const struct hv_listing_line *line,
                     struct hv_point corner)
{
    const struct hv_palette *palette = hv_scene_get_palette(scene);
    if (line->mark_start < line->mark_end) {
        double left = measure_prefix(scene, line->text, line->mark_start) - MARK_PADDING;
        double right = measure_prefix(scene, line->text, line->mark_end) + MARK_PADDING;
        hv_scene_add_filled_rect(
            scene, HV_LAYER_HALO,
            (struct hv_rect){corner.x + left, corner.y, right - left, LINE_HEIGHT}, MARK_PADDING,
            hv_colour_interpolate(palette->background, palette->highlight, MARK_CONTRAST));
    }
    size_t indentation = strspn(line->text, " ");
    corner.x += measure_prefix(scene, line->text, indentation);
    add_text(scene, corner, HV_PLAIN_FONT, palette->text, line->text + indentation);
}

static double measure_number(struct hv_scene *scene, const char *digits)
{
    return hv_text_shaper_measure(scene->shaper, HV_SMALL_FONT, digits).width;
}

void hv_scene_add_listing(struct hv_scene *scene, uint32_t line_count)
{
    const GArray *listing = scene->diagram->listing;
    if (!line_count && !hv_diagram_has_stack(scene->diagram))
        return;
    double height = line_count ? line_count * LINE_HEIGHT + BOTTOM_GAP : 0;
    move_down(scene, height - measure_top_gap(scene));

    uint32_t max_number = 0;
    HV_EACH (const struct hv_listing_line, line, listing)
        max_number = MAX(max_number, line->number);
    g_autofree char *max_digits = g_strdup_printf("%" PRIu32, max_number);
    double numbers_end = HV_MARGIN + measure_number(scene, max_digits), top = HV_MARGIN;
    hv_colour colour = hv_scene_get_palette(scene)->secondary_text;
    HV_EACH (const struct hv_listing_line, line, listing) {
        if (line->number) {
            g_autofree char *digits = g_strdup_printf("%" PRIu32, line->number);
            add_text(scene, (struct hv_point){numbers_end - measure_number(scene, digits), top},
                     HV_SMALL_FONT, colour, digits);
            add_code(scene, line, (struct hv_point){numbers_end + NUMBER_GAP, top});
        } else {
            add_text(scene, (struct hv_point){HV_MARGIN, top}, HV_SMALL_FONT, colour, line->text);
        }
        top += LINE_HEIGHT;
    }
}
