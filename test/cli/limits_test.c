/* Tests each limit at and above its value, under a cap on memory and CPU time. A limit that no test
 * can reach is lowered in a second build: see test/support/limit_overrides.h. Other suites test the
 * limits of the page, of GHCi's history and of info-table maps. */
#include "base/limits.h"
#include "target/memory.h"
#include "target/records.h"
#include "test/support/analysis_fixture.h"
#include "test/support/ghci.h"
#include "test/support/snapshots.h"

#include <stdlib.h>

/* ASan maps terabytes that it never touches, so there only time is run_capped. */
#ifdef __SANITIZE_ADDRESS__
#define MEMORY_CAP "--data=unlimited"
#else
#define MEMORY_CAP "--data=1000000000"
#endif

#define run_capped(...) \
    run_program(ARGS("prlimit", "--cpu=20", MEMORY_CAP, get_heapvis_path(), __VA_ARGS__), nullptr)

static const char *get_overridable_path(void)
{
    return format_text("%s/lowered/heapvis",
                       (char *)add_cleanup(g_free, g_path_get_dirname(get_heapvis_path())));
}

#define run_with_limit(limit, value, ...)                                                     \
    run_program(ARGS("env", format_text("HV_MAX_" #limit "=%" PRId64, (int64_t)(value)),      \
                     "prlimit", "--cpu=20", MEMORY_CAP, get_overridable_path(), __VA_ARGS__), \
                nullptr)

static const char *repeat_text(const char *text, size_t times)
{
    GString *all = g_string_new(nullptr);
    while (times--)
        g_string_append(all, text);
    return add_cleanup(g_free, g_string_free(all, false));
}

static const char *start_shop(void)
{
    struct target *target = target_start("dwarf/Shop");
    target_request(target, "grow");
    return target->pid;
}

static void test_each_limit_is_used_and_documented(void **)
{
    const char *docs = read_file("docs/limits.md", nullptr);
    const char *used = get_output(run_program(
        ARGS("grep", "-rhow", "--exclude=limits.h", "HV_MAX_[A-Z_]*", "src", "render"), nullptr));
    g_auto(GStrv) parts =
        g_strsplit(read_file("src/base/limits.h", nullptr), "#define HV_MAX_", -1);
    for (char **part = parts + 1; *part; part++) {
        const char *name = g_strdelimit(*part, " ", '\0');
        if (!strstr(used, format_text("HV_MAX_%s\n", name)))
            fail_msg("nothing checks HV_MAX_%s", name);
        if (!strstr(docs, format_text("`%s`", name)))
            fail_msg("docs/limits.md has no row for HV_MAX_%s", name);
    }
}

static void test_selector_limits(void **)
{
    const char *pid = start_shop();
    /* The predicate is one level, and the command puts parentheses around its operand. */
    const unsigned depth = HV_MAX_SELECTOR_DEPTH - 2, test_count = HV_MAX_SELECTOR_TESTS - 1;
    const char *nested = format_text("%sOrder%s", repeat_text("(", depth), repeat_text(")", depth));
    assert_contains(get_output(run_capped("find", "--pid", pid, nested)), "App.Order");
    assert_run_fails(run_capped("find", "--pid", pid, repeat_text("(", 100000)), 3, "nest only");

    const char *joined = format_text("%sOrder", repeat_text("string:absent or ", test_count));
    assert_contains(get_output(run_capped("find", "--pid", pid, joined)), "App.Order");
    assert_run_fails(run_capped("find", "--pid", pid, format_text("thunk or %s", joined)), 3,
                     "may have only");
}

static const char *write_folded_stack(const char *frames)
{
    return write_temp_file("stack.folded", format_text("%s 7\n", frames), -1);
}

static void test_profile_depth_limit(void **)
{
    const char *frames = format_text("%sleaf", repeat_text("f;", HV_MAX_PROFILE_DEPTH - 1));
    const char *deepest = write_folded_stack(frames);
    assert_contains(get_output(run_capped("tree", deepest)), "leaf");
    for (const char *const *name = ARGS("f.svg", "f.html", "f.json"); *name; name++)
        get_output(run_capped("flame", deepest, "-o", get_temp_path(*name)));
    assert_run_fails(run_capped("tree", write_folded_stack(format_text("f;f;%s", frames))), 3,
                     "100000");
}

static void test_line_length_limit(void **)
{
    const char *name = add_cleanup(g_free, g_strnfill(HV_MAX_LINE_BYTES + 1, 'f'));
    get_output(run_capped("flame", write_folded_stack(name + 8), "-o", get_temp_path("f.svg")));
    assert_run_fails(run_capped("flame", write_folded_stack(name), "-o", get_temp_path("f.svg")), 3,
                     "longer");
}

static void test_scale_limit(void **)
{
    const char *pid = start_shop(), *max_scale = format_text("--scale=%d", HV_MAX_SCALE);
    const char *svg = get_temp_path("p.svg"), *png = get_temp_path("p.png");
    get_output(run_capped("--pid", pid, "--root", "sp:23", max_scale, "-o", svg));
    assert_run_fails(run_capped("--pid", pid, "--root", "sp:23", max_scale, "-o", png), 3, "PNG");
    assert_run_fails(
        run_capped("--pid", pid, "--root", "sp:23", format_text("%s.5", max_scale), "-o", svg), 2,
        "at most");
}

static void test_worker_count_is_clamped(void **)
{
    assert_non_null(find_row_by_key(
        parse_json_output(run_capped("census", "--pid", start_shop(), "--json", "-j", "1000000")),
        "App.Order"));
}

static void test_evaluation_limits(void **)
{
    assert_run_fails(run_capped("eval", "--force", format_text("%u", HV_MAX_STEPS + 1), "[1..]"), 3,
                     "at most");
    assert_run_fails(run_capped("eval", repeat_text("1", HV_MAX_COMMAND_BYTES + 1)), 3, "longer");
}

/* A constructor's name starts with its package and its module. */
static void test_name_length_limit(void **)
{
    ghci_require();
    const char *longest = repeat_text("A", HV_MAX_NAME_BYTES - strlen("main:Main."));
    const char *source = format_text("module Main where\n"
                                     "data T = %s Int | %sB Int\n"
                                     "(a, b) = (%s 1, %sB 2) :: (T, T)\n"
                                     "main = pure ()\n",
                                     longest, longest, longest, longest);
    struct run run =
        heapvis("eval", "--ghc-option=-fobject-code", "-l", write_temp_file("Long.hs", source, -1),
                "-e", "a `seq` b `seq` ()", "a", "b");
    assert_string_equal(get_output(run), format_text("a = %s 1\nb = NAME_TOO_LONG 2\n", longest));
}

/* Heaps. A snapshot does not change, so its counts are exact. */

static const char *save_quiet_snapshot(void)
{
    const char *path = get_temp_path("quiet.hvs");
    get_output(heapvis("snapshot", "--pid", target_start("plain/Quiet")->pid, "-o", path));
    return path;
}

static int64_t count_closures(const char *path)
{
    json_t *info = parse_json_output(heapvis("info", path, "--json"));
    return get_json_number(info, "closures") + get_json_number(info, "static");
}

static void test_closure_count_limit(void **)
{
    const char *path = save_quiet_snapshot();
    int64_t count = count_closures(path);
    assert_contains(get_output(run_with_limit(CLOSURES, count, "census", path)), "Main.Deep");
    assert_run_fails(run_with_limit(CLOSURES, count - 1, "census", path), 3, "closures");
}

static void test_graph_size_limit(void **)
{
    const char *path = save_quiet_snapshot();
    int64_t count = count_closures(path);
    for (const char *const *command = ARGS("dominators", "report"); *command; command++) {
        assert_run_fails(run_with_limit(GRAPH_SIZE, count - 1, *command, path), 3,
                         "live closure count exceeds");
        assert_contains(get_output(run_with_limit(GRAPH_SIZE, 10 * count, *command, path)),
                        "Main.Deep");
    }
    assert_run_fails(run_with_limit(GRAPH_SIZE, count, "retainers", path, "--con", "Deep"), 3,
                     "pointers");
}

static void test_query_result_limit(void **)
{
    const char *path = save_quiet_snapshot();
    static const char sql[] = "select 1, 'abcd'";
    assert_run_fails(run_with_limit(QUERY_RESULT_BYTES, 19, "query", path, sql), 3,
                     "exceeds 19 bytes");
    assert_contains(get_output(run_with_limit(QUERY_RESULT_BYTES, 20, "query", path, sql)), "abcd");
}

static void test_path_group_limit_preserves_total(void **)
{
    const char *path = save_quiet_snapshot();
    json_t *table = parse_json_output(run_with_limit(PATH_GROUPS, 5, "dominators", path, "--json"));
    assert_in_range(get_row_count(table), 1, 4);
    assert_int_equal(
        get_json_number(table, "bytes"),
        get_json_number(parse_json_output(heapvis("census", path, "--json")), "bytes"));
}

static void test_catalog_size_limit(void **)
{
    const char *path = save_quiet_snapshot(), *copy = get_temp_path("copy.hvs");
    assert_run_fails(run_with_limit(CATALOG_BYTES, 1000, "census", path), 3, "catalog");
    assert_run_fails(
        run_with_limit(CATALOG_BYTES, 1000, "snapshot", "--pid", start_shop(), "-o", copy), 3,
        "too many");
    assert_false(g_file_test(copy, G_FILE_TEST_EXISTS));
}

static void test_node_count_limit(void **)
{
    const char *path = save_quiet_snapshot(), *part = get_temp_path("part.hvs");
    struct run run = run_with_limit(NODES, 10, path, "--root", "thread:1", "--max-nodes", "1000");
    assert_run_fails(run, 0, "cut at 10 nodes (…); that is the limit");
    run =
        run_with_limit(NODES, 10, "snapshot", path, "--root", "thread:1", "--logical", "-o", part);
    assert_run_fails(run, 0, "only the 10 closures nearest");
    const char *source = format_pid_option(target_start("plain/Big", "array", "100"));
    run = run_with_limit(NODES, 10, "snapshot", source, "--root", "con:Array", "-o", part);
    assert_run_fails(run, 0, "only the 10 closures nearest");
}

static void test_heap_size_and_region_limits(void **)
{
    struct target *target = target_start("plain/Quiet");
    target_request(target, "grow");
    assert_run_fails(run_with_limit(HEAP_BYTES, 40000000, "census", "--pid", target->pid), 3,
                     "heap is larger");
    assert_contains(
        get_output(run_with_limit(HEAP_BYTES, 80000000, "census", "--pid", target->pid)), "40.");
    assert_run_fails(run_with_limit(REGIONS, 10, "census", "--pid", target->pid), 3,
                     "more than 10 regions");
}

static enum hv_code add_region(struct hv_memory *memory, hv_addr start, uint64_t size,
                               unsigned flags)
{
    HV_AUTO(hv_error) error =
        hv_memory_add(memory, &(struct hv_region){start, start + size, flags}, nullptr);
    return hv_error_code(error);
}

static void test_memory_accepts_maximum_address_space(void **)
{
    HV_AUTO(hv_memory) memory = hv_memory_new(nullptr, nullptr);
    assert_int_equal(add_region(memory, 0, HV_MAX_HEAP_BYTES + HV_PAGE_BYTES, HV_REGION_HEAP),
                     HV_LIMIT);
    assert_int_equal(add_region(memory, 0, HV_MAX_HEAP_BYTES, HV_REGION_HEAP), 0);
    for (uint64_t count = 1; count <= HV_MAX_REGIONS; count++)
        assert_int_equal(
            add_region(memory, HV_MAX_HEAP_BYTES + count * HV_PAGE_BYTES, HV_PAGE_BYTES, 0),
            count < HV_MAX_REGIONS ? 0 : HV_LIMIT);
}

static void test_field_count_limit(void **)
{
    for (uint32_t over = 0; over <= 1; over++) {
        const uint32_t table[] = {HV_MAX_FIELDS + over, 0, HV_CONSTR, 0};
        struct hv_info_record record = {};
        assert_int_equal(hv_info_record_parse(0x1000, table, &record, &(uint64_t){}), !over);
    }
}

/* Pictures. */

static void test_layout_limits(void **)
{
    struct target *tangle = target_start("plain/Tangle", "1", "30000");
    const char *root =
        format_text("sp:%ld", strtol(get_startup_value(tangle, "node"), nullptr, 10));
    const char *svg = get_temp_path("p.svg"), *pid = format_pid_option(tangle);
    assert_run_fails(run_capped(pid, "--root", root, "--max-nodes=30000", "-o", svg), 3,
                     "at most 20000 boxes");
    assert_run_fails(
        run_with_limit(LAYOUT_SECONDS, 1, pid, "--root", root, "--max-nodes=19000", "-o", svg), 3,
        "lay");
    assert_run_fails(run_with_limit(WAYPOINTS, 10, pid, "--root", root, "-o", svg), 3,
                     "too many long edges");
    assert_false(g_file_test(svg, G_FILE_TEST_EXISTS));
}

static void test_picture_side_limit(void **)
{
    ghci_require();
    struct run run = heapvis("eval", "-e", "let xs = replicate 1500 ()", "-e", "length xs", "xs",
                             "--max-nodes=2000", "--scale=100", "-o", get_temp_path("p.svg"));
    assert_run_fails(run, 3, "pixels long");
}

/* Running programs. */

static void test_stop_timeout_resumes_target(void **)
{
    struct target *busy = target_start("threaded/Busy");
    assert_run_fails(run_with_limit(STOP_SECONDS, 0, "census", "--pid", busy->pid), 3,
                     "was resumed");
    assert_string_equal(target_request(busy, "stop"), "right");
}

static void test_retry_timeout_during_collections(void **)
{
    const char *pid = target_start("plain/Parts", "gc")->pid;
    struct run run;
    WAIT_UNTIL((run = run_with_limit(RETRY_SECONDS, 0, "info", "--pid", pid)).status != 0);
    assert_run_fails(run, 3, "after 1 attempts");
}

static bool is_running(const char *pattern)
{
    return !run_program(ARGS("sh", "-c", "grep -qsa \"$0\" /proc/[0-9]*/cmdline", pattern), nullptr)
                .status;
}

static void test_unresponsive_stub_times_out(void **)
{
    const char *socket = get_temp_path("socket"),
               *watchdog = format_text("[c]ensus.--socket.%s", socket);
    target_launch(ARGS(get_mock_stub_path(), "--listen", socket, "--file",
                       get_ghc_debug_sample_path(), "--stall", "14"));
    g_setenv("HV_MAX_WATCHDOG_SECONDS", "3", true);
    struct run run = run_with_limit(SOCKET_SECONDS, 1, "census", "--socket", socket);
    g_unsetenv("HV_MAX_WATCHDOG_SECONDS");
    assert_run_fails(run, 3, "no reply within 1 seconds");
    assert_true(is_running(watchdog));
    WAIT_UNTIL(!is_running(watchdog));
}

/* Sampling. */

#define SAMPLE_ARGS(target, ...) \
    "sample", "--pid", (target)->pid, "-d", "0.1", "--format=folded", __VA_ARGS__

static void test_sample_rate_limit(void **)
{
    struct target *target = target_start("plain/Parts", "plain");
    const char *fastest = format_text("--rate=%d", HV_MAX_SAMPLE_RATE);
    WAIT_UNTIL(strstr(get_output(run_capped(SAMPLE_ARGS(target, fastest))), "Main.spin"));
    assert_run_fails(run_capped(SAMPLE_ARGS(target, format_text("%s.5", fastest))), 2, "rate");
}

/* The stack has 40,000 frames: in hundreds of small chunks, or in a large one. */
static void test_sampled_stack_depth_limit(void **)
{
    for (const char *const *chunks = ARGS("-kc2k", "-ki2m"); *chunks; chunks++) {
        struct target *target = target_start("plain/Parts", "deep", "+RTS", "-kb500", *chunks);
        WAIT_UNTIL(g_regex_match_simple("^\\[more frames];Main.descend.*;Main.spin ",
                                        get_output(run_capped(SAMPLE_ARGS(target, "--rate=1000"))),
                                        G_REGEX_MULTILINE, 0));
        target_finish(target);
    }
}

static void test_sampled_call_count_limit(void **)
{
    struct target *target = target_start("threaded/Parts", "foreign");
    const char *folded;
    WAIT_UNTIL(strstr(
        folded = get_output(run_with_limit(SAMPLE_CALLS, 0, SAMPLE_ARGS(target, "--rate=1000"))),
        "[runtime]"));
    assert_not_contains(folded, "[foreign call];memset");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_each_limit_is_used_and_documented),
        TEST(test_selector_limits),
        TEST(test_profile_depth_limit),
        TEST(test_line_length_limit),
        TEST(test_scale_limit),
        TEST(test_worker_count_is_clamped),
        TEST(test_evaluation_limits),
        TEST(test_name_length_limit),
        TEST(test_closure_count_limit),
        TEST(test_graph_size_limit),
        TEST(test_query_result_limit),
        TEST(test_path_group_limit_preserves_total),
        TEST(test_catalog_size_limit),
        TEST(test_node_count_limit),
        TEST(test_heap_size_and_region_limits),
        TEST(test_memory_accepts_maximum_address_space),
        TEST(test_field_count_limit),
        TEST(test_layout_limits),
        TEST(test_picture_side_limit),
        TEST(test_stop_timeout_resumes_target),
        TEST(test_retry_timeout_during_collections),
        TEST(test_unresponsive_stub_times_out),
        TEST(test_sample_rate_limit),
        TEST(test_sampled_stack_depth_limit),
        TEST(test_sampled_call_count_limit),
    };
    return cmocka_run_group_tests_name("limits", tests, nullptr, nullptr);
}
