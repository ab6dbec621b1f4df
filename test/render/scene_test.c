/* The geometry of pictures, checked on their drawing primitives. */
#include "render/figure/series.h"
#include "render/scene/primitives.h"
#include "test/support/diagrams.h"
#include "test/support/support.h"

#include <math.h>

static constexpr int SAMPLE_COUNT = 24; /* Per Bézier segment. */

static void free_series(void *series)
{
    hv_series_free(series);
}

static struct hv_scene *make_next_scene(const struct hv_scene *previous,
                                        const struct hv_diagram *diagram, struct hv_style style)
{
    struct hv_series *series = nullptr;
    style.size = sizeof style;
    assert_ok(hv_series_new(&(struct hv_series_request){&diagram, nullptr, 1, &style, previous},
                            &series));
    return hv_series_get_scene(add_cleanup(free_series, series), 0);
}

static struct hv_scene *make_scene(const struct hv_diagram *diagram)
{
    return make_next_scene(nullptr, diagram, (struct hv_style){});
}

static const struct hv_primitive *get_primitive(const struct hv_scene *scene, uint32_t index)
{
    return &g_array_index(scene->primitives, struct hv_primitive, index);
}

static const struct hv_point *get_points(const struct hv_scene *scene,
                                         const struct hv_primitive *primitive)
{
    return &g_array_index(scene->points, struct hv_point, primitive->points.first);
}

static bool contains_point(struct hv_rect rect, struct hv_point point)
{
    return point.x >= rect.x && point.x <= rect.x + rect.width && point.y >= rect.y &&
           point.y <= rect.y + rect.height;
}

static bool contains_rect(struct hv_rect outer, struct hv_rect inner_count)
{
    return contains_point(outer, (struct hv_point){inner_count.x, inner_count.y}) &&
           contains_point(outer, (struct hv_point){inner_count.x + inner_count.width,
                                                   inner_count.y + inner_count.height});
}

static bool rects_overlap(struct hv_rect a, struct hv_rect b)
{
    return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height &&
           b.y < a.y + a.height;
}

static struct hv_point evaluate_bezier(const struct hv_point *p, double t)
{
    double s = 1 - t, a = s * s * s, b = 3 * s * s * t, c = 3 * s * t * t, d = t * t * t;
    return (struct hv_point){a * p[0].x + b * p[1].x + c * p[2].x + d * p[3].x,
                             a * p[0].y + b * p[1].y + c * p[2].y + d * p[3].y};
}

static void check_boxes_are_disjoint(const struct hv_scene *scene)
{
    for (uint32_t i = 0; i < scene->box_count; i++)
        for (uint32_t j = 0; j < i; j++)
            assert_false(
                rects_overlap(hv_rect_inflate(scene->boxes[i].rect, 5), scene->boxes[j].rect));
}

static void check_text_is_in_cells(const struct hv_scene *scene, uint32_t index)
{
    const struct hv_box *box = hv_diagram_get_box(scene->diagram, index);
    struct hv_scene_range primitives = scene->boxes[index].primitives;
    for (uint32_t i = primitives.first; i < primitives.first + primitives.count; i++) {
        bool fits = get_primitive(scene, i)->kind != HV_PRIMITIVE_TEXT;
        for (uint32_t cell = box->first_cell; cell < box->first_cell + box->cell_count; cell++)
            fits |= contains_rect(hv_rect_inflate(scene->cells[cell].rect, 0.01),
                                  get_primitive(scene, i)->rect) &&
                    contains_rect(scene->boxes[index].rect,
                                  hv_rect_inflate(get_primitive(scene, i)->rect, 2));
        assert_true(fits);
    }
}

static const struct hv_scene_cell *get_cell(const struct hv_scene *scene, uint32_t box,
                                            uint32_t index)
{
    return &scene->cells[hv_diagram_get_box(scene->diagram, box)->first_cell + index];
}

static void check_cells_are_disjoint(const struct hv_scene *scene, uint32_t box)
{
    for (uint32_t i = 0; i < hv_diagram_get_box(scene->diagram, box)->cell_count; i++) {
        assert_true(contains_rect(scene->boxes[box].rect, get_cell(scene, box, i)->rect));
        for (uint32_t j = 0; j < i; j++)
            assert_false(
                rects_overlap(get_cell(scene, box, i)->rect, get_cell(scene, box, j)->rect));
    }
}

/* Inside its source box, an edge stays in its own cell or, in a record or table, runs straight down
 * or stays in the rest of its row. It touches no text and no other pointer. */
static void check_chord_in_source(const struct hv_scene *scene, const struct hv_diagram_edge *edge,
                                  struct hv_rect bounds)
{
    const struct hv_box *box = hv_diagram_get_box(scene->diagram, edge->from);
    struct hv_rect rect = scene->boxes[edge->from].rect;
    struct hv_rect cell = get_cell(scene, edge->from, edge->from_cell)->rect;
    double anchor_x = get_cell(scene, edge->from, edge->from_cell)->anchor.x;
    bool is_straight_down = fabs(bounds.x - anchor_x) + bounds.width < 0.01 && bounds.y > cell.y;
    if (box->layout == HV_BOX_LAYOUT_INLINE)
        assert_true(bounds.x > cell.x && (bounds.x + bounds.width < cell.x + cell.width ||
                                          edge->from_cell + 1 == box->cell_count));
    else if (rects_overlap(rect, bounds) && !is_straight_down)
        assert_true(bounds.x > cell.x && bounds.y > cell.y &&
                    bounds.y + bounds.height < cell.y + cell.height);

    struct hv_scene_range primitives = scene->boxes[edge->from].primitives;
    for (uint32_t i = primitives.first; i < primitives.first + primitives.count; i++)
        if (get_primitive(scene, i)->text)
            assert_false(rects_overlap(hv_rect_inflate(get_primitive(scene, i)->rect, 2), bounds));
    for (uint32_t i = 0; i < box->cell_count; i++)
        if (i != edge->from_cell)
            assert_false(rects_overlap(
                hv_rect_from_centre(get_cell(scene, edge->from, i)->anchor, 12, 12), bounds));
}

/* Samples are densest at the ends of a segment, which are nearest to the boxes. */
static struct hv_point sample_bezier(const struct hv_point *segment, uint32_t index)
{
    return evaluate_bezier(segment, (1 - cos(G_PI * index / SAMPLE_COUNT)) / 2);
}

/* A long segment could cross a box between two samples, so the bounds of their chord are tested. */
static void check_curve(const struct hv_scene *scene, const struct hv_diagram_edge *edge,
                        const struct hv_primitive *curve)
{
    const struct hv_point *points = get_points(scene, curve);
    bool is_in_source = edge->from_cell != HV_NO_CELL;
    if (is_in_source)
        assert_memory_equal(points, &get_cell(scene, edge->from, edge->from_cell)->anchor,
                            sizeof *points);
    for (uint32_t sample = 0; sample < curve->points.count / 3 * SAMPLE_COUNT; sample++) {
        const struct hv_point *segment = points + sample / SAMPLE_COUNT * 3;
        struct hv_point a = sample_bezier(segment, sample % SAMPLE_COUNT);
        struct hv_point b = sample_bezier(segment, sample % SAMPLE_COUNT + 1);
        struct hv_rect bounds = {fmin(a.x, b.x), fmin(a.y, b.y), fabs(a.x - b.x), fabs(a.y - b.y)};
        is_in_source &= contains_point(hv_rect_inflate(scene->boxes[edge->from].rect, -0.01), a);
        if (is_in_source)
            check_chord_in_source(scene, edge, bounds);
        for (uint32_t i = 0; i < scene->box_count; i++) {
            bool is_endpoint = i == edge->from || i == edge->to; /* Allows for rounded corners. */
            if (i != edge->from || !(is_in_source || segment == points))
                assert_false(rects_overlap(
                    hv_rect_inflate(scene->boxes[i].rect, is_endpoint ? -1 : 3), bounds));
        }
    }
}

/* An edge has an arrowhead that touches its target, or ends on an earlier edge to that target. */
static void check_reaches_target(const struct hv_scene *scene, uint32_t index)
{
    struct hv_scene_range primitives = scene->edges[index];
    uint32_t to = hv_diagram_get_edge(scene->diagram, index)->to;
    if (primitives.count > 1 &&
        get_primitive(scene, primitives.first + 1)->kind == HV_PRIMITIVE_POLYGON) {
        struct hv_point tip = *get_points(scene, get_primitive(scene, primitives.first + 1));
        assert_true(contains_point(hv_rect_inflate(scene->boxes[to].rect, 2), tip));
        return;
    }
    const struct hv_primitive *curve = get_primitive(scene, primitives.first);
    struct hv_rect end =
        hv_rect_from_centre(get_points(scene, curve)[curve->points.count - 1], 1, 1);
    bool joins = false;
    for (uint32_t other = 0; other < index; other++) {
        curve = get_primitive(scene, scene->edges[other].first);
        const struct hv_point *p = get_points(scene, curve);
        for (uint32_t i = 0; i + 3 < curve->points.count; i += 3)
            joins |= hv_diagram_get_edge(scene->diagram, other)->to == to &&
                     rects_overlap(end, (struct hv_rect){
                                            fmin(p[i].x, p[i + 3].x), fmin(p[i].y, p[i + 3].y),
                                            fabs(p[i].x - p[i + 3].x), fabs(p[i].y - p[i + 3].y)});
    }
    assert_true(joins);
}

static void check_edge(const struct hv_scene *scene, uint32_t index)
{
    const struct hv_diagram_edge *edge = hv_diagram_get_edge(scene->diagram, index);
    struct hv_scene_range primitives = scene->edges[index];
    check_curve(scene, edge, get_primitive(scene, primitives.first));
    check_reaches_target(scene, index);
    for (uint32_t i = primitives.first; i < primitives.first + primitives.count; i++)
        for (uint32_t box = 0; box < scene->box_count && get_primitive(scene, i)->text; box++)
            assert_false(rects_overlap(get_primitive(scene, i)->rect, scene->boxes[box].rect));
}

static void check_geometry(const struct hv_scene *scene)
{
    struct hv_rect page = {0, 0, scene->width, scene->height};
    HV_EACH (struct hv_primitive, primitive, scene->primitives)
        assert_true(contains_rect(page, primitive->rect));
    HV_EACH (struct hv_point, point, scene->points)
        assert_true(contains_point(page, *point));
    check_boxes_are_disjoint(scene);
    for (uint32_t i = 0; i < scene->box_count; i++) {
        check_text_is_in_cells(scene, i);
        check_cells_are_disjoint(scene, i);
    }
    for (uint32_t i = 0; i < scene->diagram->edges->len; i++)
        check_edge(scene, i);
}

static void test_random_diagrams_have_valid_geometry(void **)
{
    for (uint32_t seed = 0; seed < 120; seed++) {
        struct hv_style style = {.direction = HV_TOP_TO_BOTTOM + seed % 2,
                                 .legend = seed % 4 < 2,
                                 .sizes = seed % 5 == 0,
                                 .addresses = seed % 7 == 0,
                                 .compact = seed % 8 >= 6,
                                 .width = seed % 11 == 0 ? 400 : 0};
        check_geometry(make_next_scene(nullptr, make_random_diagram(seed, seed / 4), style));
    }
}

static void test_dense_graph_with_gutter_has_valid_geometry(void **)
{
    for (enum hv_direction direction = HV_TOP_TO_BOTTOM; direction <= HV_LEFT_TO_RIGHT; direction++)
        check_geometry(make_next_scene(nullptr, make_random_diagram(7, 170),
                                       (struct hv_style){.direction = direction}));
}

static void test_box_wider_than_16_bits_is_laid_out(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    g_autoptr(GString) words = g_string_new("Array# @1");
    for (int i = 0; i < 3000; i++)
        g_string_append(words, " 1000");
    add_diagram_box(diagram, HV_BOX_DATA, g_string_append(words, " @2")->str);
    add_diagram_box(diagram, HV_BOX_DATA, "First");
    add_diagram_box(diagram, HV_BOX_DATA, "Last");
    struct hv_scene *scene = make_scene(diagram);
    assert_true(scene->width > 2 * UINT16_MAX);
    check_geometry(scene);
}

static void test_list_is_straight(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    for (int i = 0; i < 30; i++)
        add_diagram_box(diagram, HV_BOX_DATA, format_text(": %d @%d", i * i * i, i + 1));
    add_diagram_box(diagram, HV_BOX_THUNK, "Thunk");
    struct hv_scene *scene = make_scene(diagram);
    assert_true(scene->width < 200);
    for (uint32_t i = 0; i < diagram->edges->len; i++)
        assert_int_equal(get_primitive(scene, scene->edges[i].first)->points.count, 4);
}

static void test_list_elements_stay_next_to_their_cells(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    for (const char *const *words =
             ARGS(": @1 @2", "Thunk @6", ": @3 @4", "Thunk @6", ": @5 []", "Thunk @6", "Function");
         *words; words++)
        add_diagram_box(diagram, HV_BOX_DATA, *words);
    struct hv_scene *scene = make_scene(diagram);
    assert_true(scene->boxes[1].rect.y == scene->boxes[2].rect.y);
    assert_true(scene->boxes[3].rect.y == scene->boxes[4].rect.y);
}

static void test_wrapping_keeps_parenthesized_operand_on_one_line(void **)
{
    struct hv_text_shaper *shaper = make_scene(make_sample_diagram())->shaper;
    g_auto(GStrv) lines =
        hv_text_shaper_wrap(shaper, HV_PLAIN_FONT, "fromIntegral (length xs)", 180);
    assert_int_equal(g_strv_length(lines), 2);
    assert_string_equal(lines[1], "(length xs)");
}

/* Each edge is at its lowest y from the corner below its source to that below its target. */
static void test_horizontal_backward_edges_are_level(void **)
{
    for (const char *const *thunk = ARGS("Thunk @0 @1", "Thunk @1 @0"); *thunk; thunk++) {
        struct hv_diagram *diagram = make_empty_diagram();
        add_diagram_box(diagram, HV_BOX_DATA, ": 1 @1");
        add_diagram_box(diagram, HV_BOX_DATA, ": 2 @2");
        add_diagram_box(diagram, HV_BOX_THUNK, *thunk);
        struct hv_scene *scene =
            make_next_scene(nullptr, diagram, (struct hv_style){.direction = HV_LEFT_TO_RIGHT});
        for (uint32_t edge = 2; edge < 4; edge++) {
            const struct hv_primitive *curve = get_primitive(scene, scene->edges[edge].first);
            const struct hv_point *points = get_points(scene, curve);
            double bottom = 0, left = INFINITY, right = 0;
            for (uint32_t i = 0; i < curve->points.count; i++)
                bottom = fmax(bottom, points[i].y);
            for (uint32_t i = 0; i < curve->points.count; i++) {
                left = points[i].y == bottom ? fmin(left, points[i].x) : left;
                right = points[i].y == bottom ? fmax(right, points[i].x) : right;
            }
            assert_true(right > points[0].x - 15 && left < points[curve->points.count - 1].x + 15);
        }
    }
}

static void assert_same_x(const struct hv_scene *scene, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++)
        assert_true(scene->boxes[i].rect.x == scene->boxes[0].rect.x);
}

static void test_cycle_and_doubly_linked_ring_are_straight(void **)
{
    struct hv_diagram *cycle = make_empty_diagram(), *ring = make_empty_diagram();
    for (int i = 0; i < 6; i++) {
        add_diagram_box(cycle, HV_BOX_DATA, format_text(": %d @%d", i, (i + 1) % 6));
        add_diagram_box(ring, HV_BOX_DATA,
                        format_text("Ring @%d %d @%d", (i + 1) % 6, i, (i + 5) % 6));
    }
    assert_same_x(make_scene(cycle), 6);
    assert_same_x(make_scene(ring), 6);
    check_geometry(make_scene(ring));
}

/* These have more ranks than dot is given at once. */
static void test_tall_rings_are_straight_across_bands(void **)
{
    constexpr int CELL_COUNT = 260;
    struct hv_diagram *cycle = make_empty_diagram(), *ring = make_empty_diagram();
    for (int i = 0; i < CELL_COUNT; i++) {
        int next = (i + 1) % CELL_COUNT, previous = (i + CELL_COUNT - 1) % CELL_COUNT;
        add_diagram_box(cycle, HV_BOX_DATA, format_text(": %03d @%d", i, next));
        add_diagram_box(ring, HV_BOX_DATA, format_text("Ring @%d %03d @%d", next, i, previous));
    }
    for (int i = 0; i < 2; i++) {
        struct hv_scene *scene = make_next_scene(nullptr, i ? ring : cycle,
                                                 (struct hv_style){.direction = HV_TOP_TO_BOTTOM});
        assert_same_x(scene, CELL_COUNT);
        check_geometry(scene);
    }
}

static void test_parallel_lists_keep_their_order_across_bands(void **)
{
    constexpr uint32_t LIST_COUNT = 3;
    constexpr uint32_t BOX_COUNT = 1 + 260 * LIST_COUNT;
    struct hv_diagram *diagram = make_empty_diagram();
    add_diagram_box(diagram, HV_BOX_DATA, "(,,) @1 @2 @3");
    for (uint32_t i = 1; i < BOX_COUNT; i++)
        add_diagram_box(diagram, HV_BOX_DATA,
                        i + LIST_COUNT < BOX_COUNT ? format_text(": %u @%u", i * i, i + LIST_COUNT)
                                                   : "[]");
    struct hv_scene *scene =
        make_next_scene(nullptr, diagram, (struct hv_style){.direction = HV_TOP_TO_BOTTOM});
    check_boxes_are_disjoint(scene);
    for (uint32_t i = 1; i + 1 < BOX_COUNT; i++)
        if (i % LIST_COUNT)
            assert_true(scene->boxes[i].rect.x < scene->boxes[i + 1].rect.x);
}

static void test_only_very_wide_picture_is_horizontal(void **)
{
    for (int inner_count = 7; inner_count <= 63; inner_count += 56) {
        struct hv_diagram *diagram = make_empty_diagram();
        for (int i = 0; i < 2 * inner_count + 1; i++)
            add_diagram_box(diagram, HV_BOX_DATA,
                            i < inner_count
                                ? format_text("Bin key value @%d @%d", 2 * i + 1, 2 * i + 2)
                                : "Bin key value Tip Tip");
        struct hv_scene *scene = make_scene(diagram);
        assert_int_equal(scene->style.direction,
                         inner_count == 7 ? HV_TOP_TO_BOTTOM : HV_LEFT_TO_RIGHT);
        assert_true(scene->boxes[1].rect.y <= scene->boxes[2].rect.y);
    }
}

static void test_tree_children_are_in_cell_order(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    for (int i = 0; i < 127; i++)
        add_diagram_box(diagram, HV_BOX_DATA,
                        i < 63 ? format_text("Bin @%d @%d", 2 * i + 1, 2 * i + 2) : "Tip");
    struct hv_scene *scene =
        make_next_scene(nullptr, diagram, (struct hv_style){.direction = HV_TOP_TO_BOTTOM});
    for (uint32_t i = 0; i < 63; i++)
        assert_true(scene->boxes[2 * i + 1].rect.x < scene->boxes[2 * i + 2].rect.x);
}

struct tree_node {
    int key;
    struct tree_node *children[2];
    uint32_t box; /* Its index plus 1, or 0. */
};

/* Copies the path to `key`, as a persistent search tree does. */
static struct tree_node *insert_key(struct tree_node *root, int key)
{
    struct tree_node **link = &root;
    for (; *link; link = &(*link)->children[key > (*link)->key])
        *link = add_cleanup(g_free, g_memdup2(*link, sizeof **link));
    *link = add_cleanup(g_free, g_new0(struct tree_node, 1));
    (*link)->key = key;
    return root;
}

static uint32_t enqueue_node(GPtrArray *queue, struct tree_node *node)
{
    if (!node->box) {
        g_ptr_array_add(queue, node);
        node->box = queue->len;
    }
    return node->box - 1;
}

/* The last `version_count` versions of a search tree with random keys. */
static struct hv_diagram *make_tree_versions(uint32_t seed, int key_count, int version_count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    struct tree_node *root = nullptr;
    for (int i = 0; i < key_count; i++) {
        root = insert_key(root, g_rand_int_range(random, 0, 1000));
        if (i >= key_count - version_count)
            g_ptr_array_add(queue, root);
    }
    struct hv_diagram *diagram = make_empty_diagram();
    for (guint i = 0; i < queue->len; i++) {
        struct tree_node *node = queue->pdata[i];
        const char *words = format_text("Bin %d", node->key);
        for (int side = 0; side < 2; side++)
            words = node->children[side]
                        ? format_text("%s @%u", words, enqueue_node(queue, node->children[side]))
                        : format_text("%s Tip", words);
        add_diagram_box(diagram, HV_BOX_DATA, words);
    }
    return diagram;
}

/* Consecutive edges of one box lead to its left child and its right child. */
static void check_sibling_order(const struct hv_scene *scene)
{
    bool is_horizontal = scene->style.direction == HV_LEFT_TO_RIGHT;
    for (uint32_t i = 1; i < scene->diagram->edges->len; i++) {
        const struct hv_diagram_edge *edge = hv_diagram_get_edge(scene->diagram, i);
        struct hv_point left = hv_rect_get_centre(scene->boxes[edge[-1].to].rect);
        struct hv_point right = hv_rect_get_centre(scene->boxes[edge->to].rect);
        if (edge[-1].from == edge->from)
            assert_true(is_horizontal ? left.y < right.y : left.x < right.x);
    }
}

static void test_random_trees_keep_sibling_order(void **)
{
    const struct hv_scene *previous = nullptr;
    for (uint32_t seed = 0; seed < 50; seed++) {
        struct hv_diagram *diagram =
            make_tree_versions(seed, seed % 25 == 24 ? 320 : 5 + (int)seed % 50, 1 + (int)seed % 4);
        struct hv_style style = {.direction = HV_TOP_TO_BOTTOM + seed / 4 % 2,
                                 .compact = seed % 5 == 0};
        previous = make_next_scene(seed % 2 ? previous : nullptr, diagram, style);
        check_sibling_order(previous);
        if (previous->box_count < 100)
            check_geometry(previous);
    }
}

static void test_edges_to_one_box_are_bundled(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    for (int i = 0; i < 200; i++)
        add_diagram_box(diagram, HV_BOX_DATA, format_text(": @200 @%d", i + 1));
    add_diagram_box(diagram, HV_BOX_SHARED, "Just 7");
    struct hv_scene *scene = make_scene(diagram);
    assert_true(scene->width < 300);
    check_geometry(scene);
}

static struct hv_diagram *make_three_leaf_diagram(const char *parent)
{
    struct hv_diagram *diagram = make_empty_diagram();
    add_diagram_box(diagram, HV_BOX_DATA, parent);
    for (int i = 0; i < 3; i++)
        add_diagram_box(diagram, HV_BOX_DATA, "Leaf");
    return diagram;
}

/* Two unrelated pairs of boxes, which are identified by their numbers. */
static struct hv_diagram *make_two_pair_diagram(int first, int second)
{
    struct hv_diagram *diagram = make_empty_diagram();
    const int numbers[] = {first, second};
    for (uint32_t i = 0; i < 4; i++) {
        add_diagram_box(diagram, HV_BOX_DATA, i < 2 ? format_text("Just @%u", i + 2) : "Leaf");
        hv_diagram_get_mutable_box(diagram, i)->identity = numbers[i % 2] + 10 * (i / 2);
    }
    return diagram;
}

static void test_boxes_keep_order_of_previous_frame(void **)
{
    struct hv_scene *before = make_scene(make_two_pair_diagram(1, 2));
    struct hv_diagram *mirrored = make_two_pair_diagram(2, 1);
    struct hv_scene *independent = make_scene(mirrored);
    assert_true(independent->boxes[0].rect.x < independent->boxes[1].rect.x);
    struct hv_scene *after = make_next_scene(before, mirrored, (struct hv_style){});
    for (uint32_t i = 0; i < 4; i++)
        assert_true(fabs(after->boxes[i].rect.x - before->boxes[i ^ 1].rect.x) < 20);
}

static void test_random_frame_sequence_has_valid_geometry(void **)
{
    const struct hv_scene *scene = nullptr;
    for (uint32_t seed = 0; seed < 40; seed++) {
        scene = make_next_scene(scene, make_random_diagram(seed, 10 + seed),
                                (struct hv_style){.direction = HV_TOP_TO_BOTTOM + seed / 20});
        check_geometry(scene);
    }
}

static void test_unchanged_frame_keeps_positions(void **)
{
    struct hv_diagram *diagram = make_sample_diagram();
    struct hv_scene *before = make_scene(diagram);
    struct hv_scene *after = make_next_scene(before, diagram, (struct hv_style){});
    for (uint32_t i = 0; i < before->box_count; i++)
        assert_memory_equal(&before->boxes[i].rect, &after->boxes[i].rect, sizeof(struct hv_rect));
}

static const struct hv_primitive *find_text(const struct hv_scene *scene, const char *text)
{
    HV_EACH (struct hv_primitive, primitive, scene->primitives)
        if (g_strcmp0(primitive->text, text) == 0)
            return primitive;
    return nullptr;
}

static void test_record_has_aligned_labels_and_values(void **)
{
    struct hv_scene *scene = make_scene(make_record_diagram());
    struct hv_rect first_label = find_text(scene, "name")->rect,
                   last_label = find_text(scene, "open")->rect;
    struct hv_rect first_value = find_text(scene, "\"corner\"")->rect,
                   last_value = find_text(scene, "True")->rect;
    assert_float_equal(first_label.x, last_label.x, 0.01);
    assert_float_equal(first_value.x, last_value.x, 0.01);
    assert_float_equal(first_label.y, first_value.y, 0.01);
    assert_float_equal(last_label.y, last_value.y, 0.01);
    assert_true(first_label.y < last_label.y && first_label.x + first_label.width < first_value.x);
}

static void test_record_of_40_pointers_has_targets_in_field_order(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    const char *words = "Config";
    for (int i = 1; i <= 40; i++)
        words = format_text("%s | field%d=@%d", words, i, i);
    add_diagram_record(diagram, words);
    for (int i = 1; i <= 40; i++)
        add_diagram_box(diagram, HV_BOX_DATA, "Just 1");
    struct hv_scene *scene = make_scene(diagram);
    check_geometry(scene);
    assert_true(scene->width < 500);
    for (uint32_t i = 1; i < 40; i++)
        assert_true(scene->boxes[i].rect.y < scene->boxes[i + 1].rect.y);
    scene = make_next_scene(nullptr, diagram, (struct hv_style){.direction = HV_TOP_TO_BOTTOM});
    check_geometry(scene);
    for (uint32_t i = 1; i < 40; i++)
        assert_true(scene->boxes[i].rect.x < scene->boxes[i + 1].rect.x);
}

static void test_chain_of_records_is_aligned_and_enters_headers(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    for (int i = 0; i < 5; i++)
        add_diagram_record(diagram, i < 4 ? format_text("Node | value=1000 | next=@%d", i + 1)
                                          : "Node | value=1000 | next=End");
    struct hv_scene *scene =
        make_next_scene(nullptr, diagram, (struct hv_style){.direction = HV_LEFT_TO_RIGHT});
    for (uint32_t i = 0; i < 4; i++) {
        assert_true(scene->boxes[i + 1].rect.y == scene->boxes[0].rect.y);
        struct hv_point tip = *get_points(scene, get_primitive(scene, scene->edges[i].first + 1));
        assert_true(contains_point(hv_rect_inflate(get_cell(scene, i + 1, 0)->rect, 1), tip));
    }
    assert_same_x(
        make_next_scene(nullptr, diagram, (struct hv_style){.direction = HV_TOP_TO_BOTTOM}), 4);
}

static void test_legend_lists_only_layouts_in_use(void **)
{
    struct hv_style style = {.legend = true};
    struct hv_scene *with_rows = make_next_scene(nullptr, make_record_diagram(), style);
    struct hv_scene *without_rows = make_next_scene(nullptr, make_sample_diagram(), style);
    for (const char *const *entry = ARGS("record fields", "container entries"); *entry; entry++) {
        assert_non_null(find_text(with_rows, *entry));
        assert_null(find_text(without_rows, *entry));
    }
}

static void test_changed_box_has_halo(void **)
{
    struct hv_diagram *diagram = make_three_leaf_diagram("Node @1 @2 @3");
    g_array_index(diagram->boxes, struct hv_box, 2).changed = true;
    struct hv_scene *scene = make_scene(diagram);
    for (uint32_t i = 0; i < scene->box_count; i++)
        assert_int_equal(get_primitive(scene, scene->boxes[i].primitives.first)->fill ==
                             hv_scene_get_palette(scene)->highlight,
                         i == 2);
}

static void test_box_kinds_differ_without_colour(void **)
{
    for (enum hv_box_kind i = 0; i < HV_BOX_KIND_COUNT; i++) {
        for (enum hv_box_kind j = 0; j < i; j++) {
            const struct hv_box_style *a = hv_box_kind_get_style(i), *b = hv_box_kind_get_style(j);
            assert_true(a->line != b->line || a->doubled != b->doubled ||
                        fabs(a->radius - b->radius) > 5 || fabs(a->line_width - b->line_width) > 1);
        }
    }
}

static double get_grey_level(hv_colour colour)
{
    return 0.299 * (colour >> 16) + 0.587 * (colour >> 8 & 0xff) + 0.114 * (colour & 0xff);
}

static void test_tint_differs_from_other_fills_in_grey(void **)
{
    for (enum hv_theme theme = 0; theme <= HV_THEME_PRINT; theme++) {
        const struct hv_palette *palette = hv_theme_get_palette(theme);
        for (enum hv_box_kind kind = HV_BOX_DATA; kind < HV_BOX_KIND_COUNT; kind++)
            assert_true(fabs(get_grey_level(palette->tint) -
                             get_grey_level(palette->kinds[kind].fill)) > 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_random_diagrams_have_valid_geometry),
        TEST(test_dense_graph_with_gutter_has_valid_geometry),
        TEST(test_box_wider_than_16_bits_is_laid_out),
        TEST(test_list_is_straight),
        TEST(test_horizontal_backward_edges_are_level),
        TEST(test_list_elements_stay_next_to_their_cells),
        TEST(test_wrapping_keeps_parenthesized_operand_on_one_line),
        TEST(test_cycle_and_doubly_linked_ring_are_straight),
        TEST(test_tall_rings_are_straight_across_bands),
        TEST(test_parallel_lists_keep_their_order_across_bands),
        TEST(test_only_very_wide_picture_is_horizontal),
        TEST(test_tree_children_are_in_cell_order),
        TEST(test_random_trees_keep_sibling_order),
        TEST(test_edges_to_one_box_are_bundled),
        TEST(test_boxes_keep_order_of_previous_frame),
        TEST(test_random_frame_sequence_has_valid_geometry),
        TEST(test_unchanged_frame_keeps_positions),
        TEST(test_record_has_aligned_labels_and_values),
        TEST(test_record_of_40_pointers_has_targets_in_field_order),
        TEST(test_chain_of_records_is_aligned_and_enters_headers),
        TEST(test_legend_lists_only_layouts_in_use),
        TEST(test_changed_box_has_halo),
        TEST(test_box_kinds_differ_without_colour),
        TEST(test_tint_differs_from_other_fills_in_grey),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
