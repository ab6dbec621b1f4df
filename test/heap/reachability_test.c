/* Selector thunks and weak pointers, against what the runtime's next major collection keeps. */
#include "test/support/analysis_fixture.h"
#include "test/support/snapshots.h"

/* The array of one Payload in Reachability.hs. */
constexpr int64_t PAYLOAD_BYTES = 160'000;

static struct target *start_scenario(const char *way, const char *scenario, int size,
                                     const char *collector_option)
{
    return target_start(format_text("%s/Reachability", way), scenario, format_text("%d", size),
                        "+RTS", "-T", "-A64m", "-I0", collector_option);
}

/* Asserts the number of payloads, and that the next collection keeps as many bytes. */
static void assert_payload_count(struct target *target, int64_t expected_count)
{
    const json_t *census = run_analysis(target, "census");
    assert_int_equal(get_json_number(census, "undecoded"), 0);
    assert_int_equal(get_census_count(census, "Main.Payload"), expected_count);
    int64_t runtime_bytes = g_ascii_strtoll(target_request(target, ""), nullptr, 10);
    assert_in_range(get_json_number(census, "bytes"), runtime_bytes - PAYLOAD_BYTES / 8,
                    runtime_bytes + PAYLOAD_BYTES / 8);
    assert_int_equal(target_finish(target), 0);
}

static void test_selectors_retain_what_the_collector_keeps(void **)
{
    static const struct {
        const char *scenario;
        int size, payload_count;
    } cases[] = {
        {"chain", 1, 1}, {"chain", 100, 1}, {"old", 0, 1},  {"unevaluated", 0, 2},
        {"cycle", 1, 0}, {"cycle", 40, 0},  {"nest", 2, 1}, {"nest", 17, 1},
        {"nest", 18, 2}, {"nest", 25, 9},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        print_message("%s %d\n", cases[i].scenario, cases[i].size);
        assert_payload_count(start_scenario("plain", cases[i].scenario, cases[i].size, nullptr),
                             cases[i].payload_count);
    }
}

static void test_compacted_selector_retains_its_selectee(void **)
{
    for (const char *const *way = ARGS("plain", "threaded"); *way; way++) {
        assert_payload_count(start_scenario(*way, "old", 0, nullptr), 1);
        struct target *target = start_scenario(*way, "old", 0, "-c");
        const json_t *saved =
            parse_json_output(heapvis("census", save_snapshot(target, "c.hvs"), "--json"));
        assert_int_equal(get_census_count(saved, "Main.Payload"), 2);
        assert_payload_count(target, 2);
    }
}

static void test_analyses_agree_on_what_a_selector_retains(void **)
{
    struct target *target = start_scenario("plain", "chain", 5, nullptr);
    const char *root = make_root_option(target, "root");
    assert_in_range(
        get_json_number(get_row(run_analysis(target, "dominators", root), 0), "retained"),
        PAYLOAD_BYTES, PAYLOAD_BYTES + 1000);
    assert_int_equal(
        get_json_number(run_analysis(target, "retainers", "--to=con:Payload"), "closures"), 1);
    assert_string_equal(
        get_json_text(find_row(run_analysis(target, "types", root), "from", "THUNK_SELECTOR"),
                      "to"),
        "Main.Payload");
    assert_int_equal(get_row_count(run_analysis(target, "dups", root)), 0);
}

static void test_picture_and_snapshot_keep_the_selectee(void **)
{
    struct target *target = start_scenario("plain", "chain", 2, nullptr);
    const char *root = make_root_option(target, "root"),
               *snapshot = save_snapshot(target, "chain.hvs");
    const char *text = get_output(heapvis("--pid", target->pid, root));
    g_auto(GStrv) parts = g_strsplit(text, "Payload", -1);
    assert_int_equal(g_strv_length(parts) - 1, 3);
    assert_string_equal(get_output(heapvis(snapshot, root)), text);
    assert_string_equal(get_output(heapvis("census", snapshot, "--top=0")),
                        get_output(heapvis("census", "--pid", target->pid, "--top=0")));
}

/* A `con:` root makes heapvis capture the heap, and check the CAF against the live set. */
static void test_caf_behind_a_selector_can_be_shown(void **)
{
    struct target *target = start_scenario("plain", "caf", 0, nullptr);
    for (const char *const *root = ARGS(make_root_option(target, "root"), "--root=con:Key"); *root;
         root++)
        assert_contains(get_output(heapvis("--pid", target->pid, *root, "--root=Main.tupleCaf")),
                        "Payload");
    assert_payload_count(target, 0);
}

/* Quadratic time would exceed the suite's timeout, here and in the next test. */
static void test_every_selector_of_a_long_chain_is_resolved(void **)
{
    constexpr int SELECTOR_COUNT = 200'000;
    struct target *target = start_scenario("plain", "shared-chain", SELECTOR_COUNT, nullptr);
    const json_t *edges = find_row(run_analysis(target, "types", make_root_option(target, "root")),
                                   "from", "SELECTOR");
    assert_string_equal(get_json_text(edges, "to"), "Main.Payload");
    assert_int_equal(get_json_number(edges, "count"), SELECTOR_COUNT);
}

static void test_weak_chain_is_live_while_its_first_key_is(void **)
{
    for (int key_count = 20'000; key_count <= 200'000; key_count *= 10) {
        struct target *target = start_scenario("plain", "weak-chain", key_count, nullptr);
        for (const char *const *threads = ARGS("--threads=1", "--threads=4"); *threads; threads++)
            assert_int_equal(get_census_count(run_analysis(target, "census", *threads), "Main.Key"),
                             key_count);
    }
    struct target *target = start_scenario("plain", "dead-weak-chain", 20'000, nullptr);
    assert_int_equal(get_census_count(run_analysis(target, "census"), "Main.Key"), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_selectors_retain_what_the_collector_keeps),
        TEST(test_compacted_selector_retains_its_selectee),
        TEST(test_analyses_agree_on_what_a_selector_retains),
        TEST(test_picture_and_snapshot_keep_the_selectee),
        TEST(test_caf_behind_a_selector_can_be_shown),
        TEST(test_every_selector_of_a_long_chain_is_resolved),
        TEST(test_weak_chain_is_live_while_its_first_key_is),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
