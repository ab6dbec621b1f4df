/* Lays out a series. With a width, it searches for the arrangement that keeps the text largest. */
#include "render/figure/series.h"

#include "render/canvas/canvas.h"
#include "render/figure/passes.h"
#include "render/scene/cell.h"
#include "render/scene/direction.h"
#include "render/scene/legend.h"
#include "render/scene/primitives.h"

#include <math.h>

static constexpr double PREFERRED_TEXT_POINTS =
    7; /* Boxes are omitted to keep ordinary text at this size. */
static constexpr double MIN_TEXT_POINTS = 6;
/* Of the margin. The rest has room for a halo. */
static constexpr double COMPACT_INSET = 10;
/* The size of a page is rounded up to a whole point. */
static constexpr double ROUNDING_POINTS = 1;

/* A cost is the factor by which a change must enlarge the text to be preferred. */
static constexpr double OTHER_DIRECTION_COST = 1.25;

static const struct {
    double cost, max_text_width;
} wrapping_rules[] = {
    [HV_WRAP_NONE] = {1, HV_MAX_CELL_TEXT_WIDTH},
    [HV_WRAP_BELOW_HEAD] = {1.08, 280},
    [HV_WRAP_EACH_VALUE] = {1.2, 170}, /* A 64-bit number is not broken. */
};

struct arrangement {
    enum hv_direction direction;
    enum hv_wrapping wrapping;
    uint32_t max_box_count;
};

struct search {
    const struct hv_series_request *request;
    struct hv_style style;
    struct hv_text_shaper *shaper;
    enum hv_direction preferred_direction;
    uint32_t max_box_count;          /* Of any frame. */
    uint32_t max_listing_line_count; /* The boxes of all frames start below this many lines. */
};

static void free_diagram(void *diagram)
{
    hv_diagram_free(diagram);
}

static void free_scene(void *scene)
{
    hv_scene_free(scene);
}

void hv_series_free(struct hv_series *series)
{
    if (!series)
        return;
    g_ptr_array_unref(series->scenes);
    g_ptr_array_unref(series->diagrams);
    hv_text_shaper_free(series->shaper);
    g_free(series);
}

static double get_available_pixels(const struct hv_style *style)
{
    return (style->width - ROUNDING_POINTS) / HV_POINTS_PER_PIXEL;
}

/* Reduces the series' scale until `scene` fits. */
static void fit_scene(struct hv_series *series, const struct hv_scene *scene)
{
    if (scene->style.width > 0)
        series->scale = fmin(series->scale, get_available_pixels(&scene->style) /
                                                (scene->width - 2 * series->inset));
}

/* Returns the size of the smallest text, after scaling. */
static double measure_text_points(const struct hv_series *series)
{
    unsigned size = HV_PLAIN_FONT.size;
    for (guint i = 0; i < series->scenes->len; i++)
        HV_EACH (struct hv_primitive, primitive, hv_series_get_scene(series, i)->primitives)
            if (primitive->kind == HV_PRIMITIVE_TEXT)
                size = MIN(size, primitive->font.size);
    return size * series->scale * HV_POINTS_PER_PIXEL;
}

/* Stops, with frames missing, when the scale falls to `min_scale`. */
static struct hv_error *lay_out_frames(const struct search *search, struct arrangement arrangement,
                                       double min_scale, struct hv_series **out)
{
    HV_AUTO(hv_series) series = g_new(struct hv_series, 1);
    *series = (struct hv_series){
        .diagrams = g_ptr_array_new_with_free_func(free_diagram),
        .scenes = g_ptr_array_new_with_free_func(free_scene),
        .inset = search->style.compact || search->style.width > 0 ? COMPACT_INSET : 0,
        .scale = 1,
    };
    struct hv_scene_options options = {search->style,
                                       search->shaper,
                                       search->request->previous,
                                       wrapping_rules[arrangement.wrapping].max_text_width,
                                       search->style.compact ||
                                           arrangement.wrapping != HV_WRAP_NONE,
                                       search->max_listing_line_count};
    options.style.direction = arrangement.direction;
    for (size_t i = 0; i < search->request->frame_count && series->scale > min_scale; i++) {
        struct hv_diagram *diagram =
            hv_diagram_apply_style(search->request->diagrams[i], &search->style);
        g_ptr_array_add(series->diagrams, diagram);
        hv_diagram_limit_boxes(diagram, arrangement.max_box_count);
        hv_diagram_wrap_cells(diagram, arrangement.wrapping);
        struct hv_scene *scene;
        HV_TRY(hv_scene_new(diagram, &options, &scene));
        g_ptr_array_add(series->scenes, scene);
        fit_scene(series, scene);
        options.previous = scene;
    }
    *out = g_steal_pointer(&series);
    return nullptr;
}

static double get_cost(const struct search *search, struct arrangement arrangement)
{
    return wrapping_rules[arrangement.wrapping].cost *
           (arrangement.direction == search->preferred_direction ? 1 : OTHER_DIRECTION_COST);
}

/* Sets `*out` to the best arrangement of `max_box_count` boxes whose ordinary text has
 * `min_points`, or leaves it nullptr. */
static struct hv_error *find_arrangement(const struct search *search, uint32_t max_box_count,
                                         double min_points, struct hv_series **out)
{
    enum hv_direction directions[] = {
        search->preferred_direction,
        search->preferred_direction == HV_TOP_TO_BOTTOM ? HV_LEFT_TO_RIGHT : HV_TOP_TO_BOTTOM};
    size_t direction_count = search->style.direction == HV_DIRECTION_AUTO ? 2 : 1;
    double legible_scale = min_points / HV_POINTS_PER_PIXEL / HV_PLAIN_FONT.size, best_score = 0;
    HV_AUTO(hv_series) best = nullptr;
    for (size_t i = 0; i < direction_count; i++) {
        for (enum hv_wrapping wrapping = 0; wrapping <= HV_WRAP_EACH_VALUE; wrapping++) {
            struct arrangement arrangement = {directions[i], wrapping, max_box_count};
            double cost = get_cost(search, arrangement);
            double min_scale = fmax(best_score * cost, legible_scale);
            HV_AUTO(hv_series) series = nullptr;
            HV_TRY(lay_out_frames(search, arrangement, min_scale, &series));
            if (series->scale <= min_scale || measure_text_points(series) < MIN_TEXT_POINTS)
                continue;
            best_score = series->scale / cost;
            hv_series_free(best);
            best = g_steal_pointer(&series);
        }
    }
    *out = g_steal_pointer(&best);
    return nullptr;
}

/* Like find_arrangement(), with as many boxes as a binary search finds room for. */
static struct hv_error *find_largest_arrangement(const struct search *search, double min_points,
                                                 struct hv_series **out)
{
    uint32_t low = 1, high = MAX(search->max_box_count, 1);
    HV_AUTO(hv_series) best = nullptr;
    for (uint32_t box_count = high; low <= high; box_count = low + (high - low) / 2) {
        struct hv_series *series;
        HV_TRY(find_arrangement(search, box_count, min_points, &series));
        if (series) {
            hv_series_free(best);
            best = series;
            low = box_count + 1;
        } else {
            high = box_count - 1;
        }
    }
    *out = g_steal_pointer(&best);
    return nullptr;
}

static struct hv_error *make_width_error(const struct hv_style *style)
{
    return hv_error_new(HV_LIMIT,
                        "the picture does not fit a width of %.0f pt with text of at least %.0f "
                        "pt; raise --width%s",
                        style->width, MIN_TEXT_POINTS, style->compact ? "" : ", or use --compact");
}

static struct hv_error *arrange_frames(const struct search *search, struct hv_series **out)
{
    if (!(search->style.width > 0))
        return lay_out_frames(
            search, (struct arrangement){search->preferred_direction, HV_WRAP_NONE, UINT32_MAX}, 0,
            out);
    HV_TRY(find_largest_arrangement(search, PREFERRED_TEXT_POINTS, out));
    if (!*out)
        HV_TRY(find_largest_arrangement(search, MIN_TEXT_POINTS, out));
    return *out ? nullptr : make_width_error(&search->style);
}

static void equalize_sizes(struct hv_series *series)
{
    struct hv_size size = {};
    for (guint i = 0; i < series->scenes->len; i++) {
        const struct hv_scene *scene = hv_series_get_scene(series, i);
        size = (struct hv_size){fmax(size.width, scene->width), fmax(size.height, scene->height)};
        fit_scene(series, scene);
    }
    for (guint i = 0; i < series->scenes->len; i++) {
        hv_series_get_scene(series, i)->width = size.width;
        hv_series_get_scene(series, i)->height = size.height;
    }
}

/* The footers of all frames start at one height. */
static void add_footers(const struct search *search, struct hv_series *series)
{
    equalize_sizes(series);
    double max_width =
        search->style.width > 0
            ? get_available_pixels(&search->style) / series->scale + 2 * series->inset
            : INFINITY;
    for (guint i = 0; i < series->scenes->len; i++) {
        g_autofree char *step = search->request->steps
                                    ? g_strdup_printf("%u/%u  %s", i + 1, series->scenes->len,
                                                      search->request->steps[i])
                                    : nullptr;
        hv_scene_add_footer(hv_series_get_scene(series, i), step, max_width, series->scale);
    }
    equalize_sizes(series);
}

/* The frame with the most boxes determines the direction of all. */
static void measure_frames(struct search *search)
{
    const struct hv_diagram *const *diagrams = search->request->diagrams, *largest = diagrams[0];
    for (size_t i = 0; i < search->request->frame_count; i++) {
        largest = diagrams[i]->boxes->len > largest->boxes->len ? diagrams[i] : largest;
        search->max_listing_line_count =
            MAX(search->max_listing_line_count, diagrams[i]->listing->len);
    }
    HV_AUTO(hv_diagram) styled = hv_diagram_apply_style(largest, &search->style);
    search->preferred_direction = hv_choose_direction(styled, search->style.direction);
    search->max_box_count = largest->boxes->len;
}

struct hv_error *hv_series_new(const struct hv_series_request *request, struct hv_series **out)
{
    HV_TRY(hv_style_check(request->style));
    HV_TRY(hv_paint_load_backend());
    HV_AUTO(hv_text_shaper) shaper = hv_text_shaper_new();
    struct search search = {request, HV_OPTIONS_READ(hv_style, request->style), shaper};
    if (search.style.font)
        HV_TRY(hv_text_shaper_set_family(shaper, search.style.font));
    measure_frames(&search);

    HV_AUTO(hv_series) series = nullptr;
    HV_TRY(arrange_frames(&search, &series));
    series->shaper = g_steal_pointer(&shaper);
    add_footers(&search, series);
    if (measure_text_points(series) < MIN_TEXT_POINTS)
        return make_width_error(&search.style);
    *out = g_steal_pointer(&series);
    return nullptr;
}
