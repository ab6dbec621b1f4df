/* The options that make a picture a figure, on real heaps: tints, --compact, --width, selectors and
 * --animate. Sizes and text are read back with poppler and xmllint. */
#include "test/support/compiler.h"
#include "test/support/ghci.h"
#include "test/support/views.h"

/* Of DejaVu Sans Mono, as a fraction of its size. */
static constexpr double CHARACTER_WIDTH = 0.602;

static const char MAP_STATEMENTS[] = "import qualified Data.Map as M\n"
                                     "let m = M.fromList (zip [1..7::Int] \"abcdefg\")\n"
                                     "let n = M.insert 8 'h' m\n"
                                     "length (show (m, n))\n:view m\n:view n";

static const char *export_file(struct target *ghci, const char *name, const char *options)
{
    const char *path = get_temp_path(name);
    assert_ghci_output(ghci, format_text(":export %s %s", path, options), "");
    return path;
}

/* Returns the labels of the nodes that the jq `condition` selects, separated by semicolons. */
static const char *select_labels(const char *path, const char *condition)
{
    const char *filter = format_text("[.nodes[] | select(%s) | .label] | join(\"; \")", condition);
    return get_output(run_program(ARGS("jq", "-j", filter, path), nullptr));
}

static const char *export_labels(struct target *ghci, const char *options, const char *condition)
{
    return select_labels(export_file(ghci, "figure.json", options), condition);
}

static double get_attribute(const char *element, const char *name)
{
    const char *prefix = format_text(" %s=\"", name), *start = strstr(element, prefix);
    assert_non_null(start);
    return g_ascii_strtod(start + strlen(prefix), nullptr);
}

/* Asserts the width of the first page, and the font size of each word in `words`. */
static void assert_pdf_fits(const char *path, double max_points, double min_text_points,
                            const char *const *words)
{
    const char *html = get_output(run_program(ARGS("pdftotext", "-bbox", path, "-"), nullptr));
    assert_true(get_attribute(strstr(html, "<page "), "width") <= max_points);
    for (; *words; words++) {
        g_autofree char *escaped = g_markup_escape_text(*words, -1);
        const char *text = strstr(html, format_text(">%s<", escaped));
        assert_non_null(text);
        const char *element = g_strrstr_len(html, text - html, "<word ");
        double width = get_attribute(element, "xMax") - get_attribute(element, "xMin");
        assert_true(width / (double)strlen(*words) / CHARACTER_WIDTH >= min_text_points);
    }
}

static void check_tints_and_compact_style(struct target *ghci)
{
    assert_string_equal(export_labels(ghci, "--compact", ".tinted"),
                        "• Bin 2 'b' •; / Bin 1 'a' /; / Bin 3 'c' /; / Bin 5 'e' /");
    assert_string_equal(export_labels(ghci, "--compact", ".tinted | not"),
                        "m; n; • Bin 4 'd' •; • Bin 4 'd' •; • Bin 6 'f' •; • Bin 6 'f' •; "
                        "/ Bin 7 'g' /; / Bin 7 'g' •; / Bin 8 'h' /");
}

static void check_map_widths(struct target *ghci)
{
    const char *const *values = ARGS("'a'", "'b'", "'c'", "'d'", "'e'", "'f'", "'g'", "'h'");
    assert_pdf_fits(export_file(ghci, "map.pdf", "--compact --width 240pt"), 240, 7, values);
    assert_pdf_fits(export_file(ghci, "map.pdf", "--width 5.5in"), 396, 7, values);
    assert_pdf_fits(export_file(ghci, "map.pdf", "--compact --width 45mm"), 45 / 25.4 * 72, 7,
                    ARGS("'d'", "boxes", "width"));
    assert_contains(ghci_evaluate(ghci, ":export x.pdf --width 20pt"), "text of at least 6 pt");
    assert_contains(ghci_evaluate(ghci, ":export x.pdf --width 240"), "takes a length in pt");
}

static void check_map_selectors(struct target *ghci)
{
    assert_string_equal(
        export_labels(ghci, "--highlight n/5/5/5 --highlight field:2<2", ".highlighted"),
        "Bin 1 1 'a' Tip Tip; Bin 1 8 'h' Tip Tip");
    assert_string_equal(
        export_labels(ghci, "--hide n --collapse m/4 --hide m/5 --hide field:1", "true"),
        "m; Bin 4 'd' •; b0 Bin …");
    assert_string_equal(export_labels(ghci, "--collapse module:Data.Map.Internal", "true"),
                        "m; n; Bin …; Bin …");
    assert_not_contains(export_labels(ghci, "--hide Tip", "true"), "Tip");
    assert_contains(ghci_evaluate(ghci, ":export x.svg --hide con:Bim"), "matches nothing");
    assert_contains(ghci_evaluate(ghci, ":export x.svg --hide size>1k"), "takes con:, module:");
    assert_contains(ghci_evaluate(ghci, ":export x.svg --hide m//4"), "has an empty step");
}

static void check_record_selectors(struct target *ghci)
{
    ghci_evaluate(ghci, ":clear\nimport Data.IORef\n"
                        "data User = User {name :: String, token :: String, age :: Maybe Int}\n"
                        "user <- newIORef $! User \"ada\" \"secret\" (Just 36)\n"
                        "readIORef user >>= \\(User a b c) -> print (a, b, c)\n:view user");
    const char *hidden = export_file(ghci, "user.svg", "--hide field:token");
    assert_contains(read_file(hidden, nullptr), "ada");
    assert_not_contains(read_file(hidden, nullptr), "secret");
    assert_string_equal(export_labels(ghci, "--hide 'User and field:token' --collapse user/age",
                                      ".kind == \"data\" and (.label | test(\"User|Just\"))"),
                        "User name = \"ada\", age = •; Just …");
    assert_string_equal(export_labels(ghci, "--hide con:Just", ".layout"),
                        "User name = \"ada\", token = \"secret\", age = …");
    assert_string_equal(export_labels(ghci, "--highlight con:User/age", ".highlighted"), "Just 36");
    assert_string_equal(export_labels(ghci, "", ".tinted"), "");
}

static void check_hash_map_width(struct target *ghci)
{
    if (*ghci_evaluate(ghci, "import qualified Data.HashMap.Strict as H")) {
        assert_false(g_getenv("CI") && ghc_version() >= 900);
        print_message("this GHC lacks unordered-containers\n");
        return;
    }
    ghci_evaluate(ghci, ":clear\nlet h = H.fromList (zip \"abcdefgh\" [1::Int ..])\n"
                        "length (show h)\n:view h");
    assert_pdf_fits(export_file(ghci, "hash.pdf", "--compact --width 700px"), 525, 7,
                    ARGS("'a'", "'b'", "'c'", "'d'", "'e'", "'f'", "'g'", "'h'"));
    assert_contains(export_labels(ghci, "--compact", "true"), "; Leaf 'a' 1");
}

static void check_leaf_name_depends_on_position(struct target *ghci)
{
    ghci_evaluate(ghci, ":clear\ndata Tree = E | T Tree Tree Tree deriving Show\n"
                        "let t = T (T E E E) E (T E E E)\nt\n:view t");
    assert_string_equal(export_labels(ghci, "--compact", "true"), "t; • T E •; / T E /; / T E /");
}

static void check_entries_behind_thunk_are_not_counted(struct target *ghci)
{
    ghci_evaluate(ghci, ":clear\nimport qualified Data.Sequence as Seq\n"
                        "let q = fmap succ (Seq.fromList [1 .. 200 :: Int])\n"
                        "sum (take 30 (foldr (:) [] q))\n:view q");
    const char *json = read_file(export_file(ghci, "sequence.json", "--logical"), nullptr);
    assert_contains(json, "200 entries");
    assert_not_contains(json, " more");
}

static void test_export_adapts_figures(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, MAP_STATEMENTS);
    check_tints_and_compact_style(ghci);
    check_map_widths(ghci);
    check_map_selectors(ghci);
    check_record_selectors(ghci);
    check_leaf_name_depends_on_position(ghci);
    check_entries_behind_thunk_are_not_counted(ghci);
    check_hash_map_width(ghci);
}

static const char *evaluate_xpath(const char *path, const char *expression)
{
    return get_output(run_program(ARGS("xmllint", "--xpath", expression, path), nullptr));
}

static void test_animation_has_all_frames(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "let xs = map succ \"ab\"\n:view xs\n:eval t0\nlength xs\n:update");
    const char *pdf = export_file(ghci, "steps.pdf", "--animate");
    const char *text = get_output(run_program(ARGS("pdftotext", pdf, "-"), nullptr));
    assert_int_equal(count_occurrences(text, "\f"), 3);
    assert_matches(text, "(?s)1/3.*\f.*2/3\\s+:eval t0.*\f.*3/3");

    const char *svg = export_file(ghci, "steps.svg", "--animate");
    const char *contents = read_file(svg, nullptr);
    double height = get_attribute(strstr(contents, "<svg "), "height");
    assert_contains(evaluate_xpath(svg, "string(//*[local-name()='animateTransform']/@values)"),
                    format_text("0 0;0 -%.0f;0 -%.0f", height, 2 * height));
    assert_not_contains(contents, "<script");
    assert_contains(ghci_evaluate(ghci, ":export x.png --animate"), "only SVG, PDF");
    assert_contains(ghci_evaluate(ghci, ":export x.svg --animate --raw"), "cannot be combined");
}

static void test_numbered_frames_have_one_size(void **)
{
    ghci_require();
    get_output(heapvis("eval", "--steps", "--force", "3", "xs=map succ \"abc\"", "--highlight",
                       "xs/2", "-o", get_temp_path("xs.svg")));
    const char *size = "concat(/*/@width, ' ', /*/@height)";
    for (int i = 2; i <= 4; i++)
        assert_string_equal(evaluate_xpath(get_temp_path(format_text("xs-%d.svg", i)), size),
                            evaluate_xpath(get_temp_path("xs-1.svg"), size));
}

/* A filter runs while most of the document is in thunks, some of which hold the parser's state. */
static void test_pandoc_picture_omits_parser_state(void **)
{
    g_autofree char *program = g_find_program_in_path("pandoc");
    if (!program && !g_getenv("CI")) {
        print_message("pandoc is not installed\n");
        skip();
    }
    const char *filter = "function Pandoc(d) print('ready') io.flush() io.read() return d end";
    const char *text = "---\ntitle: Notes\n---\n# Sharing\n\nLists share their *tails* freely.\n";
    struct target *pandoc = target_launch(ARGS("pandoc", write_temp_file("in.md", text, -1), "-L",
                                               write_temp_file("wait.lua", filter, -1), "-o",
                                               "/dev/null", "-t", "html"));
    const char *path = get_temp_path("pandoc.json");
    get_output(heapvis("--pid", pandoc->pid, "--root", "con:Pandoc", "-o", path));
    const char *labels = select_labels(path, "true");
    for (const char *const *word = ARGS("Lists", "share", "their", "Emph", "freely"); *word; word++)
        assert_contains(labels, *word);
    assert_not_contains(labels, "ParserState");
    assert_not_contains(labels, "ReaderOptions");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_export_adapts_figures),
        TEST(test_animation_has_all_frames),
        TEST(test_numbered_frames_have_one_size),
        TEST(test_pandoc_picture_omits_parser_state),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
