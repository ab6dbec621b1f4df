/* ghc-debug's socket, against the mock in test/mock_ghc_debug. The mock exits wherever the real
 * stub would crash its program, so each reply also shows that the program is unharmed. */
#include "test/support/snapshots.h"

#include <signal.h>
#include <sys/wait.h>

#define start_stub(...) \
    target_launch(ARGS(get_mock_stub_path(), "--listen", get_temp_path("socket"), __VA_ARGS__))
#define start_sample_stub(...) start_stub("--file", get_ghc_debug_sample_path(), ##__VA_ARGS__)

static const char *get_socket(const struct target *stub)
{
    return get_startup_value(stub, "socket");
}

/* `expected` is "paused" or "running", followed by the pause count. */
static void assert_state(struct target *stub, const char *expected)
{
    const char *state = target_request(stub, "");
    if (!g_str_has_prefix(state, format_text("%s ", expected)))
        fail_msg("the stub is \"%s\", not \"%s\"", state, expected);
}

static void assert_serves_sample(struct target *stub)
{
    assert_string_equal(get_output(heapvis("census", "--socket", get_socket(stub), "--json")),
                        get_output(heapvis("census", get_ghc_debug_sample_path(), "--json")));
}

static void test_replies_are_reassembled_from_frames(void **)
{
    struct target *stub = start_sample_stub("--split");
    assert_serves_sample(stub);
    assert_string_equal(get_output(heapvis("--socket", get_socket(stub), "--root", "p=saved:6")),
                        "p = f0<add3>(1000)\n");
    assert_state(stub, "running 2");
}

static void test_tcp_address_connects(void **)
{
    struct target *stub =
        target_launch(ARGS(get_mock_stub_path(), "--file", get_ghc_debug_sample_path()));
    assert_serves_sample(stub);
    assert_state(stub, "running 1");
}

static void test_older_stub_is_supported(void **)
{
    assert_serves_sample(start_sample_stub("--version-bytes", "8"));
}

static void test_fork_exits_without_reply(void **)
{
    struct target *stub = start_sample_stub();
    json_t *census =
        parse_json_output(heapvis("census", "--socket", get_socket(stub), "--fork", "--json"));
    assert_int_equal(get_census_count(census, "Main.Node"), 100);
    assert_state(stub, "running 1");
    assert_true(g_str_has_suffix(target_request(stub, ""), " 0.000000"));
}

static void test_deadlocked_fork_is_killed_and_retried(void **)
{
    struct target *stub = start_sample_stub("--busy", "6");
    assert_run_fails(heapvis("census", "--socket", get_socket(stub), "--fork"), 3,
                     "leave out --fork");
    get_output(heapvis("census", "--socket", get_socket(stub), "--fork"));
    assert_state(stub, "running 1");
}

static void test_socket_heap_converts_to_hvs(void **)
{
    struct target *stub = start_sample_stub();
    const char *saved = get_temp_path("shapes.hvs");
    get_output(heapvis("snapshot", "--socket", get_socket(stub), "-o", saved));
    assert_string_equal(get_output(heapvis("census", saved, "--json")),
                        get_output(heapvis("census", get_ghc_debug_sample_path(), "--json")));
}

static void assert_socket_matches_process(const char *program)
{
    struct target *target = target_start(program, "+RTS", "-V0");
    struct target *stub = start_stub("--pid", target->pid);
    json_t *remote = parse_json_output(heapvis("census", "--socket", get_socket(stub), "--json"));
    json_t *direct = parse_json_output(heapvis("census", "--pid", target->pid, "--json"));
    for (const char *const *key = ARGS("Main.Order", "Main.Deep", "Main.Packed"); *key; key++) {
        assert_int_not_equal(get_census_count(direct, *key), 0);
        assert_int_equal(get_census_count(remote, *key), get_census_count(direct, *key));
    }
    assert_int_equal(get_json_number(remote, "undecoded"), 0);
    const char *root = get_startup_value(target, "suspended");
    assert_contains(get_output(heapvis("--pid", target->pid, "--root", root, "--raw")),
                    "DUMMY_RET");
}

static void test_deep_stacks_and_compact_regions_are_counted(void **)
{
    assert_socket_matches_process("plain/Keepsake");
}

static void test_profiled_program_is_supported(void **)
{
    assert_socket_matches_process("profiled/Keepsake");
}

static uint64_t count_requests(const char *size)
{
    struct target *target = target_start("plain/Keepsake", size);
    struct target *stub = target_launch(
        ARGS(get_mock_stub_path(), "--listen", get_temp_path(size), "--pid", target->pid));
    get_output(heapvis("census", "--socket", get_socket(stub)));
    return strtoull(target_request(stub, "") + strlen("running 1 "), nullptr, 10);
}

static void test_request_count_is_independent_of_heap_size(void **)
{
    uint64_t baseline_count = count_requests("300");
    assert_in_range(count_requests("1200"), 1, baseline_count + baseline_count / 20);
}

static void test_user_address_is_never_sent(void **)
{
    struct target *stub = start_sample_stub();
    for (const char *const *root = ARGS("0x123458", "0x42001f0008", "0x4300000000"); *root; root++)
        assert_run_fails(heapvis("--socket", get_socket(stub), "--root", *root), 3, *root);
    assert_state(stub, "running 3");
}

static void test_paused_program_stays_paused(void **)
{
    struct target *stub = start_sample_stub("--paused");
    assert_serves_sample(stub);
    get_output(heapvis("census", "--socket", get_socket(stub), "--fork"));
    assert_state(stub, "paused 0");
}

/* Starts heapvis in its own process group, and waits until the stub stalls in a reply. */
static int start_until_stalled(struct target *stub)
{
    GPid pid;
    assert_true(g_spawn_async(
        nullptr,
        (char **)ARGS("setsid", get_heapvis_path(), "census", "--socket", get_socket(stub)),
        nullptr, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
        nullptr, nullptr, &pid, nullptr));
    char line[16];
    assert_string_equal(fgets(line, sizeof line, stub->out), "stalled\n");
    return pid;
}

static void resume_stub(struct target *stub)
{
    fputs("\n", stub->in);
    fflush(stub->in);
}

static void test_program_resumes_when_heapvis_is_killed(void **)
{
    const struct {
        const char *command, *option, *expected_state;
        int signal;
    } cases[] = {
        {"1", "--split", "running 0", SIGKILL},  {"2", "--split", "running 1", SIGKILL},
        {"14", "--split", "running 1", SIGKILL}, {"11", "--split", "running 1", SIGINT},
        {"3", "--split", "running 1", SIGTERM},  {"14", "--paused", "paused 0", SIGKILL},
    };
    const char *sample = get_ghc_debug_sample_path();
    struct target *stubs[G_N_ELEMENTS(cases)];
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        stubs[i] = target_launch(ARGS(get_mock_stub_path(), "--listen",
                                      get_temp_path(format_text("%zu", i)), "--file", sample,
                                      "--stall", cases[i].command, cases[i].option));
        int pid = start_until_stalled(stubs[i]), status;
        kill(-pid, cases[i].signal);
        assert_int_equal(waitpid(pid, &status, 0), pid);
        assert_true(WIFSIGNALED(status));
        resume_stub(stubs[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_state(stubs[i], cases[i].expected_state);
}

static void test_job_control_signals_are_deferred_during_pause(void **)
{
    struct target *stub = start_sample_stub("--stall", "14");
    int pid = start_until_stalled(stub);
    const char *caught = strstr(read_file(format_text("/proc/%d/status", pid), nullptr), "SigCgt:");
    resume_stub(stub);
    assert_int_equal(waitpid(pid, nullptr, 0), pid);
    uint64_t expected_mask = 1u << (SIGTSTP - 1) | 1u << (SIGTTIN - 1) | 1u << (SIGTTOU - 1);
    assert_int_equal(strtoull(caught + strlen("SigCgt:"), nullptr, 16) & expected_mask,
                     expected_mask);
}

static void test_malformed_reply_fails_and_resumes_program(void **)
{
    struct target *stub = start_sample_stub("--garble", "14");
    assert_run_fails(heapvis("census", "--socket", get_socket(stub)), 3,
                     "(command 14) failed: the reply is malformed");
    assert_state(stub, "running 1");
}

static void test_unresponsive_stub_times_out_and_survives(void **)
{
    struct target *stub = start_sample_stub("--stall", "1");
    assert_run_fails(heapvis("census", "--socket", get_socket(stub)), 3, "one client at a time");
    assert_string_equal(target_request(stub, ""), "stalled");
    assert_state(stub, "running 0");
}

static void test_closed_or_other_protocol_socket_fails(void **)
{
    struct target *stub = start_sample_stub("--foreign");
    assert_run_fails(heapvis("census", "--socket", get_socket(stub)), 3, "another protocol");
    target_finish(stub);
    assert_run_fails(heapvis("census", "--socket", get_socket(stub)), 3, "withGhcDebug");
    assert_run_fails(heapvis("census", "--socket", get_temp_path("nothing")), 3, "withGhcDebug");
    assert_run_fails(heapvis("census", "--socket", "127.0.0.1:port"), 2, "host:port");
}

static void test_ps_lists_sockets_without_connecting(void **)
{
    const char *directory = get_temp_path("ghc-debug/debuggee/sockets");
    g_mkdir_with_parents(directory, 0700);
    const char *path = format_text("%s/%d-shapes", directory, getpid());
    struct target *stub = target_launch(
        ARGS(get_mock_stub_path(), "--listen", path, "--file", get_ghc_debug_sample_path()));
    const char *home = format_text("XDG_DATA_HOME=%s", get_temp_path(""));
    assert_contains(
        get_output(run_program(ARGS("env", home, get_heapvis_path(), "ps", "--json"), nullptr)),
        strstr(path, "ghc-debug/"));
    assert_state(stub, "running 0 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_replies_are_reassembled_from_frames),
        TEST(test_tcp_address_connects),
        TEST(test_older_stub_is_supported),
        TEST(test_fork_exits_without_reply),
        TEST(test_deadlocked_fork_is_killed_and_retried),
        TEST(test_socket_heap_converts_to_hvs),
        TEST(test_deep_stacks_and_compact_regions_are_counted),
        TEST(test_profiled_program_is_supported),
        TEST(test_request_count_is_independent_of_heap_size),
        TEST(test_user_address_is_never_sent),
        TEST(test_paused_program_stays_paused),
        TEST(test_program_resumes_when_heapvis_is_killed),
        TEST(test_job_control_signals_are_deferred_during_pause),
        TEST(test_malformed_reply_fails_and_resumes_program),
        TEST(test_unresponsive_stub_times_out_and_survives),
        TEST(test_closed_or_other_protocol_socket_fails),
        TEST(test_ps_lists_sockets_without_connecting),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
