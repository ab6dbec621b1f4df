/* Cores from gcore and from the kernel, which must read as their process does. */
#include "test/support/cores.h"
#include "test/support/snapshots.h"

#include <elf.h>
#include <signal.h>
#include <sys/wait.h>

/* Returns the text forms and the census, without addresses. `source` is one argument. */
static const char *describe_heap(const struct target *target, const char *source)
{
    const char *text =
        get_output(heapvis(source, "--root", get_startup_value(target, "orders"), "--root",
                           get_startup_value(target, "bytes"), "--root",
                           get_startup_value(target, "gate"), "--root", "Main.kept"));
    const char *census = get_output(heapvis("census", source, "--top", "0"));
    assert_contains(text, "ByteString[0,4](\"6000\")");
    assert_contains(census, "Main.Deep");
    return format_text("%s%s", text, census);
}

static void assert_sources_agree(const char *program)
{
    struct target *target = start_copy(program, "true");
    const char *live = describe_heap(target, format_text("--pid=%s", target->pid)),
               *core = run_gcore(target);
    get_output(heapvis("snapshot", "--pid", target->pid, "-o", get_temp_path("live.hvs")));
    get_output(heapvis("snapshot", core, "-o", get_temp_path("core.hvs")));
    assert_string_equal(describe_heap(target, core), live);
    assert_int_equal(target_finish(target), 0);
    assert_int_equal(unlink(get_temp_path("app")), 0);
    assert_string_equal(describe_heap(target, get_temp_path("live.hvs")), live);
    assert_string_equal(describe_heap(target, get_temp_path("core.hvs")), live);
}

static void test_process_core_and_snapshot_agree(void **)
{
    assert_sources_agree("plain/Quiet");
}

static void test_sources_agree_for_dynamic_threaded_program(void **)
{
    assert_sources_agree("dynamic/Quiet");
}

static void test_kernel_core_matches_process(void **)
{
    require_kernel_cores();
    struct target *target = start_copy("plain/Quiet", "ulimit -c unlimited");
    const char *live = describe_heap(target, format_text("--pid=%s", target->pid));
    kill(target->id, SIGABRT);
    assert_string_equal(describe_heap(target, wait_for_kernel_core(target)), live);
}

static void test_exe_option_is_required_and_verified_after_move(void **)
{
    const char *core = run_gcore(start_copy("plain/Quiet", "true")),
               *moved = get_temp_path("moved");
    assert_int_equal(rename(get_temp_path("app"), moved), 0);
    assert_run_fails(heapvis("info", core), 3, "--exe");
    assert_run_fails(heapvis("info", core, "--exe", build_program("threaded/Quiet")), 3,
                     "build id");
    assert_run_fails(heapvis("info", moved), 3, "not a core");
    json_t *census = parse_json_output(heapvis("census", core, "--exe", moved, "--json"));
    assert_int_equal(get_census_count(census, "Main.Deep"), 20000);
}

static void test_core_of_unsupported_architecture_is_rejected(void **)
{
    size_t size_bytes;
    Elf64_Ehdr *core = (void *)read_file(run_gcore(start_copy("plain/Quiet", "true")), &size_bytes);
    core->e_machine = EM_RISCV;
    assert_run_fails(heapvis("info", write_temp_file("riscv", core, (gssize)size_bytes)), 3,
                     "unsupported architecture (ELF machine 243, class 2); heapvis reads x86-64");
}

static void test_incomplete_core_is_rejected(void **)
{
    size_t size_bytes;
    char *core = read_file(run_gcore(start_copy("plain/Quiet", "true")), &size_bytes);
    for (size_t length = size_bytes / 2; length > SELFMAG; length /= 5)
        assert_run_fails(heapvis("info", write_temp_file("cut", core, (gssize)length)), 3,
                         "truncated");

    /* The same core, without the second half of the heap. */
    const Elf64_Ehdr *file = (void *)core;
    Elf64_Phdr *segments = (void *)(core + file->e_phoff);
    for (int i = 0; i < file->e_phnum; i++)
        if (segments[i].p_vaddr >> 32 == 0x42)
            segments[i].p_filesz /= 2;
    struct run run = heapvis("info", write_temp_file("holed", core, (gssize)size_bytes));
    assert_run_fails(run, 3, "missing");
    assert_string_equal(run.out, "");
}

/* Only non-zero words are changed, since most of a core is zeros that are never read. */
static void test_corrupt_core_never_crashes(void **)
{
    size_t size_bytes;
    const char *core = read_file(run_gcore(start_copy("plain/Quiet", "true")), &size_bytes);
    GRand *random = add_cleanup((GDestroyNotify)g_rand_free, g_rand_new_with_seed(5));
    for (int round = 0; round < get_repeat_count(20); round++) {
        g_autofree uint64_t *words = g_memdup2(core, size_bytes);
        for (int remaining_count = 1 << round % 10; remaining_count > 0;) {
            uint64_t *word = &words[g_rand_int_range(random, 0, (int)(size_bytes / 8))];
            remaining_count -= *word != 0;
            *word ^= (uint64_t)(*word != 0) << g_rand_int_range(random, 0, round % 2 ? 64 : 16);
        }
        const char *path = write_temp_file("damaged", words, (gssize)size_bytes);
        for (const char *const *command = ARGS("census", "roots", "threads"); *command; command++) {
            struct run run = heapvis(*command, path);
            if (run.status != 0)
                assert_run_fails(run, 3, "heapvis: ");
        }
    }
}

/* A core cannot be retried. If it is inconsistent, heapvis must report that. */
static void test_core_of_busy_process_is_correct_or_reported(void **)
{
    struct target *target = target_start("threaded/Busy", "+RTS", "-N2", "-A8m");
    constexpr int TOKEN_COUNT = 6000;
    int required_count = get_repeat_count(2), max_attempt_count = 30 * required_count,
        complete_count = 0;
    for (int i = 0; i < max_attempt_count && complete_count < required_count; i++) {
        struct run run = heapvis("census", run_gcore(target), "--json");
        if (run.status != 0) {
            assert_run_fails(run, 3, "dump it again");
            continue;
        }
        json_t *census = parse_json_output(run);
        if (get_json_number(census, "undecoded")) {
            assert_contains(run.out, "could not be decoded");
            assert_in_range(get_census_count(census, "Main.Token"), 0, TOKEN_COUNT);
        } else {
            assert_int_equal(get_census_count(census, "Main.Token"), TOKEN_COUNT);
            complete_count++;
        }
    }
    assert_int_equal(complete_count, required_count);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_process_core_and_snapshot_agree),
        TEST(test_sources_agree_for_dynamic_threaded_program),
        TEST(test_kernel_core_matches_process),
        TEST(test_exe_option_is_required_and_verified_after_move),
        TEST(test_core_of_unsupported_architecture_is_rejected),
        TEST(test_incomplete_core_is_rejected),
        TEST(test_corrupt_core_never_crashes),
        TEST(test_core_of_busy_process_is_correct_or_reported),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
