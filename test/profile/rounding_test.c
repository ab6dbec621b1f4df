/* Reports of +RTS -p, whose percentages have one decimal: totals, inherited shares and remainders.
 */
#include "test/support/support.h"

#include <math.h>
#include <stdlib.h>

struct report {
    const char *path, *text;
    int64_t total_bytes; /* From the header. */
};

static const char *find_group(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    assert_true(g_regex_match(regex, text, 0, &match));
    return add_cleanup(g_free, g_match_info_fetch(match, 1));
}

static struct report profile_permutations(const char *bulk_size)
{
    get_output(run_program(ARGS(build_program("profiled/Permutations"), bulk_size, "+RTS", "-p",
                                format_text("-po%s", get_temp_path("app"))),
                           nullptr));
    struct report report = {get_temp_path("app.prof"),
                            read_file(get_temp_path("app.prof"), nullptr)};
    for (const char *at = find_group("total alloc = +([\\d,]+)", report.text); *at; at++)
        if (*at != ',')
            report.total_bytes = 10 * report.total_bytes + (*at - '0');
    return report;
}

static int64_t sum_folded_counts(const char *folded)
{
    int64_t sum = 0;
    for (const char *end = folded; (end = strchr(end, '\n')); end++) {
        int64_t count = strtoll(memrchr(folded, ' ', end - folded), nullptr, 10);
        assert_true(count > 0);
        sum += count;
    }
    return sum;
}

/* Maps each path of the report's tree, as in ";MAIN;Main.f", to its inherited %alloc in tenths. */
static GHashTable *parse_inherited_shares(const char *text)
{
    GHashTable *shares =
        add_cleanup((GDestroyNotify)g_hash_table_unref, g_hash_table_new(g_str_hash, g_str_equal));
    const char *paths[16] = {""};
    g_auto(GStrv) lines = g_strsplit(strstr(strstr(text, "inherited"), "\nMAIN") + 1, "\n", -1);
    for (char **line = lines; **line; line++) {
        char label[64], module[64];
        assert_int_equal(sscanf(*line, "%63s %63s", label, module), 2);
        size_t depth = strspn(*line, " ");
        paths[depth + 1] = depth ? format_text("%s;%s.%s", paths[depth], module, label)
                                 : format_text(";%s", label);
        g_hash_table_insert(shares, (char *)paths[depth + 1],
                            GINT_TO_POINTER(lround(10 * atof(strrchr(*line, ' ')))));
    }
    return shares;
}

/* Returns the sum of the remainders. */
static int64_t assert_tree_matches_report(const struct report *report)
{
    json_t *tree = parse_json_output(heapvis("tree", "-aQ", "--full", "--json", report->path)),
           *row;
    assert_int_equal(get_json_number(tree, "total"), report->total_bytes);
    GHashTable *shares = parse_inherited_shares(report->text);
    assert_true(g_hash_table_size(shares) > 1900);
    const char *paths[16] = {""};
    int64_t local_sum = 0, remainder_sum = 0;
    size_t index;
    json_array_foreach(json_object_get(tree, "rows"), index, row)
    {
        const char *name = json_string_value(json_object_get(row, "name"));
        int64_t depth = get_json_number(row, "depth");
        paths[depth + 1] = format_text("%s;%s", paths[depth], name);
        local_sum += get_json_number(row, "local");
        int64_t share = GPOINTER_TO_INT(g_hash_table_lookup(shares, paths[depth + 1]));
        if (strcmp(name, "[rounding]") == 0)
            remainder_sum += get_json_number(row, "local");
        else
            assert_true(llabs(1000 * get_json_number(row, "inherited") -
                              share * report->total_bytes) <= 500);
    }
    assert_int_equal(local_sum, report->total_bytes);
    assert_int_equal(
        sum_folded_counts(get_output(heapvis("flame", "-a", report->path, "--format", "folded"))),
        report->total_bytes);
    return remainder_sum;
}

static void test_rows_rounded_to_zero_leave_visible_remainder(void **)
{
    struct report report = profile_permutations("300000");
    assert_true(assert_tree_matches_report(&report) > report.total_bytes / 20);
    assert_contains(get_output(heapvis("tree", "-a", report.path)), " [rounding]\n");
    assert_contains(get_output(heapvis("flame", "-a", "--width", "4000", report.path)),
                    " [rounding] ");
    assert_int_equal(sum_folded_counts(get_output(heapvis("fold", "-a", report.path))),
                     report.total_bytes);
}

#define HEADING                                                                 \
    "Time and Allocation Profiling Report\n"                                    \
    "total time = 0.01 secs (10 ticks @ 1000 us)\ntotal alloc = 10,000 bytes\n" \
    "COST CENTRE MODULE SRC no. entries %time %alloc %time %alloc\n"

/* With no bulk allocation, most of the 1,956 stacks have just over 0.05% and print as 0.1. */
static void test_rows_rounded_up_leave_negative_remainder(void **)
{
    struct report report = profile_permutations("0");
    assert_true(assert_tree_matches_report(&report) < 0);
}

static void test_negative_remainder_is_shared_equally_in_flame_graph(void **)
{
    const char *path = write_temp_file("a.prof",
                                       HEADING "MAIN MAIN <built-in> 1 0 0.0 0.0 0.0 100.0\n"
                                               " f Main A.hs:1:1 2 0 0.0 99.8 0.0 99.8\n"
                                               " g Main A.hs:2:1 3 0 0.0 0.1 0.0 0.1\n"
                                               " h Main A.hs:3:1 4 0 0.0 0.1 0.0 0.1\n"
                                               " i Main A.hs:4:1 5 0 0.0 0.1 0.0 0.1\n"
                                               " j Main A.hs:5:1 6 0 0.0 0.1 0.0 0.1\n",
                                       -1);
    assert_true(g_str_has_suffix(get_output(heapvis("tree", "-a", path)),
                                 "   -0.20%   -0.20%    [rounding]\n"));
    assert_string_equal(get_output(heapvis("flame", "-a", path, "--format", "folded")),
                        "MAIN;f 9976\nMAIN;g 6\nMAIN;h 6\nMAIN;i 6\nMAIN;j 6\n");
    assert_string_equal(get_output(heapvis("fold", "-a", "--no-annot", path)),
                        "MAIN;f 9980\nMAIN;g 10\nMAIN;h 10\nMAIN;i 10\nMAIN;j 10\n");
}

/* GHC prints inherited shares of 0.0 below a row that it hides. */
static void test_rows_below_hidden_row_count_towards_total(void **)
{
    const char *path = write_temp_file("a.prof",
                                       HEADING "MAIN MAIN <built-in> 1 0 0.0 59.9 0.0 59.9\n"
                                               "  f Main A.hs:1:1 2 0 0.0 40.0 0.0 0.0\n",
                                       -1);
    assert_string_equal(get_output(heapvis("fold", "-a", "--no-annot", path)),
                        "MAIN 5990\nMAIN;(built-in);f 4000\n[rounding] 10\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_rows_rounded_to_zero_leave_visible_remainder),
        TEST(test_rows_rounded_up_leave_negative_remainder),
        TEST(test_negative_remainder_is_shared_equally_in_flame_graph),
        TEST(test_rows_below_hidden_row_count_towards_total),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
