/* Sampling a program that divides its time in a known ratio. */
#include "test/support/ghci.h"
#include "test/support/threads.h"

#include "target/process/procfs.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

/* The number of samples whose stack contains the complete `frames`; of all samples for nullptr. */
static double count_samples(const char *folded, const char *frames)
{
    g_auto(GStrv) lines = g_strsplit(folded, "\n", -1);
    double count = 0;
    for (char **line = lines; *line && **line; line++) {
        char *space = strrchr(*line, ' ');
        *space = '\0';
        if (!frames || strstr(format_text(";%s;", *line), format_text(";%s;", frames)))
            count += strtod(space + 1, nullptr);
    }
    return count;
}

static void assert_share_over(const char *folded, const char *frames, double percent)
{
    if (!(100 * count_samples(folded, frames) > percent * count_samples(folded, nullptr)))
        fail_msg("expected %s in over %.0f%% of:\n%s", frames, percent, folded);
}

/* A loaded machine yields fewer samples per second, so this repeats until there are enough. */
static const char *collect_samples(const struct target *target, double min_sample_count)
{
    const char *path = get_temp_path("out.folded"), *folded = "";
    for (int round = 0; count_samples(folded, nullptr) < min_sample_count; round++) {
        assert_in_range(round, 0, 1000);
        get_output(
            heapvis("sample", "--pid", target->pid, "-d", "0.25", "--rate", "2000", "-o", path));
        folded = format_text("%s%s", folded, read_file(path, nullptr));
    }
    return folded;
}

/* Parts.hs spends this share of its time in the first of its two parts. */
static constexpr double FIRST_PART_PERCENT = 30;

/* Sampling noise in one round is 1 to 2 percentage points, so a borderline result gets more
 * rounds. */
static const char *assert_shares_match(struct target *target)
{
    g_auto(GStrv) names = g_strsplit(target_request(target, ""), "\t", -1);
    assert_int_equal(g_strv_length(names), 2);
    const char *folded = "";
    double sampled_percent = 100, parts_count = 0;
    for (int round = 0; round < 8 && !(fabs(sampled_percent - FIRST_PART_PERCENT) < 3); round++) {
        folded = format_text("%s%s", folded, collect_samples(target, 1000));
        double first_part_count = count_samples(folded, names[0]);
        parts_count = first_part_count + count_samples(folded, names[1]);
        sampled_percent = 100 * first_part_count / parts_count;
    }
    print_message("%s: %.1f%% of the samples\n", names[0], sampled_percent);
    if (!(fabs(sampled_percent - FIRST_PART_PERCENT) <= 5) ||
        parts_count < 0.8 * count_samples(folded, nullptr))
        fail_msg("expected %s in %.0f%% of:\n%s", names[0], FIRST_PART_PERCENT, folded);
    target_finish(target);
    return folded;
}

static void test_shares_match_known_ratio(void **)
{
    for (const char *const *way = ARGS("plain/Parts", "threaded/Parts", "dynamic/Parts"); *way;
         way++)
        assert_shares_match(target_start(*way, "plain"));
}

static void test_every_capability_is_sampled(void **)
{
    const char *folded =
        collect_samples(target_start("threaded/Parts", "parallel", "+RTS", "-N2", "-A256m"), 400);
    assert_share_over(folded, "Main.spin", 5);
    assert_share_over(folded, "Main.churn", 5);
}

static void test_gc_share_matches_known_ratio(void **)
{
    assert_shares_match(target_start("plain/Parts", "gc"));
}

static void test_safe_call_has_its_caller(void **)
{
    for (const char *const *way = ARGS("plain/Parts", "threaded/Parts"); *way; way++) {
        const char *folded = assert_shares_match(target_start(*way, "foreign"));
        assert_share_over(folded, "[foreign call];memset", 5);
        assert_true(g_regex_match_simple("Main\\.fill1?;\\[foreign call];memset", folded, 0, 0));
    }
}

static void test_unsafe_call_has_its_caller(void **)
{
    const char *folded = assert_shares_match(target_start("threaded/Parts", "unsafe"));
    assert_share_over(folded, "Main.wave;[foreign call];sin", 5);
    assert_contains(folded, ";__gmpn_");
}

static void test_deep_recursion_is_collapsed(void **)
{
    const char *folded = collect_samples(target_start("plain/Parts", "deep"), 300);
    assert_share_over(folded, "Main.dive", 50);
    assert_share_over(folded, "[more frames]", 50);
    assert_share_over(folded, "Main.spin", 30);
    assert_not_contains(folded, "Main.descend;Main.descend';Main.descend;Main.descend'");
}

static void test_deep_bytecode_stack_keeps_outer_frames(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "let go n = if n == 0 then 0 else 1 + go (n - 1) :: Int");
    assert_string_equal(target_request(ghci, "print 1 >> GHC.Conc.atomically "
                                             "(mapM_ (\\n -> return $! go n) (repeat 50000))"),
                        "1");
    const char *folded = collect_samples(ghci, 300);
    assert_share_over(folded, "[more frames]", 10);
    assert_true(count_samples(folded, "[atomically]") > count_samples(folded, "[more frames]") / 2);
}

/* The program sleeps for 50 ms before each work phase, which lasts several ticks. */
static void test_work_after_sleep_is_one_wakeup(void **)
{
    struct target *target = target_start("threaded/Parts", "nap");
    const char *wakeups = "";
    for (int attempt = 0; count_samples(wakeups, "Main.afterSleep;Main.spin") == 0; attempt++) {
        assert_in_range(attempt, 0, 50);
        assert_share_over(collect_samples(target, 100), "Main.afterSleep;Main.spin", 30);
        wakeups = read_file(get_temp_path("out.folded.wakeup"), nullptr);
        assert_in_range(count_samples(wakeups, nullptr), 0, 12);
    }
}

/* The kernel can block any program occasionally, as on a page fault. */
static void test_busy_program_has_no_wakeups(void **)
{
    collect_samples(target_start("plain/Parts", "plain"), 300);
    assert_in_range(count_samples(read_file(get_temp_path("out.folded.wakeup"), nullptr), nullptr),
                    0, 5);
}

/* It wakes ten times a second, and may then have to wait for a core. */
static void test_sleeping_program_is_not_sampled(void **)
{
    struct target *target = target_start("threaded/Parts", "idle");
    struct run run =
        heapvis("sample", "--pid", target->pid, "-d", "0.2", "--rate", "1000", "--json");
    assert_in_range(get_json_number(parse_json_output(run), "total"), 0, 30);
}

static void test_stripped_program_is_sampled_with_advice(void **)
{
    struct run run =
        heapvis("sample", "--rate", "1000", "--", build_program("stripped/Parts"), "work", "3000");
    assert_contains(get_output(run), "  Parts+0x");
    assert_contains(run.err, "no symbols");
}

static void test_launched_command_is_sampled_until_exit(void **)
{
    const char *path = get_temp_path("flame.svg");
    get_output(heapvis("sample", "-o", path, "--", build_program("plain/Parts"), "work", "3000"));
    assert_contains(read_file(path, nullptr), "Main.spin");
}

static void test_json_extension_selects_speedscope_without_json_option(void **)
{
    const char *program = build_program("plain/Parts"), *path = get_temp_path("a.json");
    get_output(heapvis("sample", "--rate", "1000", "-o", path, "--", program, "work", "1000"));
    assert_contains(read_file(path, nullptr), "speedscope");
    get_output(heapvis("sample", "--json", "-o", path, "--", program, "work", "1000"));
    assert_contains(read_file(path, nullptr), "\"rows\"");
}

/* Each stop is a voluntary switch, of which the busy target makes no others. */
static int sample_until_signal(int signal, const struct target *target, const char *path)
{
    const char *const *argv =
        ARGS(get_heapvis_path(), "sample", "--pid", target->pid, "--rate", "5000", "-o", path);
    GPid sampler;
    int64_t before = hv_proc_read_status_number(target->id, "voluntary_ctxt_switches");
    assert_true(g_spawn_async(nullptr, (char **)argv, nullptr,
                              G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, nullptr,
                              nullptr, &sampler, nullptr));
    while (hv_proc_read_status_number(target->id, "voluntary_ctxt_switches") < before + 50 &&
           hv_proc_read_state(sampler) != 'Z')
        g_usleep(1000);
    int status;
    kill(sampler, signal);
    assert_int_equal(waitpid(sampler, &status, 0), sampler);
    return status;
}

static void test_sigint_keeps_samples(void **)
{
    struct target *target = target_start("plain/Parts", "plain");
    assert_int_equal(sample_until_signal(SIGINT, target, get_temp_path("a.ticks")), 0);
    /* The samples can all fall within one of the two parts. */
    assert_true(g_regex_match_simple("Main\\.(spin|churn)",
                                     read_file(get_temp_path("a.ticks"), nullptr), 0, 0));
    assert_true(g_file_test(get_temp_path("a.ticks.wakeup"), G_FILE_TEST_EXISTS));
}

static void test_target_survives_sigkill_of_heapvis(void **)
{
    struct target *target = target_start("plain/Parts", "plain");
    for (int i = 0; i < 10; i++) {
        assert_int_equal(sample_until_signal(SIGKILL, target, get_temp_path("a.ticks")), SIGKILL);
        assert_contains(target_request(target, ""), "Main.spin");
        assert_false(is_target_traced(target));
    }
    assert_int_equal(target_finish(target), 0);
}

static void test_invalid_options_fail_before_launch(void **)
{
    assert_run_fails(heapvis("sample", "--duration", "0", "--", "absent"), 2, "--duration takes");
    assert_run_fails(heapvis("sample", "--rate", "1e9", "--", "absent"), 2, "--rate takes");
    assert_run_fails(heapvis("sample", "-o", "a.gif", "--", "absent"), 2, "'gif' is no format");
    assert_run_fails(heapvis("sample", "-o", get_temp_path("no/a.folded"), "--", "absent"), 3,
                     "no/a.folded");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_shares_match_known_ratio),
        TEST(test_every_capability_is_sampled),
        TEST(test_gc_share_matches_known_ratio),
        TEST(test_safe_call_has_its_caller),
        TEST(test_unsafe_call_has_its_caller),
        TEST(test_deep_recursion_is_collapsed),
        TEST(test_deep_bytecode_stack_keeps_outer_frames),
        TEST(test_work_after_sleep_is_one_wakeup),
        TEST(test_busy_program_has_no_wakeups),
        TEST(test_sleeping_program_is_not_sampled),
        TEST(test_stripped_program_is_sampled_with_advice),
        TEST(test_launched_command_is_sampled_until_exit),
        TEST(test_json_extension_selects_speedscope_without_json_option),
        TEST(test_sigint_keeps_samples),
        TEST(test_target_survives_sigkill_of_heapvis),
        TEST(test_invalid_options_fail_before_launch),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
