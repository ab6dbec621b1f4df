/* Tests the page in headless Chromium. Screenshots go to the directory $SCREENSHOTS, if set. */
#include "test/support/browser.h"
#include "test/support/ghci.h"

#include <signal.h>

#define VISIBLE_NODE_COUNT "$$('.node:not(.hidden)').length"
#define FRAME_COUNT "(await (await fetch('state')).json()).count"
#define NODE_SELECTOR(name) ".node[data-name=" name "]"
#define TEXT_CONTENT(id) "$('#" id "').textContent"
/* The document that a saved page exports as SVG. The Blob is intercepted and the download canceled.
 */
#define EXPORTED_SVG                                                              \
    "new DOMParser().parseFromString(await new Promise(resolve => {"              \
    "  URL.createObjectURL = blob => (resolve(blob.text()), '#');"                \
    "  addEventListener('click', event => event.preventDefault(), {once: true});" \
    "  $('[download=\"heap.svg\"]').click();"                                     \
    "}), 'image/svg+xml')"

#define open_saved_page(...)                                                     \
    do {                                                                         \
        ghci_require();                                                          \
        get_output(heapvis("eval", "-o", get_temp_path("x.html"), __VA_ARGS__)); \
        browser_open(format_text("file://%s", get_temp_path("x.html")));         \
    } while (0)

static void assert_expression(const char *expression, const char *expected)
{
    assert_string_equal(browser_evaluate(expression), expected);
}

static void test_saved_page_navigates_frames(void **)
{
    open_saved_page("--steps", "-e", "let xs = map not [True,False,True]", "-e", "length xs", "-e",
                    "xs !! 1", "xs");
    assert_expression(TEXT_CONTENT("frame-number"), "1 / 3");
    assert_expression(VISIBLE_NODE_COUNT, "2");
    browser_click("#forward");
    assert_expression(TEXT_CONTENT("step"), "length xs");
    assert_expression("$$('.thunk').map(t => t.dataset.name)", "t1,t2,t3");
    browser_press("ArrowRight");
    assert_expression("$$('.thunk').map(t => t.dataset.name)", "t1,t3");
    assert_expression("$('#forward').disabled", "true");
    browser_save_screenshot("steps");
    browser_press("t");
    assert_matches(browser_evaluate(TEXT_CONTENT("text-view")),
                   "^xs = \\[t1[({].*[)}],True,t3[({].*[)}]\\]\n$");
    assert_expression("performance.getEntriesByType('resource').length", "0");
}

static void test_graph_supports_hover_collapse_pan_zoom_and_search(void **)
{
    open_saved_page("--theme", "dark", "-l", "test/programs/Loaded.hs", "-e",
                    "let s = Just \"shared\"", "-e", "s", "([s, s], Left add3)");
    browser_hover(".shared");
    assert_expression("$$('.edge.highlighted').length", "2");
    assert_matches(browser_evaluate(TEXT_CONTENT("tooltip")), "^b0 · shared · \\d+ bytes");
    browser_save_screenshot("hover");

    const char *initial_node_count = browser_evaluate(VISIBLE_NODE_COUNT);
    browser_click(".node:nth-of-type(2)");
    assert_expression(VISIBLE_NODE_COUNT, "2");
    browser_click("#restore");
    assert_expression(VISIBLE_NODE_COUNT, initial_node_count);

    const char *rect_expression =
        "(r => [r.x, r.y, r.width].map(Math.round))($('.shared').getBoundingClientRect())";
    const char *initial_rect = browser_evaluate(rect_expression);
    browser_drag(".node:nth-of-type(2)", 100, 50);
    assert_expression(format_text("%s.map((n, i) => n - [%s][i])", rect_expression, initial_rect),
                      "100,50,0");
    /* The drag must not have triggered a click, which would collapse the node. */
    assert_expression(VISIBLE_NODE_COUNT, initial_node_count);
    browser_scroll(".shared", -300);
    browser_wait_for_value(format_text("%s[2] > 1.5 * [%s][2]", rect_expression, initial_rect),
                           "true");
    browser_click("#fit");
    assert_expression(rect_expression, initial_rect);

    browser_click(".node:nth-of-type(2)");
    browser_press("/");
    browser_type("SHARED");
    assert_expression(TEXT_CONTENT("match-count"), "1 match");
    assert_expression("$('.shared').matches('.hidden')", "true");
    browser_press("Enter");
    assert_expression(VISIBLE_NODE_COUNT, initial_node_count);
    assert_expression("$('.shared').matches('.match')", "true");
    browser_save_screenshot("search");
    assert_expression(EXPORTED_SVG ".querySelectorAll('text').length == $$('svg text').length",
                      "true");
}

static void test_heap_text_is_not_parsed_as_html(void **)
{
    const char *literal = "\"</script><img src=x onerror=f()>\"";
    open_saved_page("--steps", "-e", format_text("let s = %s {- <!-- <b> -}", literal), "-e",
                    "s {- <b> -}", "s {- <b> -}");
    browser_press("End");
    browser_hover(".node:nth-of-type(2)");
    assert_contains(browser_evaluate(TEXT_CONTENT("scene")), literal);
    browser_press("t");
    assert_contains(browser_evaluate(TEXT_CONTENT("text-view")), literal);
    assert_expression("$$('img, b').length", "0");
}

static void test_consecutive_spaces_are_preserved(void **)
{
    open_saved_page("--steps", "-e", "let s = \"a     b\"", "-e", "s  ++  s", "s");
    browser_press("End");
    browser_hover(".node:nth-of-type(2)");
    browser_save_screenshot("spaces");
    /* getNumberOfChars() and innerText omit collapsed spaces, and textContent does not. */
    assert_expression("$$('text').filter(text => text.textContent.includes('a     b'))"
                      ".map(text => text.textContent.length - text.getNumberOfChars())",
                      "0");
    assert_expression("[..." EXPORTED_SVG ".querySelectorAll('text')]"
                      ".every(text => text.getAttribute('xml:space') == 'preserve')",
                      "true");
    assert_expression("$('#step').innerText", "s  ++  s");
    assert_expression("getComputedStyle($('#tooltip div')).whiteSpaceCollapse", "preserve");
    browser_press("t");
    assert_contains(browser_evaluate("$('#text-view').innerText"), "\"a     b\"");
}

static void test_click_forces_thunk_and_page_tracks_ghci(void **)
{
    struct target *ghci = ghci_start();
    browser_open(ghci_open_page(ghci));
    browser_wait_for_value(TEXT_CONTENT("placeholder"), "Type :view and an expression in GHCi.");
    ghci_evaluate(ghci, "let xs = map not [True,False,True]\n:view xs\nSystem.Mem.performMajorGC");
    browser_click(NODE_SELECTOR("t0"));
    browser_wait_for_value(TEXT_CONTENT("step"), ":eval t0");
    assert_ghci_output(ghci, ":sprint xs", "xs = _ : _");
    browser_click(NODE_SELECTOR("t1"));
    browser_wait_for_value(TEXT_CONTENT("step"), ":eval t1");
    assert_ghci_output(ghci, ":sprint xs", "xs = False : _");
    browser_hover(NODE_SELECTOR("t2"));
    assert_contains(browser_evaluate(TEXT_CONTENT("tooltip")), "Click to evaluate");
    browser_save_screenshot("ghci");

    ghci_evaluate(ghci, "length xs\n:switch");
    browser_wait_for_value("$$('#text-view:not([hidden]) button').map(b => b.textContent)",
                           "t3,t4");
    browser_click("#text-view [data-name=t4]");
    browser_wait_for_value("$$('#text-view button').length", "1");
    assert_ghci_output(ghci, ":sprint xs", "xs = [False,_,False]");
    browser_save_screenshot("text");

    browser_click("#back");
    browser_wait_for_value(TEXT_CONTENT("hint"), "This is not the latest frame.");
    assert_expression("$$('#text-view button').length", "0");
    target_finish(ghci);
    browser_wait_for_value(TEXT_CONTENT("message") ".includes('GHCi has ended')", "true");
}

static void test_ghci_survives_throwing_and_nonterminating_thunks(void **)
{
    struct target *ghci = ghci_start("test/programs/Loaded.hs");
    ghci_evaluate(ghci, ":view (errorWithoutStackTrace \"boom\" :: (), spin 0)");
    browser_open(ghci_open_page(ghci));
    browser_click(NODE_SELECTOR("t0"));
    browser_wait_for_value(TEXT_CONTENT("message"), "t0 threw an exception: boom");
    browser_click(NODE_SELECTOR("t1"));
    browser_wait_for_value(TEXT_CONTENT("message"), "Evaluating t1…");
    assert_ghci_output(ghci, "size bigger", "2");
    browser_click("#stop");
    browser_wait_for_value(TEXT_CONTENT("message"), "t1 was interrupted");
    assert_ghci_output(ghci, "total", "3");
}

#define IS_IN_VIEWPORT(selector)                                                                   \
    "(box => box.right <= innerWidth && box.bottom <= innerHeight && box.left >= 0 && box.top >= " \
    "0)($('" selector "').getBoundingClientRect())"

static double get_cpu_seconds(int pid)
{
    clockid_t clock;
    struct timespec time;
    assert_int_equal(clock_getcpuclockid(pid, &clock), 0);
    assert_int_equal(clock_gettime(clock, &time), 0);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void test_page_follows_forced_thunk_and_ends_uninterruptible_ghci(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, ":setNodes 200\nlet xs = iterate not True\nlength (take 60 xs)\n:view xs");
    browser_open(ghci_open_page(ghci));
    const char *tail =
        browser_evaluate("(await (await fetch('state')).json()).frame.thunks.at(-1)");
    const char *tail_selector = format_text(NODE_SELECTOR("%s"), tail);
    browser_wait_for_value(format_text(IS_IN_VIEWPORT("%s"), tail_selector), "false");
    ghci_evaluate(ghci, format_text(":eval %s", tail));
    browser_wait_for_value(TEXT_CONTENT("step"), format_text(":eval %s", tail));
    browser_wait_for_value(IS_IN_VIEWPORT(".node:not(:has(~ .node))"), "true");

    ghci_evaluate(ghci, ":clear\n:view length (repeat ())");
    browser_wait_for_value(TEXT_CONTENT("step"), ":view length (repeat ())");
    double idle_cpu_seconds = get_cpu_seconds(ghci->id);
    browser_click(NODE_SELECTOR("t0"));
    browser_wait_for_value(TEXT_CONTENT("message"), "Evaluating t0…");
    assert_expression("$('#terminate').hidden", "true");
    WAIT_UNTIL(get_cpu_seconds(ghci->id) > idle_cpu_seconds + 0.3); /* It has entered the loop. */
    browser_click("#stop");
    browser_wait_for_value(TEXT_CONTENT("message") ".startsWith('Stop cannot interrupt t0')",
                           "true");
    browser_save_screenshot("uninterruptible");
    browser_click("#terminate");
    browser_wait_for_value(TEXT_CONTENT("message"),
                           "GHCi has ended, so this page no longer updates.");
    assert_int_equal(target_finish(ghci), 128 + SIGKILL);
}

static void test_exception_is_cleared_when_another_value_is_viewed(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, ":view Just (errorWithoutStackTrace \"boom\" :: ())");
    browser_open(ghci_open_page(ghci));
    browser_click(NODE_SELECTOR("t0"));
    browser_wait_for_value(TEXT_CONTENT("message"), "t0 threw an exception: boom");
    ghci_evaluate(ghci, ":clear\n:view Left 'x'");
    browser_wait_for_value(TEXT_CONTENT("scene") ".includes('Left')", "true");
    assert_expression(TEXT_CONTENT("message"), "");
}

static void test_elided_node_expands_and_node_collapses(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "let xs = [1..500] :: [Int]\nsum xs\n:view xs");
    browser_open(ghci_open_page(ghci));
    browser_wait_for_value("$$('.elided').length", "1");
    const char *initial_node_count = browser_evaluate(VISIBLE_NODE_COUNT);
    browser_press("f");
    browser_save_screenshot("elided");
    browser_click(".elided");
    browser_wait_for_value(format_text(VISIBLE_NODE_COUNT " > %s", initial_node_count), "true");
    browser_click(".node:nth-of-type(2)");
    browser_wait_for_value(VISIBLE_NODE_COUNT, "2");
    ghci_evaluate(ghci, ":restore");
    browser_wait_for_value(VISIBLE_NODE_COUNT, initial_node_count);

    /* With nothing to restore, no frame is added. */
    const char *frame_count = browser_evaluate(FRAME_COUNT);
    browser_evaluate("fetch('act', {method: 'POST', body: '{\"action\": \"restore\"}'})");
    assert_expression(FRAME_COUNT, frame_count);
}

static void test_search_and_earlier_frame_expand_collapsed_boxes(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "let x = Just (Left (Just \"a needle in a haystack\"))"
                        " :: Maybe (Either (Maybe String) ())\nx\n:view x");
    browser_open(ghci_open_page(ghci));
    browser_wait_for_value(VISIBLE_NODE_COUNT, "5");
    browser_click(".node:nth-of-type(4)");
    browser_wait_for_value(VISIBLE_NODE_COUNT, "4");
    browser_click(".node:nth-of-type(2)");
    browser_wait_for_value(VISIBLE_NODE_COUNT, "2");
    browser_reload();
    browser_wait_for_value(VISIBLE_NODE_COUNT, "2");
    browser_press("/");
    browser_type("needle");
    assert_expression(TEXT_CONTENT("match-count"), "1 match");
    browser_press("Enter");
    browser_wait_for_value("$$('.match').map(box => box.textContent.includes('needle'))", "true");
    assert_expression(TEXT_CONTENT("frame-number"), "5 / 5");
    browser_save_screenshot("revealed");

    browser_press("Escape");
    browser_press("Home");
    browser_wait_for_value(TEXT_CONTENT("frame-number"), "1 / 5");
    browser_press("ArrowRight");
    browser_wait_for_value(TEXT_CONTENT("frame-number"), "2 / 5");
    browser_click("#fit");
    browser_click(".node:nth-of-type(4)");
    browser_wait_for_value(TEXT_CONTENT("frame-number"), "6 / 6");
    assert_expression(VISIBLE_NODE_COUNT, "5");
}

static void test_page_reconnects_after_failed_requests(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "let xs = map not [True,False,True]\n:view xs");
    browser_open(ghci_open_page(ghci));
    browser_wait_for_value("$$('.thunk').length", "1");

    browser_set_offline(true);
    browser_wait_for_value(TEXT_CONTENT("message"), "No connection to GHCi. Reconnecting…");
    browser_save_screenshot("disconnected");
    ghci_evaluate(ghci, ":eval t0");
    browser_set_offline(false);
    browser_wait_for_value(TEXT_CONTENT("step"), ":eval t0");
    assert_expression(TEXT_CONTENT("message"), "");

    browser_evaluate("window.stop()"); /* Aborts only the pending state request. */
    browser_click(NODE_SELECTOR("t1"));
    browser_wait_for_value(TEXT_CONTENT("step"), ":eval t1");
    assert_expression(TEXT_CONTENT("message"), "");
}

static void test_second_tab_tracks_ghci(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "let xs = map not [True,False,True]\n:view xs");
    const char *url = ghci_open_page(ghci);
    browser_open(url);
    browser_switch_tab();
    browser_open(url);
    browser_click(NODE_SELECTOR("t0"));
    browser_wait_for_value(TEXT_CONTENT("step"), ":eval t0");
    browser_switch_tab();
    browser_wait_for_value(TEXT_CONTENT("step"), ":eval t0");

    ghci_evaluate(ghci, "print xs\n:update");
    browser_wait_for_value("$$('.thunk').length", "0");
    browser_switch_tab();
    browser_wait_for_value("$$('.thunk').length", "0");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_saved_page_navigates_frames),
        TEST(test_graph_supports_hover_collapse_pan_zoom_and_search),
        TEST(test_heap_text_is_not_parsed_as_html),
        TEST(test_consecutive_spaces_are_preserved),
        TEST(test_click_forces_thunk_and_page_tracks_ghci),
        TEST(test_ghci_survives_throwing_and_nonterminating_thunks),
        TEST(test_page_follows_forced_thunk_and_ends_uninterruptible_ghci),
        TEST(test_exception_is_cleared_when_another_value_is_viewed),
        TEST(test_elided_node_expands_and_node_collapses),
        TEST(test_search_and_earlier_frame_expand_collapsed_boxes),
        TEST(test_page_reconnects_after_failed_requests),
        TEST(test_second_tab_tracks_ghci),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, browser_quit);
}
