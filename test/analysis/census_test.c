/* census, thunks and diff, against the counts in test/programs/Stock.hs. */
#include "test/support/analysis_fixture.h"
#include "test/support/compiler.h"
#include "test/support/snapshots.h"

static void assert_row(const json_t *row, int64_t count, int64_t bytes)
{
    assert_non_null(row);
    assert_int_equal(get_json_number(row, "count"), count);
    assert_int_equal(get_json_number(row, "bytes"), bytes);
}

/* "Stock.hs:12", for the line with this comment. */
static const char *find_source_line(const char *comment)
{
    const char *source = read_file("test/programs/Stock.hs", nullptr),
               *end = strstr(source, comment);
    int line = 1;
    for (const char *cursor = source; cursor < end; cursor++)
        line += *cursor == '\n';
    return format_text("Stock.hs:%d", line);
}

static void test_constructor_counts_match_source(void **)
{
    json_t *census = run_analysis(target_start("plain/Stock"), "census");
    assert_row(find_row_by_key(census, "Main.Order"), 300, 7200);
    assert_row(find_row_by_key(census, "Main.Customer"), 3, 72);
    assert_row(find_row_by_key(census, "Main.Branch"), 42, 1344);
    assert_row(find_row_by_key(census, "Main.:+"), 2, 48);
    assert_int_equal(get_json_number(find_row_by_key(census, "Main.Order"), "max"), 24);
    assert_int_equal(get_json_number(census, "undecoded"), 0);
}

static void test_every_grouping_is_sorted_and_sums_to_heap(void **)
{
    struct target *stock = target_start("plain/Stock");
    json_t *info = run_analysis(stock, "info");
    for (const char *const *by = ARGS("constructor", "type", "module", "package", "source",
                                      "generation", "info", "children");
         *by; by++) {
        json_t *census = run_analysis(stock, "census", "--by", *by);
        int64_t count = 0, bytes = 0, previous_bytes = INT64_MAX;
        for (size_t i = 0; i < get_row_count(census); i++) {
            assert_true(get_json_number(get_row(census, i), "bytes") <= previous_bytes);
            count += get_json_number(get_row(census, i), "count");
            bytes += previous_bytes = get_json_number(get_row(census, i), "bytes");
        }
        assert_int_equal(count, get_json_number(info, "closures"));
        assert_int_equal(count, get_json_number(census, "closures"));
        assert_int_equal(bytes, get_json_number(census, "bytes"));
        assert_int_equal(bytes + get_json_number(census, "block_overhead"),
                         get_json_number(info, "live_bytes"));
    }
}

static void test_root_limits_each_grouping(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *orders = make_root_option(stock, "orders");
    json_t *census = run_analysis(stock, "census", orders);
    assert_int_equal(get_row_count(census), 3);
    assert_int_equal(get_json_number(census, "closures"), 603);
    assert_row(find_row_by_key(run_analysis(stock, "census", orders, "--by=module"), "Main"), 303,
               7272);
    assert_row(find_row_by_key(run_analysis(stock, "census", orders, "--by=package"), "ghc-prim"),
               300, 7200);
    assert_row(find_row_by_key(run_analysis(stock, "census", orders, "--by=type"), "CONSTR_1_1"),
               300, 7200);
    assert_row(
        find_row_by_key(run_analysis(stock, "census", orders, "--by=generation"), "generation 1"),
        603, 14472);
}

static void test_package_key_has_no_version(void **)
{
    struct target *stock = target_start("plain/Stock");
    json_t *census =
        run_analysis(stock, "census", make_root_option(stock, "texts"), "--by=package");
    assert_int_equal(get_census_count(census, "text"), 7);
}

static void test_children_grouping_has_child_keys(void **)
{
    struct target *stock = target_start("plain/Stock");
    json_t *census = run_analysis(stock, "census", "--by=children");
    assert_int_equal(get_census_count(census, "Main.Order[Main.Customer]"), 300);
    assert_int_equal(get_census_count(census, "GHC.Types.:[Main.Order, GHC.Types.:]"), 299);
    assert_int_equal(get_census_count(census, "Main.Branch[Main.Branch, Main.Branch]"), 18);
    assert_int_equal(get_census_count(census, "Main.Branch[Main.Twig, Main.Twig]"), 24);
}

static void test_static_closures_need_static_option(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *trees = make_root_option(stock, "trees");
    assert_int_equal(get_census_count(run_analysis(stock, "census", trees), "Main.Twig"), 0);
    assert_int_equal(
        get_census_count(run_analysis(stock, "census", trees, "--static"), "Main.Twig"), 1);
    assert_int_equal(
        get_census_count(run_analysis(stock, "census", trees, "--static", "--by=generation"),
                         "static"),
        2);
}

static void test_examples_need_examples_option(void **)
{
    struct target *stock = target_start("plain/Stock");
    assert_null(json_object_get(get_row(run_analysis(stock, "census"), 0), "example"));
    json_t *row = get_row(run_analysis(stock, "census", "--where=bytes<13k", "--examples"), 0);
    json_t *largest = run_analysis(stock, "census", "--root", get_json_text(row, "example"));
    assert_int_equal(get_json_number(largest, "bytes"), 16 + 12352);
}

static void test_text_reports_omitted_rows(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *text = get_output(
        heapvis("census", "--pid", stock->pid, make_root_option(stock, "orders"), "--top=1"));
    assert_contains(text, "300  7.2 kB");
    assert_contains(text, "and 2 more");
    assert_contains(text, "closures: 603");
}

static void test_csv_escapes_formulas_but_not_negative_numbers(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *before = save_snapshot(stock, "before.hvs");
    target_request(stock, "leak 10");
    const char *after = save_snapshot(stock, "after.hvs");
    assert_contains(get_output(heapvis("diff", after, before, "--csv")),
                    "\n-10,-160,0,0,Main.Leak\n");
    assert_contains(get_output(heapvis("find", after, "con::+", "--csv")), ",Main.:+,");
    assert_contains(
        get_output(heapvis("find", after, make_root_option(stock, "negative"), "--csv")),
        ",'-5000\n");
}

static void test_sparse_pinned_blocks_are_reported(void **)
{
    struct target *stock = target_start("plain/Stock");
    json_t *blocks = run_analysis(stock, "census", "--blocks");
    json_t *row = find_row_by_key(blocks, "pinned blocks, under 25% alive");
    assert_in_range(get_json_number(row, "count"), 400, 410);
    assert_int_equal(get_json_number(row, "bytes"), 4096 * get_json_number(row, "count"));
    assert_int_equal(get_json_number(blocks, "live"),
                     get_json_number(run_analysis(stock, "census"), "bytes"));
    json_t *example = run_analysis(stock, "census", "--root", get_json_text(row, "example"));
    assert_int_equal(get_census_count(example, "ARR_WORDS"), 1);
    assert_contains(get_output(heapvis("census", "--blocks", "--pid", stock->pid)),
                    "of pinned blocks alive");
    assert_true(get_json_number(find_row(blocks, "key", "megablocks"), "count") > 0);
}

static void test_partial_snapshot_has_census_but_no_blocks(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *part = get_temp_path("part.hvs");
    get_output(
        heapvis("snapshot", "--pid", stock->pid, make_root_option(stock, "trees"), "-o", part));
    assert_int_equal(
        get_census_count(parse_json_output(heapvis("census", part, "--json")), "Main.Branch"), 42);
    assert_run_fails(heapvis("census", part, "--blocks"), 3, "does not record the heap's blocks");
}

/* `comment_suffix` is the last word of the comments on the expected lines. */
static void assert_thunks_have_lines(const char *program, const char *comment_suffix)
{
    struct target *stock = target_start(program);
    json_t *thunks = run_analysis(stock, "thunks", make_root_option(stock, "thunks"));
    assert_int_equal(get_row_count(thunks), 2);
    const char *common = find_source_line(format_text("-- the common %s", comment_suffix));
    const char *rare = find_source_line(format_text("-- the rare %s", comment_suffix));
    assert_int_equal(get_json_number(find_row(thunks, "key", common), "count"), 200);
    assert_int_equal(get_json_number(find_row(thunks, "key", rare), "count"), 50);
    assert_int_equal(json_array_size(json_object_get(thunks, "notes")), 0);

    json_t *lines = run_analysis(stock, "census", "--by=source", "--where=thunk");
    assert_int_equal(get_json_number(find_row(lines, "key", common), "count"), 200);
    assert_int_equal(get_json_number(run_analysis(stock, "thunks", "--source", rare), "closures"),
                     50);
}

static void test_thunk_lines_from_dwarf(void **)
{
    assert_thunks_have_lines("dwarf/Stock", "thunk");
    json_t *lines =
        run_analysis(target_start("dwarf/Stock"), "census", "--by=source", "--con=Order");
    assert_int_equal(get_census_count(lines, "(unknown)"), 300);
}

static void test_thunk_lines_from_cost_centres(void **)
{
    /* As in GHC's own profiles, a thunk is charged to the cost centre that allocated it. */
    assert_thunks_have_lines("profiled/Stock", "call");
}

static void test_thunk_lines_from_info_table_map(void **)
{
    assert_thunks_have_lines("ipe/Stock", "thunk");
}

static void test_unnamed_thunks_are_grouped_by_info_table(void **)
{
    get_output(run_program(ARGS("strip", build_program("plain/Stock"), "-o", get_temp_path("app")),
                           nullptr));
    struct target *stock = target_launch(ARGS(get_temp_path("app")));
    json_t *thunks = run_analysis(stock, "thunks", make_root_option(stock, "thunks"));
    assert_int_equal(get_row_count(thunks), 2);
    assert_row(get_row(thunks, 0), 200, 4800);
    assert_row(get_row(thunks, 1), 50, 1200);
    assert_string_equal(get_json_text(get_row(thunks, 1), "holds"), "Customer");
    assert_contains(get_output(heapvis("thunks", "--pid", stock->pid)),
                    ghc_version() >= 902 ? "build with -finfo-table-map" : "build with -g");

    const char *selector = strstr(get_json_text(get_row(thunks, 1), "key"), "info:0x");
    assert_int_equal(get_json_number(run_analysis(stock, "find", selector), "closures"), 50);
    const char *example = get_json_text(get_row(thunks, 1), "example");
    assert_contains(get_output(heapvis("--pid", stock->pid, "--root", example)), "t0(Customer");
}

static void test_advice_omits_flag_already_used(void **)
{
    struct target *stock = target_start(ghc_version() >= 902 ? "ipe/Stock" : "dwarf/Stock");
    const char *text = get_output(
        heapvis("thunks", "--pid", stock->pid, "--static", "--where=not source:Stock.hs"));
    assert_contains(text, "libraries need it too");
    assert_not_contains(text, "build with");
}

static void test_thunks_fail_over_prints_retainer_path(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *thunks = make_root_option(stock, "thunks");
    get_output(heapvis("thunks", "--pid", stock->pid, thunks, "--fail-over=250"));
    struct run run = heapvis("thunks", "--pid", stock->pid, thunks, "--fail-over=249", "--json");
    assert_run_fails(run, 1, "over the limit of 249");
    assert_contains(run.err, get_startup_value(stock, "thunks"));
    assert_contains(run.err, "Just");
    run.status = 0;
    assert_int_equal(get_json_number(parse_json_output(run), "closures"), 250);
    assert_contains(get_output(heapvis("thunks", "--pid", stock->pid,
                                       make_root_option(stock, "orders"), "--fail-over=0")),
                    "There are no thunks.");
}

static void test_fail_over_limits_bytes(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *before = save_snapshot(stock, "before.hvs");
    get_output(heapvis("census", before, "--con=Order", "--fail-over=7200"));
    assert_run_fails(heapvis("census", before, "--con=Order", "--fail-over=7199"), 1, "7200 bytes");
    target_request(stock, "leak 1000");
    const char *after = save_snapshot(stock, "after.hvs");
    get_output(heapvis("diff", before, after, "--fail-over=50k"));
    get_output(heapvis("diff", after, before, "--fail-over=0"));
    assert_run_fails(heapvis("diff", before, after, "--fail-over=30k"), 1, "the heap grew by");
}

static void test_diff_reports_growth(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *before = save_snapshot(stock, "before.hvs");
    assert_contains(get_output(heapvis("diff", before, before)), "Nothing changed.");
    target_request(stock, "leak 1000");
    json_t *diff = run_analysis(stock, "diff", before);
    assert_row(find_row_by_key(diff, "Main.Leak"), 1000, 16000);
    assert_null(find_row_by_key(diff, "Main.Order"));
    assert_row(find_row_by_key(run_analysis(stock, "diff", before, "--by=module"), "Main"), 1000,
               16000);

    assert_int_equal(get_json_number(run_analysis(stock, "diff", before, "--con=Leak"), "bytes"),
                     16000);
    assert_run_fails(heapvis("diff", before, "--pid", stock->pid, "--con=Laek"), 3, "Main.Leak");
}

static void test_diff_ranks_steady_growth_above_larger_burst(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *first = save_snapshot(stock, "1.hvs");
    target_request(stock, "leak 100");
    target_request(stock, "burst 5000");
    const char *second = save_snapshot(stock, "2.hvs");
    target_request(stock, "leak 100");
    json_t *diff = run_analysis(stock, "diff", first, second, "--where=module:Main");
    assert_string_equal(get_json_text(get_row(diff, 0), "key"), "Main.Leak");
    assert_int_equal(get_json_number(get_row(diff, 0), "grew"), 2);
    assert_row(get_row(diff, 1), 5000, 80000);
    assert_int_equal(get_json_number(get_row(diff, 1), "grew"), 1);
}

static void test_keys_are_stable_across_builds(void **)
{
    struct target *plain = target_start("plain/Stock"), *other = target_start("dwarf/Stock");
    const char *selector = "--where=not (thunk or function or type:STACK)";
    json_t *diff = run_analysis(other, "diff", save_snapshot(plain, "plain.hvs"), selector,
                                make_root_option(plain, "orders"), make_root_option(plain, "texts"),
                                make_root_option(plain, "thunks"));
    assert_int_equal(get_row_count(diff), 0);
}

static void test_invalid_options_fail_before_heap_is_read(void **)
{
    assert_run_fails(heapvis("census", "none.hvs", "--by=colour"), 2, "constructor|type|module");
    assert_run_fails(heapvis("census", "none.hvs", "--blocks", "--by=type"), 2,
                     "--blocks cannot be combined");
    assert_run_fails(heapvis("census", "none.hvs", "--fail-over=lots"), 2, "takes a size");
    assert_run_fails(heapvis("thunks", "none.hvs", "--fail-over=-1"), 2, "a number of thunks");
    assert_run_fails(heapvis("diff", "none.hvs"), 2, "two or more files");
    assert_run_fails(heapvis("diff", "a.hvs", "b.hvs", "--by=info"), 2, "info tables move");
    assert_run_fails(heapvis("diff", "a.hvs", "b.hvs"), 3, "a.hvs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_constructor_counts_match_source),
        TEST(test_every_grouping_is_sorted_and_sums_to_heap),
        TEST(test_root_limits_each_grouping),
        TEST(test_package_key_has_no_version),
        TEST(test_children_grouping_has_child_keys),
        TEST(test_static_closures_need_static_option),
        TEST(test_examples_need_examples_option),
        TEST(test_text_reports_omitted_rows),
        TEST(test_csv_escapes_formulas_but_not_negative_numbers),
        TEST(test_sparse_pinned_blocks_are_reported),
        TEST(test_partial_snapshot_has_census_but_no_blocks),
        TEST(test_thunk_lines_from_dwarf),
        TEST(test_thunk_lines_from_cost_centres),
        TEST(test_thunk_lines_from_info_table_map),
        TEST(test_unnamed_thunks_are_grouped_by_info_table),
        TEST(test_advice_omits_flag_already_used),
        TEST(test_thunks_fail_over_prints_retainer_path),
        TEST(test_fail_over_limits_bytes),
        TEST(test_diff_reports_growth),
        TEST(test_diff_ranks_steady_growth_above_larger_burst),
        TEST(test_keys_are_stable_across_builds),
        TEST(test_invalid_options_fail_before_heap_is_read),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
