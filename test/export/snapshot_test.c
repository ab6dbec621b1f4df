/* Snapshots of a real program: what they contain, and what they omit. */
#include "test/support/snapshots.h"

#include <fcntl.h>
#include <sys/stat.h>

static const char *format_root(const struct target *target, const char *name)
{
    return format_text("%s=%s", name, get_startup_value(target, name));
}

static const char *save_full_snapshot(const struct target *target)
{
    const char *path = get_temp_path("whole.hvs");
    get_output(heapvis("snapshot", "--pid", target->pid, "-o", path));
    return path;
}

static bool process_contains(const struct target *target, const char *text)
{
    HV_AUTO_FD memory = open(format_text("/proc/%s/mem", target->pid), O_RDONLY);
    g_auto(GStrv) lines =
        g_strsplit(read_file(format_text("/proc/%s/maps", target->pid), nullptr), "\n", 0);
    for (char **line = lines; **line; line++) {
        char *rest;
        uint64_t start = strtoull(*line, &rest, 16), size = strtoull(rest + 1, &rest, 16) - start;
        g_autofree char *bytes = g_str_has_prefix(rest, " rw") ? g_malloc0(size) : nullptr;
        if (bytes && pread(memory, bytes, size, start) > 0 &&
            memmem(bytes, size, text, strlen(text)))
            return true;
    }
    return false;
}

static void assert_same_view(const struct target *target, const char *snapshot, const char *root,
                             const char *format)
{
    assert_string_equal(
        get_output(heapvis(snapshot, "--root", root, "--format", format)),
        get_output(heapvis("--pid", target->pid, "--root", root, "--format", format)));
}

static void assert_snapshot_matches_process(const char *program)
{
    struct target *target = target_start(program, "+RTS", "-V0");
    const char *snapshot = save_full_snapshot(target);
    for (const char *const *name = ARGS("orders", "slice", "malloced", "literal", "mixed", "wide",
                                        "compact", "gate", "suspended");
         *name; name++)
        assert_same_view(target, snapshot, format_root(target, *name), "txt");
    assert_same_view(target, snapshot, "Main.motto", "txt");
    assert_same_view(target, snapshot, format_root(target, "mixed"), "svg");

    assert_string_equal(get_output(heapvis("census", snapshot, "--json", "--static")),
                        get_output(heapvis("census", "--pid", target->pid, "--json", "--static")));
    json_t *saved = parse_json_output(heapvis("info", snapshot, "--json"));
    json_t *running = parse_json_output(heapvis("info", "--pid", target->pid, "--json"));
    assert_int_equal(get_json_number(saved, "live_bytes"), get_json_number(running, "live_bytes"));
    assert_int_equal(get_json_number(saved, "undecoded"), 0);
    json_t *census = parse_json_output(heapvis("census", snapshot, "--json"));
    assert_int_equal(get_census_count(census, "Main.Order"), 100);
    assert_int_equal(get_census_count(census, "Main.Deep"), 10000);
    assert_int_equal(get_census_count(census, "Main.Packed"), 2000);
}

static void test_full_snapshot_matches_process(void **)
{
    assert_snapshot_matches_process("plain/Keepsake");
}

static void test_full_snapshot_matches_profiled_process(void **)
{
    assert_snapshot_matches_process("profiled/Keepsake");
}

static void test_snapshot_opens_without_executable(void **)
{
    int64_t start_seconds = g_get_real_time() / G_USEC_PER_SEC;
    const char *program = get_temp_path("keepsake");
    get_output(run_program(ARGS("cp", build_program("plain/Keepsake"), program), nullptr));
    struct target *target = target_launch(ARGS(program));
    const char *snapshot = save_full_snapshot(target);
    assert_int_equal(target_finish(target), 0);
    assert_int_equal(unlink(program), 0);

    const char *text =
        get_output(heapvis(snapshot, "--root", format_root(target, "malloced"), "--root",
                           "Main.motto", "--root", format_root(target, "slice")));
    assert_contains(text, "(\"malloced\")");
    assert_contains(text, "(\"a literal\")");
    assert_contains(text, "(\"public\")");
    g_autofree char *directory = g_path_get_dirname(program);
    assert_false(snapshot_contains(snapshot, directory));

    json_t *info = parse_json_output(heapvis("info", snapshot, "--json"));
    assert_string_equal(json_string_value(json_object_get(info, "program")), "keepsake");
    g_autoptr(GDateTime) time =
        g_date_time_new_from_iso8601(json_string_value(json_object_get(info, "time")), nullptr);
    assert_in_range(g_date_time_to_unix(time), start_seconds, g_get_real_time() / G_USEC_PER_SEC);
}

static void test_full_snapshot_omits_dead_secrets(void **)
{
    struct target *target = target_start("plain/Keepsake");
    const char *snapshot = save_full_snapshot(target);
    for (const char *const *secret = ARGS("dropped-pinned", "dropped-moving", "dropped-c-heap",
                                          "dropped-written", "on-stack", "adjacent-malloc");
         *secret; secret++) {
        if (!process_contains(target, *secret))
            fail_msg("the process does not contain \"%s\"", *secret);
        if (snapshot_contains(snapshot, *secret))
            fail_msg("the snapshot contains \"%s\"", *secret);
    }
    /* A Handle has a buffer of characters too, with four bytes for each. */
    const gunichar *wide = add_cleanup(g_free, g_utf8_to_ucs4_fast("dropped-written", -1, nullptr));
    GString *contents = decompress_snapshot(snapshot);
    assert_null(
        memmem(contents->str, contents->len, wide, strlen("dropped-written") * sizeof *wide));
    assert_true(snapshot_contains(snapshot, "adjacent-head")); /* Its buffer is alive. */
}

static void test_partial_snapshot_contains_only_read_set(void **)
{
    struct target *target = target_start("plain/Keepsake");
    const char *snapshot = get_temp_path("part.hvs");
    const char *slice = format_root(target, "slice"), *gate = format_root(target, "gate");
    get_output(
        heapvis("snapshot", "--pid", target->pid, "--root", slice, "--root", gate, "-o", snapshot));
    assert_true(snapshot_contains(snapshot, "public"));
    assert_false(snapshot_contains(snapshot, "adjacent"));
    assert_false(snapshot_contains(snapshot, "Main.Order"));
    assert_false(snapshot_contains(snapshot, "Main.Deep")); /* On the waiting thread's stack. */
    assert_string_equal(get_output(heapvis(snapshot)),
                        get_output(heapvis("--pid", target->pid, "--root", slice, "--root", gate)));
}

static void test_partial_snapshot_matches_process(void **)
{
    struct target *target = target_start("plain/Keepsake");
    const char *snapshot = get_temp_path("part.hvs"), *copy = get_temp_path("copy.hvs");
    for (const char *const *name = ARGS("orders", "malloced", "slice", "compact"); *name; name++) {
        const char *root = format_root(target, *name);
        get_output(heapvis("snapshot", "--pid", target->pid, "--root", root, "-o", snapshot));
        get_output(heapvis("snapshot", snapshot, "-o", copy));
        for (const char *const *option = ARGS("--format=dot", "--max-nodes=9999"); *option;
             option++)
            assert_string_equal(get_output(heapvis(copy, *option)),
                                get_output(heapvis("--pid", target->pid, "--root", root, *option)));
    }
}

/* Its function and one of its thunks each have an Int# among their free variables. */
static void test_partial_snapshot_differs_only_in_unboxed_free_variables(void **)
{
    struct target *target = target_start("plain/Keepsake");
    const char *snapshot = get_temp_path("part.hvs"), *root = format_root(target, "mixed");
    get_output(heapvis("snapshot", "--pid", target->pid, "--root", root, "-o", snapshot));
    g_autoptr(GString) expected =
        g_string_new(get_output(heapvis("--pid", target->pid, "--root", root)));
    assert_int_not_equal(g_string_replace(expected, "[100]", "[?]", 0), 0);
    assert_string_equal(get_output(heapvis(snapshot)), expected->str);
}

static void test_large_root_is_saved_completely(void **)
{
    struct target *target = target_start("plain/Keepsake", "1500");
    const char *snapshot = get_temp_path("big.hvs"), *root = format_root(target, "compact");
    get_output(heapvis("snapshot", "--pid", target->pid, "--root", root, "-o", snapshot));
    json_t *census = parse_json_output(heapvis("census", snapshot, "--json"));
    assert_int_equal(get_census_count(census, "Main.Packed"), 30000);
}

static void test_view_options_limit_partial_snapshot(void **)
{
    struct target *target = target_start("plain/Keepsake");
    const char *snapshot = get_temp_path("part.hvs"), *root = format_root(target, "mixed");
    for (const char *const *option = ARGS("--raw", "--max-nodes=4", "--depth=1"); *option;
         option++) {
        get_output(
            heapvis("snapshot", "--pid", target->pid, "--root", root, *option, "-o", snapshot));
        assert_string_equal(get_output(heapvis(snapshot, *option)),
                            get_output(heapvis("--pid", target->pid, "--root", root, *option)));
    }
    assert_false(snapshot_contains(snapshot, "GHC.Types.F#"));
    assert_run_fails(heapvis("snapshot", "--pid", target->pid, "--depth=1"), 2, "go with --root");
}

/* Any depth limit selects the map of the whole view in place of the parallel walk. */
static void assert_walk_equals_map(const char *capture, const char *root, const char *other_root)
{
    const char *walked = get_temp_path("walked.hvs"), *mapped = get_temp_path("mapped.hvs");
    for (const char *const *option = ARGS("--raw", "-j1", "-j4"); *option; option++) {
        get_output(
            heapvis("snapshot", capture, "-r", root, "-r", other_root, *option, "-o", walked));
        get_output(heapvis("snapshot", capture, "-r", root, "-r", other_root, *option,
                           "--depth=1000000", "-o", mapped));
        get_output(run_program(ARGS("cmp", walked, mapped), nullptr));
    }
}

static void test_unlimited_partial_snapshot_equals_that_of_the_map(void **)
{
    const char *capture = save_full_snapshot(target_start("plain/Big", "varied", "200000"));
    assert_walk_equals_map(capture, "con:Service", "con:Service");
    /* Thread 1 is reading a Handle, and thread 5 has a user on its stack. */
    assert_walk_equals_map(capture, "thread:1", "thread:5");
    assert_walk_equals_map(capture, "thread:1", "con:Service");
    /* Each of these thunks has an unboxed free variable. */
    capture = save_full_snapshot(target_start("plain/Big", "thunks", "20000"));
    assert_walk_equals_map(capture, "con:Just", "con:Just");
    capture = save_full_snapshot(target_start("plain/Big", "array", "100000"));
    assert_walk_equals_map(capture, "con:Array", "con:Array");
    /* The walk postpones the ByteStrings of a list. */
    capture = save_full_snapshot(target_start("plain/Big", "pinned", "40000"));
    assert_walk_equals_map(capture, "con:Just", "con:Just");
}

static void test_snapshot_is_deterministic_and_private(void **)
{
    struct target *target = target_start("plain/Keepsake");
    const char *serial_path = get_temp_path("one.hvs"), *parallel_path = get_temp_path("many.hvs");
    const char *capture = save_full_snapshot(target); /* Two captures differ in their time. */
    get_output(heapvis("snapshot", capture, "-j1", "-o", serial_path));
    get_output(heapvis("snapshot", capture, "-j5", "-o", parallel_path));
    get_output(run_program(ARGS("cmp", serial_path, parallel_path), nullptr));
    struct stat status;
    assert_int_equal(stat(serial_path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void test_write_failure_preserves_existing_file(void **)
{
    struct target *target = target_start("plain/Keepsake");
    const char *path = write_temp_file("old.hvs", "precious", -1);
    assert_run_fails(heapvis("snapshot", "--pid", target->pid, "-o", "/dev/full"), 3,
                     "free some space");
    assert_run_fails(
        run_program(ARGS("sh", "-c", "trap '' XFSZ; ulimit -f 4; exec \"$@\"", "-",
                         get_heapvis_path(), "snapshot", "--pid", target->pid, "-o", path),
                    nullptr),
        3, "free some space");
    assert_string_equal(read_file(path, nullptr), "precious");
    assert_string_equal(get_output(run_program(ARGS("ls", "-A", get_temp_path("")), nullptr)),
                        "old.hvs\n");
    assert_int_equal(target_finish(target), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_full_snapshot_matches_process),
        TEST(test_full_snapshot_matches_profiled_process),
        TEST(test_snapshot_opens_without_executable),
        TEST(test_full_snapshot_omits_dead_secrets),
        TEST(test_partial_snapshot_contains_only_read_set),
        TEST(test_partial_snapshot_matches_process),
        TEST(test_partial_snapshot_differs_only_in_unboxed_free_variables),
        TEST(test_large_root_is_saved_completely),
        TEST(test_view_options_limit_partial_snapshot),
        TEST(test_unlimited_partial_snapshot_equals_that_of_the_map),
        TEST(test_snapshot_is_deterministic_and_private),
        TEST(test_write_failure_preserves_existing_file),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
