/* Tests the views of `heapvis serve` in headless Chromium. browser_test.c tests their contents. */
#include "test/support/browser.h"

#include <signal.h>

#define TEXT_CONTENT(id) "$('#" id "').textContent"
#define IS_LOADED "$('#rows').ariaBusy == 'false' && $('#indexing').hidden && !$('#rows.stale')"
#define FIRST_NAME "$('tbody .primary')?.textContent"
#define SELECTED_NAME "$('[aria-selected] .primary')?.textContent"

static void assert_expression(const char *expression, const char *expected)
{
    assert_string_equal(browser_evaluate(expression), expected);
}

/* Returns the server. */
static struct target *open_page(const struct target *target)
{
    struct target *server =
        target_launch(ARGS("sh", "-c", "echo ready; exec \"$0\" serve --no-open --pid $1 2>&1",
                           get_heapvis_path(), target->pid));
    browser_open(target_request(server, ""));
    return server;
}

/* Waits for the row named `name`, and returns the selector of `element` in it. */
static const char *find_in_row(const char *name, const char *element)
{
    const char *row = format_text(
        "$$('tbody tr').find(row => row.querySelector('.primary').textContent == '%s')", name);
    browser_wait_for_value(format_text("%s !== undefined && " IS_LOADED, row), "true");
    return format_text("#%s %s", browser_evaluate(format_text("%s.id", row)), element);
}

static void wait_for_view(const char *title)
{
    browser_wait_for_value(IS_LOADED " && " TEXT_CONTENT("view-title"), title);
}

static void assert_no_cell_is_clipped(void)
{
    assert_expression("$('#rows-scroller').scrollWidth <= $('#rows-scroller').clientWidth", "true");
    assert_expression("$$('td:not(.summary)').some(cell => cell.scrollWidth > cell.clientWidth)",
                      "false");
}

static void test_url_keeps_view_through_history_and_reload(void **)
{
    struct target *club = target_start("plain/Club");
    open_page(club);
    const char *members_link = find_in_row("Club.members", "a");
    assert_expression(TEXT_CONTENT("program"), "Club");
    assert_contains(browser_evaluate(TEXT_CONTENT("source")),
                    format_text("process %s · captured 2", club->pid));
    assert_no_cell_is_clipped();
    browser_save_screenshot("overview");

    /* Neither a text selection nor the second click of a double click navigates. */
    browser_drag(members_link, 25, 0);
    assert_expression("getSelection().isCollapsed + ' ' + " TEXT_CONTENT("view-title"),
                      "false Overview");
    browser_click("#heading");
    const char *history_length = browser_evaluate("history.length + 1");
    browser_double_click(members_link);
    wait_for_view("Club.members");
    assert_expression("history.length", history_length);

    browser_press("/");
    browser_type("MEMBER 9");
    browser_wait_for_value(TEXT_CONTENT("row-count"), "1,000 of 3,000 rows");
    browser_click("#next-page");
    browser_wait_for_value(IS_LOADED " && " FIRST_NAME, "9100");
    browser_evaluate("$('#rows-scroller').scrollTop = 400");
    browser_click(find_in_row("9130", ".toggle"));
    browser_click(find_in_row("badge", ".numeric"));
    browser_save_screenshot("entries");
    browser_click("#row-links [data-location^=referrers]");
    wait_for_view("Referrers of Member.badge");

    const char *position =
        "[$('#filter').value, " FIRST_NAME ", " SELECTED_NAME ", $('#rows-scroller').scrollTop]";
    browser_evaluate("history.back()");
    browser_wait_for_value(position, "MEMBER 9,9100,badge,400");
    browser_reload();
    browser_wait_for_value(position, "MEMBER 9,9100,badge,400");
    browser_evaluate("history.forward()");
    wait_for_view("Referrers of Member.badge");
    browser_evaluate("history.go(-2)");
    wait_for_view("Overview");
}

static void test_keyboard_opens_values_pictures_and_queries(void **)
{
    open_page(target_start("plain/Club"));
    wait_for_view("Overview");
    browser_press(":");
    browser_type("select id, field(id, 'age') from closures where key = 'Main.Member'");
    browser_press("Enter");
    browser_wait_for_value(TEXT_CONTENT("row-count"), "3,001 rows");
    browser_press("ArrowDown");
    browser_press("Enter");
    browser_wait_for_value(FIRST_NAME, "name");
    browser_press("End");
    browser_press("ArrowRight");
    assert_contains(
        browser_evaluate(format_text("$('%s').title", find_in_row("motto", ".summary"))),
        "<img src=x> \\ESC[31m");
    assert_expression("$$('img').length", "0");

    browser_press("p");
    browser_wait_for_value(TEXT_CONTENT("step"), "Member.badge");
    assert_contains(browser_evaluate(TEXT_CONTENT("scene")), "motto");
    assert_no_cell_is_clipped();
    browser_save_screenshot("picture");

    /* The picture of an earlier view can be expanded, and Restore keeps its value. */
    browser_evaluate("location.hash = 'view=value:con:Club/visits&picture=true'");
    browser_wait_for_value(TEXT_CONTENT("step"), "Club.visits");
    const char *node_count = browser_evaluate("$$('.node').length");
    browser_click("#tabs [data-location=dominators]");
    browser_wait_for_value(TEXT_CONTENT("step"), "Dominators");
    browser_evaluate("history.back()");
    browser_wait_for_value(TEXT_CONTENT("step"), "Club.visits");
    browser_press("f");
    browser_click(".elided");
    browser_wait_for_value(format_text("$$('.node').length > %s", node_count), "true");
    browser_press("r");
    browser_wait_for_value("$$('.node').length", node_count);
    assert_expression(TEXT_CONTENT("step"), "Club.visits");

    browser_press(":");
    browser_evaluate("$('#query').select()");
    browser_type("select nothing from");
    browser_press("Enter");
    browser_wait_for_value("$('[role=alert]')?.textContent.includes('^')", "true");

    /* An endless query leaves the other views usable, until it is cancelled. */
    browser_press(":");
    browser_evaluate("$('#query').select()");
    browser_type(
        "with recursive t(n) as (select 1 union all select n from t) select max(n) from t");
    browser_press("Enter");
    browser_wait_for_value(TEXT_CONTENT("stage"), "running the query");
    browser_click("#tabs [data-location=census]");
    browser_wait_for_value(TEXT_CONTENT("view-title"), "Census");
    browser_evaluate("history.back()");
    browser_wait_for_value(TEXT_CONTENT("view-title"), "Analysing…");
    browser_click("#cancel");
    browser_wait_for_value("[$('[role=alert]')?.textContent, $('#cancel').hidden]",
                           "cancelled,true");
}

static void test_update_keeps_selection_in_every_tab_until_exit(void **)
{
    struct target *club = target_start("plain/Club");
    struct target *server = open_page(club);
    browser_click(find_in_row("Club.members", ".numeric"));
    const char *url = browser_evaluate("location.origin + location.pathname");
    browser_switch_tab();
    browser_open(url);
    browser_click(find_in_row("Club.members", "a"));
    browser_click(find_in_row("7005", ".numeric"));
    target_request(club, "grow");
    browser_click("#update");
    browser_wait_for_value("[$('#first-row').value, " SELECTED_NAME "]", "1005,7005");
    browser_switch_tab();
    browser_wait_for_value(
        "/^Club.members.*\\+\\d.* kB4,000/.test($('[aria-selected]')?.textContent)", "true");
    browser_save_screenshot("growth");

    target_finish(club);
    browser_wait_for_value("[$('#exited').hidden, $('#update').hidden]", "false,true");
    browser_click("#tabs [data-location=census]");
    wait_for_view("Census");
    assert_no_cell_is_clipped();
    browser_save_screenshot("census");
    kill(server->id, SIGINT);
    assert_int_equal(target_finish(server), 0);
    browser_wait_for_value(TEXT_CONTENT("message") ".startsWith('heapvis has ended')", "true");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_url_keeps_view_through_history_and_reload),
        TEST(test_keyboard_opens_values_pictures_and_queries),
        TEST(test_update_keeps_selection_in_every_tab_until_exit),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, browser_quit);
}
