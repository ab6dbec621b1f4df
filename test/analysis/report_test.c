/* The report command: leak detection, false positives, and redaction of heap contents. */
#include "test/support/support.h"

#include "test/support/analysis_fixture.h"
#include "test/support/compiler.h"

static json_t *run_report(struct target *target)
{
    json_t *report = parse_json_output(heapvis("report", "--pid", target->pid, "--json"));
    assert_int_equal(get_json_number(report, "undecoded"), 0);
    return report;
}

static json_t *get_only_suspect(const json_t *report, const char *kind)
{
    json_t *suspects = json_object_get(report, "suspects");
    assert_int_equal(json_array_size(suspects), 1);
    assert_string_equal(get_json_text(json_array_get(suspects, 0), "kind"), kind);
    return json_array_get(suspects, 0);
}

static const char *find_leak_line(const char *example)
{
    return find_marked_line(format_text("examples/leaks/%s.hs", example), "the leak");
}

/* The classic leaks */

static void test_lazy_accumulator_has_source_line(void **)
{
    json_t *suspect =
        get_only_suspect(run_report(target_start("dwarf/Accumulator", "20000")), "thunks");
    assert_int_equal(get_json_number(suspect, "count"), 20000);
    assert_contains(get_json_text(suspect, "source"), find_leak_line("Accumulator"));
    assert_true(g_str_has_suffix(get_json_text(suspect, "holder"), "MUT_VAR"));
}

static void test_lazy_map_values_have_source_line(void **)
{
    json_t *suspect =
        get_only_suspect(run_report(target_start("dwarf/LazyMap", "20000")), "thunks");
    assert_int_equal(get_json_number(suspect, "count"), 20000 - 1000);
    assert_contains(get_json_text(suspect, "source"), find_leak_line("LazyMap"));
    assert_true(g_str_has_suffix(get_json_text(suspect, "holder"), "Data.Map.Internal.Bin"));
}

static void test_caf_list_is_named(void **)
{
    json_t *suspect = get_only_suspect(run_report(target_start("dwarf/Caf", "20000")), "caf");
    assert_int_equal(get_json_number(suspect, "count"), 20000);
    assert_contains(get_json_text(suspect, "key"), "CAF Main.tickets");
    assert_contains(get_json_text(suspect, "source"), find_leak_line("Caf"));
}

static void test_slices_retain_their_buffers(void **)
{
    json_t *suspect = get_only_suspect(run_report(target_start("dwarf/Tokens", "20000")), "slices");
    assert_int_equal(get_json_number(suspect, "count"), 100);
    assert_int_equal(get_json_number(suspect, "bytes"), 100 * (32768 + 16));
    assert_true(g_str_has_suffix(get_json_text(suspect, "holder"), "Main.Session"));
}

static void test_blocked_threads_have_wait_site(void **)
{
    json_t *suspect =
        get_only_suspect(run_report(target_start("dwarf/Waiters", "20000")), "threads");
    assert_int_equal(get_json_number(suspect, "count"), 1000);
    assert_contains(get_json_text(suspect, "summary"), "blocked on an MVar");
    assert_contains(get_json_text(suspect, "source"), "Waiters.hs:");
    assert_contains(get_json_text(suspect, "holder"), "MVAR");
}

static void test_healthy_program_reports_largest_structure(void **)
{
    struct target *target = target_start("dwarf/Healthy", "30000");
    const char *text = get_output(heapvis("report", "--pid", target->pid));
    assert_contains(text, "No leak suspects.\n\nLargest structure: one Map holds");
    assert_contains(text, "Main.Account");
}

static void test_stripped_program_has_suspect_and_build_advice(void **)
{
    json_t *report = run_report(target_start("stripped/Accumulator", "20000"));
    json_t *suspect = get_only_suspect(report, "thunks");
    assert_int_equal(get_json_number(suspect, "count"), 20000);
    assert_contains(get_json_text(suspect, "key"), "info:0x");
    assert_contains(json_string_value(json_array_get(json_object_get(report, "notes"), 0)),
                    "build with -");
}

static void test_info_table_map_locates_data(void **)
{
    require_way("ipe");
    json_t *suspect = get_only_suspect(run_report(target_start("ipe/Tokens", "20000")), "slices");
    assert_contains(get_json_text(suspect, "source"), "Tokens.hs:");
}

/* Other leaks */

static void test_each_leak_has_expected_kind(void **)
{
    static const struct {
        const char *scenario, *kind;
        int count;         /* 0 if the source does not determine it. */
        const char *field; /* The key that has the line of the leak. */
    } leaks[] = {
        {"fields", "thunks", 40000, "source"},
        {"values", "thunks", 20000, "source"},
        {"versions", "thunks", 20000, "source"},
        {"applied", "thunks", 60000, "nearest"},
        {"inputs", "thunks", 20, "source"},
        {"functions", "functions", 20000, "source"},
        {"stack", "stack", 0, "source"},
        {"transactions", "threads", 1000, "source"},
        {"channel", "channel", 20000},
        {"stream", "caf", 20001},
        {"head", "stream", 20000},
        {"stable", "stable"},
        {"texts", "slices", 100},
        {"wrapped", "slices", 100},
        {"pinned", "pinned"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(leaks); i++) {
        print_message("%s\n", leaks[i].scenario);
        json_t *report = run_report(target_start("dwarf/Scenarios", leaks[i].scenario, "20000"));
        json_t *suspect = get_only_suspect(report, leaks[i].kind);
        if (leaks[i].count)
            assert_int_equal(get_json_number(suspect, "count"), leaks[i].count);
        if (leaks[i].field)
            assert_contains(get_json_text(suspect, leaks[i].field),
                            find_marked_line("test/programs/Scenarios.hs", leaks[i].scenario));
    }
}

static void test_no_false_positives(void **)
{
    for (const char *const *scenario =
             ARGS("table", "intmap", "memo", "lines", "pool", "unfinished");
         *scenario; scenario++) {
        json_t *report = run_report(target_start("dwarf/Scenarios", *scenario, "20000"));
        json_t *suspect = json_array_get(json_object_get(report, "suspects"), 0);
        if (suspect)
            fail_msg("%s: %s", *scenario, get_json_text(suspect, "summary"));
    }
}

static void test_min_retained_sets_threshold(void **)
{
    struct target *target = target_start("dwarf/Accumulator", "500");
    assert_int_equal(json_array_size(json_object_get(run_report(target), "suspects")), 0);
    get_only_suspect(parse_json_output(heapvis("report", "--pid", target->pid, "--json",
                                               "--min-retained", "10k")),
                     "thunks");
}

/* Output formats */

static void test_contents_require_option(void **)
{
    const char *pid = target_start("dwarf/Scenarios", "secrets", "3000")->pid;
    for (const char *const *name = ARGS("r.txt", "r.json", "r.html"); *name; name++) {
        get_output(heapvis("report", "--pid", pid, "--top", "0", "-o", get_temp_path(*name)));
        assert_not_contains(read_file(get_temp_path(*name), nullptr), "fish");
        assert_not_contains(read_file(get_temp_path(*name), nullptr), "66697368");
        get_output(heapvis("report", "--pid", pid, "--contents", "-o", get_temp_path(*name)));
        assert_contains(read_file(get_temp_path(*name), nullptr), "swordfish");
    }
}

static void test_byte_lists_and_large_numbers_are_redacted(void **)
{
    const char *pid = target_start("dwarf/Scenarios", "keys", "3000")->pid;
    const char *with_contents = get_output(heapvis("report", "--pid", pid, "--contents"));
    const char *without_contents = get_output(heapvis("report", "--pid", pid));
    for (const char *const *secret = ARGS("201,202,203", "987654321000"); *secret; secret++) {
        assert_contains(with_contents, *secret);
        assert_not_contains(without_contents, *secret);
    }
    assert_contains(without_contents, "GHC.Types.:[W8#, :]");
}

static void test_html_is_small_and_self_contained(void **)
{
    const char *pid = target_start("dwarf/Scenarios", "functions", "20000")->pid;
    const char *page = get_output(heapvis("report", "--pid", pid, "--format", "html"));
    assert_in_range(strlen(page), 1000, 500000);
    assert_contains(page, "<h2>Suspect 1: 20,000 functions");
    assert_contains(page, "with (&gt;&gt;) or");
    assert_not_contains(page, "<script");
    g_auto(GStrv) parts = g_strsplit(page, "src=\"", -1);
    assert_int_equal(g_strv_length(parts), 3);
    for (char **source = parts + 1; *source; source++) {
        assert_true(g_str_has_prefix(*source, "data:image/svg+xml;base64,"));
        char *data = strchr(*source, ',') + 1;
        *strchr(data, '"') = '\0';
        gsize size;
        g_base64_decode_inplace(data, &size);
        assert_non_null(g_strstr_len(data, (gssize)size, "Scenarios.hs"));
    }
}

static void test_csv_has_one_line_per_suspect(void **)
{
    const char *pid = target_start("dwarf/Waiters", "20000")->pid;
    g_auto(GStrv) lines =
        g_strsplit(get_output(heapvis("report", "--pid", pid, "--csv")), "\n", -1);
    assert_int_equal(g_strv_length(lines), 3);
    assert_true(g_str_has_prefix(lines[0], "kind,key,count,bytes,"));
    assert_true(g_str_has_prefix(lines[1], "threads,TSO,1000,"));
}

static void test_snapshot_has_same_suspect_as_process(void **)
{
    struct target *target = target_start("dwarf/Caf", "20000");
    json_t *live = get_only_suspect(run_report(target), "caf");
    const char *file = save_snapshot(target, "heap.hvs");
    json_t *saved = get_only_suspect(parse_json_output(heapvis("report", file, "--json")), "caf");
    for (const char *const *key = ARGS("key", "summary", "holder", "source"); *key; key++)
        assert_string_equal(get_json_text(saved, *key), get_json_text(live, *key));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_lazy_accumulator_has_source_line),
        TEST(test_lazy_map_values_have_source_line),
        TEST(test_caf_list_is_named),
        TEST(test_slices_retain_their_buffers),
        TEST(test_blocked_threads_have_wait_site),
        TEST(test_healthy_program_reports_largest_structure),
        TEST(test_stripped_program_has_suspect_and_build_advice),
        TEST(test_info_table_map_locates_data),
        TEST(test_each_leak_has_expected_kind),
        TEST(test_no_false_positives),
        TEST(test_min_retained_sets_threshold),
        TEST(test_contents_require_option),
        TEST(test_byte_lists_and_large_numbers_are_redacted),
        TEST(test_html_is_small_and_self_contained),
        TEST(test_csv_has_one_line_per_suspect),
        TEST(test_snapshot_has_same_suspect_as_process),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
