/* Finding a process, and the errors for one that cannot be read. */
#include "target/process/process.h"
#include "target/process/procfs.h"
#include "test/support/analysis_fixture.h"
#include "test/support/snapshots.h"
#include "test/support/threads.h"

#include <errno.h>
#include <heapvis/heap.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void assert_no_file(const char *path)
{
    const char *directory = add_cleanup(g_free, g_path_get_dirname(path));
    assert_null(g_dir_read_name(
        add_cleanup((GDestroyNotify)g_dir_close, g_dir_open(directory, 0, nullptr))));
}

static json_t *find_ps_row(const struct target *target)
{
    size_t i;
    json_t *row, *rows = json_object_get(parse_json_output(heapvis("ps", "--json")), "rows");
    json_array_foreach(rows, i, row) if (get_json_number(row, "pid") == target->id) return row;
    return nullptr;
}

static void test_ps_lists_only_ghc_programs(void **)
{
    json_t *row = find_ps_row(target_start("threaded/Quiet"));
    const char *version =
        get_output(run_program(ARGS("sh", "-c", "${GHC:-ghc} --numeric-version"), nullptr));
    assert_string_equal(format_text("%s\n", json_string_value(json_object_get(row, "ghc"))),
                        version);
    assert_string_equal(json_string_value(json_array_get(json_object_get(row, "ways"), 0)),
                        "threaded");
    assert_true(get_json_number(row, "bytes") > 1000000);
    assert_null(find_ps_row(target_launch(ARGS("sh", "-c", "echo ready; exec cat"))));
}

static void test_values_on_deep_stack_are_found(void **)
{
    struct target *target = target_start("plain/Quiet");
    json_t *census = parse_json_output(heapvis("census", "--pid", target->pid, "--json"));
    assert_int_equal(get_census_count(census, "Main.Deep"), 20000);
}

/* The count exceeds hv_get_max_roots_per_stop(). */
static void test_large_thread_count_is_listed(void **)
{
    constexpr int THREAD_COUNT = 12000;
    struct target *target = target_start("plain/Big", "threads", format_text("%d", THREAD_COUNT));
    json_t *roots = run_analysis(target, "roots");
    int blocked_count = 0;
    for (size_t i = 0; i < get_row_count(roots); i++)
        blocked_count += g_str_has_suffix(get_json_text(get_row(roots, i), "text"), "an MVar>");
    assert_int_equal(blocked_count, THREAD_COUNT);
    assert_contains(
        get_output(heapvis("--pid", target->pid, "--root", "thread:11000", "--depth=1")),
        "thread 11000<blocked on an MVar>");
}

static void test_environment_selects_default_source(void **)
{
    struct target *target = target_start("plain/Quiet");
    struct run run = run_program(ARGS("env", format_text("HEAPVIS_TARGET=%s", target->pid),
                                      get_heapvis_path(), "--root", "Main.kept"),
                                 nullptr);
    assert_string_equal(get_output(run), "Main.kept = [1000,2000,3000]\n");
    assert_contains(run.err, "$HEAPVIS_TARGET");
    assert_run_fails(heapvis("--root", "Main.kept"), 2, "no heap to read");
}

static void test_process_with_deleted_executable_is_read(void **)
{
    const char *copy = get_temp_path("copy");
    get_output(run_program(ARGS("cp", build_program("plain/Quiet"), copy), nullptr));
    struct target *target = target_launch(ARGS(copy));
    assert_int_equal(unlink(copy), 0);
    assert_contains(get_output(heapvis("--pid", target->pid, "--root", "Main.kept")), "[1000,2000");
}

static void test_exited_process_is_rejected(void **)
{
    struct target *target = target_start("plain/Quiet");
    kill(target->id, SIGKILL);
    WAIT_UNTIL(hv_proc_read_state(target->id) == 'Z');
    assert_run_fails(heapvis("info", "--pid", target->pid), 3, "has exited");
    target_finish(target);
    assert_run_fails(heapvis("info", "--pid", target->pid), 3, "there is no process");
    assert_run_fails(heapvis("info", target->pid), 3, "give --pid");
    assert_run_fails(heapvis("info", "absent.hvs"), 3, "absent.hvs: No such file");
}

static void test_non_ghc_program_is_rejected(void **)
{
    struct target *target = target_launch(ARGS("sh", "-c", "echo ready; exec cat"));
    assert_run_fails(heapvis("info", "--pid", target->pid), 3, "not a GHC program");
    assert_string_equal(target_request(target, "alive"), "alive");
}

/* No user can trace an unreadable executable. Root drops its privileges first. */
static void test_permission_error_has_advice(void **)
{
    constexpr uid_t NOBODY = 65534;
    const char *copy = get_temp_path("unreadable");
    get_output(run_program(ARGS("install", "-m111", build_program("plain/Quiet"), copy), nullptr));
    struct target *target = target_launch(ARGS(copy));
    int child = fork(), status;
    if (child == 0) {
        struct hv_heap *heap;
        if (geteuid() == 0 && setuid(NOBODY) != 0)
            _exit(2);
        struct hv_error *error =
            hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = target->id), &heap);
        _exit(hv_error_code(error) != HV_DENIED || !strstr(hv_error_message(error), "sudo"));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void test_advice_matches_yama_scope(void **)
{
    assert_contains(hv_get_ptrace_advice(0, false), "SYS_PTRACE");
    assert_contains(hv_get_ptrace_advice(0, true), "as that user");
    assert_contains(hv_get_ptrace_advice(1, false), "watch -- COMMAND");
    assert_contains(hv_get_ptrace_advice(2, false), "sudo");
    assert_not_contains(hv_get_ptrace_advice(2, false), "watch");
    assert_not_contains(hv_get_ptrace_advice(2, true), "as that user");
    assert_contains(hv_get_ptrace_advice(3, true), "reboot");
    assert_not_contains(hv_get_ptrace_advice(3, true), "sudo");
}

static void disable_process_vm_readv(void *)
{
    struct sock_filter instructions[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {G_N_ELEMENTS(instructions), instructions};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        _exit(EXIT_FAILURE);
}

static void test_process_is_read_without_process_vm_readv(void **)
{
    struct target *target = target_start("threaded/Quiet");
    char **argv = (char **)ARGS(get_heapvis_path(), "census", "--pid", target->pid, "--json");
    g_autofree char *output = nullptr;
    int wait_status;
    assert_true(g_spawn_sync(nullptr, argv, nullptr, G_SPAWN_DEFAULT, disable_process_vm_readv,
                             nullptr, &output, nullptr, &wait_status, nullptr));
    json_t *census = parse_json_output((struct run){wait_status, output, ""});
    assert_int_equal(get_census_count(census, "Main.Deep"), 20000);
}

static void test_traced_process_error_names_tracer(void **)
{
    struct target *target = target_start("threaded/Quiet");
    assert_int_equal(ptrace(PTRACE_SEIZE, target->id, nullptr, nullptr), 0);
    assert_run_fails(heapvis("info", "--pid", target->pid), 3,
                     format_text("already traced by process %d (process_test)", getpid()));
    assert_int_equal(ptrace(PTRACE_INTERRUPT, target->id, nullptr, nullptr), 0);
    assert_int_equal(waitpid(target->id, nullptr, __WALL), target->id);
    assert_int_equal(ptrace(PTRACE_DETACH, target->id, nullptr, nullptr), 0);
    assert_string_equal(target_request(target, "gc"), "ok");
}

static void test_stopped_process_is_read_and_stays_stopped(void **)
{
    struct target *target = target_start("threaded/Quiet", "+RTS", "-I0");
    kill(target->id, SIGSTOP);
    assert_int_equal(waitpid(target->id, nullptr, WUNTRACED), target->id);
    assert_contains(get_output(heapvis("census", "--pid", target->pid, "--top", "0")), "Main.Deep");
    assert_contains(
        get_output(heapvis("--pid", target->pid, "--root", get_startup_value(target, "bytes"))),
        "ByteString");
    WAIT_UNTIL(hv_proc_read_state(target->id) == 'T');
    kill(target->id, SIGCONT);
    assert_string_equal(target_request(target, "gc"), "ok");
}

static void test_exit_during_capture_never_saves_incomplete_heap(void **)
{
    GRand *random = add_cleanup((GDestroyNotify)g_rand_free, g_rand_new_with_seed(2));
    const char *path = get_temp_path("heap.hvs");
    for (int i = 0; i < get_repeat_count(12); i++) {
        struct target *target = target_start("threaded/Quiet");
        target_request(target, "grow");
        struct job job = job_start(
            ARGS(get_heapvis_path(), "snapshot", "--pid", target->pid, "-o", path), nullptr);
        while (i % 2 && !is_target_traced(target) && hv_proc_read_state(job.id) != 'Z')
            continue;
        g_usleep(g_rand_int_range(random, 0, i % 2 ? 3000 : 30000));
        kill(target->id, SIGKILL);
        struct run run = job_finish(job);
        assert_int_equal(target_finish(target), 128 + SIGKILL);
        if (run.status != 0) {
            assert_run_fails(run, 3, "exited");
            assert_no_file(path);
            continue;
        }
        assert_int_equal(
            get_census_count(parse_json_output(heapvis("census", path, "--json")), "Main.Deep"),
            20000);
        unlink(path);
    }
}

static void test_memory_limit_is_reported(void **)
{
#ifdef __SANITIZE_ADDRESS__
    print_message("AddressSanitizer cannot start under a limit on memory\n");
    skip();
#endif
    struct target *target = target_start("plain/Quiet");
    for (int i = 0; i < 8; i++)
        target_request(target, "grow");
    struct run run = run_program(ARGS("prlimit", "--as=300000000", get_heapvis_path(), "snapshot",
                                      "--pid", target->pid, "-o", get_temp_path("heap.hvs")),
                                 nullptr);
    assert_run_fails(run, 3, "too little memory");
    assert_no_file(get_temp_path("heap.hvs"));
    assert_string_equal(target_request(target, "gc"), "ok");
}

static void test_oom_score_is_raised_only_for_heapvis(void **)
{
    const char *script = "until [ $(cat /proc/$PPID/oom_score_adj) = 1000 ]; do sleep 0.01; done; "
                         "cat /proc/$$/oom_score_adj; exec \"$0\"";
    struct run run = heapvis("watch", "-o", get_temp_path(""), "--", "sh", "-c", script,
                             build_program("plain/Quiet"));
    assert_true(g_str_has_prefix(run.out, read_file("/proc/self/oom_score_adj", nullptr)));
}

static void test_write_failure_leaves_no_file(void **)
{
    struct target *target = target_start("plain/Quiet");
    struct run run = run_program(ARGS("prlimit", "--fsize=2000", get_heapvis_path(), "snapshot",
                                      "--pid", target->pid, "-o", get_temp_path("heap.hvs")),
                                 nullptr);
    assert_run_fails(run, 3, "free some space");
    assert_no_file(get_temp_path("heap.hvs"));
    assert_string_equal(target_request(target, "gc"), "ok");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_ps_lists_only_ghc_programs),
        TEST(test_values_on_deep_stack_are_found),
        TEST(test_large_thread_count_is_listed),
        TEST(test_environment_selects_default_source),
        TEST(test_process_with_deleted_executable_is_read),
        TEST(test_exited_process_is_rejected),
        TEST(test_non_ghc_program_is_rejected),
        TEST(test_permission_error_has_advice),
        TEST(test_advice_matches_yama_scope),
        TEST(test_process_is_read_without_process_vm_readv),
        TEST(test_traced_process_error_names_tracer),
        TEST(test_stopped_process_is_read_and_stays_stopped),
        TEST(test_exit_during_capture_never_saves_incomplete_heap),
        TEST(test_memory_limit_is_reported),
        TEST(test_oom_score_is_raised_only_for_heapvis),
        TEST(test_write_failure_leaves_no_file),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
