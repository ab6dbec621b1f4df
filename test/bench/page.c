/* Times the pages in headless Chromium, from an action until its result has been painted. Prints a
 * label, a tab and the milliseconds for each.
 *
 *     bench-page serve PID | ghci GHCI-LINES | flame FILE | timeline FILE */
#include "test/support/browser.h"
#include "test/support/ghci.h"

#define NEW_FRAME "$('#scene').firstChild != window.previousScene"
/* The rows below the viewport can follow later. */
#define ROWS_SHOWN "!$('#rows.loading') && $('#view-title').textContent != 'Analysing…'"

static int64_t start_time;

static void start_timer(void)
{
    start_time = g_get_monotonic_time();
}

/* Returns a promise. A task that is posted in one frame runs once that frame has been painted. */
static const char *format_paint_promise(const char *condition)
{
    return format_text("new Promise(function poll(done) { requestAnimationFrame(() => (%s) ? "
                       "setTimeout(done) : poll(done)) })",
                       condition);
}

/* The time includes a round trip of the driver. */
static void report_when_painted(const char *label, const char *condition)
{
    browser_evaluate(format_paint_promise(condition));
    printf("%s\t%.0f\n", label,
           (double)(g_get_monotonic_time() - start_time) / G_TIME_SPAN_MILLISECOND);
}

static void record_frame(void)
{
    g_usleep(G_USEC_PER_SEC / 2); /* Until the transition has finished. */
    browser_evaluate("window.previousScene = $('#scene')?.firstChild");
}

/* The page's own clock measures from the event to the paint. */
static void measure_event(const char *label, const char *dispatch, const char *condition)
{
    record_frame();
    printf("%s\t%s\n", label,
           browser_evaluate(format_text("(async () => { const start = performance.now(); %s; await "
                                        "%s; return Math.round(performance.now() - start) })()",
                                        dispatch, format_paint_promise(condition))));
}

static void measure_click(const char *label, const char *element, const char *condition)
{
    measure_event(
        label, format_text("%s.dispatchEvent(new MouseEvent('click', {bubbles: true}))", element),
        condition);
}

/* The server starts its idle work within a second. */
static void wait_for_search_index(void)
{
    g_usleep(3 * G_USEC_PER_SEC / 2);
    browser_wait_for_value("$('#indexing').hidden", "true");
}

static void measure_filter(const char *filter)
{
    measure_event(format_text("The filter '%s'", filter),
                  format_text("$('#filter').value = '%s'; $('#filter').oninput()", filter),
                  ROWS_SHOWN);
}

static void measure_serve(const char *pid)
{
    start_timer();
    struct target *server =
        target_launch(ARGS("sh", "-c", "echo ready; exec \"$0\" serve --no-open --pid $1 2>&1",
                           get_heapvis_path(), pid));
    browser_open(target_request(server, ""));
    report_when_painted("From the command to the memory table", "$('tbody tr')");
    report_when_painted("From the command to the dominators", "$('tbody [data-location^=value]')");
    /* These are prefetched in this order, but a click moves one to the front. */
    for (const char *const *name = ARGS("roots", "threads", "thunks", "types", "dups"); *name;
         name++) {
        browser_click(format_text("#tabs [data-location=%s]", *name));
        browser_wait_for_value(ROWS_SHOWN, "true");
    }
    report_when_painted("From the command to all views", ROWS_SHOWN);
    browser_click("#tabs [data-location=overview]");
    wait_for_search_index();
    measure_click("Collapsing a row", "$$('.toggle')[3]", ROWS_SHOWN);
    for (const char *const *name =
             ARGS("threads", "thunks", "types", "dups", "dominators", "census");
         *name; name++)
        measure_click(format_text("The view '%s'", *name),
                      format_text("$('#tabs [data-location=%s]')", *name), ROWS_SHOWN);
    measure_click("A constructor's values", "$('[data-location=\"instances:Varied.User\"]')",
                  ROWS_SHOWN);
    wait_for_search_index();
    for (const char *const *filter = ARGS("4", "4242", ""); *filter; filter++)
        measure_filter(*filter);
    measure_click("Their next page", "$('#next-page')", ROWS_SHOWN);
    measure_click("Expanding one", "$('.toggle')", ROWS_SHOWN);
    measure_click("Its picture", "$('#toggle-picture')", NEW_FRAME);
    measure_click("Its path", "$('#row-links [data-location^=path]')", ROWS_SHOWN);
}

static void measure_ghci(const char *lines)
{
    struct target *session = ghci_start();
    ghci_evaluate(session, format_text("%s\n:view ()", lines));
    browser_open(ghci_open_page(session));
    browser_wait_for_value("$('.node') !== null", "true");
    record_frame();
    start_timer();
    ghci_send(session, ":view m");
    report_when_painted(":view", NEW_FRAME);
    ghci_read_output(session);
    measure_click("A click on a thunk", "$('.thunk')", NEW_FRAME);
    measure_click("The frame before", "$('#back')", NEW_FRAME);
}

static void measure_flame(const char *path)
{
    start_timer();
    browser_open(format_text("file://%s", path));
    report_when_painted("Opening it", "$('.bar')");
    measure_click("Zooming", "$$('.bar[data-index]')[3]", "$('.caller')");
    browser_press("/");
    start_timer();
    browser_type("12");
    report_when_painted("Searching", "$('#matched').textContent");
}

static void measure_timeline(const char *path)
{
    start_timer();
    browser_open(format_text("file://%s", path));
    report_when_painted("Opening it", "$('.band')");
}

int main(int argc, char **argv)
{
    g_return_val_if_fail(argc == 3, 1);
    browser_open("about:blank");
    g_usleep(G_USEC_PER_SEC); /* Chromium goes on starting for a while. */
    (g_str_equal(argv[1], "serve")   ? measure_serve
     : g_str_equal(argv[1], "ghci")  ? measure_ghci
     : g_str_equal(argv[1], "flame") ? measure_flame
                                     : measure_timeline)(argv[2]);
    return browser_quit(nullptr);
}
