/* `heapvis browse`, as a user sees it through a pseudoterminal. */
#include "test/support/pty.h"

#include <signal.h>

static const char CONTROL_SEQUENCES[] = "\033]0;hijacked\a\u009b2J\u200f";

/* A snapshot of Library.hs, with its field names, for all tests. */
static GBytes *library_snapshot;

static const char *write_library_snapshot(const char *name)
{
    if (!library_snapshot) {
        const char *path = get_temp_path("original.hvs");
        get_output(heapvis("snapshot", "--pid", target_start("plain/Library")->pid, "-o", path));
        size_t size_bytes;
        const char *contents = read_file(path, &size_bytes);
        library_snapshot = g_bytes_new(contents, size_bytes);
    }
    return write_temp_file(name, g_bytes_get_data(library_snapshot, nullptr),
                           (gssize)g_bytes_get_size(library_snapshot));
}

static void run_browse(struct pty *pty, const char *environment, const char *arguments)
{
    pty_send_keys(pty,
                  format_text("%s '%s' browse %s\n", environment, get_heapvis_path(), arguments));
}

static void wait_for_overview(struct pty *pty)
{
    pty_wait_for_pattern(pty, "Library\\.books .* 1,001(?s).* q quit");
}

static struct pty *browse_library(const char *environment)
{
    write_library_snapshot("library.hvs");
    struct pty *pty = pty_start();
    run_browse(pty, environment, "library.hvs");
    wait_for_overview(pty);
    return pty;
}

/* Sends `keys`, and waits for the screen to match `pattern`. */
static const char *press_keys(struct pty *pty, const char *keys, const char *pattern)
{
    pty_send_keys(pty, keys);
    return pty_wait_for_pattern(pty, pattern);
}

static void assert_exits_and_restores(struct pty *pty, int expected_status)
{
    pty_wait_for_restoration(pty);
    press_keys(pty, "echo status=$?\n", format_text("status=%d$", expected_status));
}

static void test_first_screen_fills_in_and_has_help(void **)
{
    write_library_snapshot("library.hvs");
    struct pty *pty = pty_start();
    /* The snapshot arrives only once the test opens the FIFO. */
    run_browse(pty, "mkfifo gate; cat gate library.hvs |", "-");
    pty_wait_for_pattern(pty, "reading the heap.*Ctrl-C cancels");
    fclose(fopen(get_temp_path("gate"), "we"));
    wait_for_overview(pty);
    pty_wait_for_pattern(pty, "\\A Library · .* captured 20(?s).*Memory.*Suspects.*Dominators");
    press_keys(pty, "?", "Previous, next row(?s).*Export the selection.*Quit.*q close");
    press_keys(pty, "q\t", "\\[2 Dominators\\]");
    press_keys(pty, "3", "1,001 .* Main\\.Book$");
    pty_send_keys(pty, "q");
    assert_exits_and_restores(pty, 0);
}

static void test_scrolling_filter_and_sort_cover_all_entries(void **)
{
    struct pty *pty = browse_library("");
    press_keys(pty, "vcon:Library\r", "^> ▸ books .* 1,001");
    press_keys(pty, "\r", "Library\\.books +1 of 1,001");
    for (int i = 0; i < 20; i++)
        pty_send_keys(pty, KEY_PAGE_DOWN);
    pty_wait_for_pattern(pty, " 321 of 1,001(?s).*\"book 320\"}\n> ▸ 321 ");
    press_keys(pty, "G", "^> ▸ 1001 .*pageCount = 7007");
    press_keys(pty, "#777\r" KEY_RIGHT, "^> ▾ 777 .*\n +pageCount .* 5439$");
    press_keys(pty, "j\r", "\\A(?!(?s).* of 1,001)");
    press_keys(pty, KEY_BACKSPACE, "▾ 777 .*\n> +pageCount");
    press_keys(pty, KEY_LEFT KEY_LEFT, "^> ▸ 777 .*\n  ▸ 778 ");
    press_keys(pty, "/BOOK 99", "1 of 11 \\(1,001 unfiltered\\)");
    press_keys(pty, "\rG", "^> ▸ 999 ");
    press_keys(pty, "/x", "No row matches");
    press_keys(pty, KEY_ESCAPE, "1 of 11 ");
    press_keys(pty, KEY_ESCAPE, "1 of 1,001$");
    press_keys(pty, "s2", "retained ↓.*\n> ▸ 1 .*\n  ▸ 100[01] ");
    press_keys(pty, "s2", "retained ↑.*\n> ▸ [2-9] ");
}

static void test_referrers_and_next_path_are_reachable(void **)
{
    struct pty *pty = browse_library("");
    press_keys(pty, "vcon:Library\rG", "^> ▸ favourite");
    press_keys(pty, "o", "^  2  Referrers$");
    press_keys(pty, "2", "Referrers of Library\\.favourite +1 of 2");
    press_keys(pty, "[p", "From stable pointer(?s).*favourite: Book");
    press_keys(pty, "Gn", "From stable pointer(?s).*books: ");
    press_keys(pty, "fcon:Book and field:pageCount=700\r", "1 of 1$(?s).*\"book 100\"");
    press_keys(pty, "vcon:Missing\r", "Missing(?s).*^ Value: con:Missing$");
}

static void test_update_keeps_selection_and_reports_exit(void **)
{
    struct target *target = target_start("plain/Library");
    struct pty *pty = pty_start();
    run_browse(pty, "", format_text("--pid %s", target->pid));
    wait_for_overview(pty);
    pty_wait_for_text(pty, format_text("Library · process %s", target->pid));
    press_keys(pty, "vcon:Library/books\r#500\r", " 500 of 1,001");
    assert_string_equal(target_request(target, "grow"), "added");
    press_keys(pty, "u", " 500 of 2,001(?s).*^> ▸ 500 ");
    press_keys(pty, "1", "Library\\.books .* \\+[0-9.]+ kB +2,001");
    assert_int_equal(target_finish(target), 0);
    pty_wait_for_pattern(pty, "\\A.* exited · captured");
    press_keys(pty, "u", "the program has exited");
    press_keys(pty, "w\r", "Saved");
    assert_contains(get_output(heapvis("census", get_temp_path("heap-001.hvs"))), "Main.Book");
}

/* Each request adds 1,000 members before the others, which is more than the loaded page. */
static void test_update_follows_selection_to_another_page(void **)
{
    struct target *club = target_start("plain/Club");
    struct pty *pty = pty_start();
    run_browse(pty, "", format_text("--pid %s", club->pid));
    pty_wait_for_pattern(pty, "Club\\.members .* 3,000(?s).* q quit");
    press_keys(pty, "vcon:Club/members\r", " 1 of 3,000");
    press_keys(pty, "#5\r" KEY_RIGHT "jj", "▾ 7005 .*\n.*\n> +age ");
    target_request(club, "grow");
    press_keys(pty, "u", " 1,005 of 4,000(?s).*▾ 7005 [^\n]*\n[^\n]*\n> +age ");
    press_keys(pty, "kkk", " 1,004 of 4,000(?s).*^> ▸ 7004 ");
}

static void test_query_is_pasted_corrected_and_cancelled(void **)
{
    struct pty *pty = browse_library("");
    /* Outside a prompt, pasted text is not keys. */
    pty_send_keys(pty, PASTE("q"));
    press_keys(pty,
               ":" PASTE("select count(*) as total\rfrom closures wher key = 'Main.Book'") "\r",
               "syntax error(?s).*\\^");
    /* The prompt has stayed open, unless the error came later than a first frame. */
    press_keys(pty, ":", "^ SQL: select count\\(\\*\\) as total from");
    press_keys(pty, KEY_CTRL_U "select count(*) as total from closures where key = 'Main.Book'\r",
               "total\n> +1,?001$(?s).* q quit");
    pty_send_keys(pty, ":" KEY_CTRL_U "with recursive t(n) as (select 1 union all select n from t) "
                       "select count(*) from t\r");
    pty_wait_for_text(pty, "Ctrl-C cancels");
    press_keys(pty, KEY_CTRL_C, "^ cancelled");
    press_keys(pty, ":" KEY_CTRL_U "select *, text(id) as last from closures\r", "^  +id .*>$");
    press_keys(pty, ">>>>>>>>>", "^< +id .* last$");
}

static void test_selection_is_exported_without_silent_overwrite(void **)
{
    struct pty *pty = browse_library("");
    const char *path = write_temp_file("book.svg", "original", -1);
    press_keys(pty, "vcon:Library/books\rjt", "Text form\n.*pageCount = 14, title = \"book 2\"");
    press_keys(pty, "qx", "Export to: heap-001\\.svg$");
    press_keys(pty, KEY_CTRL_U "book.gif\r", "svg(?s).*^ Export to: book\\.gif$");
    press_keys(pty, KEY_CTRL_U "book.svg\r", "Keep it");
    press_keys(pty, "\r", "q quit");
    assert_string_equal(read_file(path, nullptr), "original");
    press_keys(pty, "x" KEY_CTRL_U "book.svg\r2", "Saved");
    assert_contains(read_file(path, nullptr), "<svg");
    assert_contains(read_file(path, nullptr), "book 2");
}

static void test_wide_characters_align_at_each_size(void **)
{
    struct pty *pty = browse_library("");
    press_keys(pty, "vcon:Library/shelves\r", "ascii.*7001\n.*7003\n.*日本語.*7002$");
    assert_int_equal(pty_find_column(pty, "7002"), pty_find_column(pty, "7001"));
    assert_int_equal(pty_find_column(pty, "7003"), pty_find_column(pty, "7001"));
    press_keys(pty, "vcon:Library/books\r", "^> ▸ 1 .*源氏物語.*…\n  ▸ 2 ");

    pty_resize(pty, 160, 50);
    pty_wait_for_pattern(pty, "▸ 42 .*\n─{160}\n");
    pty_resize(pty, 41, 10);
    press_keys(pty, "G", "\\A.*\n.*\n.*1,001 of 1,001\n(.*\n){5}> ▸ 1001 .*\n.* help");
    pty_resize(pty, 3, 2);
    press_keys(pty, "k?", "^ K");
    pty_resize(pty, 80, 24);
    press_keys(pty, "q", "^> ▸ 1000 (?s).*^─{80}\n");
}

static void test_strings_cannot_send_control_sequences(void **)
{
    write_library_snapshot(format_text("%s.name", CONTROL_SEQUENCES));
    struct pty *pty = pty_start();
    run_browse(pty, "", "*.name");
    wait_for_overview(pty);
    pty_wait_for_text(pty, "\\27]0;hijacked");
    press_keys(pty, "vcon:Library/shelves\r", "hijacked.* 7004$");
    press_keys(pty, "i", "Details(?s).*hijacked");
    press_keys(pty, "q:select char(27, 93, 7, 155, 8207) || 'end'\r", "^> .*8207end$");
    for (const char *const *sequence = ARGS("\033]", "\a", "\u009b", "\u200f"); *sequence;
         sequence++)
        assert_not_contains(pty_get_raw_output(pty), *sequence);
}

static void test_colour_and_unicode_are_optional(void **)
{
    assert_true(pty_has_colour(browse_library("")));
    assert_false(pty_has_colour(browse_library("NO_COLOR=1")));

    struct pty *pty = browse_library("TERM=vt100 LC_ALL=C");
    press_keys(pty, "vcon:Library/shelves\rG", "^> .*\\\\26085\\\\26412\\\\35486.* 7002$");
    assert_false(pty_has_colour(pty));
    assert_true(g_str_is_ascii(pty_get_raw_output(pty)));
    pty_send_keys(pty, "q");
    assert_exits_and_restores(pty, 0);
}

static void test_terminal_is_restored_after_each_signal(void **)
{
    static const int SIGNALS[] = {SIGTERM, SIGHUP, SIGQUIT, SIGABRT, SIGUSR1, SIGKILL};
    for (size_t i = 0; i < G_N_ELEMENTS(SIGNALS); i++) {
        struct pty *pty = browse_library("ulimit -c 0;");
        /* As `kill %1` does, it signals the whole process group. */
        assert_int_equal(killpg(pty_get_foreground_pid(pty), SIGNALS[i]), 0);
        assert_exits_and_restores(pty, 128 + SIGNALS[i]);
    }
}

static void test_suspension_restores_terminal_and_fg_repaints(void **)
{
    struct pty *pty = browse_library("");
    pty_send_keys(pty, KEY_CTRL_Z);
    pty_wait_for_restoration(pty);
    pty_wait_for_text(pty, "Stopped");
    pty_resize(pty, 90, 24);
    press_keys(pty, "bg; until jobs >jobs; grep -q Stopped jobs; do :; done; echo state=$?\n",
               "state=0");
    pty_wait_for_restoration(pty);
    press_keys(pty, "fg\n", "^─{90}\n(?s).* q quit");
    press_keys(pty, KEY_DOWN "vabc", "^ Value: abc$");
    press_keys(pty, KEY_CTRL_C, "^> .*\n(?s).* q quit");
    pty_send_keys(pty, KEY_CTRL_C);
    assert_exits_and_restores(pty, 0);
}

static void test_errors_are_printed_on_restored_terminal(void **)
{
    assert_run_fails(heapvis("browse", "library.hvs"), 2, "not a terminal");
    struct pty *pty = pty_start();
    run_browse(pty, "", "missing.hvs");
    pty_wait_for_pattern(pty, "heapvis: .*missing\\.hvs");
    assert_exits_and_restores(pty, 3);
    for (const char *const *name = ARGS("dumb", "unknown-name"); *name; name++) {
        pty = pty_start();
        run_browse(pty, format_text("TERM=%s", *name), "missing.hvs");
        pty_wait_for_text(pty, format_text("heapvis: TERM='%s' is not", *name));
        assert_exits_and_restores(pty, 2);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_first_screen_fills_in_and_has_help),
        TEST(test_scrolling_filter_and_sort_cover_all_entries),
        TEST(test_referrers_and_next_path_are_reachable),
        TEST(test_update_keeps_selection_and_reports_exit),
        TEST(test_update_follows_selection_to_another_page),
        TEST(test_query_is_pasted_corrected_and_cancelled),
        TEST(test_selection_is_exported_without_silent_overwrite),
        TEST(test_wide_characters_align_at_each_size),
        TEST(test_strings_cannot_send_control_sequences),
        TEST(test_colour_and_unicode_are_optional),
        TEST(test_terminal_is_restored_after_each_signal),
        TEST(test_suspension_restores_terminal_and_fg_repaints),
        TEST(test_errors_are_printed_on_restored_terminal),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failure_count = cmocka_run_group_tests_name("terminal", tests, nullptr, nullptr);
    g_clear_pointer(&library_snapshot, g_bytes_unref);
    return failure_count;
}
