/* The layouts of GHCi's own declarations, against the `show` of the same GHCi. */
#include "test/support/ghci.h"

/* Each line of these is valid both at the prompt and in a module. */
static const char EXTENSIONS[] = "MagicHash,GADTs,TypeFamilies";
static const char DECLARATIONS[] =
    "import GHC.Exts\n"
    "data P = P {name :: String, age :: !Int} | Q Bool Char | N deriving Show\n"
    "data T = T Int# deriving Show\n"
    "data M = M {f :: Float#, b :: Bool, c :: Char#, g :: Float#, d :: Double#}\n"
    "data E = forall a. (Show a, Eq a) => E {hidden :: a, flag :: Bool}\n"
    "data G a where { G :: {unG :: Int} -> G Int }\n"
    "data family F a; data instance F Int = F {unF :: Char} deriving Show\n"
    "infixr 5 :+; infix 7 :*; data X = X :+ X | Int :* Int | Int :- Int deriving Show\n";

static void assert_value(struct target *ghci, const char *expression, const char *expected)
{
    ghci_evaluate(ghci, format_text("let x = %s\nx `seq` ()", expression));
    assert_ghci_output(ghci, ":printHeap x", format_text("x = %s", expected));
}

static void assert_value_matches_show(struct target *ghci, const char *expression)
{
    const char *shown = ghci_evaluate(ghci, format_text("let x = %s\nx", expression));
    assert_ghci_output(ghci, ":printHeap x", format_text("x = %s", shown));
}

static void assert_declarations_have_layouts(struct target *ghci)
{
    for (const char *const *expression =
             ARGS("P \"ab\" 3", "Q True 'c'", "N", "F 'f'", "(1 :* 2) :+ ((3 :- 4) :+ (5 :* 6))");
         *expression; expression++)
        assert_value_matches_show(ghci, *expression);
    assert_value(ghci, "T 7#", "T 7");
    assert_value(ghci, "M 1.5# True 'x'# 2.5# 0.25##",
                 "M {f = 1.5, b = True, c = 'x', g = 2.5, d = 0.25}");
    ghci_evaluate(ghci, "let e = E 'h' True; g = G $! 4\ne `seq` g `seq` ()");
    assert_contains(ghci_evaluate(ghci, ":printHeap e"), "{hidden = 'h', flag = True}");
    assert_ghci_output(ghci, ":printHeap g", "g = G {unG = 4}");
}

static void test_prompt_declarations_have_layouts(void **)
{
    struct target *ghci = ghci_start("-XMagicHash", "-XGADTs", "-XTypeFamilies");
    assert_ghci_output(ghci, DECLARATIONS, "");
    assert_declarations_have_layouts(ghci);
}

/* With these flags, GHCi unpacks the strict fields of what is declared at its prompt. */
static void test_optimized_prompt_declarations_have_layouts(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, ":set -fobject-code -O");
    ghci_evaluate(ghci, "data S = S {f :: !Float, b :: Bool, n :: !Int, c :: !Char}");
    assert_value(ghci, "S 1.5 True 2 'c'", "S {f = 1.5, b = True, n = 2, c = 'c'}");
}

static void test_module_declarations_have_layouts(void **)
{
    const char *source =
        format_text("{-# LANGUAGE %s #-}\nmodule M where\n%s", EXTENSIONS, DECLARATIONS);
    assert_declarations_have_layouts(
        ghci_start("-XMagicHash", write_temp_file("M.hs", source, -1)));
}

static void test_eval_shows_labels(void **)
{
    ghci_require();
    struct run run = heapvis("eval", "-e", "data P = P {name :: String, age :: !Int}", "-e",
                             "let p = P ['a'] 3", "-e", "p `seq` return ()", "p", "p/age");
    assert_string_equal(get_output(run), "p = P {name = \"a\", age = 3}\np/age = 3\n");
    assert_string_equal(run.err, "");
}

static void test_strict_constructor_application_is_a_thunk(void **)
{
    ghci_require();
    assert_string_equal(get_output(heapvis("eval", "-e", "data P = P {flag :: Bool, age :: !Int}",
                                           "--steps", "--force=1", "P True 3")),
                        "-- data P = P {flag :: Bool, age :: !Int}\nP True 3 = t0{P True 3}\n"
                        "-- :eval t0\nP True 3 = P {flag = True, age = 3}\n");
}

static void test_field_type_gives_array_elements_unless_it_is_a_synonym(void **)
{
    static const char declarations[] =
        "import Data.Array.Unboxed\nimport Data.Word\ntype Tagged a = UArray Int Word64\n"
        "data A = A {known :: !(UArray Int Double), tagged :: !(Tagged Double)}\n";
    const char *module =
        write_temp_file("M.hs", format_text("module M where\n%s", declarations), -1);
    struct target *sessions[] = {ghci_start(), ghci_start(module)};
    assert_ghci_output(sessions[0], declarations, "");
    for (size_t i = 0; i < G_N_ELEMENTS(sessions); i++) {
        ghci_evaluate(sessions[i], "a <- return $! A (listArray (0,1) [1.5,2.5]) "
                                   "(listArray (0,0) [0x4020000000000000])");
        const char *text = ghci_evaluate(sessions[i], ":printHeap a");
        assert_contains(text, "1.5,2.5");
        assert_not_contains(text, "8.0");
    }
}

static void test_variable_type_gives_array_elements(void **)
{
    const char *module = write_temp_file("M.hs",
                                         "module M where\nimport Data.Array.Unboxed\n"
                                         "a :: UArray Int Double\na = listArray (0,1) [1.5,2.5]\n",
                                         -1);
    struct target *ghci = ghci_start(module);
    ghci_evaluate(ghci,
                  "let b = listArray (0,1) [3.5,4.5] :: UArray Int Float\na `seq` b `seq` ()");
    assert_contains(ghci_evaluate(ghci, ":printHeap a"), "1.5,2.5");
    assert_contains(ghci_evaluate(ghci, ":printHeap b"), "3.5,4.5");
    ghci_evaluate(ghci, "c <- return $! Just $! amap negate a");
    assert_contains(ghci_evaluate(ghci, ":printHeap c"), "-1.5,-2.5");
}

static void test_redefinition_keeps_each_layout(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "data R = R {a :: Bool, b :: Char}\nold <- return $! R True 'o'\n"
                        "data R = R {c :: Char, d :: Bool}\nnew <- return $! R 'n' False");
    assert_ghci_output(ghci, ":printHeap old", "old = R {a = True, b = 'o'}");
    assert_ghci_output(ghci, ":printHeap new", "new = R {c = 'n', d = False}");
}

static const char *write_module(const char *label)
{
    return write_temp_file("M.hs", format_text("module M where\ndata R = R {%s :: Char}\n", label),
                           -1);
}

static const char *make_stable_root(struct target *ghci, const char *expression)
{
    const char *pointer = ghci_evaluate(
        ghci,
        format_text("fmap Foreign.castStablePtrToPtr (Foreign.newStablePtr $! %s)", expression));
    return format_text("--root=x=sp:%s", pointer);
}

/* Both versions have the same name and counts, and so does an interface file beside the source. */
static void test_reload_never_shows_a_stale_label(void **)
{
    const char *path = write_module("compiled");
    ghci_require();
    get_output(run_program(ARGS("sh", "-c", "${GHC:-ghc} -v0 -c \"$0\"", path), nullptr));
    struct target *ghci = ghci_start("-fforce-recomp", write_module("before"));
    ghci_evaluate(ghci, "old <- return $! R 'o'\n:view old");
    const char *old_root = make_stable_root(ghci, "old");
    write_module("after");
    ghci_evaluate(ghci, format_text(":load *%s\nnew <- return $! R 'n'", path));
    assert_ghci_output(ghci, ":view new", "old = R {before = 'o'}\nnew = R {after = 'n'}");

    /* Another reader has not seen the old declaration, which GHCi has discarded. */
    const char *new_root = make_stable_root(ghci, "new");
    assert_string_equal(get_output(heapvis("--pid", ghci->pid, new_root)), "x = R {after = 'n'}\n");
    assert_string_equal(get_output(heapvis("--pid", ghci->pid, old_root)), "x = R 'o'\n");
}

static void test_plain_ghci_and_its_snapshot_have_layouts(void **)
{
    ghci_require();
    struct target *ghci =
        ghci_launch(ARGS("sh", "-c", "exec ${GHC:-ghc} --interactive -v0 -ignore-dot-ghci"));
    ghci_evaluate(ghci, "data R = R {a :: Bool, b :: Char}");
    const char *root = make_stable_root(ghci, "R True 'b'"), *path = get_temp_path("ghci.hvs");
    assert_string_equal(get_output(heapvis("--pid", ghci->pid, format_text("%s/b", root))),
                        "x = 'b'\n");
    get_output(heapvis("snapshot", "--pid", ghci->pid, root, "-o", path));
    assert_string_equal(get_output(heapvis(path, root)), "x = R {a = True, b = 'b'}\n");
}

static void test_view_takes_a_path_unless_it_is_a_division(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "data R = R {a :: Bool, b :: Data.IORef.IORef (Char, Char)}\n"
                        "v <- Data.IORef.newIORef $! ('x', 'y')\nr <- return $! R True v\n"
                        "let n = 6 :: Double");
    assert_contains(ghci_evaluate(ghci, ":view r/c"), "no field 'c'; its fields are a, b");
    assert_ghci_output(ghci, ":view r/b/2", "r/b/2 = 'y'");
    assert_ghci_output(ghci, "Data.IORef.writeIORef v $! ('x', 'z')\n:update", "r/b/2 = 'z'");
    assert_matches(ghci_evaluate(ghci, ":printHeap n/2\n:eval t0"), "\nn/2 = 3.0$");
    assert_contains(ghci_evaluate(ghci, ":view absent/a"), "not in scope");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_prompt_declarations_have_layouts),
        TEST(test_optimized_prompt_declarations_have_layouts),
        TEST(test_module_declarations_have_layouts),
        TEST(test_eval_shows_labels),
        TEST(test_strict_constructor_application_is_a_thunk),
        TEST(test_field_type_gives_array_elements_unless_it_is_a_synonym),
        TEST(test_variable_type_gives_array_elements),
        TEST(test_redefinition_keeps_each_layout),
        TEST(test_reload_never_shows_a_stale_label),
        TEST(test_plain_ghci_and_its_snapshot_have_layouts),
        TEST(test_view_takes_a_path_unless_it_is_a_division),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
