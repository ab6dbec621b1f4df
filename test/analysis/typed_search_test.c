/* Selectors, find and dups with known layouts, against the values in test/programs/Catalog.hs. */
#include "test/support/analysis_fixture.h"
#include "test/support/compiler.h"

#include <heapvis/find.h>

struct selector_case {
    const char *selector;
    int64_t count;
};

static void assert_counts(const char *program, const char *root, const struct selector_case *cases)
{
    struct target *catalog = target_start(program);
    struct hv_heap *heap = open_heap(catalog, 2);
    for (; cases->selector; cases++) {
        struct hv_table *table = nullptr;
        assert_ok(
            hv_find(heap,
                    &HV_OPTIONS(hv_find_options, .roots = ARGS(get_startup_value(catalog, root)),
                                .where = cases->selector, .max_rows = 1),
                    &table));
        int64_t count = hv_table_field(free_table_at_teardown(table), "closures")->number;
        if (count != cases->count)
            fail_msg("%s matches %" PRId64 ", expected %" PRId64, cases->selector, count,
                     cases->count);
    }
}

static const struct selector_case field_cases[] = {
    {"field:serial", 100},
    {"field:serial>90", 10},
    {"Item and field:1 <= 3", 3},
    {"field:serial<2.5", 2},
    {"field:raw<=5", 5},
    {"field:quantity=7000", 1},
    {"field:offset<0", 49},
    {"field:offset>=-1", 52},
    {"field:checksum=18446744073709551614", 1},
    {"field:checksum>=0xfffffffffffffffd", 2},
    {"field:price=0.3", 1},
    {"field:price>=9.5", 6},
    {"field:weight=0.3", 1},
    {"field:grade='A'", 20},
    {"(field:grade>'C')", 40},
    {"field:initial='β'", 50},
    {"field:total<0", 49},
    {"field:total=0", 1},
    {"field:total=10000000000000000000", 1},
    {"field:total>18446744073709551615", 32},
    {"field:total<-4.05e19", 9},
    {"field:title=\"title 1\"", 1},
    {"field:title=\"title\"", 0},
    {"field:title<\"title 2\"", 12},
    {"field:title>\"\"", 100},
    {"field:sku=\"sku-é7;\"", 1},
    {"field:sku>=\"sku-é9\"", 11},
    {"field:barcode=\"bar7;\"", 1},
    {"field:barcode>\"c\"", 3},
    {"field:notes=\"noté1\"", 25},
    {"field:state=Closed", 25},
    {"field:state=Main.Open", 75},
    {"field:discount=Just", 30},
    {"field:discount/1<=10", 10},
    {"field:owner/age=3", 10},
    {"field:age=3", 10},
    /* Thunks, and literals of another type. */
    {"field:pending", 100},
    {"field:pending>=0 or field:pending<0", 0},
    {"field:serial=\"7\" or field:grade=65 or field:title=7 or field:serial='\\n'", 0},
    {},
};

static void test_field_comparisons_match_source(void **)
{
    assert_counts("plain/Catalog", "items", field_cases);
}

static void test_field_comparisons_in_profiled_program(void **)
{
    require_way("profiled");
    assert_counts("profiled/Catalog", "items", field_cases);
}

/* Holder i retains 16 + 4,000 * i bytes. */
static void test_retained_sizes_match_source(void **)
{
    assert_counts("plain/Catalog", "holders",
                  (const struct selector_case[]){{"Holder and retained=8016", 1},
                                                 {"Holder and retained>8016", 3},
                                                 {"Holder and retained<=8016", 2},
                                                 {"retained<17", 1500},
                                                 {"retained>1M", 0},
                                                 {}});
}

static void test_string_selector_matches_unpacked_fields(void **)
{
    assert_counts("plain/Catalog", "items",
                  (const struct selector_case[]){{"Item and string:é7;", 1},
                                                 {"Item and string:bar1", 12},
                                                 {"Item and string:|bar99", 1},
                                                 {}});
    /* Each buffer starts with digits that are outside its slice. */
    assert_counts("plain/Catalog", "labels",
                  (const struct selector_case[]){{"Label and string:same", 20},
                                                 {"Label and (string:1same or string:1b)", 0},
                                                 {}});
}

static void test_other_commands_accept_new_selectors(void **)
{
    struct target *catalog = target_start("plain/Catalog");
    const char *where = "--where=field:serial>90 and retained>100";
    assert_int_equal(get_json_number(run_analysis(catalog, "census", where), "closures"), 10);
    assert_int_equal(get_json_number(run_analysis(catalog, "retainers", where), "closures"), 10);
    find_row(run_analysis(catalog, "dominators", where), "key", "Main.Item");
    find_row(run_analysis(catalog, "types", where), "from", "Main.Item");
    const char *snapshot = save_snapshot(catalog, "heap.hvs");
    assert_int_equal(get_json_number(parse_json_output(heapvis("census", snapshot, "--json",
                                                               "--no-types", where)),
                                     "closures"),
                     10);
}

static void test_unknown_field_has_position_and_nearest_names(void **)
{
    const char *pid = target_start("plain/Catalog")->pid;
    struct run run = heapvis("find", "--pid", pid, "Item and field:prise>1");
    assert_run_fails(run, 3, "at character 16:");
    assert_contains(run.err, "'prise'; the nearest fields are price, ");
    assert_run_fails(heapvis("find", "--pid", pid, "field:owner/agee"), 3, "fields are age, ");
    assert_run_fails(heapvis("find", "--pid", pid, "field:state=Clsoed"), 3, "Main.Closed");
    assert_run_fails(heapvis("find", "--pid", pid, "--no-types", "field:price"), 3, "'price'");
}

static struct run run_dump(const struct target *catalog, const char *selector)
{
    return heapvis("find", "--pid", catalog->pid, selector, "--dump=-");
}

static void test_dump_writes_unpacked_fields(void **)
{
    struct target *catalog = target_start("plain/Catalog");
    assert_string_equal(get_output(run_dump(catalog, "Numbered and field:1=12")), "same name");
    assert_string_equal(get_output(run_dump(catalog, "Item and string:é7;")), "sku-é7;");
    assert_string_equal(get_output(run_dump(catalog, "field:serial=7 and field:barcode")), "bar7;");
    assert_string_equal(get_output(run_dump(catalog, "field:serial=7 and field:notes")), "noté3");
    assert_string_equal(
        get_output(
            run_dump(catalog, format_text("--root=%s/1/sku", get_startup_value(catalog, "items")))),
        "sku-é1;");
    assert_run_fails(run_dump(catalog, "field:serial=7"), 3, "has 2 unpacked Texts or ByteStrings");
    assert_run_fails(run_dump(catalog, "field:serial=7 and field:price"), 3, "that is a Double");
}

static void test_find_json_has_full_text_forms(void **)
{
    struct target *catalog = target_start("plain/Catalog");
    json_t *row = get_row(run_analysis(catalog, "find", "field:serial=7"), 0);
    assert_contains(get_json_text(row, "text"), "Item {serial = 7, ");
    assert_contains(get_json_text(row, "text"), "title = \"title 7\"");
    assert_true(g_str_has_suffix(get_json_text(row, "text"), "}"));
    assert_not_contains(get_output(heapvis("find", "--pid", catalog->pid, "field:serial=7")),
                        "title");
}

static json_t *run_dups(const struct target *catalog, const char *root, const char *option)
{
    return run_analysis(catalog, "dups", make_root_option(catalog, root), option);
}

static void assert_two_groups(const json_t *dups, int64_t copy_count)
{
    assert_int_equal(get_row_count(dups), 2);
    assert_int_equal(get_json_number(get_row(dups, 0), "count"), copy_count);
    assert_int_equal(get_json_number(get_row(dups, 1), "count"), copy_count);
}

static void test_dups_ignores_padding(void **)
{
    struct target *catalog = target_start("plain/Catalog");
    assert_two_groups(run_dups(catalog, "padded", "--con=Padded"), 500);
    assert_two_groups(run_dups(catalog, "choices", "--con=Choice"), 500);
}

static void test_dups_compares_unpacked_strings_by_contents(void **)
{
    struct target *catalog = target_start("plain/Catalog");
    json_t *dups = run_dups(catalog, "labels", "--top=0");
    assert_int_equal(get_row_count(dups), 3);
    assert_int_equal(get_json_number(find_row(dups, "kind", "structure"), "count"), 20);
    assert_int_equal(get_json_number(find_row(dups, "kind", "Text"), "count"), 20);
    assert_int_equal(get_json_number(find_row(dups, "kind", "ByteString"), "count"), 20);

    dups = run_dups(catalog, "numbered", "--top=0");
    assert_int_equal(get_row_count(dups), 1);
    assert_int_equal(get_json_number(get_row(dups, 0), "count"), 30);
    assert_contains(get_json_text(get_row(dups, 0), "text"), ",9](\"same name\") in Main.Numbered");
}

static void test_dups_compares_vectors_by_contents(void **)
{
    struct target *catalog = target_start("plain/Catalog");
    if (!strstr(catalog->startup_output, "series")) {
        assert_false(g_getenv("CI") && ghc_version() >= 900);
        print_message("GHC %s lacks vector\n", get_ghc_release());
        skip();
    }
    assert_two_groups(run_dups(catalog, "series", "--con=Series"), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_field_comparisons_match_source),
        TEST(test_field_comparisons_in_profiled_program),
        TEST(test_retained_sizes_match_source),
        TEST(test_string_selector_matches_unpacked_fields),
        TEST(test_other_commands_accept_new_selectors),
        TEST(test_unknown_field_has_position_and_nearest_names),
        TEST(test_dump_writes_unpacked_fields),
        TEST(test_find_json_has_full_text_forms),
        TEST(test_dups_ignores_padding),
        TEST(test_dups_compares_unpacked_strings_by_contents),
        TEST(test_dups_compares_vectors_by_contents),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
