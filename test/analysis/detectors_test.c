/* The diagnoses of one heap: each leak and deadlock, and healthy programs that resemble them. */
#include "test/support/support.h"

#include "test/support/analysis_fixture.h"

/** The threaded runtime without symbols, and the non-threaded one with source lines. */
static const char *const PROGRAMS[] = {"stripped/Diagnoses", "dwarf/Diagnoses", nullptr};

/* Like target_start(), but runs make only once for each program. */
static struct target *start_scenario(const char *program, const char *scenario)
{
    static char paths[G_N_ELEMENTS(PROGRAMS)][PATH_MAX];
    char *path = paths[!g_str_equal(program, PROGRAMS[0])];
    if (!*path)
        g_strlcpy(path, build_program(program), PATH_MAX);
    return target_launch(ARGS(path, scenario));
}

static json_t *get_only_suspect(const struct target *target, const char *kind)
{
    json_t *suspects = json_object_get(run_analysis(target, "report"), "suspects");
    assert_int_equal(json_array_size(suspects), 1);
    assert_string_equal(get_json_text(json_array_get(suspects, 0), "kind"), kind);
    return json_array_get(suspects, 0);
}

/* Leaks */

struct leak {
    const char *scenario, *kind;
    int count; /**< 0 if the source does not determine it. */
    const char *summary, *advice, *absent_advice;
};

static void assert_diagnosis(const char *program, const struct leak *leak)
{
    print_message("%s %s\n", program, leak->scenario);
    json_t *suspect = get_only_suspect(start_scenario(program, leak->scenario), leak->kind);
    if (leak->count)
        assert_int_equal(get_json_number(suspect, "count"), leak->count);
    assert_contains(get_json_text(suspect, "summary"), leak->summary);
    assert_contains(get_json_text(suspect, "advice"), leak->advice);
    if (leak->absent_advice)
        assert_not_contains(get_json_text(suspect, "advice"), leak->absent_advice);
}

static void test_each_leak_has_expected_diagnosis(void **)
{
    static const struct leak leaks[] = {
        {"tqueue", "channel", 20000, "in a TQueue", "Use a TBQueue"},
        {"tbqueue", "channel", 20000, "in a TBQueue", "capacity", "Use a TBQueue"},
        {"field-queue", "channel", 20000, "in a TQueue", "the field jobs"},
        {"pipeline", "caf", 0, "unrolled", "-fno-full-laziness"},
        {"tree", "caf", (1 << 15) - 1, "Main.Node", "-fno-full-laziness"},
        {"finished", "finished_threads", 500, "finished threads", "from the list"},
        {"weak", "weak", 20000, "one key", "finalize", "strict"},
        {"dead-weak", "weak", 20000, "have died", "from the list"},
        {"sleepers", "threads", 500, "sleeping", "killThread", "timeout"},
        {"chain", "thunks", 0, "chained", "field byteCount of Main.Metrics", "modifyIORef'"},
        {"tvar-chain", "thunks", 20000, "chained", "modifyTVar'", "IORef"},
        {"few", "thunks", 5, "5 thunks", "field byteCount of Main.Metrics"},
        {"handlers", "stack", 0, "stack frames", "under catch", "WriterT"},
        {"nested-threads", "finished_threads", 501, "finished threads", "recursive call", "Remove"},
        {"thread-updates", "thunks", 0, "chained", "modifyTVar'"},
        {"consumed-stream", "stream", 20000, "lazy list", "one pass"},
        {"running-stream", "stream", 0, "lazy list", "one pass"},
        {"lazy-bytes", "stream", 50, "lazy ByteString", "one pass"},
        {"single", "thunks", 1, "a single thunk", "field byteCount of Main.Metrics"},
    };
    for (const char *const *program = PROGRAMS; *program; program++)
        for (size_t i = 0; i < G_N_ELEMENTS(leaks); i++)
            assert_diagnosis(*program, &leaks[i]);
}

static void test_abandoned_io_waits_are_counted(void **)
{
    assert_diagnosis("stripped/Diagnoses",
                     &(struct leak){"timers", "io_waits", 5000, "timers", "registerDelay"});
    struct target *target = start_scenario("stripped/Diagnoses", "registrations");
    json_t *suspect = get_only_suspect(target, "io_waits");
    /* With some releases of GHC, the last registration is a thunk until the next one. */
    assert_in_range(get_json_number(suspect, "count"), 3999, 4000);
    assert_contains(get_json_text(suspect, "summary"),
                    format_text("such as %s,", get_startup_value(target, "descriptor")));
}

static void test_chain_source_is_link_and_not_operand(void **)
{
    json_t *suspect = get_only_suspect(start_scenario("dwarf/Diagnoses", "chain"), "thunks");
    assert_contains(get_json_text(suspect, "source"),
                    find_marked_line("test/programs/Diagnoses.hs", "chain"));
    assert_contains(get_json_text(suspect, "advice"), "record");
}

static void test_unnamed_thunk_is_described_by_referents(void **)
{
    json_t *suspect = get_only_suspect(start_scenario("stripped/Diagnoses", "single"), "thunks");
    assert_contains(get_json_text(suspect, "contents"), "GHC.Types.:");
    assert_contains(get_json_text(suspect, "advice"), "refers to (:)");
    assert_true(json_is_null(json_object_get(suspect, "nearest")));
}

static void test_small_thunks_are_detail_of_container(void **)
{
    json_t *report = run_analysis(start_scenario("stripped/Diagnoses", "sessions"), "report");
    assert_int_equal(json_array_size(json_object_get(report, "suspects")), 0);
    json_t *largest = json_array_get(json_object_get(report, "largest"), 0);
    assert_int_equal(get_json_number(largest, "entries"), 20000);
    assert_contains(get_json_text(largest, "advice"), "the Map in the field sessions");
    assert_contains(get_json_text(largest, "advice"), "20,000 thunks");
}

static void test_largest_structure_is_below_stack(void **)
{
    json_t *report = run_analysis(start_scenario("stripped/Diagnoses", "locals"), "report");
    json_t *largest = json_array_get(json_object_get(report, "largest"), 0);
    assert_string_equal(get_json_text(largest, "key"), "Data.Map.Internal.Bin");
    assert_int_equal(get_json_number(largest, "entries"), 20000);
}

static void test_list_of_running_thread_is_advised_to_stream(void **)
{
    json_t *report = run_analysis(start_scenario("dwarf/Diagnoses", "second-pass"), "report");
    json_t *largest = json_array_get(json_object_get(report, "largest"), 0);
    assert_contains(get_json_text(largest, "summary"), "one list holds");
    assert_contains(get_json_text(largest, "advice"), "consumed in one pass");
}

/* Deadlocks */

/* Returns the row of the thread "owner". */
static json_t *assert_deadlock(const struct target *target)
{
    json_t *threads = run_analysis(target, "threads");
    json_t *owner = find_thread(threads, target, "owner");
    json_t *waiter = find_thread(threads, target, "waiter");
    assert_int_equal(get_json_number(owner, "deadlock"), 1);
    assert_int_equal(get_json_number(waiter, "deadlock"), 1);
    assert_string_equal(get_json_text(waiter, "waits_for"),
                        format_text("thread:%s", get_startup_value(target, "owner")));
    json_t *suspect = get_only_suspect(target, "deadlock");
    assert_int_equal(get_json_number(suspect, "count"), 2);
    for (const char *const *name = ARGS("owner", "waiter"); *name; name++)
        assert_contains(get_json_text(suspect, "summary"),
                        format_text("thread %s", get_startup_value(target, *name)));
    return owner;
}

static void test_lock_owner_has_descriptor(void **)
{
    for (const char *const *program = PROGRAMS; *program; program++) {
        for (const char *const *operation = ARGS("read", "write"); *operation; operation++) {
            struct target *target = start_scenario(*program, *operation);
            json_t *owner = assert_deadlock(target);
            assert_string_equal(get_json_text(owner, "state"),
                                format_text("blocked on a %s", *operation));
            assert_int_equal(get_json_number(owner, "descriptor"),
                             get_startup_number(target, "descriptor"));
        }
    }
}

static void test_cycles_are_deadlocks(void **)
{
    for (const char *const *program = PROGRAMS; *program; program++) {
        for (const char *const *scenario = ARGS("lock-order", "messages"); *scenario; scenario++) {
            struct target *target = start_scenario(*program, *scenario);
            assert_string_equal(get_json_text(assert_deadlock(target), "waits_for"),
                                format_text("thread:%s", get_startup_value(target, "waiter")));
        }
        assert_diagnosis(*program, &(struct leak){"reentry", "deadlock", 1, "itself", "reentrant"});
    }
}

static void test_contended_lock_has_owner_and_no_deadlock(void **)
{
    struct target *target = start_scenario("stripped/Diagnoses", "contention");
    json_t *threads = run_analysis(target, "threads");
    assert_string_equal(get_json_text(find_thread(threads, target, "owner"), "state"), "sleeping");
    json_t *waiter = find_thread(threads, target, "waiter");
    assert_string_equal(get_json_text(waiter, "waits_for"),
                        format_text("thread:%s", get_startup_value(target, "owner")));
    assert_true(json_is_null(json_object_get(waiter, "deadlock")));
}

static void test_healthy_programs_have_no_suspects(void **)
{
    for (const char *const *scenario =
             ARGS("table", "handles", "lazy-table", "logs", "pending-insertion", "connection",
                  "readers", "timeout", "idle-exchange", "workers", "history");
         *scenario; scenario++) {
        json_t *report = run_analysis(start_scenario("stripped/Diagnoses", *scenario), "report");
        json_t *suspect = json_array_get(json_object_get(report, "suspects"), 0);
        if (suspect)
            fail_msg("%s: %s", *scenario, get_json_text(suspect, "summary"));
    }
}

/* Its thread is blocked on a write, with the head of a lazy list on its stack. */
static void test_stream_in_use_needs_larger_size(void **)
{
    struct target *target = start_scenario("dwarf/Diagnoses", "computation");
    assert_int_equal(json_array_size(json_object_get(run_analysis(target, "report"), "suspects")),
                     0);
    json_t *report = run_analysis(target, "report", "--min-retained", "100k");
    assert_string_equal(
        get_json_text(json_array_get(json_object_get(report, "suspects"), 0), "kind"), "stream");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_each_leak_has_expected_diagnosis),
        TEST(test_abandoned_io_waits_are_counted),
        TEST(test_chain_source_is_link_and_not_operand),
        TEST(test_unnamed_thunk_is_described_by_referents),
        TEST(test_small_thunks_are_detail_of_container),
        TEST(test_largest_structure_is_below_stack),
        TEST(test_list_of_running_thread_is_advised_to_stream),
        TEST(test_lock_owner_has_descriptor),
        TEST(test_cycles_are_deadlocks),
        TEST(test_contended_lock_has_owner_and_no_deadlock),
        TEST(test_healthy_programs_have_no_suspects),
        TEST(test_stream_in_use_needs_larger_size),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
