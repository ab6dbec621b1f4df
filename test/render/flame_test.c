/* Flame graphs in each format, and their page in a browser. */
#include "test/support/browser.h"

#include "base/limits.h"

#include <cairo.h>
#include <stdlib.h>

static const char STACKS[] = "main;parse;lex 25\nmain;eval;lex 10\nmain;eval 5\nmain;log 10\n";
static const char CHANGED_STACKS[] = "main;parse;lex 10\nmain;eval;lex 80\nmain;new 10\n";

static const char *write_flame_graph(const char *stacks, const char *name)
{
    get_output(
        heapvis("flame", write_temp_file("in.folded", stacks, -1), "-o", get_temp_path(name)));
    return get_temp_path(name);
}

static void test_each_format_is_deterministic(void **)
{
    static const char *const formats[][2] = {{"a.svg", "<?xml"},      {"a.png", "\x89PNG"},
                                             {"a.pdf", "%PDF"},       {"a.ps", "%!PS"},
                                             {"a.html", "<!DOCTYPE"}, {"a.json", "{\"$schema"}};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        size_t size, second_size;
        const char *first = read_file(write_flame_graph(STACKS, formats[i][0]), &size);
        const char *second = read_file(write_flame_graph(STACKS, formats[i][0]), &second_size);
        assert_true(g_str_has_prefix(first, formats[i][1]));
        assert_int_equal(size, second_size);
        assert_memory_equal(first, second, size);
    }
}

/* Returns the widths of the bars on scan line `y`. The top left pixel has the background colour. */
static const char *measure_bar_widths(cairo_surface_t *image, int y)
{
    const uint32_t *corner = (const void *)cairo_image_surface_get_data(image);
    const uint32_t *line = corner + y * cairo_image_surface_get_stride(image) / 4;
    const char *widths = "";
    for (int x = 0, width = 0; x < cairo_image_surface_get_width(image); x++) {
        if (line[x] == *corner && width)
            widths = format_text("%s%d ", widths, width + 1);
        width = line[x] == *corner ? 0 : width + 1;
    }
    return widths;
}

/* The picture is 1,000 pixels wide without its margins. The scan lines contain no text. */
static void test_bar_widths_are_proportional_to_counts(void **)
{
    get_output(heapvis("flame", write_temp_file("in.folded", STACKS, -1), "--width", "1032", "-o",
                       get_temp_path("a.png")));
    cairo_surface_t *image =
        add_cleanup((GDestroyNotify)cairo_surface_destroy,
                    cairo_image_surface_create_from_png(get_temp_path("a.png")));
    assert_string_equal(measure_bar_widths(image, 60), "500 200 ");
    assert_string_equal(measure_bar_widths(image, 78), "500 300 200 ");
    assert_string_equal(measure_bar_widths(image, 96), "1000 ");
}

static void test_svg_description_lists_frames(void **)
{
    assert_contains(read_file(write_flame_graph(STACKS, "a.svg"), nullptr),
                    "<desc>50 samples\nmain 100.00%\n parse 50.00%\n  lex 50.00%\n eval 30.00%\n"
                    "  lex 20.00%\n log 20.00%</desc>");
    assert_contains(read_file(write_flame_graph("<&>;]]> 1\n", "a.svg"), nullptr),
                    "&lt;&amp;&gt; 100.00%");
}

static void test_rows_past_limit_are_omitted(void **)
{
    const char *stack = "f0";
    for (unsigned i = 1; i <= HV_MAX_FLAME_ROWS; i++)
        stack = format_text("%s;f%u", stack, i);
    const char *svg = read_file(write_flame_graph(format_text("%s 1\n", stack), "a.svg"), nullptr);
    assert_contains(svg, format_text(" f%u ", HV_MAX_FLAME_ROWS - 1));
    assert_not_contains(svg, format_text(" f%u ", HV_MAX_FLAME_ROWS));
}

static void test_differential_graph_compares_counts_or_shares(void **)
{
    const char *before = write_temp_file("before", STACKS, -1),
               *after = write_temp_file("after", CHANGED_STACKS, -1);
    const char *svg = get_output(heapvis("flame", before, after));
    assert_contains(svg, "50 samples → 100 samples; stacks that are gone had 10\n");
    assert_contains(svg, "\n eval 15 → 80\n  lex 10 → 80\n new 0 → 10\n");
    svg = get_output(heapvis("flame", "--shares", before, after));
    assert_contains(svg, "50 samples → 100 samples; stacks that are gone had 20.00%\n");
    assert_contains(svg, "\n eval 30.00% → 80.00%\n  lex 20.00% → 80.00%\n new 0.00% → 10.00%\n");
}

struct cost_centre {
    const char *label, *span; /* The label's indentation is its depth below MAIN. */
    unsigned ticks;
};

/* Writes a -P report with 1,000 bytes for each tick. `rows` ends with a zeroed element. */
static const char *write_report(const char *name, const char *tick_interval,
                                const struct cost_centre *rows)
{
    const char *tree = "MAIN MAIN <built-in> 1 0 0.0 0.0 0.0 0.0 0 0\n";
    unsigned total = 0;
    for (; rows->label; total += rows++->ticks)
        tree = format_text("%s %s Main My App.hs:%s 2 1 0.0 0.0 0.0 0.0 %u %u\n", tree, rows->label,
                           rows->span, rows->ticks, 1000 * rows->ticks);
    return write_temp_file(
        name,
        format_text("Time and Allocation Profiling Report\n"
                    "total time = 1.00 secs (%u ticks @ %s)\ntotal alloc = %u bytes\n"
                    "COST CENTRE MODULE SRC no. entries %%time ticks bytes\n%s",
                    total, tick_interval, 1000 * total, tree),
        -1);
}

#define ROWS(...) ((const struct cost_centre[]){__VA_ARGS__, {}})

static void test_reports_are_compared_in_seconds_or_bytes(void **)
{
    const char *before = write_report("before", "20 ms", ROWS({"f", "1:1-9", 50}));
    const char *after = write_report("after", "500 us, 1 processor", ROWS({"f", "1:1-9", 101}));
    assert_contains(get_output(heapvis("flame", before, after)), "\n f 1.000 s → 0.050500 s<");
    assert_contains(get_output(heapvis("flame", "-a", before, after)), "\n f 50.0 kB → 101.0 kB<");
    assert_contains(get_output(heapvis("flame", "test/data/profiles/plain-902-pa.prof",
                                       "test/data/profiles/plain-966-pj.prof")),
                    "<desc>0.092 s → 0.165 s");
}

static void test_frames_match_after_their_lines_move(void **)
{
    const char *before = write_report(
        "before", "1 ms",
        ROWS({"f", "(3,1)-(6,9)", 1}, {" f.x", "4:5-9", 2}, {" f.x", "5:5-9", 3}, {"g", "9:1", 4}));
    const char *after = write_report("after", "1 ms",
                                     ROWS({"f", "(4,1)-(7,9)", 10}, {" f.x", "5:5-9", 20},
                                          {" f.x", "6:5-9", 30}, {"g", "(10,1)-(11,2)", 40}));
    assert_contains(get_output(heapvis("flame", "-S", before, after)),
                    "<desc>0.010 s → 0.100 s\nMAIN 0.010 s → 0.100 s\n"
                    " f [My App.hs:(4,1)-(7,9)] 0.006 s → 0.060 s\n"
                    "  f.x [My App.hs:6:5-9] 0.003 s → 0.030 s\n"
                    "  f.x [My App.hs:5:5-9] 0.002 s → 0.020 s\n"
                    " g [My App.hs:(10,1)-(11,2)] 0.004 s → 0.040 s<");
}

static void test_frames_inside_unchanged_binding_are_not_matched(void **)
{
    const char *before =
        write_report("before", "1 ms", ROWS({"f", "(3,1)-(6,9)", 1}, {" f.x", "4:5-9", 2}));
    const char *after =
        write_report("after", "1 ms", ROWS({"f", "(3,1)-(6,9)", 1}, {" f.x", "5:5-9", 3}));
    const char *svg = get_output(heapvis("flame", "-S", before, after));
    assert_contains(svg, "stacks that are gone had 0.002 s\n");
    assert_contains(svg, "f.x [My App.hs:5:5-9] 0.000 s → 0.003 s<");
}

static void test_profile_is_not_compared_with_heap(void **)
{
    const char *heap = "test/data/snapshots/whole.hvs";
    const char *report = "test/data/profiles/plain-902-pa.prof";
    assert_run_fails(heapvis("flame", report, heap), 2,
                     "plain-902-pa.prof, a time profile, with whole.hvs, a heap");
    assert_run_fails(heapvis("flame", "-a", heap, report, "--format", "speedscope"), 2,
                     "whole.hvs, a heap, with plain-902-pa.prof, an allocation profile");
}

static void test_caf_comparison_ignores_ghc_numbering(void **)
{
    const char *before =
        write_temp_file("before", "CAF:main11;f 1\nCAF:main3;f 1\nA.CAF:lvl2_r1WM 2\n", -1);
    const char *after = write_temp_file("after", "CAF:main8;f 3\nA.CAF:lvl_r2aa 1\n", -1);
    assert_contains(get_output(heapvis("flame", before, after)),
                    "\nCAF:main 2 → 3\n f 2 → 3\nA.CAF:lvl 2 → 1<");
}

/* Converts the events to folded stacks: the time between two events is the open stack's self
 * time. */
static const char *fold_events(const json_t *file, size_t index)
{
    const json_t *frames = json_object_get(json_object_get(file, "shared"), "frames");
    const json_t *profile = json_array_get(json_object_get(file, "profiles"), index), *event;
    const char *paths[8] = {""}, *stacks = "";
    int64_t time = 0;
    size_t depth = 0, i;
    json_array_foreach(json_object_get(profile, "events"), i, event)
    {
        const char *name = json_string_value(
            json_object_get(json_array_get(frames, get_json_number(event, "frame")), "name"));
        if (get_json_number(event, "at") > time)
            stacks = format_text("%s%s %" PRId64 "\n", stacks, paths[depth] + 1,
                                 get_json_number(event, "at") - time);
        time = get_json_number(event, "at");
        if (*json_string_value(json_object_get(event, "type")) == 'C') {
            assert_true(g_str_has_suffix(paths[depth--], name));
        } else {
            paths[depth + 1] = format_text("%s;%s", paths[depth], name);
            depth++;
        }
    }
    assert_int_equal(depth, 0);
    assert_int_equal(time, get_json_number(profile, "endValue"));
    return stacks;
}

static void test_speedscope_events_round_trip(void **)
{
    const char *before = write_temp_file("before", CHANGED_STACKS, -1),
               *after = write_temp_file("after", STACKS, -1);
    write_temp_file("after.wakeup", "main;log 1\n", -1);
    json_t *file = parse_json_output(heapvis("flame", before, after, "--format", "speedscope"));
    assert_string_equal(fold_events(file, 0), "main;eval;lex 80\nmain;new 10\nmain;parse;lex 10\n");
    assert_string_equal(fold_events(file, 1), STACKS);
    assert_string_equal(fold_events(file, 2), "main;log 1\n");
}

static void test_heap_is_drawn_by_retained_size(void **)
{
    const char *heap = get_temp_path("heap.hvs"), *folded = get_temp_path("retained.folded");
    get_output(heapvis("snapshot", "--pid", target_start("dwarf/Shop")->pid, "-o", heap));
    get_output(heapvis("flame", heap, "-o", folded));
    assert_int_equal(
        get_json_number(parse_json_output(heapvis("tree", "--json", folded)), "total"),
        get_json_number(parse_json_output(heapvis("census", "--json", heap)), "bytes"));
    const char *svg = get_output(heapvis("flame", heap));
    assert_contains(svg, "B retained\n");
    assert_contains(svg, ".Order ");
}

static void test_invalid_input_and_options_fail(void **)
{
    const char *path = write_temp_file("in.folded", STACKS, -1);
    assert_run_fails(heapvis("flame", path, "-o", get_temp_path("a.gif")), 2, "'gif' is no format");
    assert_run_fails(heapvis("flame", path, "--width", "3"), 2, "--width takes");
    assert_run_fails(heapvis("flame", write_temp_file("zero", "main 0\n", -1)), 3,
                     "nothing to draw");
    assert_run_fails(heapvis("flame", "test/data/profiles/plain-902-pa.prof", path, path), 2,
                     "unexpected");
}

/* The page. */

#define LABELS "$$('.bar').map((bar) => bar.textContent).join()"

static void test_click_zooms_in_and_escape_zooms_out(void **)
{
    static const char all_labels[] =
        "all 100.00%,main 100.00%,parse 50.00%,lex 50.00%,eval 30.00%,lex 20.00%,log 20.00%";
    browser_open(format_text("file://%s", write_flame_graph(STACKS, "a.html")));
    browser_wait_for_value(LABELS, all_labels);
    browser_hover("[title^=eval]");
    browser_wait_for_value("$('#detail').textContent", "eval  15 samples, 30.00%; local 10.00%");
    browser_click("[title^=eval]");
    browser_wait_for_value(LABELS, "main 100.00%,all 100.00%,eval 30.00%,lex 20.00%");
    assert_string_equal(browser_evaluate("$('[title^=eval]').style.width"), "100%");
    browser_press("Escape");
    browser_wait_for_value(LABELS, all_labels);
}

static void test_search_highlights_frames_and_counts_samples_once(void **)
{
    browser_open(format_text("file://%s", write_flame_graph(STACKS, "a.html")));
    browser_press("/");
    browser_type("/lex|eval/");
    browser_wait_for_value("$('#matched').textContent", "80.00% matched");
    assert_string_equal(browser_evaluate("$$('.match').length"), "3");
}

#define ZOOMED "$('#zoomed').textContent"

static void test_link_names_frame_by_path(void **)
{
    browser_open(format_text("file://%s", write_flame_graph("a/b&c;λ %41 2\nlog 1\n", "a.html")));
    browser_click("[title^=λ]");
    browser_wait_for_value("location.hash", "#zoom=a%2Fb%26c/%CE%BB%20%2541");
    const char *path = write_flame_graph("log;λ %41 6\na/b&c;new 3\na/b&c;λ %41 1\n", "b.html");
    browser_open(format_text("file://%s%s", path, browser_evaluate("location.hash")));
    browser_wait_for_value(ZOOMED, "λ %41  1 samples, 10.00%; local 10.00%");
    browser_evaluate("location.hash = 'zoom=log/%removed'");
    browser_wait_for_value(ZOOMED, "The link's frame %removed is not in this profile.\n"
                                   "log  6 samples, 60.00%; local 0.00%");
}

static void test_back_restores_search_while_input_has_focus(void **)
{
    static const char state[] =
        "[$('#search').value, $$('.match').length, $('.zoomed').textContent,"
        " document.activeElement.id]";
    browser_open(format_text("file://%s", write_flame_graph(STACKS, "a.html")));
    browser_click("[title^=eval]");
    browser_press("/");
    browser_type("l");
    browser_type("ex");
    browser_wait_for_value(state, "lex,1,eval 30.00%,search");
    browser_evaluate("history.back()");
    browser_wait_for_value(state, ",0,eval 30.00%,search");
    browser_evaluate("history.back()");
    browser_wait_for_value(state, ",0,all 100.00%,search");
    browser_evaluate("history.go(2)");
    browser_wait_for_value(state, "lex,1,eval 30.00%,search");
}

static void test_zoomed_frame_stays_visible_in_deep_stack(void **)
{
    static const char visible_frame[] =
        "(r => document.elementFromPoint(r.x + 9, r.y + 9)?.textContent)"
        "($('.zoomed').getBoundingClientRect())";
    g_autoptr(GString) stack = g_string_new("f0");
    for (int depth = 1; depth < 300; depth++)
        g_string_append_printf(stack, ";f%d", depth);
    browser_open(
        format_text("file://%s", write_flame_graph(format_text("%s 1\n", stack->str), "a.html")));
    for (int depth = 120; depth < 300; depth += 80) {
        const char *selector = format_text("[title^='f%d ']", depth);
        browser_evaluate(format_text("$(`%s`).scrollIntoView({block: 'center'})", selector));
        browser_click(selector);
        browser_wait_for_value(visible_frame, format_text("f%d 100.00%%", depth));
    }
    browser_evaluate("history.back()");
    browser_wait_for_value(visible_frame, "f200 100.00%");
}

static void test_table_reaches_narrow_siblings(void **)
{
    g_autoptr(GString) stacks = g_string_new(nullptr);
    for (int i = 0; i < 3000; i++)
        g_string_append_printf(stacks, "main;handler%04d;leaf%d 1\n", i, i);
    browser_open(format_text("file://%s", write_flame_graph(stacks->str, "a.html")));
    browser_click(".narrow");
    browser_wait_for_value("$('#row-range').textContent", "1–100 of 3,000 children");
    browser_click("#next-page");
    browser_wait_for_value("$('#rows a').textContent", "handler0100");
    browser_save_screenshot("flame-table");
    browser_evaluate("location.hash = 'zoom=main&table=30'");
    browser_wait_for_value("[$$('#rows a').at(-1).textContent, $('#next-page').disabled]",
                           "handler2999,true");
    browser_press("/");
    browser_type("leaf2718");
    browser_wait_for_value("$('#row-range').textContent", "1–1 of 1 matching children");
    browser_click("#rows a");
    browser_wait_for_value(ZOOMED, "handler2718  1 samples, 0.03%; local 0.00%");
}

static void test_tap_shows_full_name_on_narrow_screen(void **)
{
    g_autofree char *suffix = g_strnfill(200, 'x');
    const char *name = format_text("Data.Long.%s", suffix);
    browser_open(format_text(
        "file://%s", write_flame_graph(format_text("main;%s 1\nmain 3\n", name), "a.html")));
    browser_emulate_phone();
    browser_evaluate("onclick = event => window.pointerType = event.pointerType");
    browser_tap("[title^=Data]");
    browser_wait_for_value("[window.pointerType, innerWidth]", "touch,360");
    browser_wait_for_value(ZOOMED, format_text("%s  1 samples, 25.00%%; local 25.00%%", name));
    assert_string_equal(
        browser_evaluate("(e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
                         " && e.getBoundingClientRect().right <= 360)($('#zoomed'))"),
        "true");
    browser_save_screenshot("flame-narrow");
}

static void test_page_does_not_parse_names_as_html(void **)
{
    browser_open(
        format_text("file://%s", write_flame_graph("</script><!--<b>\"x\\ 1\n", "a.html")));
    browser_wait_for_value(LABELS, "all 100.00%,</script><!--<b>\"x\\ 100.00%");
}

/* Red minus blue, from 0 to 255 each, in the background of the bar named `name`. */
static int get_redness(const char *name)
{
    return atoi(browser_evaluate(format_text("(([red, , blue]) => red - blue)"
                                             "($('[title^=%s]').style.background.match(/\\d+/g))",
                                             name)));
}

/* The share of `doubled` falls from 32% to 17%, and that of `same` from 13% to 3%. */
static void test_page_shows_both_values_and_colours_by_absolute_change(void **)
{
    const char *before = write_temp_file("before", "big 12\ndoubled 48\nless 70\nsame 20\n", -1);
    const char *after = write_temp_file("after", "big 419\ndoubled 101\nless 60\nsame 20\n", -1);
    get_output(heapvis("flame", before, after, "-o", get_temp_path("a.html")));
    browser_open(format_text("file://%s", get_temp_path("a.html")));
    browser_wait_for_value("$('[title^=doubled]')?.textContent", "doubled 48 → 101");
    assert_string_equal(browser_evaluate("$('[title^=all]').textContent"), "all 150 → 600");
    assert_true(get_redness("all") > 0);
    assert_true(get_redness("big") > get_redness("doubled"));
    assert_true(get_redness("doubled") > -get_redness("less"));
    assert_true(get_redness("less") < 0);
    assert_int_equal(get_redness("same"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_each_format_is_deterministic),
        TEST(test_bar_widths_are_proportional_to_counts),
        TEST(test_svg_description_lists_frames),
        TEST(test_rows_past_limit_are_omitted),
        TEST(test_differential_graph_compares_counts_or_shares),
        TEST(test_reports_are_compared_in_seconds_or_bytes),
        TEST(test_frames_match_after_their_lines_move),
        TEST(test_frames_inside_unchanged_binding_are_not_matched),
        TEST(test_profile_is_not_compared_with_heap),
        TEST(test_caf_comparison_ignores_ghc_numbering),
        TEST(test_speedscope_events_round_trip),
        TEST(test_heap_is_drawn_by_retained_size),
        TEST(test_invalid_input_and_options_fail),
        TEST(test_click_zooms_in_and_escape_zooms_out),
        TEST(test_search_highlights_frames_and_counts_samples_once),
        TEST(test_link_names_frame_by_path),
        TEST(test_back_restores_search_while_input_has_focus),
        TEST(test_zoomed_frame_stays_visible_in_deep_stack),
        TEST(test_table_reaches_narrow_siblings),
        TEST(test_tap_shows_full_name_on_narrow_screen),
        TEST(test_page_does_not_parse_names_as_html),
        TEST(test_page_shows_both_values_and_colours_by_absolute_change),
    };
    return cmocka_run_group_tests(tests, nullptr, browser_quit);
}
