/* Snapshots omit padding and spare capacity, and carry the layouts that locate them. */
#include "test/support/snapshots.h"

/* The padding of test/programs/StaleData.hs contains "QZQZQZQZ". A Float has the least: 4 bytes. */
static const char STALE_PADDING[] = "QZQZ";

static struct target *start_target(void)
{
    return target_start("plain/StaleData");
}

static const char *format_root(const struct target *target, const char *name)
{
    return format_text("--root=%s=%s", name, get_startup_value(target, name));
}

#define save_snapshot(path, ...) get_output(heapvis("snapshot", __VA_ARGS__, "-o", path))

/* Without a compiler, a cache or an executable to take layouts from. */
#define heapvis_without_ghc(...)                                                                   \
    run_program(ARGS("env", "-u", "HEAPVIS_GHC", "PATH=/nonexistent",                              \
                     format_text("XDG_CACHE_HOME=%s", get_temp_path("cache")), get_heapvis_path(), \
                     __VA_ARGS__),                                                                 \
                nullptr)

static void test_padding_is_saved_only_without_layouts(void **)
{
    struct target *target = start_target();
    const char *path = get_temp_path("heap.hvs"), *pid = format_pid_option(target);
    for (const char *const *name = ARGS("sensors", "samples"); *name; name++) {
        const char *root = format_root(target, *name);
        save_snapshot(path, pid, root, "--no-types", "--raw");
        assert_true(snapshot_contains(path, STALE_PADDING));
        save_snapshot(path, pid, root);
        assert_false(snapshot_contains(path, STALE_PADDING));
        save_snapshot(path, pid, root, "--raw");
        assert_false(snapshot_contains(path, STALE_PADDING));
    }
    save_snapshot(path, pid, "--no-types");
    assert_true(snapshot_contains(path, STALE_PADDING));
    save_snapshot(path, pid);
    assert_false(snapshot_contains(path, STALE_PADDING));
}

static void assert_snapshots_are_typed(const char *program)
{
    struct target *target = target_start(program);
    const char *full = get_temp_path("full.hvs"), *partial = get_temp_path("partial.hvs");
    const char *copy = get_temp_path("copy.hvs"), *pid = format_pid_option(target);
    save_snapshot(full, pid);
    for (const char *const *name = ARGS("sensors", "samples", "packet"); *name; name++) {
        const char *root = format_root(target, *name);
        const char *expected = get_output(heapvis(pid, root));
        assert_contains(expected, g_str_equal(*name, "samples")
                                      ? "Sample (Fine 1.0),Sample (Coarse 2.0)"
                                      : "Sensor {channel = 3, serial = 30, celsius = 1.5}");
        save_snapshot(partial, pid, root);
        get_output(heapvis_without_ghc("snapshot", full, root, "-o", copy));
        assert_string_equal(get_output(heapvis_without_ghc(full, root)), expected);
        assert_string_equal(get_output(heapvis_without_ghc(partial)), expected);
        assert_string_equal(get_output(heapvis_without_ghc(copy, "--no-types")), expected);
    }
}

static void test_snapshots_open_typed_without_compiler(void **)
{
    assert_snapshots_are_typed("plain/StaleData");
}

static void test_profiled_snapshots_open_typed_without_compiler(void **)
{
    assert_snapshots_are_typed("profiled/StaleData");
}

static void test_unknown_words_are_omitted_and_shown_as_unknown(void **)
{
    struct target *target = start_target();
    const char *path = get_temp_path("heap.hvs"), *copy = get_temp_path("copy.hvs");
    struct run run = heapvis("snapshot", format_pid_option(target), format_root(target, "sensors"),
                             "--no-types", "-o", path);
    get_output(run);
    assert_contains(run.err, "the unpacked fields of Main.Sensor are not saved");
    assert_false(snapshot_contains(path, STALE_PADDING));
    const char *text = get_output(heapvis(path));
    assert_contains(text, "[Sensor[?");

    /* Neither a layout nor a copy turns the zeros in their place into values. */
    const char *types = format_text("--types=%s.o", build_program("plain/StaleData"));
    assert_string_equal(get_output(heapvis(path, types)), text);
    save_snapshot(copy, path, format_root(target, "sensors"), "--raw");
    assert_contains(get_output(heapvis(copy, "--raw")), "Sensor[?");
    assert_not_contains(get_output(heapvis("dups", path)), "Sensor");
}

static void test_free_variables_are_saved_only_with_raw(void **)
{
    struct target *target = target_start("plain/StaleData", "thunks");
    const char *path = get_temp_path("heap.hvs"), *root = format_root(target, "thunks");
    save_snapshot(path, format_pid_option(target), root, "--raw");
    assert_true(snapshot_contains(path, STALE_PADDING));
    save_snapshot(path, format_pid_option(target), root);
    assert_false(snapshot_contains(path, STALE_PADDING));
    assert_contains(get_output(heapvis(path)), "[?]");
}

static void test_partial_snapshot_omits_spare_capacity(void **)
{
    struct target *target = start_target();
    const char *path = get_temp_path("heap.hvs"), *pid = format_pid_option(target);
    const char *root = format_root(target, "packet");
    /* Text is UTF-16 before text 2.0. */
    static const char UTF16_SPARE[] = "s\0p\0a\0r\0e";
    save_snapshot(path, pid, root, "--raw");
    assert_true(snapshot_contains(path, "spare-byte"));
    assert_true(snapshot_contains(path, "spare-ve"));

    for (const char *const *option = ARGS("--max-nodes=999", "--logical"); *option; option++) {
        save_snapshot(path, pid, root, *option);
        GString *contents = decompress_snapshot(path);
        assert_false(snapshot_contains(path, "spare"));
        assert_null(memmem(contents->str, contents->len, UTF16_SPARE, sizeof UTF16_SPARE));
        const char *text = get_output(heapvis(path, *option));
        assert_string_equal(text, get_output(heapvis(pid, root, *option)));
        for (const char *const *part = ARGS("\"title\"", "\"header\"", "\"body\"", "3,4", "7,8,9");
             *part; part++)
            assert_contains(text, *part);
    }
}

static void test_partial_snapshot_supports_logical_form(void **)
{
    struct target *target = start_target();
    const char *path = get_temp_path("heap.hvs"), *root = format_root(target, "packet");
    const char *logical = get_output(heapvis(format_pid_option(target), root, "--logical"));
    assert_contains(logical,
                    "Map.fromList [(1,Sensor {channel = 1, serial = 10, celsius = 0.5}),(2,");
    save_snapshot(path, format_pid_option(target), root);
    assert_string_equal(get_output(heapvis(path, "--logical")), logical);
}

static void test_partial_snapshot_supports_root_paths(void **)
{
    struct target *target = start_target();
    const char *path = get_temp_path("heap.hvs"), *pid = format_pid_option(target);
    const char *packet = get_startup_value(target, "packet"),
               *whole_packet = get_temp_path("packet.hvs");
    save_snapshot(whole_packet, pid, "--root", packet);
    for (const char *const *field = ARGS("sensors", "title", "body", "weights", "counts"); *field;
         field++) {
        const char *root = format_text("--root=%s/%s", packet, *field);
        const char *expected = get_output(heapvis(pid, root));
        assert_string_equal(get_output(heapvis(whole_packet, root)), expected);

        save_snapshot(path, pid, root);
        assert_string_equal(get_output(heapvis(path)), expected);
        assert_string_equal(get_output(heapvis(path, root)), expected);
        assert_false(snapshot_contains(path, "spare"));
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_padding_is_saved_only_without_layouts),
        TEST(test_snapshots_open_typed_without_compiler),
        TEST(test_profiled_snapshots_open_typed_without_compiler),
        TEST(test_unknown_words_are_omitted_and_shown_as_unknown),
        TEST(test_free_variables_are_saved_only_with_raw),
        TEST(test_partial_snapshot_omits_spare_capacity),
        TEST(test_partial_snapshot_supports_logical_form),
        TEST(test_partial_snapshot_supports_root_paths),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
