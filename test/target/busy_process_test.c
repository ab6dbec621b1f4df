/* Reading a continuously running program, which must be unaffected however heapvis exits.
 * REPEATS=1000 runs the probabilistic tests in full. */
#include "heap/heap.h"
#include "target/process/procfs.h"
#include "test/support/analysis_fixture.h"
#include "test/support/snapshots.h"
#include "test/support/threads.h"
#include "test/support/views.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* A signal can arrive after heapvis has exited, in which case the attempt does not count. */
constexpr int MAX_ATTEMPTS_PER_REPEAT = 20;

static struct target *start_busy(void)
{
    return target_start("threaded/Busy", "+RTS", "-N2");
}

static int64_t request_number(struct target *target, const char *request)
{
    return g_ascii_strtoll(target_request(target, request), nullptr, 10);
}

static void assert_makes_progress(struct target *target)
{
    int64_t before = request_number(target, "progress");
    WAIT_UNTIL(request_number(target, "progress") > before);
    assert_false(is_target_traced(target));
}

static void assert_exits_with_correct_result(struct target *target)
{
    assert_string_equal(target_request(target, "stop"), "right");
    assert_int_equal(target_finish(target), 0);
}

static void assert_token_counts(struct target *target, int capture_count)
{
    int64_t expected_count = g_ascii_strtoll(get_startup_value(target, "tokens"), nullptr, 10);
    for (int i = 0; i < capture_count; i++) {
        json_t *census = parse_json_output(heapvis("census", "--pid", target->pid, "--json"));
        assert_int_equal(get_json_number(census, "undecoded"), 0);
        assert_int_equal(get_census_count(census, "Main.Token"), expected_count);
    }
    assert_exits_with_correct_result(target);
}

static void test_parallel_capture_is_consistent(void **)
{
    assert_token_counts(start_busy(), get_repeat_count(30));
}

/* A stopped process cannot be retried or stepped. If it is inconsistent, heapvis must report that.
 */
static void test_stopped_process_is_correct_or_reported(void **)
{
    struct target *target = start_busy();
    int64_t expected_count = g_ascii_strtoll(get_startup_value(target, "tokens"), nullptr, 10);
    int required_count = get_repeat_count(3), complete_count = 0;
    for (int i = 0; i < 100 * required_count && complete_count < required_count; i++) {
        kill(target->id, SIGSTOP);
        assert_int_equal(waitpid(target->id, nullptr, WUNTRACED), target->id);
        struct run run = heapvis("census", "--pid", target->pid, "--json");
        WAIT_UNTIL(hv_proc_read_state(target->id) == 'T');
        kill(target->id, SIGCONT);
        assert_makes_progress(target);
        if (run.status != 0) {
            assert_run_fails(run, 3, "kill -CONT");
            continue;
        }
        const json_t *census = parse_json_output(run);
        if (get_json_number(census, "undecoded"))
            continue;
        assert_int_equal(get_census_count(census, "Main.Token"), expected_count);
        complete_count++;
    }
    assert_int_equal(complete_count, required_count);
    assert_exits_with_correct_result(target);
}

static void test_non_threaded_capture_is_consistent(void **)
{
    assert_token_counts(target_start("plain/Busy"), get_repeat_count(10));
}

static void test_capture_with_compacting_gc_is_consistent(void **)
{
    assert_token_counts(target_start("threaded/Busy", "+RTS", "-N2", "-c", "-G3", "-A256k"),
                        get_repeat_count(10));
}

/* Only a heap copy reads the block groups. */
static void test_only_large_view_of_busy_process_copies_heap(void **)
{
    struct target *target = target_start("plain/Big", "list", "200000");
    json_t *roots = run_analysis(target, "roots");
    const char *list = get_json_text(find_row(roots, "text", "1000:1001:"), "root");
    struct hv_view_options large_view = {.roots = ARGS(list), .max_nodes = 1000000};
    struct hv_view_options small_view = {.roots = large_view.roots, .max_nodes = 1000};
    struct hv_heap *heap = open_heap(target, 0);
    const GArray *groups = heap->program->capture->groups;
    const char *idle_text = hv_view_text(open_view(heap, large_view));
    assert_contains(idle_text, "100999,101000]");

    assert_string_equal(target_request(target, "watch"), "watching");
    /* A view that finds the target between two calls stops nothing, and so needs no copy. */
    for (int attempt = 0; !groups->len; attempt++) {
        assert_in_range(attempt, 0, 20);
        assert_string_equal(hv_view_text(open_view(heap, large_view)), idle_text);
    }
    assert_contains(hv_view_text(open_view(heap, small_view)), "1000:1001:");
    assert_int_equal(groups->len, 0);
}

static struct job start_census(const struct target *target)
{
    return job_start(ARGS(get_heapvis_path(), "census", "--pid", target->pid), nullptr);
}

static bool has_exited(struct job job)
{
    char state = hv_proc_read_state(job.id);
    return !state || state == 'Z';
}

/* Spins, since a stop can last only a millisecond. Returns false if the job exits first. */
static bool wait_until_traced(const struct target *target, struct job job)
{
    while (!is_target_traced(target))
        if (has_exited(job))
            return false;
    return true;
}

/* Every second kill waits for the stop, which a random delay would seldom hit. */
static void test_target_survives_sigkill_of_heapvis(void **)
{
    struct target *target = start_busy();
    GRand *random = add_cleanup((GDestroyNotify)g_rand_free, g_rand_new_with_seed(1));
    int64_t start = g_get_monotonic_time();
    get_output(job_finish(start_census(target)));
    int run_microseconds = (int)MIN(g_get_monotonic_time() - start, 100000), kill_count = 0;
    for (int i = 0; kill_count < get_repeat_count(30); i++) {
        assert_true(i < MAX_ATTEMPTS_PER_REPEAT * get_repeat_count(30));
        struct job job = start_census(target);
        g_usleep(g_rand_int_range(
            random, 0, i % 2 && wait_until_traced(target, job) ? 1000 : run_microseconds));
        kill(job.id, SIGKILL);
        kill_count += job_finish(job).status == 128 + SIGKILL;
    }
    assert_makes_progress(target);
    assert_exits_with_correct_result(target);
}

static void test_signals_sent_during_stop_are_delivered(void **)
{
    struct target *target = start_busy();
    for (int sent_count = 1; sent_count <= get_repeat_count(10); sent_count++) {
        struct job job = start_census(target);
        wait_until_traced(target, job);
        kill(target->id, SIGUSR1);
        if (sent_count % 2)
            kill(job.id, SIGKILL);
        job_finish(job);
        WAIT_UNTIL(request_number(target, "signals") == sent_count);
    }
    assert_exits_with_correct_result(target);
}

static void assert_suspension_resumes_target(struct target *target, int signal_number)
{
    for (int attempt = 0, suspension_count = 0; suspension_count < get_repeat_count(5); attempt++) {
        assert_true(attempt < MAX_ATTEMPTS_PER_REPEAT * get_repeat_count(5));
        /* The kernel drops these signals in a process group that no shell could resume. */
        struct job job = job_start(ARGS("perl", "-e", "setpgrp; exec @ARGV", get_heapvis_path(),
                                        "census", "--pid", target->pid),
                                   nullptr);
        wait_until_traced(target, job);
        kill(job.id, signal_number);
        siginfo_t event;
        assert_int_equal(waitid(P_PID, job.id, &event, WSTOPPED | WEXITED | WNOWAIT), 0);
        suspension_count += event.si_code == CLD_STOPPED;
        assert_makes_progress(target);
        kill(job.id, SIGCONT);
        assert_contains(get_output(job_finish(job)), "Main.Token");
    }
}

static void test_job_control_signals_are_deferred_during_stop(void **)
{
    struct target *target = start_busy();
    assert_suspension_resumes_target(target, SIGTSTP);
    assert_suspension_resumes_target(target, SIGTTIN);
    assert_suspension_resumes_target(target, SIGTTOU);
    assert_exits_with_correct_result(target);
}

static bool is_blocked_writing(struct job job)
{
    const char *call = add_cleanup(g_free, hv_proc_read(job.id, "syscall", nullptr));
    return call && g_str_has_prefix(call, G_STRINGIFY(SYS_write) " ");
}

static void test_blocked_output_does_not_keep_target_stopped(void **)
{
    struct target *target = start_busy();
    const char *pipe = get_temp_path("pipe");
    assert_int_equal(mkfifo(pipe, 0600), 0);
    HV_AUTO_FD pipe_fd = open(pipe, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    for (char filler[512] = ""; write(pipe_fd, filler, sizeof filler) > 0;)
        continue;
    struct job job = job_start(ARGS("sh", "-c", "exec \"$@\" >\"$0\" 2>&1", pipe,
                                    get_heapvis_path(), "roots", "--pid", target->pid),
                               nullptr);
    WAIT_UNTIL(is_blocked_writing(job));
    assert_makes_progress(target);
    kill(job.id, SIGKILL);
    job_finish(job);
    assert_exits_with_correct_result(target);
}

static void test_concurrent_readers_both_succeed(void **)
{
    struct target *target = start_busy();
    for (int i = 0; i < get_repeat_count(5); i++) {
        struct job first = start_census(target), second = start_census(target);
        assert_contains(get_output(job_finish(first)), "Main.Token");
        assert_contains(get_output(job_finish(second)), "Main.Token");
    }
    assert_exits_with_correct_result(target);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_parallel_capture_is_consistent),
        TEST(test_stopped_process_is_correct_or_reported),
        TEST(test_non_threaded_capture_is_consistent),
        TEST(test_capture_with_compacting_gc_is_consistent),
        TEST(test_only_large_view_of_busy_process_copies_heap),
        TEST(test_target_survives_sigkill_of_heapvis),
        TEST(test_signals_sent_during_stop_are_delivered),
        TEST(test_job_control_signals_are_deferred_during_stop),
        TEST(test_blocked_output_does_not_keep_target_stopped),
        TEST(test_concurrent_readers_both_succeed),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
