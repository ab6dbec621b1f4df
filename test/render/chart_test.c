/* Charts of timelines, and their page in a browser. */
#include "render/timeline/stack.h"
#include "test/support/browser.h"

#include <math.h>

#define EVENTLOG "test/data/timelines/pipeline-966-hi.eventlog"
#define KEYS "$$('.band').map(band => band.dataset.key).join()"
#define PEAK "$('#peak')?.textContent"
#define HOSTILE_KEY "</script><!--<b>\"&"

/* Over 10 s, `cache` has 5 MB and a spike of 9 MB at 2 s, and `leak` rises to 3 MB. */
static struct hv_timeline *make_timeline(void)
{
    struct hv_timeline *timeline =
        add_cleanup((GDestroyNotify)hv_timeline_free, hv_timeline_new("app"));
    for (int i = 0; i <= 10; i++) {
        hv_timeline_add_bytes(timeline, "cache", i == 2 ? 9000000 : 5000000);
        hv_timeline_add_bytes(timeline, "leak", 300000 * (uint64_t)i);
        hv_timeline_add_bytes(timeline, HOSTILE_KEY, 1000);
        hv_timeline_end_sample(timeline, i, 10000000);
    }
    hv_timeline_add_marker(timeline, 4, "<i>phase");
    return timeline;
}

static const char *save_chart(const struct hv_timeline *timeline, struct hv_chart_options options)
{
    const char *path = get_temp_path(options.format == HV_FORMAT_HTML ? "chart.html" : "chart");
    FILE *out = fopen(path, "we");
    assert_ok(hv_chart_write(timeline, &options, out));
    fclose(out);
    return path;
}

static void test_each_format_is_deterministic(void **)
{
    const char *const cases[][3] = {{"svg", "<?xml", "light"},
                                    {"png", "\x89PNG", "dark"},
                                    {"pdf", "%PDF", "print"},
                                    {"html", "<!DOCTYPE", "dark"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *path = get_temp_path(format_text("a.%s", cases[i][0]));
        const char *contents[2];
        size_t sizes[2];
        for (int run = 0; run < 2; run++) {
            get_output(heapvis("timeline", EVENTLOG, "--theme", cases[i][2], "-o", path));
            contents[run] = read_file(path, &sizes[run]);
        }
        assert_true(g_str_has_prefix(contents[0], cases[i][1]));
        assert_int_equal(sizes[0], sizes[1]);
        assert_memory_equal(contents[0], contents[1], sizes[0]);
    }
}

static void test_svg_description_lists_bands_and_gauges(void **)
{
    const char *svg =
        read_file(save_chart(make_timeline(),
                             HV_OPTIONS(hv_chart_options, .format = HV_FORMAT_SVG, .max_bands = 1)),
                  nullptr);
    assert_contains(svg, "Peak of 9.6 MB at 2.00 s, in 11 samples\ncache: 9.0 MB\n"
                         "2 other bands: 3.0 MB\nresident set: 10.0 MB");
}

static void test_stack_is_proportional_and_labels_are_inside_bands(void **)
{
    struct hv_chart chart = {make_timeline(), .end_time = 10};
    struct hv_plot plot = {
        100, 1100, 0, 1000, hv_axis_make_for_times(10, 10), hv_axis_make_for_sizes(9.6e6, 10)};
    HV_AUTO(hv_band_selection) selection =
        hv_band_selection_new(chart.timeline, HV_BANDS_BY_PEAK, 12);
    HV_AUTO(hv_stack) stack = hv_stack_new(&chart, &plot, selection);
    assert_int_equal(lround(stack->xs[2]), 300);
    assert_int_equal(lround(hv_stack_get_edge(stack, 1)[2]), 100);
    assert_int_equal(lround(hv_stack_get_edge(stack, 2)[10]), 200);

    /* `leak` is 30 pixels thicker every 100, so its best box ends at the right edge. */
    g_autoptr(GArray) excluded_xs = g_array_new(false, false, sizeof(double));
    struct hv_label_box box = hv_stack_find_label_box(stack, 1, 100, 14, excluded_xs);
    assert_int_equal(lround(box.left), 1000);
    assert_int_equal(lround(box.height), 270);
    g_array_append_vals(excluded_xs, &(double){1050}, 1);
    assert_in_range(hv_stack_find_label_box(stack, 1, 100, 14, excluded_xs).left, 900, 950);
    assert_int_equal(hv_stack_find_label_box(stack, 2, 100, 14, excluded_xs).height, 0);
}

static void test_axes_have_round_ticks_in_one_unit(void **)
{
    const struct {
        struct hv_axis axis;
        const char *last_tick;
    } cases[] = {
        {hv_axis_make_for_sizes(53.4e6, 8), "60 MB"},
        {hv_axis_make_for_sizes(1.3e9, 8), "1.4 GB"},
        {hv_axis_make_for_sizes(0, 8), "8 B"},
        {hv_axis_make_for_times(0.165, 10), "160 ms"},
        {hv_axis_make_for_times(2.62, 10), "2.5 s"},
        {hv_axis_make_for_times(7 * 86400, 10), "160 h"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *tick =
            hv_axis_format_tick(&cases[i].axis, hv_axis_get_tick_count(&cases[i].axis) - 1);
        assert_string_equal(tick, cases[i].last_tick);
    }
}

static void test_invalid_options_and_empty_timeline_fail(void **)
{
    assert_run_fails(heapvis("timeline", EVENTLOG, "-o", get_temp_path("a.gif")), 2,
                     "'gif' is no format");
    assert_run_fails(heapvis("timeline", EVENTLOG, "--format", "svg", "--width", "10"), 2,
                     "--width");
    assert_run_fails(
        heapvis("timeline", write_temp_file("a.hp", "JOB \"a\"\n", -1), "--format", "svg"), 3,
        "nothing to draw");
}

static void open_page(const struct hv_timeline *timeline, const char *fragment)
{
    browser_open(format_text(
        "file://%s%s", save_chart(timeline, HV_OPTIONS(hv_chart_options, .format = HV_FORMAT_HTML)),
        fragment));
}

static void test_page_shows_names_as_text_and_sizes_on_hover(void **)
{
    open_page(make_timeline(), "");
    browser_wait_for_value(KEYS, "cache,leak," HOSTILE_KEY);
    assert_string_equal(browser_evaluate("$('.marker-label').textContent"), "<i>phase");
    browser_hover(".band[data-key=cache]");
    browser_wait_for_value("$('#tooltip').textContent",
                           "5 s: 6.5 MB in all bands\ncache: 5.0 MB (76.9%)\n"
                           "resident set: 10.0 MB\nafter marker: <i>phase");
    browser_save_screenshot("timeline");
}

static void test_drag_zooms_in_and_back_zooms_out(void **)
{
    open_page(make_timeline(), "");
    browser_wait_for_value(PEAK, "peak 9.6 MB");
    browser_drag(".band[data-key=cache]", atoi(browser_evaluate("$('#plot').clientWidth / 4")), 0);
    browser_wait_for_value(PEAK, "peak 7.1 MB");
    assert_contains(browser_evaluate("location.hash"), "&to=7.");
    browser_evaluate("history.back()");
    browser_wait_for_value(PEAK, "peak 9.6 MB");
}

static void test_controls_update_view_and_address(void **)
{
    open_page(make_timeline(), "");
    browser_wait_for_value(PEAK, "peak 9.6 MB");
    browser_click("#sort-growth button");
    browser_wait_for_value(KEYS, "leak," HOSTILE_KEY ",cache");
    browser_click("#gauges");
    browser_wait_for_value("$$('#plot .gauge').length", "0");
    browser_click("tr[data-key=leak] button");
    browser_wait_for_value(KEYS, "leak");
    assert_string_equal(browser_evaluate(PEAK), "peak 3.0 MB");
    assert_string_equal(browser_evaluate("location.hash"), "#sort=growth&lines=off&band=leak");
    browser_press("Escape");
    browser_press("/");
    browser_type("CAC");
    browser_wait_for_value(KEYS, "cache");
    assert_string_equal(browser_evaluate("$('#matched').textContent"), "1 band");
}

static void test_address_restores_view(void **)
{
    open_page(make_timeline(), "#from=3&to=6&band=leak");
    browser_wait_for_value(PEAK, "peak 1.8 MB");
    browser_click(".band");
    browser_wait_for_value(PEAK, "peak 6.8 MB");
}

static void test_single_sample_is_visible(void **)
{
    HV_AUTO(hv_timeline) timeline = hv_timeline_new(nullptr);
    hv_timeline_add_bytes(timeline, "only", 4000);
    hv_timeline_end_sample(timeline, 0, 0);
    save_chart(timeline, HV_OPTIONS(hv_chart_options, .format = HV_FORMAT_PNG));
    open_page(timeline, "");
    browser_wait_for_value(PEAK, "peak 4.0 kB");
    assert_string_equal(browser_evaluate("$('.band').getBBox().width > 10"), "true");
}

static void test_page_of_large_timeline_is_small_and_has_exact_peak(void **)
{
    HV_AUTO(hv_timeline) timeline = hv_timeline_new(nullptr);
    for (uint32_t band = 0; band < 400; band++)
        hv_timeline_add_bytes(timeline, format_text("%0300u", band), 0);
    for (int i = 0; i < 2000; i++) {
        for (uint32_t band = 0; band < 400; band++)
            hv_timeline_add_band_bytes(timeline, band, i == 777 ? 2000000000 : 1000000000);
        hv_timeline_end_sample(timeline, i, 12345678901);
        hv_timeline_add_marker(timeline, i, format_text("%0300d", i));
    }
    open_page(timeline, "");
    browser_wait_for_value(PEAK, "peak 800.0 GB");
    assert_string_equal(browser_evaluate("$$('.band').at(-1).dataset.key"), "388 other bands");
    size_t size;
    read_file(get_temp_path("chart.html"), &size);
    assert_true(size < 2000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_each_format_is_deterministic),
        TEST(test_svg_description_lists_bands_and_gauges),
        TEST(test_stack_is_proportional_and_labels_are_inside_bands),
        TEST(test_axes_have_round_ticks_in_one_unit),
        TEST(test_invalid_options_and_empty_timeline_fail),
        TEST(test_page_shows_names_as_text_and_sizes_on_hover),
        TEST(test_drag_zooms_in_and_back_zooms_out),
        TEST(test_controls_update_view_and_address),
        TEST(test_address_restores_view),
        TEST(test_single_sample_is_visible),
        TEST(test_page_of_large_timeline_is_small_and_has_exact_peak),
    };
    return cmocka_run_group_tests(tests, nullptr, browser_quit);
}
