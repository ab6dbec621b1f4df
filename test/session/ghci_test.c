/* The commands at GHCi's prompt. GHCi's :sprint is the oracle for what has been forced. */
#include "base/limits.h"
#include "test/support/compiler.h"
#include "test/support/ghci.h"

#include <signal.h>

#define LOADED "test/programs/Loaded.hs"
#define PAIR "let p = (not True, not False)\n"

static void test_view_forces_nothing_and_eval_forces_one_thunk(void **)
{
    struct target *ghci = ghci_start();
    assert_ghci_output(ghci, "'k'\nlet w = map not [True,False,True]\n:view w",
                       "'k'\nw = t0{map not [True,False,True]}");
    assert_ghci_output(ghci, ":sprint w", "w = _");
    assert_matches(ghci_evaluate(ghci, ":eval t0"),
                   "^w = t1[({].*[)}]:t2\\(.*\\[False,True\\]\\)$");
    assert_ghci_output(ghci, ":sprint w", "w = _ : _");
    ghci_evaluate(ghci, ":eval t2\n:eval t3");
    assert_ghci_output(ghci, ":sprint w", "w = _ : True : _");
    assert_ghci_output(ghci, "it", "'k'");
    assert_ghci_output(ghci, ":eval t9", "heapvis: no thunk is shown as 't9'; the first is t1");
    assert_ghci_output(ghci, ":sprint w", "w = _ : True : _");
}

static void test_thunk_name_is_stable_across_gc(void **)
{
    struct target *ghci = ghci_start();
    assert_ghci_output(ghci, PAIR ":view p", "p = (t0{not True},t1{not False})");
    /* The thunk that was t1 is now the first, and has moved. */
    assert_ghci_output(ghci,
                       "fst p\nSystem.Mem.performMajorGC\nSystem.Mem.performMajorGC\n:sprint p",
                       "False\np = (False,_)");
    assert_ghci_output(ghci, ":eval t1\n:sprint p", "p = (False,True)\np = (False,True)");
}

static void test_print_heap_is_independent_of_view(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, PAIR ":view p");
    assert_ghci_output(ghci, ":printHeap [not False]\n:eval t0",
                       "[not False] = [t0{not False}]\n[not False] = [True]");
    assert_ghci_output(ghci, ":update", "p = (t0{not True},t1{not False})");
    assert_ghci_output(ghci, ":clear\n:view 'c'", "'c' = 'c'");
}

static void test_history_navigation_and_frame_limit(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, PAIR ":view p\n:eval t0");
    assert_ghci_output(ghci, ":timeBack", "p = (t0{not True},t1{not False})");
    assert_ghci_output(ghci, ":timeBack", "heapvis: there is no earlier frame");
    assert_contains(ghci_evaluate(ghci, ":eval t1"), "not the newest");
    assert_ghci_output(ghci, ":timeForward", "p = (False,t1{not False})");
    assert_ghci_output(ghci, ":timeForward", "heapvis: there is no later frame");

    for (unsigned i = 0; i < HV_MAX_HISTORY_FRAMES; i++)
        ghci_send(ghci, ":restore");
    ghci_evaluate(ghci, format_text(":export %s", get_temp_path("all.html")));
    char **parts =
        add_cleanup((GDestroyNotify)g_strfreev,
                    g_strsplit(read_file(get_temp_path("all.html"), nullptr), "\"serial\":", -1));
    assert_int_equal(g_strv_length(parts), HV_MAX_HISTORY_FRAMES + 1);
    assert_true(g_str_has_prefix(parts[1], "3,"));
}

static void test_limits_truncate_output(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "let m = Just (Just (Just (Just 'x')))\nm\n:view m");
    assert_contains(ghci_evaluate(ghci, ":setDepth 2"),
                    "m = Just (Just …)\nheapvis: cut at depth 2");
    assert_contains(ghci_evaluate(ghci, ":setDepth 0\n:setNodes 1"),
                    "m = Just …\nheapvis: cut at 1");
    assert_contains(ghci_evaluate(ghci, ":setNodes 1"), ":setNodes shows more");
    assert_contains(ghci_evaluate(ghci, ":setDepth -1"), "takes a number");
    assert_contains(ghci_evaluate(ghci, ":tsu 3601"), "at most 3600 s");
    assert_contains(ghci_evaluate(ghci, ":view"), "missing expression");
    assert_contains(ghci_evaluate(ghci, ":view nowhere"), "not in scope");
    assert_contains(ghci_evaluate(ghci, ":heapvis"), ":timeForward");
}

static void test_export_uses_ghci_directory_and_no_shell(void **)
{
    struct target *ghci = ghci_start();
    assert_contains(ghci_evaluate(ghci, ":export x.svg"), "nothing to export");
    ghci_evaluate(ghci, format_text(":cd %s\n" PAIR ":view p", get_temp_path("")));
    assert_ghci_output(ghci, ":export $(touch x); `y`.svg\n:export \"a b.png\"", "");
    assert_contains(read_file(get_temp_path("$(touch x); `y`.svg"), nullptr), "p = (t0{not True}");
    assert_memory_equal(read_file(get_temp_path("a b.png"), nullptr), "\x89PNG", 4);
    assert_contains(ghci_evaluate(ghci, ":export x.bmp"), "the format of");
}

static void test_commands_work_with_any_extensions_and_warnings(void **)
{
    struct target *ghci = ghci_start(
        "-XRebindableSyntax", "-XOverloadedStrings", "-XOverloadedLists", "-XStrict", "-XHaskell98",
        "-Wall", "-Werror", "-fno-ghci-history", "-XSafe", "-fbreak-on-exception");
    assert_string_equal(ghci->startup_output, "");
    assert_ghci_output(ghci, "import Data.Bool\n:set +s\n:view (not True, ())\n:eval t0",
                       "(not True, ()) = (t0{not True},())\n(not True, ()) = (False,())");

    ghci = ghci_start("-XNoImplicitPrelude");
    assert_ghci_output(ghci, "return = (); show = (); x = ()\n:m\n:view 'c'", "'c' = 'c'");
}

static void test_commands_and_roots_survive_reload(void **)
{
    const char *file = write_temp_file("A.hs", "old = (not True, 'a')\n", -1);
    struct target *ghci = ghci_start(file);
    ghci_evaluate(ghci, ":view old\n:eval t0");
    write_temp_file("A.hs", "new = (not False, 'b')\n", -1);
    ghci_evaluate(ghci, format_text(":!touch -d '1 hour' %s\n:reload\n:view new", file));
    assert_matches(ghci_evaluate(ghci, ":eval t1"), "^old = \\(False,'a'\\)\nnew = ");
    assert_ghci_output(ghci, ":load\n:clear\n:view ()", "() = ()");
}

static void test_interpreted_code_has_names_and_no_false_sharing(void **)
{
    struct target *ghci = ghci_start(LOADED);
    assert_ghci_output(ghci, ":view bigger\n:view evens",
                       "bigger = t0{map (+ 1) [1,2]}\nbigger = t0{map (+ 1) [1,2]}\nevens = "
                       "t1{filter even [3,4]}");
    assert_matches(ghci_evaluate(ghci, "let both = bigger ++ evens\n:view both"),
                   "\nboth = t2\\{t0 \\+\\+ t1\\}$");
    assert_matches(ghci_evaluate(ghci, ":clear\n:view ones\n:eval t0"), "\nones = 1:ones$");
    assert_matches(ghci_evaluate(ghci, "let x = [1..3]\n:printHeap x"),
                   "^x = [ft]0.*\nheapvis: x is polymorphic.*:: \\[Int\\]$");

    assert_ghci_output(ghci, ":printHeap add3 1\n:eval t0",
                       "add3 1 = t0{add3 1}\nadd3 1 = f0{add3 1}");
    ghci_evaluate(ghci, format_text(":export %s", get_temp_path("f.json")));
    const char *json = read_file(get_temp_path("f.json"), nullptr);
    assert_contains(json, "\"source\": \"" LOADED ":12\"");
}

static void test_heapvis_attaches_to_parent_ghci(void **)
{
    struct target *ghci = ghci_start(LOADED);
    const char *pin = ghci_evaluate(ghci, "ones `seq` fmap Foreign.castStablePtrToPtr "
                                          "(Foreign.newStablePtr (ones, add3, evens))");
    const char *root = format_text("--root x=sp:%lu", strtoul(pin, nullptr, 16));
    const char *live = ghci_evaluate(ghci, format_text(":! %s %s", get_heapvis_path(), root));
    assert_contains(live, "the GHCi that started it");
    assert_contains(live, "\nx = (b0@(1:b0),f0");

    const char *file = get_temp_path("x.hvs");
    assert_contains(
        ghci_evaluate(ghci, format_text(":! %s snapshot %s -o %s", get_heapvis_path(), root, file)),
        "saved");
    assert_string_equal(get_output(heapvis(file)), format_text("%s\n", strchr(live, '\n') + 1));
}

static void test_debugger_commands_step_and_update(void **)
{
    struct target *ghci = ghci_start(LOADED);
    ghci_evaluate(ghci, ":view total\n:view bigger\n:break size");
    assert_matches(ghci_evaluate(ghci, ":su total"),
                   "(?s)^Stopped in Loaded.total.*\ntotal = t0<running");
    assert_contains(ghci_evaluate(ghci, ":eval t0"), "already under evaluation");
    assert_matches(ghci_evaluate(ghci, ":cu"),
                   "(?s)^Stopped in Loaded.size.*\nbigger = t2[({].*[)}]:t");
    assert_not_contains(ghci_evaluate(ghci, ":printHeap _result"), "heapvis:");
    /* Two keys take two more steps. */
    assert_matches(ghci_evaluate(ghci, ":delete *\n:asu\nxxq"),
                   "^heapvis: any key.*(\nStopped in(\n?[^S\n].*)+){3}$");
    assert_matches(ghci_evaluate(ghci, ":tsu 0.01"),
                   "\n3\ntotal = 3\nbigger = \\[t2.*\\]\njust returned\n");
}

static void test_ghci_survives_thunk_that_throws_or_loops(void **)
{
    struct target *ghci = ghci_start(LOADED);
    assert_contains(ghci_evaluate(ghci, ":printHeap (error (cycle \"\\ESC!\") :: ())\n:eval t0"),
                    "t0 threw an exception: \\27!\\27!");
    ghci_evaluate(ghci, ":printHeap System.IO.Unsafe.unsafePerformIO (print 1 >> return (spin 0))");
    assert_string_equal(target_request(ghci, ":eval t0"), "1");
    kill(ghci->id, SIGINT);
    assert_contains(ghci_read_output(ghci), "t0 was interrupted");
    assert_ghci_output(ghci, "size bigger", "2");
}

/* Returns false at the end of GHCi's output. */
static bool skip_to_line(struct target *ghci, const char *text)
{
    for (char line[256] = ""; !strstr(line, text);)
        if (!fgets(line, sizeof line, ghci->out))
            return false;
    return true;
}

/* Returns false if SIGINT killed GHCi, as it can when it arrives between two commands. */
static bool interrupt_steps(struct target *ghci)
{
    for (int round = 0; round < get_repeat_count(5); round++) {
        ghci_send(ghci, ":tsu 0 spin 0");
        assert_true(skip_to_line(ghci, "Stopped in"));
        g_usleep(1000 * round);
        /* Queued input runs only once stepping has ended. The interrupt can cancel one line. */
        const char *marker = format_text("round-%d", round);
        ghci_send(ghci, format_text(":abandon\n:!echo %s\n:!echo %s", marker, marker));
        kill(-ghci->id, SIGINT);
        if (!skip_to_line(ghci, marker)) {
            assert_int_equal(target_finish(ghci), 128 + SIGINT);
            return false;
        }
    }
    return true;
}

static void test_sigint_stops_steps_with_zero_interval(void **)
{
    struct target *ghci;
    int attempt = 0;
    do {
        assert_in_range(attempt++, 0, 4);
        ghci = ghci_launch(
            ARGS("setsid", get_heapvis_path(), "ghci", "-v0", "-ignore-dot-ghci", LOADED));
    } while (!interrupt_steps(ghci));
    assert_contains(ghci_evaluate(ghci, ":printHeap () -- with a comment"), "= ()");
}

static void require_full_ghc_installation(void)
{
    if (g_getenv("GHC") && !g_str_equal(g_getenv("GHC"), "ghc")) {
        print_message("the compilers of test-matrix come without ghc-pkg and ghc-iserv\n");
        skip();
    }
}

/* With a package environment, GHC 9.0 unloads every module at each :set. */
static void test_script_keeps_modules_loaded(void **)
{
    require_full_ghc_installation();
    ghci_require();
    const char *base =
        get_output(run_program(ARGS("ghc-pkg", "field", "base", "id", "--simple-output"), nullptr));
    const char *packages = write_temp_file("packages", format_text("package-id %s", base), -1);
    struct target *ghci = ghci_launch(ARGS("env", format_text("GHC_ENVIRONMENT=%s", packages),
                                           "ghci", "-v0", "-ignore-dot-ghci"));
    const char *script = get_output(heapvis("ghci", "--script"));
    ghci_evaluate(ghci, format_text(":load " LOADED "\n:script %s:script %s", script, script));
    assert_ghci_output(ghci, ":view evens", "evens = t0{filter even [3,4]}");
}

static void test_profiled_external_interpreter(void **)
{
    require_way("profiled");
    require_full_ghc_installation();
    struct target *ghci = ghci_start("-fexternal-interpreter", "-prof");
    assert_matches(ghci_evaluate(ghci, PAIR ":view p\n:eval t1"), "\np = \\(t0.*,True\\)$");
}

static void test_script_loads_in_cabal_repl(void **)
{
    if (!g_getenv("CI") && !add_cleanup(g_free, g_find_program_in_path("cabal"))) {
        print_message("no cabal here: run 'make deps'\n");
        skip();
    }
    require_full_ghc_installation();
    write_temp_file("shop.cabal",
                    "cabal-version: 2.2\nname: shop\nversion: 0\nlibrary\n  exposed-modules: Shop\n"
                    "  build-depends: base\n  default-language: Haskell2010\n  ghc-options: -Wall\n"
                    "  default-extensions: OverloadedStrings, StrictData\n",
                    -1);
    write_temp_file("Shop.hs", "module Shop where\nopen :: Bool\nopen = not False\n", -1);
    write_temp_file("config", "", 0); /* With no repository, so that it needs no network. */
    struct target *ghci =
        ghci_launch(ARGS("env", "-C", get_temp_path(""),
                         format_text("CABAL_DIR=%s", get_temp_path("")), "cabal", "repl", "-v0"));
    const char *script = get_output(heapvis("ghci", "--script"));
    assert_ghci_output(ghci, format_text(":script %s:view open\n:sprint open", script),
                       "open = t0{not False}\nopen = _");
    assert_ghci_output(ghci, ":eval t0\n:sprint open", "open = True\nopen = True");
    assert_int_equal(target_finish(ghci), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_view_forces_nothing_and_eval_forces_one_thunk),
        TEST(test_thunk_name_is_stable_across_gc),
        TEST(test_print_heap_is_independent_of_view),
        TEST(test_history_navigation_and_frame_limit),
        TEST(test_limits_truncate_output),
        TEST(test_export_uses_ghci_directory_and_no_shell),
        TEST(test_commands_work_with_any_extensions_and_warnings),
        TEST(test_commands_and_roots_survive_reload),
        TEST(test_interpreted_code_has_names_and_no_false_sharing),
        TEST(test_heapvis_attaches_to_parent_ghci),
        TEST(test_debugger_commands_step_and_update),
        TEST(test_ghci_survives_thunk_that_throws_or_loops),
        TEST(test_sigint_stops_steps_with_zero_interval),
        TEST(test_script_keeps_modules_loaded),
        TEST(test_profiled_external_interpreter),
        TEST(test_script_loads_in_cabal_repl),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
