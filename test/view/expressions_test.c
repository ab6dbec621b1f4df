/* Thunks and functions as expressions. GHCi is the oracle: it evaluates the forms. */
#include "test/support/compiler.h"
#include "test/support/ghci.h"

#define OPERANDS "test/programs/Operands.hs"

/* Binds `expression` to v, optionally evaluates it to a constructor, and returns its form. */
static const char *get_form(struct target *ghci, const char *expression, bool is_forced)
{
    const char *output =
        ghci_evaluate(ghci, format_text("let v = %s\n%s:printHeap v", expression,
                                        is_forced ? "v `seq` return () :: IO ()\n" : ""));
    assert_matches(output, "^v = ");
    return output + strlen("v = ");
}

static void test_operands_are_substituted(void **)
{
    struct target *ghci = ghci_start(OPERANDS);
    assert_string_equal(get_form(ghci, "arithmetic 1000 2000", true),
                        "(t0{1000 - 2000},t1{1000 * 2000 + 1},t2{10 - 1000},t3{1000 - 10})");
    assert_string_equal(get_form(ghci, "rotate [1] [3,2]", true), "Just t0{[1] ++ reverse [3,2]}");
    assert_string_equal(get_form(ghci, "overloaded (2.5 :: Float)", true),
                        "Just t0{2.5 * 2 + 1.5}");

    static const char *const unchanged[] = {
        "map (* 2) [1..length \"é\\n\"]",   "foldr (\\x y -> (x,'c') : y) [] \"ab\"",
        "(length [()] - (-3)) * 2",         "let x = length \"ab\" in x * x",
        "if null \"ab\" then 'a' else 'b'", "rotate [] [1,3..9]",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(unchanged); i++)
        assert_string_equal(get_form(ghci, unchanged[i], false),
                            format_text("t0{%s}", unchanged[i]));

    assert_matches(get_form(ghci, "[n | n <- [1 .. 9 :: Int], even n]", false),
                   "case y of \\{\\[\\] -> \\[\\]; z:w -> if even z then z : x w else x w\\}");

    /* The dictionary of a class with one method is that method, so it is an operand. */
    assert_matches(get_form(ghci, "weighAll \"a\"", true), "^Just t0\\{map \\S.* \\S*\"a\"");
    assert_string_equal(get_form(ghci, "show [Square 1]", false), "t0{show [Square 1]}");

    /* A name that was bound again does not stand for its new value. */
    assert_ghci_output(ghci, "let n = length \"a\"\nlet m = n + n\nlet n = 'n'\n:printHeap m",
                       "m = t0{t1{length \"a\"} + t1}");
}

static void test_compiled_selector_and_application_thunks_are_calls(void **)
{
    struct target *ghci = ghci_start();
    assert_matches(get_form(ghci, "span even [2,3 :: Int]", true), "\\{#[12] t\\d.*\\{#[12] t\\d");
    /* The libraries of later releases have code of their own for this thunk. */
    if (ghc_version() < 902)
        assert_matches(get_form(ghci, "map (* 2) [7 :: Int]", true),
                       "^t0\\{f0\\{\\(\\* 2\\)\\} 7\\}:");
}

static void test_undecoded_code_is_marked_or_shows_its_source(void **)
{
    struct target *ghci = ghci_start(OPERANDS, "-XMagicHash");
    assert_matches(get_form(ghci, "area (Square 3) 2", true),
                   "^Just t0\\{factor \\* case shape of Square side -> .* \\| "
                   "(shape = Square 3, factor = 2|factor = 2, shape = Square 3)\\}$");
    assert_matches(get_form(ghci, "1 + (case undefined of {Square n -> n; _ -> 0})", false),
                   "^t0\\{1 \\+ \\(case undefined of …\\)\\}$");
    assert_matches(
        get_form(ghci, "1 + (case length \"a\" of GHC.Exts.I# n -> GHC.Exts.I# (n GHC.Exts.+# 3#))",
                 false),
        "^t0\\{1 \\+ \\(case length \"a\" of …\\)\\}$");
    assert_matches(get_form(ghci, "length [GHC.Exts.Ptr \"a\"#]", false),
                   "^t0\\{length \\[\\?\\]\\}$");
}

static void test_pictures_and_snapshots_have_expressions(void **)
{
    struct target *ghci = ghci_start(OPERANDS);
    ghci_evaluate(ghci, "let v = (rotate [1] [3,2], show 1.5 ++ \"a\", arithmetic 1000 2000)\n"
                        "case v of (Just _, _, (_, _, _, _)) -> ()\n:view v");
    ghci_evaluate(ghci, format_text(":export %s", get_temp_path("v.json")));
    const char *json = read_file(get_temp_path("v.json"), nullptr);
    assert_matches(json, "\"kind\": \"head\",\\s*\"text\": \"\\[1\\] \\+\\+ reverse \\[3,2\\]\"");
    assert_contains(json, "\"label\": \"t2 1000 - 2000\"");

    const char *pointer =
        ghci_evaluate(ghci, "fmap Foreign.castStablePtrToPtr (Foreign.newStablePtr v)");
    const char *root = format_text("v=sp:%lu", strtoul(pointer, nullptr, 16));
    const char *text = get_output(heapvis("--pid", ghci->pid, "--root", root));
    assert_contains(text, "t1{show 1.5 ++ \"a\"}");
    const char *snapshot = get_temp_path("v.hvs");
    get_output(heapvis("snapshot", "--pid", ghci->pid, "--root", root, "-o", snapshot));
    assert_string_equal(get_output(heapvis(snapshot)), text);
    assert_not_contains(get_output(heapvis("--pid", ghci->pid, "--root", root, "--raw")), "{");
}

/* In a template, I, L and B are an Int, a list and a Bool, and N is a digit. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static void generate_expression(GRand *random, char type, int depth, GString *out)
{
    static const char *const templates[][16] = {
        {"a", "b", "N", "(-N)", "(I + I)", "(I - I)", "(I * I)", "(negate I)", "(sum L)",
         "(if B then I else I)", "(let s = I in s - s * I)", "((\\p q -> q - p) I I)",
         "(foldr (-) I L)", "(I `mod` 7)", "(case Just I of {Nothing -> I; Just j -> j - I})",
         "(snd (I, I))"},
        {"xs", "[]", "[a,N]", "[N..a]", "(I : L)", "(L ++ L)", "(reverse L)", "(map (I -) L)",
         "(map (* I) L)", "(map (subtract I) L)", "(filter (< I) L)", "(take N L)",
         "(zipWith (-) L L)", "(map (negate . (+ I)) L)", "[I,I]", "(map (\\e -> e - I) L)"},
        {"True", "False", "(a < b)", "(even a)", "(I < I)", "(I == I)", "(B && B)", "(B || B)",
         "(not B)", "(null L)", "(I >= I)", "(elem I L)", "(odd I)", "(L /= L)", "(B == B)",
         "(all (> I) L)"},
    };
    constexpr int LEAF_COUNT = 4;
    static const char types[] = "ILB";
    int index = depth ? g_rand_int_range(random, LEAF_COUNT - 1, G_N_ELEMENTS(*templates))
                      : g_rand_int_range(random, 0, LEAF_COUNT);
    /* Annotations prevent defaulting, and leave no code. */
    g_string_append_c(out, '(');
    for (const char *next = templates[strchr(types, type) - types][index]; *next; next++) {
        bool is_word = g_ascii_islower(next[1]);
        if (*next == 'N' && !is_word)
            g_string_append_printf(out, "%d", g_rand_int_range(random, 1, 10));
        else if (strchr(types, *next) && !is_word)
            generate_expression(random, *next, depth - 1, out);
        else
            g_string_append_c(out, *next);
    }
    g_string_append(out, type == 'I' ? " :: Int)" : type == 'L' ? " :: [Int])" : ")");
}

static void test_generated_forms_evaluate_to_the_thunks_values(void **)
{
    constexpr int DEPTH = 3;
    int expression_count = get_repeat_count(20);
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    g_autoptr(GString) module = g_string_new("module Generated where\n");
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    for (int i = 0; i < expression_count; i++) {
        g_autoptr(GString) expression = g_string_new(nullptr);
        generate_expression(random, "ILB"[i % 3], DEPTH, expression);
        g_string_append_printf(module, "e%d a b xs = Just %s where _ = [a, b :: Int] ++ xs\n", i,
                               expression->str);
        g_ptr_array_add(statements, format_text("let v = %s", expression->str));
        g_ptr_array_add(statements, format_text("Just v <- return (e%d a b xs)", i));
    }
    struct target *ghci = ghci_start("-w", write_temp_file("Generated.hs", module->str, -1));
    ghci_evaluate(ghci, "let {a = 12 :: Int; b = -300 :: Int; xs = [5,-2,400 :: Int]}\n(a, b, xs)");
    for (guint i = 0; i < statements->len; i++) {
        const char *statement = statements->pdata[i];
        const char *output =
            ghci_evaluate(ghci, format_text(":clear\n:view xs\n%s\n:view v", statement));
        assert_contains(output, "\nv = t0{");
        const char *start = strstr(output, "\nv = t0{") + strlen("\nv = t0{");
        /* A breakpoint retains the variables of dead code too, which follow the braces. */
        const char *form = format_text("%.*s", (int)(strrchr(start, '}') - start), start);
        const char *result = ghci_evaluate(ghci, format_text("(%s) == v", form));
        if (!g_str_equal(result, "True"))
            fail_msg("%s is shown as %s:\n%s", statement, form, result);
    }
}

static void test_compiled_thunk_shows_its_source_text(void **)
{
    require_way("ipe");
    struct target *target = target_start("ipe/Named");
    const char *root = format_text("x=%s", get_startup_value(target, "thunk"));
    const char *text =
        get_output(heapvis("--pid", target->pid, "--root", root, "--source-dir", "."));
    assert_matches(text, "^x = t0\\{length \\(show n\\) \\* n\\}(\\[0\\]|\\(0\\))\n$");
    assert_matches(get_output(heapvis("--pid", target->pid, "--root", root, "--source-dir", "src")),
                   "^x = t0<scale>");

    const char *snapshot = get_temp_path("x.hvs");
    get_output(heapvis("snapshot", "--pid", target->pid, "-o", snapshot));
    assert_string_equal(get_output(heapvis(snapshot, "--root", root, "--source-dir", ".")), text);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_operands_are_substituted),
        TEST(test_compiled_selector_and_application_thunks_are_calls),
        TEST(test_undecoded_code_is_marked_or_shows_its_source),
        TEST(test_pictures_and_snapshots_have_expressions),
        TEST(test_generated_forms_evaluate_to_the_thunks_values),
        TEST(test_compiled_thunk_shows_its_source_text),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
