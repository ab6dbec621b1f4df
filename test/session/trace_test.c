/* Evaluation in progress: eval --trace, :traceHeap, and the call stack of the debugger commands. */
#include "base/source_text.h"
#include "test/support/ghci.h"

#define FOLDS "examples/Folds.hs"
#define run_eval(...) (ghci_require(), heapvis("eval", "-l", FOLDS, __VA_ARGS__))

/* Returns the frames of a trace, each from its title. The first is "at the start". */
static char **split_frames(const char *trace)
{
    assert_true(g_str_has_prefix(trace, "-- "));
    return add_cleanup((GDestroyNotify)g_strfreev, g_strsplit(trace + 3, "\n-- ", 0));
}

static unsigned count_matches(const char *text, const char *pattern)
{
    g_auto(GStrv) parts = g_regex_split_simple(pattern, text, G_REGEX_MULTILINE, 0);
    return g_strv_length(parts) - 1;
}

/* Returns a digit for each frame: its number of matches of `pattern`. */
static const char *count_in_frames(char **frames, const char *pattern)
{
    const char *digits = "";
    for (; *frames; frames++)
        digits = format_text("%s%u", digits, count_matches(*frames, pattern));
    return digits;
}

#define STACK_FRAME_PATTERN "^[\\w.]+, line \\d+: "

static void test_source_span_counts_characters_and_tab_stops(void **)
{
    HV_AUTO(hv_source_text) text =
        hv_source_text_open(write_temp_file("A.hs",
                                            "\xef\xbb\xbf"
                                            "é =\tf (x\r\n\r\n   \x1by)\n",
                                            -1));
    assert_string_equal(
        add_cleanup(g_free, hv_source_text_format_span(text, (struct hv_source_span){1, 9, 3, 7})),
        "f (x \\27y)");
    assert_null(hv_source_text_format_span(text, (struct hv_source_span){1, 9, 1, 14}));
    assert_null(hv_source_text_format_span(text, (struct hv_source_span){3, 1, 4, 1}));
    assert_null(hv_source_text_open("/dev/zero"));
}

static void test_right_fold_grows_the_stack(void **)
{
    struct run run = run_eval("--trace", "sumRight [1,2,3]");
    char **frames = split_frames(get_output(run));
    assert_string_equal(run.err, "");
    assert_string_equal(count_in_frames(frames, STACK_FRAME_PATTERN), "012233440");
    assert_string_equal(frames[4], "step 4\n"
                                   "Folds.hs:14:25\n"
                                   "  14 | sumRight (x : xs) = x + sumRight xs\n"
                                   "     |                         ^^^^^^^^^^^\n"
                                   "sumRight [1,2,3] = t0<running>\n"
                                   "sumRight, line 14: x + sumRight xs\n"
                                   "    (updates) = t0\n"
                                   "    x = 1\n"
                                   "sumRight, line 14: x + sumRight xs\n"
                                   "    x = 2\n"
                                   "sumRight, line 14: sumRight xs\n"
                                   "    xs = [3]");
    assert_string_equal(frames[8], "after forcing t0\n"
                                   "sumRight [1,2,3] = 6\n"
                                   "just returned\n"
                                   "    x + sumRight xs = 3\n"
                                   "    x + sumRight xs = 5\n"
                                   "    x + sumRight xs = 6\n");
}

static char **trace_at_prompt(struct target *ghci, const char *argument)
{
    return split_frames(ghci_evaluate(ghci, format_text(":traceHeap %s", argument)));
}

static void check_left_fold(struct target *ghci)
{
    char **frames = trace_at_prompt(ghci, "sumLeft 0 [1,2,3]");
    assert_string_equal(count_in_frames(frames, STACK_FRAME_PATTERN), "011111230");
    for (unsigned length = 1; length <= 3; length++)
        assert_int_equal(count_matches(strstr(frames[1 + length], "    acc = "), "\\+"), length);
    assert_contains(ghci_evaluate(ghci, ":frame 3"), strchr(frames[3], '\n') + 1);
    assert_contains(ghci_evaluate(ghci, ":frame 9"), "from 0 to 8");
}

/* Both traces sum the list, but only the frame of `mean` holds its head meanwhile. */
static void check_retention(struct target *ghci)
{
    static const char *const last_addition = "(?s).*acc \\+ x\n.*x = 3.0\n";
    char **frame = trace_at_prompt(ghci, "mean [1,2,3]");
    while (*frame && !g_regex_match_simple(last_addition, format_text("%s\n", *frame), 0, 0))
        frame++;
    assert_non_null(*frame);
    assert_matches(*frame, "mean, line 23: .*\n(.*updates.*\n)?    xs = b\\d+@\\[1.0,2.0,3.0\\]\n"
                           "    \\(pending\\) = t\\d+.*fromIntegral");

    frame = trace_at_prompt(ghci, "doubled [1,2,3]");
    while (*frame && !g_regex_match_simple(last_addition, format_text("%s\n", *frame), 0, 0))
        frame++;
    assert_non_null(*frame);
    assert_contains(*frame, "doubled, line 3: sumStrict 0 xs * 2\n");
    assert_not_contains(*frame, "1.0,2.0");
}

static void check_memo_table(struct target *ghci)
{
    const char *trace = ghci_evaluate(ghci, ":traceHeap fibonacci 5");
    assert_matches(trace, "(?s)table = [^\n]*Array#\\[6\\]\\(t.*Array#\\[6\\]\\(0,1,1,t.*"
                          "Array#\\[6\\]\\(0,1,1,2,t.*\nfibonacci 5 = 5\n");
    assert_not_contains(trace, "Handle");
}

static void check_deep_stack_and_deep_forcing(struct target *ghci)
{
    const char *trace = ghci_evaluate(ghci, ":traceHeap sumRight [1..11]");
    assert_matches(trace, "    x = 2\n… 4 more frames\n.*\n    x = 7\n");
    assert_matches(trace, "\nsumRight \\[1..11\\] = 66\n(?s).*\n… 4 more returns$");
    assert_matches(ghci_evaluate(ghci, ":traceHeap --deep take 2 (from 1)"),
                   "\ntake 2 \\(from 1\\) = \\[1,2\\]$");
}

static void check_errors(struct target *ghci)
{
    assert_matches(ghci_evaluate(ghci, ":traceHeap sumRight [1, errorWithoutStackTrace \"boom\"]"),
                   "(?s)-- step 3\n.*heapvis: t0 threw an exception: boom");
    assert_contains(ghci_evaluate(ghci, ":traceHeap not True"), "no breakpoint was reached");
    assert_contains(ghci_evaluate(ghci, ":traceHeap ()"), "nothing to trace");
    assert_contains(ghci_evaluate(ghci, ":traceHeap nowhere"), "not in scope");
    assert_ghci_output(ghci, ":show context", "");
}

static const char *write_extra_module(void)
{
    return write_temp_file("Extra.hs",
                           "module Extra (module Extra, module Folds) where\n"
                           "import Folds\n"
                           "doubled xs = sumStrict 0 xs * 2\n"
                           "from :: Int -> [Int]\n"
                           "from n = n : from (n + 1)\n",
                           -1);
}

static void test_prompt_traces_show_chains_retention_and_memoization(void **)
{
    struct target *ghci = ghci_start("-iexamples", write_extra_module(), "+RTS", "-Z");
    check_left_fold(ghci);
    check_retention(ghci);
    check_memo_table(ghci);
    check_deep_stack_and_deep_forcing(ghci);
    check_errors(ghci);
}

static void test_step_command_shows_call_stack(void **)
{
    struct target *ghci = ghci_start(FOLDS);
    const char *output = ghci_evaluate(ghci, ":su sumRight [1,2]\n:su\n:su");
    assert_contains(output, "\nFolds.hs:14:21\n");
    const char *view = g_strrstr(output, "\nFolds.hs:14:21\n") + 1;
    assert_int_equal(count_matches(view, STACK_FRAME_PATTERN), 2);
    assert_ghci_output(ghci, ":update", view);
    const char *state = get_output(
        run_program(ARGS("curl", "-s", format_text("%sheap.txt", ghci_open_page(ghci))), nullptr));
    assert_string_equal(state, format_text("%s\n", view));

    /* A trace does not mistake the suspended computation for its own. */
    assert_matches(ghci_evaluate(ghci, ":traceHeap sumRight []"), "\nsumRight \\[\\] = 0$");
    assert_matches(ghci_evaluate(ghci, ":clear\n:cu"), "^3");
}

static void test_stopped_thread_shows_only_user_frames(void **)
{
    struct target *ghci = ghci_start(FOLDS);
    ghci_evaluate(ghci, "let result = sumRight [1,2]\n:step print result\n:step");
    const char *view = ghci_evaluate(ghci, ":printHeap result");
    assert_matches(view, "^result = t0<running in thread \\d+>$");
    const char *root = format_text("thread:%ld", strtol(strrchr(view, ' '), nullptr, 10));
    const char *thread =
        ghci_evaluate(ghci, format_text(":! '%s' --root %s", get_heapvis_path(), root));
    assert_matches(thread, "Stack#\\(.*\\[2\\].*\\)$");
    assert_not_contains(thread, "Handle");
    assert_not_contains(thread, "DynFlags");
}

static void test_variable_out_of_scope_keeps_earlier_frames(void **)
{
    const char *steps =
        get_output(run_eval("--steps", "-e", ":step sumLeft 7 []", "-e", ":continue", "acc"));
    assert_string_equal(steps, "-- :step sumLeft 7 []\nacc = 7\n");
}

static void test_unknown_command_fails(void **)
{
    assert_run_fails(run_eval("-e", ":nonsense", "()"), 3, "unknown command");
}

static void test_document_exports_trace(void **)
{
    ghci_require();
    g_autofree char *path = g_canonicalize_filename(FOLDS, nullptr);
    const char *block = format_text("```heapvis\n:load %s\n:traceHeap sumRight [1]\n"
                                    ":export all.svg --animate\n:frame 2\n:export two.json\n```\n",
                                    path);
    get_output(heapvis("doc", write_temp_file("trace.md", block, -1)));
    const char *animation = read_file(get_temp_path("all.svg"), nullptr);
    assert_contains(animation, "step 3");
    assert_contains(animation, "sumRight (x : xs) = x + sumRight xs");
    assert_contains(read_file(get_temp_path("two.json"), nullptr),
                    "stack x + sumRight xs, x = 1, xs = [], sumRight xs, xs = []");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_source_span_counts_characters_and_tab_stops),
        TEST(test_right_fold_grows_the_stack),
        TEST(test_prompt_traces_show_chains_retention_and_memoization),
        TEST(test_step_command_shows_call_stack),
        TEST(test_stopped_thread_shows_only_user_frames),
        TEST(test_variable_out_of_scope_keeps_earlier_frames),
        TEST(test_unknown_command_fails),
        TEST(test_document_exports_trace),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
