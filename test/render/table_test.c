/* Tables as text, JSON and CSV, with arbitrary text from the target. */
#include "model/table.h"
#include "test/support/support.h"

#include <stdlib.h>

static struct hv_table *make_table(const char *key, int64_t bytes)
{
    static const struct hv_column columns[] = {
        {"bytes", HV_VALUE_BYTES, .change = true}, {"key", HV_VALUE_TEXT}, {}};
    struct hv_table *table = add_cleanup((GDestroyNotify)hv_table_free, hv_table_new(columns));
    HV_TABLE_ROW(table, {.number = bytes}, {key});
    return table;
}

static const char *format_table(const struct hv_table *table, enum hv_table_format format)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    hv_table_print(table, format, false, out);
    fclose(out);
    return add_cleanup(free, text);
}

static void test_text_is_aligned_and_reports_omitted_rows(void **)
{
    struct hv_table *table = make_table("Main.Order", 1500000);
    HV_TABLE_ROW(table, {.number = -24}, {"é"});
    HV_TABLE_ROW(table, {.number = 1}, {"cut"});
    hv_table_add_number(table, "closures", HV_VALUE_COUNT, 1234567);
    hv_table_truncate(table, 2);
    assert_string_equal(format_table(table, HV_TABLE_TEXT), "  bytes  key\n"
                                                            "+1.5 MB  Main.Order\n"
                                                            "  -24 B  é\n"
                                                            "… and 1 more (--top 0 shows all)\n"
                                                            "\n"
                                                            "closures: 1,234,567\n");
}

static void test_csv_escapes_formulas_but_not_numbers(void **)
{
    static const char *const cells[][2] = {
        {"=<<", "'=<<"},   {"+++", "'+++"},    {"-3", "'-3"},
        {" @x", "' @x"},   {"a,b", "\"a,b\""}, {"\"hi\"", "\"\"\"hi\"\"\""},
        {"\t=1", "\\9=1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        assert_string_equal(format_table(make_table(cells[i][0], -16), HV_TABLE_CSV),
                            format_text("bytes,key\n-16,%s\n", cells[i][1]));
}

static void test_absent_number_is_null_in_json_and_empty_in_csv(void **)
{
    const struct hv_table *table = make_table("a", HV_NO_NUMBER);
    assert_contains(format_table(table, HV_TABLE_JSON), "\"bytes\": null,");
    assert_string_equal(format_table(table, HV_TABLE_CSV), "bytes,key\n,a\n");
}

static void test_random_bytes_stay_in_one_escaped_cell(void **)
{
    GRand *random = add_cleanup((GDestroyNotify)g_rand_free, g_rand_new_with_seed(4));
    for (int round = 0; round < 1000; round++) {
        char key[12] = "";
        for (size_t i = 0; i + 1 < sizeof key; i++)
            key[i] = (char)g_rand_int_range(random, 1, round % 2 ? 256 : 64);
        const struct hv_table *table = make_table(key, 0);
        json_t *json = parse_json_output((struct run){.out = format_table(table, HV_TABLE_JSON)});
        assert_non_null(find_row_by_key(json, add_cleanup(g_free, g_utf8_make_valid(key, -1))));
        assert_true(g_regex_match_simple("\\A\\P{Cc}*\n\\P{Cc}*\n\\z",
                                         format_table(table, HV_TABLE_TEXT), 0, 0));
        assert_true(g_regex_match_simple(
            "\\Abytes,key\n0,(?!\"? *[-=+@])(\"([^\"\\p{Cc}]|\"\")*\"|[^\",\\p{Cc}]*)\n\\z",
            format_table(table, HV_TABLE_CSV), 0, 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_text_is_aligned_and_reports_omitted_rows),
        TEST(test_csv_escapes_formulas_but_not_numbers),
        TEST(test_absent_number_is_null_in_json_and_empty_in_csv),
        TEST(test_random_bytes_stay_in_one_escaped_cell),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
