/* heapvis eval, and the Haskell module for compiled programs. */
#include "test/support/ghci.h"

#include <signal.h>

#define run_eval(...) (ghci_require(), heapvis("eval", __VA_ARGS__))
#define LOAD "-l", "test/programs/Loaded.hs"
#define DOUBLED "-e", "let xs = map (*2) [1,2,3::Int]"

static void test_values_go_to_stdout_and_ghci_output_to_stderr(void **)
{
    struct run run = run_eval(DOUBLED, "-e", "xs !! 1", "-e", "import Data.List", "-e",
                              ":sprint xs", "xs", "Just xs", "'é'");
    assert_matches(get_output(run),
                   "^xs = t0[({].*[)}]:4:t1\\(.*\\)\nJust xs = Just xs\n'é' = 'é'\n$");
    assert_string_equal(run.err, "4\nxs = _ : 4 : _\n");
}

static void test_expression_supports_layout_and_comments(void **)
{
    assert_string_equal(get_output(run_eval("let a = ()\r\n    b = a\r\nin (a, b)", "() -- unit")),
                        "let a = () b = a in (a, b) = ((),())\n() -- unit = ()\n");
    struct run run = run_eval("()\n:}\n:!echo $((6*7))");
    assert_run_fails(run, 3, "parse error");
    assert_not_contains(run.err, "42");
}

static void test_ghc_errors_are_forwarded(void **)
{
    struct run run = run_eval("nowhere");
    assert_run_fails(run, 3, "Variable not in scope: nowhere");
    assert_string_equal(run.out, "");
    assert_run_fails(run_eval("-e", "error \"boom\"", "()"), 3, "boom");
    assert_run_fails(run_eval("--steps", "-e", "let x = ()", "-e", "error \"boom\"", "x"), 3,
                     "boom");
    assert_run_fails(run_eval("-l", write_temp_file("Bad.hs", "x = (", -1), "x"), 3, "parse error");
}

static void test_invalid_arguments_fail_before_ghci_starts(void **)
{
    ghci_require();
    g_setenv("HEAPVIS_GHCI", "/no/such/ghci", true);
    assert_run_fails(heapvis("eval"), 2, "missing expression");
    assert_run_fails(heapvis("eval", " "), 2, "empty");
    assert_run_fails(heapvis("eval", "--check", "1"), 2, "--check needs -o");
    assert_run_fails(heapvis("eval", "--steps", "--format", "svg", "1"), 2, "give -o");
    assert_run_fails(heapvis("eval", "--timeout", "-1", "1"), 2, "positive");
    assert_run_fails(heapvis("eval", "1"), 3, "install GHC");
}

/* Returns a statement that writes GHCi's process id to `path`, and then loops forever. */
static const char *format_infinite_loop(const char *path)
{
    return format_text("System.Posix.Internals.c_getpid >>= writeFile \"%s\" . (++ \"\\n\") . show "
                       ">> print (spin 0)",
                       path);
}

static bool has_complete_line(const char *path)
{
    return access(path, F_OK) == 0 && strchr(read_file(path, nullptr), '\n');
}

static bool has_exited(const char *pid_file)
{
    g_autofree char *status = nullptr;
    const char *path = format_text("/proc/%s/status", g_strchomp(read_file(pid_file, nullptr)));
    return !g_file_get_contents(path, &status, nullptr, nullptr) || strstr(status, "(zombie)");
}

/* On a busy machine, a short timeout can expire before the statement starts. */
static void test_nonterminating_statement_times_out(void **)
{
    const char *pid_file = get_temp_path("pid");
    for (int seconds = 1; !has_complete_line(pid_file); seconds *= 2) {
        assert_in_range(seconds, 1, 64);
        assert_run_fails(run_eval(LOAD, "--timeout", format_text("%d", seconds), "-e",
                                  format_infinite_loop(pid_file), "()"),
                         3, format_text("after %d s, and was terminated", seconds));
    }
    assert_true(has_exited(pid_file));
}

static void test_ghci_exits_when_heapvis_is_killed(void **)
{
    ghci_require();
    const char *pid_file = get_temp_path("pid");
    struct job job = job_start(
        ARGS(get_heapvis_path(), "eval", LOAD, "-e", format_infinite_loop(pid_file), "()"),
        nullptr);
    WAIT_UNTIL(has_complete_line(pid_file));
    kill(job.id, SIGKILL);
    job_finish(job);
    WAIT_UNTIL(has_exited(pid_file));
}

static void test_steps_keep_names_and_omit_unbound_expressions(void **)
{
    struct run run = run_eval("--steps", "-e", "let p = (not True, not False)", "-e",
                              "let q = Just p", "-e", ":eval t1", "--force", "5", "p", "q");
    assert_string_equal(get_output(run), "-- let p = (not True, not False)\n"
                                         "p = (t0{not True},t1{not False})\n"
                                         "-- let q = Just p\n"
                                         "p = (t0{not True},t1{not False})\nq = Just p\n"
                                         "-- :eval t1\n"
                                         "p = (t0{not True},True)\nq = Just p\n"
                                         "-- :eval t0\n"
                                         "p = (False,True)\nq = Just p\n");
    assert_string_equal(run.err, "");
}

/* The nursery is large enough that GHCi collects only when it is told to. */
static void test_form_does_not_depend_on_collections(void **)
{
    for (const char *const *statement = ARGS("()", "System.Mem.performMajorGC"); *statement;
         statement++)
        assert_string_equal(
            get_output(run_eval("--ghc-option=+RTS", "--ghc-option=-A256m", "--ghc-option=-RTS",
                                "-e", "let s = span even [2,4,5::Int]", "-e", "length (fst s)",
                                "-e", *statement, "s")),
            "s = ([2,4],[5])\n");
}

static void test_numbered_frames_mark_changed_nodes(void **)
{
    get_output(run_eval("--steps", "--force", "1", "(not True, not False)", "-o",
                        get_temp_path("p.json")));
    assert_not_contains(read_file(get_temp_path("p-1.json"), nullptr), "changed");
    json_auto_t *frame = json_load_file(get_temp_path("p-2.json"), 0, nullptr);
    const json_t *nodes = json_object_get(frame, "nodes");
    assert_int_equal(json_array_size(nodes), 3); /* The root, the pair and t1. */
    assert_non_null(json_object_get(json_array_get(nodes, 1), "changed"));
    assert_null(json_object_get(json_array_get(nodes, 2), "changed"));
    assert_string_equal(json_string_value(json_object_get(json_array_get(nodes, 2), "name")), "t1");
    assert_int_not_equal(access(get_temp_path("p-3.json"), F_OK), 0);
}

static void test_force_skips_thunk_that_throws(void **)
{
    struct run run = run_eval("--force", "2", "(errorWithoutStackTrace \"boom\" :: (), not True)");
    assert_contains(get_output(run), ",False)\n");
    assert_contains(run.err, "t0 threw an exception: boom");
}

static void test_check_compares_without_writing(void **)
{
    const char *figure = get_temp_path("$(touch x); 'a b'.svg");
    get_output(run_eval(DOUBLED, "-e", "length xs", "xs", "-o", figure));
    const char *original_contents = read_file(figure, nullptr);
    get_output(run_eval(DOUBLED, "-e", "length xs", "xs", "-o", figure, "--check"));
    assert_run_fails(run_eval(DOUBLED, "-e", "sum xs", "xs", "-o", figure, "--check"), 1,
                     "out of date");
    assert_string_equal(read_file(figure, nullptr), original_contents);
}

static void test_example_project_detects_stale_figure(void **)
{
    ghci_require();
    const char *project = get_temp_path("project");
    get_output(run_program(ARGS("cp", "-r", "examples/figures", project), nullptr));
#define run_make(goal)                                                                           \
    run_program(ARGS("env", "MAKEFLAGS=", "make", "-BC", project, "FIGURES=doc/push.svg", goal), \
                nullptr)
    get_output(run_make("all"));
    const char *source = format_text("%s/src/Queue.hs", project);
    get_output(run_program(ARGS("sed", "-i", "s/(x : back)/(x : reverse (reverse back))/", source),
                           nullptr));
    assert_run_fails(run_make("check"), 2, "doc/push.svg is out of date");
}

static void test_files_load_with_special_names_and_crlf(void **)
{
    write_temp_file("Other.hs", "module Other where\r\nother = 'x'\r\n", -1);
    const char *file =
        write_temp_file("it's $HOME; x.hs", "import Other\r\n\r\np = (other, 'y')\r\n", -1);
    assert_string_equal(get_output(run_eval("-l", file, "-e", "p", "p")), "p = ('x','y')\n");
}

static void test_value_is_drawn_at_breakpoint(void **)
{
    struct run run = run_eval(LOAD, "-e", ":break size", "-e", ":trace total", "total", "rest");
    assert_matches(get_output(run),
                   "^total = t0<running in thread \\d+>\nrest = t1\\(.*\\[2\\]\\)\n$");
}

static void test_program_inspects_its_own_values(void **)
{
    const char *directory = add_cleanup(g_free, g_path_get_dirname(get_temp_path("x")));
    const char *program = build_program("plain/Inside");
    const char *out = get_output(run_program(ARGS("env", "LC_ALL=C", program, directory), nullptr));
    assert_matches(out, "^xs = \\[t0.*,t2.*,t3.*\\]\nit's \\$\\(rest\\) = \"tail\" = xs\n");
    assert_matches(out,
                   "\nlazy: the value holds a thunk.*\n  in the head of a list\n.*\n.*Inside.hs");
    assert_matches(out, "\nlazy map: .*\n  in field 3 of Bin\n");
    assert_matches(out, "\nconstant: .*\n  in field 1 of Just\n");
    assert_matches(out,
                   "\nlong: .*\n  in the head of a list\n  in the tail of a list, 60000 times");
    assert_contains(out, "\nforced: no thunks\n");
    assert_contains(out, "\nfunction: no thunks\n");
    assert_matches(out, "\n(junk = t\\d\\{\\?\\}\n){9}"); /* Invalid bytecode. */
    assert_contains(out, "\nbomb = t0");
    assert_contains(out, "the format of");
    assert_contains(read_file(get_temp_path("-x; y.svg"), nullptr), "xs = [t0");
    const char *figure = read_file(get_temp_path("figure.svg"), nullptr);
    assert_in_range(strtol(strstr(figure, "width=\"") + strlen("width=\""), nullptr, 10), 1, 120);
    assert_contains(figure, "é = [t0");
    assert_contains(figure, "注文");
    assert_contains(get_output(heapvis(get_temp_path("xs.hvs"))), "xs = [t0");
    assert_contains(get_output(heapvis("census", get_temp_path("all.hvs"))), "GHC.Types.:");
    assert_run_fails(run_program(ARGS("env", "HEAPVIS=/no/such", program, directory), nullptr), 1,
                     "cannot run heapvis");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_values_go_to_stdout_and_ghci_output_to_stderr),
        TEST(test_expression_supports_layout_and_comments),
        TEST(test_ghc_errors_are_forwarded),
        TEST(test_invalid_arguments_fail_before_ghci_starts),
        TEST(test_nonterminating_statement_times_out),
        TEST(test_ghci_exits_when_heapvis_is_killed),
        TEST(test_steps_keep_names_and_omit_unbound_expressions),
        TEST(test_form_does_not_depend_on_collections),
        TEST(test_numbered_frames_mark_changed_nodes),
        TEST(test_force_skips_thunk_that_throws),
        TEST(test_check_compares_without_writing),
        TEST(test_example_project_detects_stale_figure),
        TEST(test_files_load_with_special_names_and_crlf),
        TEST(test_value_is_drawn_at_breakpoint),
        TEST(test_program_inspects_its_own_values),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
