/* The parts of `heapvis browse` that need no terminal: text, columns and the line editor. */
#include "session/terminal/column_layout.h"
#include "session/terminal/display_text.h"
#include "session/terminal/keys.h"
#include "session/terminal/line_editor.h"
#include "test/support/support.h"

#include <locale.h>

static void assert_text_equal(char *actual, const char *expected)
{
    assert_string_equal(add_cleanup(g_free, actual), expected);
}

static void test_width_counts_terminal_columns(void **)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    assert_int_equal(hv_display_text_measure("a日本e\u0301"), 6);
    assert_text_equal(hv_display_text_truncate("日本語", 6), "日本語");
    assert_text_equal(hv_display_text_truncate("日本語", 4), "日…");
    assert_text_equal(hv_display_text_truncate_start("日本語", 4), "…語");
    assert_text_equal(hv_display_text_sanitize("\033[2J\r\n\u009b\u200f\xff"),
                      "\\27[2J\\13\\10\\155\\8207\ufffd");
}

static void test_ascii_locale_gets_only_ascii(void **)
{
    setlocale(LC_CTYPE, "C");
    assert_text_equal(hv_display_text_sanitize("▸ 日…"), "+ \\26085...");
    assert_text_equal(hv_display_text_truncate("abcdefgh", 6), "abc...");
}

static const char *remove_blanks(const char *text)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
    return add_cleanup(g_free, g_strjoinv("", words));
}

static void assert_fits_and_is_printable(const char *text, int max_width)
{
    assert_true(hv_display_text_measure(text) <= max_width);
    assert_true(g_utf8_validate(text, -1, nullptr));
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        assert_true(g_unichar_isprint(g_utf8_get_char(at)));
}

static void test_random_text_fits_and_wraps_without_loss(void **)
{
    static const char *const FRAGMENTS[] = {"a",      "word", " ",    "日",     "😀", "\u0301",
                                            "\033[H", "\t",   "\xff", "\u2028", "…",  "\u200f"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int iteration = 0; iteration < 1000; iteration++) {
        setlocale(LC_CTYPE, iteration % 4 ? "C.UTF-8" : "C");
        const char *text = "";
        for (int count = g_rand_int_range(random, 0, 20); count > 0; count--)
            text = format_text("%s%s", text,
                               FRAGMENTS[g_rand_int_range(random, 0, G_N_ELEMENTS(FRAGMENTS))]);
        int width = g_rand_int_range(random, 2, 20);
        assert_fits_and_is_printable(add_cleanup(g_free, hv_display_text_truncate(text, width)),
                                     width);
        assert_fits_and_is_printable(
            add_cleanup(g_free, hv_display_text_truncate_start(text, width)), width);

        g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
        hv_display_text_wrap(text, width, lines);
        const char *joined = "";
        for (unsigned i = 0; i < lines->len; i++) {
            assert_fits_and_is_printable(lines->pdata[i], width);
            joined = format_text("%s%s", joined, (char *)lines->pdata[i]);
        }
        assert_string_equal(remove_blanks(joined),
                            remove_blanks(add_cleanup(g_free, hv_display_text_sanitize(text))));
    }
}

static void test_random_columns_fit_and_numbers_are_complete(void **)
{
    constexpr unsigned COLUMN_COUNT = 8;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int iteration = 0; iteration < 1000; iteration++) {
        struct hv_column_extent columns[COLUMN_COUNT];
        for (unsigned i = 0; i < COLUMN_COUNT; i++) {
            bool is_number = g_rand_boolean(random);
            columns[i] = (struct hv_column_extent){
                g_rand_int_range(random, 1, is_number ? 14 : 100), is_number};
        }
        int total_width = g_rand_int_range(random, 20, 200), next_x = 0;
        bool is_clipped = hv_column_layout_compute(columns, COLUMN_COUNT, 0, total_width);
        assert_true(columns[0].width > 0);
        assert_int_equal(is_clipped, !columns[COLUMN_COUNT - 1].width);
        for (unsigned i = 0; i < COLUMN_COUNT && columns[i].width; i++) {
            assert_int_equal(columns[i].x, next_x);
            assert_true(columns[i].x + columns[i].width <= total_width);
            assert_true(!columns[i].is_number || columns[i].width == columns[i].content_width);
            next_x += columns[i].width + HV_COLUMN_GAP;
        }
    }
}

static void type_keys(struct hv_line_editor *editor, const char *keys)
{
    for (; *keys; keys = g_utf8_next_char(keys))
        hv_line_editor_handle_key(editor, (int)g_utf8_get_char(keys));
}

static void test_line_editor_edits_characters_and_recalls_history(void **)
{
    HV_AUTO(hv_line_editor) editor = hv_line_editor_new();
    type_keys(editor, "select 日本語\002\177x");
    assert_string_equal(editor->text->str, "select 日x語");
    hv_line_editor_add_to_history(editor);
    type_keys(editor, "\027\001\177\004S\005\006!");
    assert_string_equal(editor->text->str, "Select 語!");
    hv_line_editor_handle_key(editor, HV_KEY_UP);
    hv_line_editor_handle_key(editor, HV_KEY_UP);
    assert_string_equal(editor->text->str, "select 日x語");
    hv_line_editor_handle_key(editor, HV_KEY_DOWN);
    assert_string_equal(editor->text->str, "");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_width_counts_terminal_columns),
        TEST(test_ascii_locale_gets_only_ascii),
        TEST(test_random_text_fits_and_wraps_without_loss),
        TEST(test_random_columns_fit_and_numbers_are_complete),
        TEST(test_line_editor_edits_characters_and_recalls_history),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests_name("terminal_text", tests, nullptr, nullptr);
}
