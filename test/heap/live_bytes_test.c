/* The full-heap walk against the runtime's own count, for every build way and collector option. */
#include "heap/heap.h"
#include "target/address_ranges.h"
#include "test/support/compiler.h"
#include "test/support/support.h"

struct configuration {
    const char *way;
    const char *options; /* For the runtime. */
    const char *ways;    /* Expected in the output of `info`, or nullptr. */
};

static void assert_live_bytes(const json_t *info, int64_t expected)
{
    int64_t live = get_json_number(info, "live_bytes");
    print_message("%" PRId64 " bytes; the runtime says %" PRId64 " (%+.3f%%)\n", live, expected,
                  100.0 * (double)(live - expected) / (double)expected);
    assert_int_equal(get_json_number(info, "undecoded"), 0);
    assert_in_range(live, expected - expected / 1000, expected + expected / 1000);
}

static struct target *start_everything(const char *way, const char *options)
{
    require_way(way);
    return target_launch(ARGS("env", format_text("GHCRTS=-T %s", options),
                              build_program(format_text("%s/Everything", way))));
}

static void assert_every_retainer_is_traced(const struct target *target)
{
    static const char *const constructors[] = {
        "OnStack",      "InTVar",       "InTransaction",  "InWeak",
        "InWeakChain",  "InFinalizer",  "InCaf",          "InArray",
        "InSmallArray", "InSuspension", "UnderBlackHole", "InPartialApplication",
        "InException",  "InSpark",      "InContinuation",
    };
    const json_t *census = parse_json_output(heapvis("census", "--pid", target->pid, "--json"));
    int64_t expected_count = g_ascii_strtoll(get_startup_value(target, "each"), nullptr, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(constructors); i++) {
        const json_t *row = find_row_by_key(census, format_text("Main.%s", constructors[i]));
        int64_t count = row ? get_json_number(row, "count") : 0;
        /* Two threads of a parallel collection may each copy the same immutable value. */
        if (count < expected_count || count > expected_count + expected_count / 10)
            fail_msg("found %" PRId64 " of the %" PRId64 " %s", count, expected_count,
                     constructors[i]);
    }
    assert_null(find_row_by_key(census, "Main.InDeadWeak"));
    assert_null(find_row_by_key(census, "Main.InDeadCaf"));
}

static void test_live_bytes_match_runtime(void **state)
{
    const struct configuration *configuration = *state;
    struct target *target = start_everything(configuration->way, configuration->options);
    const json_t *info = parse_json_output(heapvis("info", "--pid", target->pid, "--json"));
    assert_string_equal(json_string_value(json_object_get(info, "ghc")), get_ghc_release());
    if (configuration->ways)
        assert_contains(
            add_cleanup(free, json_dumps(json_object_get(info, "ways"), JSON_ENCODE_ANY)),
            configuration->ways);
    assert_live_bytes(info, g_ascii_strtoll(get_startup_value(target, "live"), nullptr, 10));
    assert_every_retainer_is_traced(target);
    assert_int_equal(target_finish(target), 0);
}

/* GHCi retains its CAFs, and has bytecode, hundreds of libraries and a large stable pointer
 * table. */
/* The program has just collected, so nearly all of its nursery is unused. One of 16 MB or
 * more would be in chunks. */
static void test_unused_nursery_is_not_copied(void **)
{
    struct target *target = start_everything("threaded", "-N2 -A15m");
    HV_AUTO(hv_heap) heap = nullptr;
    assert_ok(hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = target->id), &heap));
    assert_ok(hv_heap_capture(heap));
    g_autoptr(GArray) copied = hv_region_list_present(heap->program->source->memory->heap);
    int64_t live_bytes = g_ascii_strtoll(get_startup_value(target, "live"), nullptr, 10);
    assert_in_range(hv_extents_sum_bytes(copied), live_bytes, live_bytes + (8 << 20));
}

static void test_ghci_live_bytes_match_runtime(void **)
{
    const char *script =
        "let xs = map (* 2) [1 .. 50000 :: Int] in do "
        "{ print (sum xs); System.IO.hSetBuffering System.IO.stdout System.IO.LineBuffering; "
        "mapM_ (const System.Mem.performMajorGC) [1 .. 3]; s <- GHC.Stats.getRTSStats; "
        "putStr \"live \"; print (GHC.Stats.gcdetails_live_bytes (GHC.Stats.gc s)); "
        "putStrLn \"ready\"; System.IO.isEOF; print (length xs) }";
    struct target *target = target_launch(
        ARGS("sh", "-c", "exec ${GHC:-ghc} -ignore-dot-ghci -e \"$0\" +RTS -T", script));
    assert_live_bytes(parse_json_output(heapvis("info", "--pid", target->pid, "--json")),
                      g_ascii_strtoll(get_startup_value(target, "live"), nullptr, 10));
    assert_int_equal(target_finish(target), 0);
}

/* The runtime counts whole slots, so its live bytes are not comparable. */
static void test_nonmoving_collector_has_every_retainer(void **)
{
    static const char *const ways[] = {"plain", "threaded", "debug"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        struct target *target = start_everything(ways[i], "--nonmoving-gc -F8");
        const json_t *info = parse_json_output(heapvis("info", "--pid", target->pid, "--json"));
        assert_int_equal(get_json_number(info, "undecoded"), 0);
        assert_every_retainer_is_traced(target);
        assert_int_equal(target_finish(target), 0);
    }
}

static void test_program_without_runtime_is_rejected(void **)
{
    struct target *target = target_launch(ARGS("sh", "-c", "echo ready; read -r line"));
    assert_run_fails(heapvis("info", "--pid", target->pid), 3, "not a GHC program");
}

/* Waits for the idle collection, and returns the live bytes that it logged. */
static int64_t wait_for_idle_live_bytes(const char *log)
{
    const char *previous = nullptr, *current = "";
    for (int attempt_count = 0; attempt_count < 60 && !(g_strcmp0(previous, current) == 0 &&
                                                        g_str_has_suffix(current, "(Gen:  1)"));
         attempt_count++) {
        g_usleep(G_USEC_PER_SEC);
        previous = current;
        current = g_strchomp(read_file(log, nullptr));
    }
    assert_true(g_str_has_suffix(current, "(Gen:  1)"));
    char *column = strrchr(current, '\n');
    int64_t bytes = 0;
    for (int i = 0; i < 3; i++) /* Allocated, copied, live. */
        bytes = g_ascii_strtoll(column, &column, 10);
    return bytes;
}

static void test_stripped_pandoc_live_bytes_match_runtime(void **)
{
    const char *pandoc = g_getenv("PANDOC");
    if (!pandoc) {
        print_message("$PANDOC is not set: 'make test-matrix' runs this\n");
        skip();
    }
    g_autoptr(GString) text = g_string_new(nullptr);
    for (int i = 0; i < 3000; i++)
        g_string_append_printf(text, "# Part %d\n\nSome *text*, `code` and a [link](to/%d).\n\n", i,
                               i);
    const char *filter = "function Pandoc(d) print('ready') io.flush() io.read() return d end";
    const char *log = get_temp_path("collections");
    struct target *target = target_launch(
        ARGS("sh", "-c", "exec \"$0\" \"$1\" -L \"$2\" -o /dev/null -t html +RTS -S -I0.3 2>\"$3\"",
             pandoc, write_temp_file("in.md", text->str, -1),
             write_temp_file("wait.lua", filter, -1), log));
    int64_t expected = wait_for_idle_live_bytes(log);
    assert_live_bytes(parse_json_output(heapvis("info", "--pid", target->pid, "--json")), expected);
    assert_int_equal(target_finish(target), 0);
}

#define TEST_IN_WAY(way, options, ...)                                                        \
    {                                                                                         \
        "test_live_bytes_match_runtime (" way " " options ")", test_live_bytes_match_runtime, \
            nullptr, test_teardown, &(struct configuration)                                   \
        {                                                                                     \
            way, options, __VA_ARGS__                                                         \
        }                                                                                     \
    }

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_WAY("plain", ""),
        TEST_IN_WAY("plain", "-G1"),
        TEST_IN_WAY("plain", "-G4"),
        TEST_IN_WAY("plain", "-c"),
        TEST_IN_WAY("plain", "-A16k"),
        TEST_IN_WAY("plain", "-xb0x7000000000 -ki2k -kc4k"),
        TEST_IN_WAY("threaded", "", "threaded"),
        TEST_IN_WAY("threaded", "-N4"),
        TEST_IN_WAY("threaded", "-N2 -G3 -A64m -n2m"),
        TEST_IN_WAY("threaded", "-N2 -c"),
        TEST_IN_WAY("dynamic", "-N2", "dynamic"),
        TEST_IN_WAY("profiled", "", "profiled"),
        TEST_IN_WAY("profiled-threaded", "-N2", "profiled"),
        TEST_IN_WAY("stripped", "-N2"),
        TEST_IN_WAY("dwarf", ""),
        TEST_IN_WAY("ipe", ""),
        TEST_IN_WAY("debug", "-N2 -F8", "debug"), /* With a large factor, it unmaps no memory. */
        TEST(test_unused_nursery_is_not_copied),
        TEST(test_ghci_live_bytes_match_runtime),
        TEST(test_nonmoving_collector_has_every_retainer),
        TEST(test_program_without_runtime_is_rejected),
        TEST(test_stripped_pandoc_live_bytes_match_runtime),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
