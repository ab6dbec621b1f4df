/* Programs that are stopped in a collection, or whose process is unusual in another way.
 * REPEATS=200 runs the random stops in full. */
#include "ghc/rts/capability.h"
#include "heap/heap.h"
#include "target/process/procfs.h"
#include "test/support/analysis_fixture.h"
#include "test/support/compiler.h"
#include "test/support/cores.h"
#include "test/support/snapshots.h"

#include <heapvis/census.h>
#include <signal.h>
#include <sys/wait.h>

struct collector {
    struct target *target;
    struct hv_heap *heap; /* Its runtime has been located. */
    GRand *random;
    const char *pid_option;
};

/* `request` is "major" or "minor". $WAY selects another way of mk/programs.mk. */
static struct collector start_collector(const char *request, const char *const *options)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(
        builder, build_program(format_text("%s/Collecting", g_getenv("WAY") ?: "stripped")), "+RTS",
        "-I0", nullptr);
    g_strv_builder_addv(builder, (const char **)options);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    struct target *target = target_launch((const char *const *)argv);
    struct hv_heap *heap = open_heap(target, 1);
    assert_ok(hv_heap_capture(heap));
    assert_string_equal(target_request(target, request), "started");
    return (struct collector){target, heap,
                              add_cleanup((GDestroyNotify)g_rand_free, g_rand_new_with_seed(1)),
                              format_pid_option(target)};
}

/* Resumes the target, and stops it at a random instruction for which `condition` holds. */
static void stop_when(const struct collector *collector,
                      bool (*condition)(const struct hv_runtime *))
{
    constexpr int MAX_STOP_COUNT = 100'000;
    constexpr int MAX_RUN_MICROSECONDS = 3000;
    int id = collector->target->id;
    for (int stop_count = 0; !stop_count || !condition(collector->heap->runtime); stop_count++) {
        assert_true(stop_count < MAX_STOP_COUNT);
        kill(id, SIGCONT);
        g_usleep(g_rand_int_range(collector->random, 0, MAX_RUN_MICROSECONDS));
        kill(id, SIGSTOP);
        assert_int_equal(waitpid(id, nullptr, WUNTRACED), id);
    }
}

static bool is_copying(const struct hv_runtime *runtime)
{
    return hv_runtime_is_collecting(runtime) && !hv_runtime_is_compacting(runtime);
}

/* A missing weak pointer loses an InWeak. */
static void assert_census_is_exact(const struct target *target, const json_t *census)
{
    assert_int_equal(get_json_number(census, "undecoded"), 0);
    for (const char *const *name = ARGS("Kept", "Shared", "OnStack", "InWeak", "InPap", "Selected");
         *name; name++)
        assert_int_equal(get_census_count(census, format_text("Main.%s", *name)),
                         get_startup_number(target, *name));
}

/* `source` is one argument. */
static void assert_exact_counts(const struct target *target, const char *source)
{
    assert_census_is_exact(target,
                           parse_json_output(heapvis("census", source, "--top=0", "--json")));
}

/* The census does not show a missing thread, which is reachable from its MVar too. */
static void assert_capture_is_exact(const struct target *target, struct hv_heap *heap)
{
    struct hv_table *table = nullptr;
    hv_heap_discard_capture(heap);
    assert_ok(hv_census(heap, nullptr, &table));
    const char *text = format_table_as_json(free_table_at_teardown(table));
    assert_census_is_exact(target, parse_json_output((struct run){.out = text, .err = ""}));

    uint64_t first_id = get_startup_number(target, "ThreadId"), next_id = first_id;
    uint64_t thread_count = get_startup_number(target, "OnStack");
    HV_EACH (const struct hv_root, root, heap->program->capture->roots)
        if (root->kind == HV_ROOT_THREAD && root->number - first_id < thread_count)
            assert_int_equal(root->number, next_id++);
    assert_int_equal(next_id, first_id + thread_count);
}

static void assert_random_stops_are_exact(const char *request, const char *const *options)
{
    struct collector collector = start_collector(request, options);
    for (int i = get_repeat_count(5); i > 0; i--) {
        stop_when(&collector, is_copying);
        assert_capture_is_exact(collector.target, collector.heap);
    }
}

static void test_sequential_major_collection_is_exact(void **)
{
    assert_random_stops_are_exact("major", ARGS("-G2"));
}

static void test_sequential_minor_collection_is_exact(void **)
{
    assert_random_stops_are_exact("minor", ARGS("-G3"));
}

static void test_parallel_major_collection_is_exact(void **)
{
    assert_random_stops_are_exact("major", ARGS("-N2"));
}

static void test_parallel_minor_collection_is_exact(void **)
{
    assert_random_stops_are_exact("minor", ARGS("-N2", "-qb0"));
}

static void test_marking_before_compaction_is_exact(void **)
{
    assert_random_stops_are_exact("major", ARGS("-c"));
}

static void test_young_collection_of_nonmoving_heap_is_exact(void **)
{
    assert_random_stops_are_exact("minor", ARGS("--nonmoving-gc"));
}

static void assert_view_shows_thread(const struct target *target, const char *source)
{
    const char *root = format_text("--root=thread:%s", get_startup_value(target, "ThreadId"));
    const char *text = get_output(heapvis(source, root, "--max-nodes=20000"));
    assert_contains(text, "OnStack 1");
    assert_not_contains(text, "undecoded");
}

static void test_core_and_snapshot_of_collection_are_exact(void **)
{
    struct collector collector = start_collector("major", ARGS("-N2"));
    const char *snapshot = get_temp_path("heap.hvs");
    for (int i = get_repeat_count(1); i > 0; i--) {
        stop_when(&collector, is_copying);
        const char *core = run_gcore(collector.target);
        get_output(heapvis("snapshot", core, "-o", snapshot));
        for (const char *const *source = ARGS(core, snapshot); *source; source++) {
            assert_exact_counts(collector.target, *source);
            assert_view_shows_thread(collector.target, *source);
        }
        /* The repair then writes to a spill file. */
        for (const char *const *source = ARGS(core, collector.pid_option); *source; source++)
            assert_census_is_exact(collector.target,
                                   parse_json_output(heapvis("census", *source, "--top=0", "--json",
                                                             "--max-memory=1M")));
    }
    assert_view_shows_thread(collector.target, collector.pid_option);
}

static void test_compaction_is_refused_by_name(void **)
{
    struct collector collector = start_collector("major", ARGS("-c"));
    stop_when(&collector, hv_runtime_is_compacting);
    assert_run_fails(heapvis("census", collector.pid_option), 3, "compacting the heap");
    assert_run_fails(heapvis(collector.pid_option, "--root=sp:1"), 3, "compacting the heap");
    assert_run_fails(heapvis("info", run_gcore(collector.target)), 3, "compacting the heap");
    kill(collector.target->id, SIGCONT);
    assert_exact_counts(collector.target, collector.pid_option);
}

static void test_core_of_failed_commit_is_exact(void **)
{
    require_kernel_cores();
    if (ghc_version() >= 904) {
        print_message("from GHC 9.4 a failed commit exits without a core\n");
        skip();
    }
    struct target *target = start_copy("stripped/Collecting",
                                       "ulimit -c unlimited && ulimit -s 1024 && ulimit -d 50000");
    assert_string_equal(target_request(target, "grow"), "started");
    assert_exact_counts(target, wait_for_kernel_core(target));
}

static void test_running_process_is_captured_in_collection(void **)
{
    struct collector collector = start_collector("major", ARGS("-N2"));
    struct hv_heap *heap = collector.heap;
    heap->runtime->skips_collection_wait = true;
    for (int count = 0, attempt_count = 0; count < get_repeat_count(3); attempt_count++) {
        assert_true(attempt_count < 100 * get_repeat_count(3));
        assert_capture_is_exact(collector.target, heap);
        count += heap->runtime->is_in_collection;
    }
    uint64_t collection_count = hv_read_collection_count(heap->runtime);
    WAIT_UNTIL(hv_read_collection_count(heap->runtime) > collection_count);
    assert_exact_counts(collector.target, collector.pid_option);
}

static void test_process_is_read_after_main_thread_exits(void **)
{
    struct target *target = target_start("stripped/Collecting", "+RTS", "-I0");
    const char *pid_option = format_pid_option(target);
    assert_string_equal(target_request(target, "exit"), "exiting");
    WAIT_UNTIL(hv_proc_read_state(target->id) == 'Z');
    assert_exact_counts(target, pid_option);
    assert_contains(get_output(heapvis("ps")), format_text("%s ", target->pid));
    assert_non_null(find_row_by_key(run_analysis(target, "memory"), "code"));
    assert_string_equal(target_request(target, "minor"), "started");
    assert_exact_counts(target, pid_option);
    assert_view_shows_thread(target, pid_option);
}

/* Whether an inaccessible mapping lies between two writable ones in the heap. */
static bool has_hole(const struct target *target, const struct hv_region *heap)
{
    g_autoptr(GArray) mappings = hv_proc_read_maps(target->id);
    HV_EACH (const struct hv_region, mapping, mappings)
        if (!mapping->flags && mapping->start > heap->start && mapping->end < heap->end)
            return true;
    return false;
}

static void test_debug_runtime_is_read_after_returning_memory(void **)
{
    require_way("debug");
    struct target *target = target_start("debug/Collecting", "+RTS", "-I0");
    struct hv_heap *heap = open_heap(target, 1);
    assert_capture_is_exact(target, heap);
    assert_string_equal(target_request(target, "shrink"), "done");
    assert_capture_is_exact(target, heap);
    assert_true(has_hole(target, heap->program->source->memory->heap));
    assert_exact_counts(target, format_pid_option(target));
    assert_exact_counts(target, save_snapshot(target, "heap.hvs"));
    assert_exact_counts(target, run_gcore(target));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_sequential_major_collection_is_exact),
        TEST(test_sequential_minor_collection_is_exact),
        TEST(test_parallel_major_collection_is_exact),
        TEST(test_parallel_minor_collection_is_exact),
        TEST(test_marking_before_compaction_is_exact),
        TEST(test_young_collection_of_nonmoving_heap_is_exact),
        TEST(test_core_and_snapshot_of_collection_are_exact),
        TEST(test_compaction_is_refused_by_name),
        TEST(test_core_of_failed_commit_is_exact),
        TEST(test_running_process_is_captured_in_collection),
        TEST(test_process_is_read_after_main_thread_exits),
        TEST(test_debug_runtime_is_read_after_returning_memory),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
