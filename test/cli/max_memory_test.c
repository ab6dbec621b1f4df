/* Under --max-memory, every command and source must give the result that it gives without. */
#include "base/memory_budget.h"
#include "base/page_allocator.h"
#include "base/spill_file.h"
#include "test/support/analysis_fixture.h"
#include "test/support/snapshots.h"

#include <fcntl.h>
#include <heapvis/memory_limit.h>
#include <sys/stat.h>

/* So low that the heap's copy and every large array are spilled. */
#define LOW_LIMIT "--max-memory=1M"

static struct target *start_service(void)
{
    return target_start("plain/Big", "varied", "350000");
}

static const char *run_without_time(const char *const *argv)
{
    g_autoptr(GRegex) time = g_regex_new("\\d+-\\d+-\\d+T[\\d:]+Z", 0, 0, nullptr);
    const char *output = get_output(run_program(argv, nullptr));
    return add_cleanup(g_free, g_regex_replace_literal(time, output, -1, 0, "", 0, nullptr));
}

#define assert_limit_keeps_output(...)                                                      \
    assert_string_equal(run_without_time(ARGS(get_heapvis_path(), __VA_ARGS__, LOW_LIMIT)), \
                        run_without_time(ARGS(get_heapvis_path(), __VA_ARGS__)))

static void test_commands_give_the_same_output(void **)
{
    const char *source = format_pid_option(start_service());
    static const char *const commands[] = {"census",     "thunks", "types", "threads",
                                           "dominators", "dups",   "roots", "report"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        assert_limit_keeps_output(commands[i], source);
    assert_limit_keeps_output("retainers", source, "--con=User");
    assert_limit_keeps_output("find", source, "--string=topic");
    assert_limit_keeps_output("flame", source, "--format=folded");
    assert_limit_keeps_output("draw", source, "--root=con:Service");
    assert_limit_keeps_output("query", source, "select key, sum(bytes) from closures group by key");
}

static void test_files_give_the_same_output(void **)
{
    struct target *target = start_service();
    const char *snapshot = get_temp_path("heap.hvs"), *exported = get_temp_path("heap.snapshot");
    get_output(heapvis("snapshot", "--pid", target->pid, "-o", snapshot, LOW_LIMIT));
    assert_string_equal(get_output(heapvis("census", snapshot, "--top=0")),
                        get_output(heapvis("census", "--pid", target->pid, "--top=0")));
    get_output(run_program(ARGS(get_mock_stub_path(), "--pid", target->pid, "--export", exported),
                           nullptr));
    get_output(run_program(ARGS("gcore", "-o", get_temp_path("core"), target->pid), nullptr));
    const char *const paths[] = {snapshot, exported,
                                 get_temp_path(format_text("core.%d", target->id))};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        assert_limit_keeps_output("dominators", paths[i]);
}

/* With this nursery, more changes between the pre-copy and the stop than can be staged. */
static void test_busy_process_is_consistent(void **)
{
    struct target *target = target_start("threaded/Busy", "+RTS", "-N2", "-A6m");
    for (int i = 0; i < get_repeat_count(5); i++) {
        json_t *census = run_analysis(target, "census", LOW_LIMIT);
        assert_int_equal(get_json_number(census, "undecoded"), 0);
        assert_int_equal(get_census_count(census, "Main.Token"),
                         get_startup_number(target, "tokens"));
    }
    assert_string_equal(target_request(target, "stop"), "right");
}

/* RLIMIT_FSIZE stands in for a full disk, which a test cannot create without privileges. */
static void test_lack_of_disk_space_is_reported(void **)
{
    struct target *target = target_start("plain/Quiet");
    struct run run = run_program(ARGS("prlimit", "--fsize=100000", get_heapvis_path(), "census",
                                      "--pid", target->pid, LOW_LIMIT),
                                 nullptr);
    assert_run_fails(run, 3, "cannot spill to ");
    assert_string_equal(target_request(target, "gc"), "ok");
}

static bool has_mapping(int pid, const char *path)
{
    return strstr(read_file(format_text("/proc/%d/maps", pid), nullptr), path);
}

/* The command maps its input, and then blocks until its output has a reader. */
static void test_truncation_of_a_mapped_file_is_reported(void **)
{
    const char *input = get_temp_path("heap.hvs"), *output = get_temp_path("fifo");
    get_output(heapvis("snapshot", "--pid", target_start("plain/Quiet")->pid, "-o", input));
    assert_int_equal(mkfifo(output, 0600), 0);
    struct job job = job_start(ARGS(get_heapvis_path(), "snapshot", input, "-o", output), nullptr);
    WAIT_UNTIL(has_mapping(job.id, input));
    assert_int_equal(truncate(input, 0), 0);
    HV_AUTO_FD reader = open(output, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    assert_true(reader >= 0);
    assert_run_fails(job_finish(job), 3, "cannot access a mapped file");
}

static void test_invalid_size_is_a_usage_error(void **)
{
    assert_run_fails(heapvis("census", "--max-memory=0"), 2, "--max-memory takes a positive size");
    assert_run_fails(heapvis("census", "--max-memory=half"), 2, "not 'half'");
}

static void test_spill_file_is_private_and_unlinked(void **)
{
    HV_AUTO_FD fd = -1;
    assert_ok(hv_spill_file_open(1, &fd));
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(status.st_nlink, 0);
    HV_AUTO(hv_error) error = hv_spill_file_allocate(fd, 0, UINT64_C(1) << 60);
    assert_contains(hv_error_message(error), "No space left on device");
}

static void test_spilled_array_is_evicted_and_keeps_its_contents(void **)
{
    constexpr size_t ARRAY_BYTES = 64 << 20;
    constexpr size_t ALLOWANCE_BYTES = 24 << 20;
    uint64_t limit_bytes = hv_budget_read().resident_bytes + ALLOWANCE_BYTES;
    hv_set_max_memory(1);
    HV_AUTO_PAGES size_t *array = hv_pages_new(ARRAY_BYTES, HV_PAGES_DENSE);
    assert_true(array && hv_pages_are_spilled(array));
    for (size_t i = 0; i < ARRAY_BYTES / sizeof *array; i += 512)
        array[i] = i;
    WAIT_UNTIL(hv_budget_read().resident_bytes <= limit_bytes);
    hv_set_max_memory(0);
    for (size_t i = 0; i < ARRAY_BYTES / sizeof *array; i += 512)
        assert_int_equal(array[i], i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_commands_give_the_same_output),
        TEST(test_files_give_the_same_output),
        TEST(test_busy_process_is_consistent),
        TEST(test_lack_of_disk_space_is_reported),
        TEST(test_truncation_of_a_mapped_file_is_reported),
        TEST(test_invalid_size_is_a_usage_error),
        TEST(test_spill_file_is_private_and_unlinked),
        TEST(test_spilled_array_is_evicted_and_keeps_its_contents),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
