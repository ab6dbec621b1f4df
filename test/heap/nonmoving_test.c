/* Programs on the non-moving collector. REPEATS=200 runs the probabilistic tests in full. */
#include "ghc/rts/counters.h"
#include "heap/heap.h"
#include "target/process/procfs.h"
#include "test/support/compiler.h"
#include "test/support/snapshots.h"

constexpr int64_t KEPT_BYTES = 40;

static struct target *start_segments(const char *option)
{
    return target_start("stripped/Segments", "+RTS", "--nonmoving-gc", "-N2", option);
}

static struct target *start_collecting(void)
{
    struct target *target = start_segments("-I0");
    assert_string_equal(target_request(target, "collect"), "started");
    return target;
}

static int64_t get_expected_count(const struct target *target, const char *constructor)
{
    return g_ascii_strtoll(get_startup_value(target, constructor), nullptr, 10);
}

/* `source` is one argument. A missing weak pointer loses an InWeak. */
static void assert_exact_counts(const struct target *target, const char *source)
{
    static const char *const constructors[] = {"Kept", "OnStack", "InWeak"};
    const json_t *census = parse_json_output(heapvis("census", source, "--top=0", "--json"));
    assert_int_equal(get_json_number(census, "undecoded"), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(constructors); i++)
        assert_int_equal(get_census_count(census, format_text("Main.%s", constructors[i])),
                         get_expected_count(target, constructors[i]));
}

/* A census cannot tell, since the blocked threads are reachable from their MVar too. The runtime
 * and the collecting loop have a few more. */
static void assert_threads_are_roots(const struct target *target, const char *source)
{
    int64_t blocked_count = get_expected_count(target, "OnStack");
    const json_t *info = parse_json_output(heapvis("info", source, "--json"));
    assert_in_range(get_json_number(info, "threads"), blocked_count + 1, 2 * blocked_count - 1);
}

static void test_captures_during_collections_are_exact(void **)
{
    struct target *target = start_collecting();
    for (int i = get_repeat_count(10); i > 0; i--) {
        assert_exact_counts(target, format_pid_option(target));
        assert_threads_are_roots(target, format_pid_option(target));
    }
}

static void test_snapshot_during_collections_is_exact(void **)
{
    struct target *target = start_collecting();
    const char *snapshot = get_temp_path("heap.hvs");
    get_output(heapvis("snapshot", "--pid", target->pid, "-o", snapshot));
    assert_exact_counts(target, snapshot);
    assert_threads_are_roots(target, snapshot);
}

/* Thread 100 is one of the blocked ones, which are on no generation's list during marking. */
static void test_view_finds_thread_during_collections(void **)
{
    struct target *target = start_collecting();
    for (int i = get_repeat_count(5); i > 0; i--)
        assert_contains(get_output(heapvis("--pid", target->pid, "--root", "thread:100")),
                        "OnStack");
}

static void test_counters_are_within_heap_size(void **)
{
    struct target *target = start_collecting();
    HV_AUTO(hv_heap) heap = nullptr;
    assert_ok(hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = target->id), &heap));
    assert_ok(hv_heap_capture(heap));
    struct hv_counters before, after;
    WAIT_UNTIL(hv_counters_read(heap->runtime, &before) == HV_COUNTERS_VALID);
    WAIT_UNTIL(hv_counters_read(heap->runtime, &after) == HV_COUNTERS_VALID &&
               after.major_collection_count > before.major_collection_count + 1);
    assert_in_range(after.occupied_bytes, get_expected_count(target, "Kept") * KEPT_BYTES,
                    hv_proc_read_status_number(target->id, "VmData") * 1024);
    assert_int_equal(hv_counters_get_major_survivor_bytes(&before, &after), 0);
}

static void test_core_is_exact(void **)
{
    struct target *target = start_segments("-I0");
    get_output(run_program(ARGS("gcore", "-o", get_temp_path("core"), target->pid), nullptr));
    assert_exact_counts(target, get_temp_path(format_text("core.%d", target->id)));
}

static void test_program_is_read_before_first_collection(void **)
{
    struct target *target = target_start("plain/Named", "+RTS", "--nonmoving-gc");
    const json_t *info = parse_json_output(heapvis("info", "--pid", target->pid, "--json"));
    assert_int_equal(get_json_number(info, "undecoded"), 0);
    assert_true(get_json_number(info, "threads") > 0);
}

/* Seven in eight of the Kepts that were promoted are dead. */
static void assert_fragmentation(const struct target *target, const char *source, int slot_bytes)
{
    int64_t kept_count = get_expected_count(target, "Kept");
    const json_t *blocks =
        parse_json_output(heapvis("census", source, "--blocks", "--where", "con:Kept", "--json"));
    const json_t *row = find_row_by_key(
        blocks, format_text("blocks of segments with %d-byte slots, under 25%% alive", slot_bytes));
    assert_non_null(row);
    assert_int_equal(get_json_number(row, "live"), kept_count * KEPT_BYTES);
    assert_true(get_json_number(row, "bytes") >= 8 * kept_count * slot_bytes);

    const json_t *memory = parse_json_output(heapvis("memory", source, "--json"));
    assert_true(get_json_number(find_row_by_key(memory, "segment_unused"), "bytes") >=
                6 * kept_count * slot_bytes);
}

static void test_fragmentation_is_reported_by_slot_size(void **)
{
    struct target *target = start_segments("-I0");
    const char *snapshot = get_temp_path("heap.hvs");
    get_output(heapvis("snapshot", "--pid", target->pid, "-o", snapshot));
    int slot_bytes = ghc_version() >= 910 ? 40 : 64;
    assert_fragmentation(target, format_pid_option(target), slot_bytes);
    assert_fragmentation(target, snapshot, slot_bytes);
    if (ghc_version() < 910)
        return;
    target = start_segments("--nonmoving-dense-allocator-count=3");
    assert_exact_counts(target, format_pid_option(target));
    assert_fragmentation(target, format_pid_option(target), 64);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_captures_during_collections_are_exact),
        TEST(test_snapshot_during_collections_is_exact),
        TEST(test_view_finds_thread_during_collections),
        TEST(test_counters_are_within_heap_size),
        TEST(test_core_is_exact),
        TEST(test_program_is_read_before_first_collection),
        TEST(test_fragmentation_is_reported_by_slot_size),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
