/* The `watch` command. */
#include "test/support/snapshots.h"

#include <signal.h>

static bool temp_file_exists(const char *name)
{
    return g_file_test(get_temp_path(name), G_FILE_TEST_EXISTS);
}

static int64_t read_live_bytes(const char *name)
{
    return get_json_number(parse_json_output(heapvis("info", get_temp_path(name), "--json")),
                           "live_bytes");
}

static void test_interval_saves_overwrite_nothing(void **)
{
    struct target *target = target_start("plain/Quiet");
    write_temp_file("app-002.hvs", "earlier", -1);
    get_output(heapvis("watch", "--pid", target->pid, "--every", "0.01", "--count", "2", "-o",
                       get_temp_path("app.hvs")));
    assert_string_equal(read_file(get_temp_path("app-002.hvs"), nullptr), "earlier");
    assert_true(read_live_bytes("app-001.hvs") > 20000 * 16L);
    assert_int_equal(read_live_bytes("app-003.hvs"), read_live_bytes("app-001.hvs"));
    assert_false(temp_file_exists("app-004.hvs"));
}

static void test_launched_command_is_saved_above_size(void **)
{
    struct target *watched =
        target_launch(ARGS(get_heapvis_path(), "watch", "--over", "30M", "-o",
                           get_temp_path("new/"), "--", build_program("threaded/Quiet")));
    assert_string_equal(target_request(watched, "gc"), "ok");
    assert_false(temp_file_exists("new/heap-001.hvs"));
    target_request(watched, "grow");
    WAIT_UNTIL(temp_file_exists("new/heap-001.hvs"));
    fputs("fail\n", watched->in);
    assert_int_equal(target_finish(watched), 7);
    json_t *census =
        parse_json_output(heapvis("census", get_temp_path("new/heap-001.hvs"), "--json"));
    assert_int_equal(get_census_count(census, "Main.Deep"), 20000);
}

/* Launches Quiet under `watch`, removes the output directory, and waits until a save has failed.
 * A save is due each time that Quiet's resident memory doubles, starting at 30 MB. */
static struct target *launch_with_failed_save(void)
{
    struct target *watch = target_launch(ARGS(
        "sh", "-c", "exec \"$@\" 2>\"$0\"", get_temp_path("stderr"), get_heapvis_path(), "watch",
        "--over", "30M", "-o", get_temp_path("output/"), "--", build_program("plain/Quiet")));
    assert_int_equal(rmdir(get_temp_path("output")), 0);
    target_request(watch, "grow");
    WAIT_UNTIL(strstr(read_file(get_temp_path("stderr"), nullptr), "No such file or directory"));
    assert_string_equal(target_request(watch, "gc"), "ok");
    return watch;
}

static void test_failed_save_keeps_command_and_its_status(void **)
{
    struct target *watch = launch_with_failed_save();
    fputs("fail\n", watch->in);
    assert_int_equal(target_finish(watch), 7);
}

static void test_failure_of_every_save_is_reported_in_status(void **)
{
    assert_int_equal(target_finish(launch_with_failed_save()), 3);
}

static struct job start_watching(const struct target *target)
{
    struct job job = job_start(
        ARGS(get_heapvis_path(), "watch", "--pid", target->pid, "-o", get_temp_path("")), nullptr);
    WAIT_UNTIL(temp_file_exists("heap-001.hvs"));
    return job;
}

static void test_watch_exits_with_target(void **)
{
    struct target *target = target_start("plain/Quiet");
    struct job job = start_watching(target);
    assert_int_equal(target_finish(target), 0);
    assert_run_fails(job_finish(job), 0, "saved");
}

static void test_sigint_ends_watch_but_not_target(void **)
{
    struct target *target = target_start("plain/Quiet");
    struct job job = start_watching(target);
    kill(job.id, SIGINT);
    assert_run_fails(job_finish(job), 0, "saved");
    assert_string_equal(target_request(target, "gc"), "ok");
}

static void test_invalid_options_fail_before_launch(void **)
{
    const char *marker = get_temp_path("launched"), *file = write_temp_file("file", "", 0);
    assert_run_fails(heapvis("watch", "--every", "0", "--", "touch", marker), 2, "--every");
    assert_run_fails(heapvis("watch", "--over", "much", "--", "touch", marker), 2, "--over");
    assert_run_fails(heapvis("watch", "-o", format_text("%s/x.hvs", file), "--", "touch", marker),
                     3, "cannot write");
    assert_false(temp_file_exists("launched"));
    assert_run_fails(heapvis("watch", "-o", get_temp_path(""), "--", "true"), 3,
                     "before a GHC runtime");
    assert_run_fails(heapvis("watch", "-o", get_temp_path(""), "--", marker), 3, "cannot run");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_interval_saves_overwrite_nothing),
        TEST(test_launched_command_is_saved_above_size),
        TEST(test_failed_save_keeps_command_and_its_status),
        TEST(test_failure_of_every_save_is_reported_in_status),
        TEST(test_watch_exits_with_target),
        TEST(test_sigint_ends_watch_but_not_target),
        TEST(test_invalid_options_fail_before_launch),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
