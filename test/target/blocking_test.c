/* No command makes a blocked system call of the target return early. test/programs/blocking.c exits
 * if one does. */
#include "ghc/rts/capability.h"
#include "heap/heap.h"
#include "target/process/procfs.h"
#include "test/support/analysis_fixture.h"
#include "test/support/snapshots.h"
#include "test/support/views.h"

constexpr int CALL_COUNT = 10;
constexpr int SMALL_TOKEN_COUNT = 1000;
constexpr int LARGE_TOKEN_COUNT = 1'000'000; /* The copy takes longer than a request interval. */

/* Without the timer, whose signal interrupts calls in older non-threaded runtimes. */
#define start_blocking(program, token_count, ...) \
    target_start(program, format_text("%d", token_count), __VA_ARGS__, "+RTS", "-V0")

static int count_blocked_threads(const struct target *target)
{
    assert_int_not_equal(hv_proc_read_state(target->id), 'Z');
    g_autoptr(GArray) tids = hv_proc_list_threads(target->id);
    int count = 0;
    HV_EACH (const int, tid, tids) {
        g_autofree char *name = hv_proc_read_status_text(*tid, "Name");
        count += g_strcmp0(name, "blocked") == 0 && hv_proc_read_state(*tid) == 'S';
    }
    return count;
}

static void assert_token_count(const struct target *target, int expected_count)
{
    json_t *census = parse_json_output(heapvis("census", "--pid", target->pid, "--json"));
    assert_int_equal(get_json_number(census, "undecoded"), 0);
    assert_int_equal(get_census_count(census, "Main.Token"), expected_count);
}

/* One command for each way of reading a process: a copy, a view and samples. */
static void run_each_reader(const struct target *target, int token_count)
{
    assert_token_count(target, token_count);
    assert_contains(get_output(heapvis("roots", "--pid", target->pid)), "thread");
    get_output(heapvis("sample", "--pid", target->pid, "--duration=0.05", "--rate=1000"));
}

static void assert_calls_stay_blocked(struct target *target, int blocked_count, int repeat_count)
{
    WAIT_UNTIL(count_blocked_threads(target) == blocked_count);
    for (int i = 0; i < repeat_count; i++)
        run_each_reader(target, SMALL_TOKEN_COUNT);
    WAIT_UNTIL(count_blocked_threads(target) == blocked_count);
}

static void test_calls_beside_busy_thread_stay_blocked(void **)
{
    assert_calls_stay_blocked(start_blocking("threaded/Blocking", SMALL_TOKEN_COUNT, "all"),
                              2 * CALL_COUNT, get_repeat_count(5));
}

static void test_c_threads_of_non_threaded_program_stay_blocked(void **)
{
    assert_calls_stay_blocked(start_blocking("plain/Blocking", SMALL_TOKEN_COUNT, "all"),
                              CALL_COUNT, get_repeat_count(5));
}

static void test_watch_leaves_calls_blocked(void **)
{
    struct target *target = start_blocking("threaded/Blocking", SMALL_TOKEN_COUNT, "all");
    WAIT_UNTIL(count_blocked_threads(target) == 2 * CALL_COUNT);
    get_output(heapvis("watch", "--pid", target->pid, "--every=0.01", "--count=3", "-o",
                       get_temp_path("")));
    WAIT_UNTIL(count_blocked_threads(target) == 2 * CALL_COUNT);
}

static void assert_each_call_stays_blocked(const char *safety)
{
    for (const char *const *program = ARGS("plain/Blocking", "threaded/Blocking"); *program;
         program++)
        for (int call = 0; call < CALL_COUNT; call++)
            assert_calls_stay_blocked(
                start_blocking(*program, SMALL_TOKEN_COUNT, safety, format_text("%d", call)), 1, 1);
}

static void test_safe_call_of_main_thread_stays_blocked(void **)
{
    assert_each_call_stays_blocked("safe");
}

static void test_unsafe_call_stays_blocked_and_its_stack_is_read(void **)
{
    assert_each_call_stays_blocked("unsafe");
}

static void assert_survives_readers(struct target *target, int token_count)
{
    for (int i = 0; i < get_repeat_count(5); i++)
        run_each_reader(target, token_count);
    assert_token_count(target, token_count);
}

static void test_continuous_write_is_never_short(void **)
{
    for (const char *const *program = ARGS("plain/Blocking", "threaded/Blocking"); *program;
         program++)
        assert_survives_readers(start_blocking(*program, SMALL_TOKEN_COUNT, "stream"),
                                SMALL_TOKEN_COUNT);
}

/* Its capabilities are nearly always free, and it is stripped. */
static void test_threaded_server_is_captured_under_load(void **)
{
    assert_survives_readers(
        start_blocking("stripped/Blocking", LARGE_TOKEN_COUNT, "server", "+RTS", "-N4", "-RTS"),
        LARGE_TOKEN_COUNT);
}

static void test_non_threaded_server_is_captured_under_load(void **)
{
    assert_survives_readers(start_blocking("plain/Blocking", LARGE_TOKEN_COUNT, "server"),
                            LARGE_TOKEN_COUNT);
}

/* The runtime has one epoll descriptor for each capability, and the program has two. */
static void test_io_manager_is_distinguished_from_other_epoll_users(void **)
{
    struct target *target =
        start_blocking("stripped/Blocking", SMALL_TOKEN_COUNT, "all", "+RTS", "-N3", "-RTS");
    WAIT_UNTIL(count_blocked_threads(target) == 2 * CALL_COUNT);
    struct hv_heap *heap = open_heap(target, 0);
    assert_ok(hv_heap_capture(heap));
    g_autoptr(GArray) fds = hv_proc_list_ids(format_text("/proc/%d/fd", target->id));
    int epoll_count = 0, io_manager_count = 0;
    HV_EACH (const int, fd, fds) {
        g_autofree char *file =
            g_file_read_link(format_text("/proc/%d/fd/%d", target->id, *fd), nullptr);
        epoll_count += g_strcmp0(file, "anon_inode:[eventpoll]") == 0;
        io_manager_count += g_strcmp0(file, "anon_inode:[eventpoll]") == 0 &&
                            hv_is_io_manager_fd(heap->runtime, *fd);
    }
    assert_int_equal(epoll_count, 3 + 2);
    assert_int_equal(io_manager_count, 3);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_calls_beside_busy_thread_stay_blocked),
        TEST(test_c_threads_of_non_threaded_program_stay_blocked),
        TEST(test_watch_leaves_calls_blocked),
        TEST(test_safe_call_of_main_thread_stays_blocked),
        TEST(test_unsafe_call_stays_blocked_and_its_stack_is_read),
        TEST(test_continuous_write_is_never_short),
        TEST(test_threaded_server_is_captured_under_load),
        TEST(test_non_threaded_server_is_captured_under_load),
        TEST(test_io_manager_is_distinguished_from_other_epoll_users),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
