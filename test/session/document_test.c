/* Figure blocks: their parser, heapvis doc, the pandoc filter, and projects. */
#include "base/limits.h"
#include "session/document/blocks.h"
#include "test/support/compiler.h"
#include "test/support/ghci.h"

#define write_text(name, text) write_temp_file(name, text, -1)
#define read_temp_file(name) read_file(get_temp_path(name), nullptr)
#define run_doc(...) (ghci_require(), heapvis("doc", __VA_ARGS__))
/* Runs a command in the temporary directory. */
#define run_in_directory(...) \
    run_program(ARGS("env", "-C", get_temp_path(""), __VA_ARGS__), nullptr)

/* Returns "LINE:TEXT" for each statement, after "|" if it starts a block; or the error message. */
static const char *format_statements(enum hv_document_syntax syntax, const char *text)
{
    g_autoptr(GArray) statements = nullptr;
    HV_AUTO(hv_error) error = hv_document_parse("f", text, strlen(text), syntax, &statements);
    if (error)
        return format_text("%s", hv_error_message(error));
    g_autoptr(GString) result = g_string_new(nullptr);
    HV_EACH (const struct hv_statement, statement, statements)
        g_string_append_printf(result, "%s%u:%s", statement->starts_block ? "|" : ";",
                               statement->line_number, statement->text);
    return format_text("%s", result->str);
}

static void test_parser_follows_commonmark(void **)
{
    static const char *const cases[][2] = {
        {"\xef\xbb\xbf```heapvis\r\nx\r\n\r\ny\r\n```\r\n~~~ heapvis\nz\n~~~~", "|2:x;4:y|7:z"},
        {"   ```heapvis\n   :{\n   f =\n     1\n   :}\n   ```", "|2::{\nf =\n  1\n:}"},
        {"1.  a\n\n    - b\n\n      ```heapvis\n      x\n      ```", "|6:x"},
        {"- ```heapvis\n  x\n  ```\n-\ta\n\t```heapvis\n\ty\n\t```", "|2:x|6:y"},
        {"> ```heapvis\n> x\n> ```", "|2:x"},
        {"- a\n\n  > ```heapvis\n  > x\n  > ```", "|4:x"},
        {"``` {#id .heapvis}\nx\n```", "|2:x"},
        {"````heapvis\n```\n~~~~\n````", "|2:```;3:~~~~"},
        {"````markdown\n```heapvis\nx\n```\n````", ""},
        {"- a\n\ntext\n\n    ```heapvis\n    x\n    ```", ""},
        {"```heapvis` is inline\n```heapvisx\nx\n```", ""},
        {"\n```heapvis\nx", "f:2: the heapvis block is not closed"},
        {"> ```heapvis\nx\n```", "f:1: the heapvis block is not closed"},
        {"```heapvis\n:{\nx\n```", "f:2: ':{' has no ':}' in its block"},
        {"\xff\n```heapvis\n\xff\n```", "f:3: the line is not valid UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(format_statements(HV_DOCUMENT_MARKDOWN, cases[i][0]), cases[i][1]);
    assert_string_equal(
        format_statements(HV_DOCUMENT_HASKELL, "{- heapvis draws\nx\n-}\n  {- heapvis\n  y\n  -}"),
        "|5:y");
}

static void test_limits_are_enforced(void **)
{
    assert_contains(
        format_statements(HV_DOCUMENT_BLOCK,
                          add_cleanup(g_free, g_strnfill(HV_MAX_COMMAND_BYTES + 1, 'x'))),
        "f:1: a statement can have at most");
    g_autoptr(GString) lines = g_string_new(nullptr);
    for (unsigned i = 0; i <= HV_MAX_DOCUMENT_STATEMENTS; i++)
        g_string_append(lines, "x\n");
    assert_contains(format_statements(HV_DOCUMENT_BLOCK, lines->str), "at most 100000 statements");
    const char *path = write_text("large.md", "");
    assert_int_equal(truncate(path, HV_MAX_DOCUMENT_BYTES + 1), 0);
    assert_run_fails(heapvis("doc", path), 3, "has more than");
}

static void test_blocks_share_bindings_but_not_roots(void **)
{
    write_text("Lib.hs", "module Lib where\nletter = 'x'\n");
    get_output(run_doc(write_text(
        "a.md", "```heapvis\n:load Lib\n:{\nlet b = not\n          True\n:}\n"
                ":view b\n:export out/1.txt\n```\n"
                "```heapvis\n:eval t0\n:export out/2.txt\n```\n"
                "```heapvis\n:view Just letter\n:view b\n"
                ":export out/3.txt\n```\n"
                "```heapvis\nlet p = ((), Just ())\n:view p/2\n:export out/4.txt\n```\n")));
    assert_matches(read_temp_file("out/1.txt"), "^b = t0");
    assert_string_equal(read_temp_file("out/2.txt"), "b = False\n");
    assert_matches(read_temp_file("out/3.txt"), "^Just letter = Just .*\nb = False\n$");
    assert_string_equal(read_temp_file("out/4.txt"), "p/2 = Just ()\n");
}

static const char queue_module[] = "{-# LANGUAGE BangPatterns #-}\n{- module Not {- this -} -}\n"
                                   "module Data.Queue (size) where\nimport Data.Size\n"
                                   "data Queue = Queue Bool\n"
                                   "{- heapvis\nlet q = Queue True\n:view q\n:export q.txt\n-}\n";

static void write_queue_package(void)
{
    assert_int_equal(g_mkdir_with_parents(get_temp_path("src/Data"), 0777), 0);
    write_text("src/Data/Queue.hs", queue_module);
    write_text("src/Data/Size.hs", "module Data.Size where\nsize = 'x'\n");
    write_text("queue.cabal", "cabal-version: 2.2\nname: queue\nversion: 1\nlibrary\n"
                              "  exposed-modules: Data.Size, Data.Queue\n  hs-source-dirs: src\n"
                              "  build-depends: base\n  default-language: Haskell2010\n"
                              "  ghc-options: -Wall -O2\n");
}

static void test_haskell_block_runs_in_module_scope(void **)
{
    write_queue_package();
    assert_string_equal(run_doc(get_temp_path("src/Data/Queue.hs")).err, "");
    assert_string_equal(read_temp_file("src/Data/q.txt"), "q = Queue True\n");
}

static void test_error_names_line_and_writes_nothing(void **)
{
    static const char *const cases[][2] = {
        {"nowhere", "GHCi failed while running nowhere"},
        {":view nowhere", "GHCi failed while running :view nowhere"},
        {":export ./old.txt", "./old.txt is already exported at"},
        {":veiw ()", "GHCi failed while running :veiw"},
        {":l Missing", "GHCi failed while running :l Missing"},
        {":vis", ":vis is interactive"},
        {"f :: Int -> Int", "a definition of several lines goes between :{ and :}"},
    };
    write_text("old.txt", "old");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *text =
            format_text("```heapvis\n:view ()\n:export old.txt\n%s\n```", cases[i][0]);
        struct run run = run_doc(write_text("a.md", text));
        assert_int_not_equal(run.status, 0);
        assert_contains(run.err, format_text("a.md:4: %s", cases[i][1]));
        assert_string_equal(read_temp_file("old.txt"), "old");
    }
}

static void test_blocks_without_export_get_note(void **)
{
    assert_contains(run_doc(write_text("a.md", "```heapvis\n:view ()\n```")).err, "has no figure");
}

static const char *write_figure_document(const char *value, const char *svg_options)
{
    return write_text("a.md", format_text("```heapvis\n:view %s\n:export a.svg %s\n:export a.png\n"
                                          ":export a.pdf\n:export a.json\n```",
                                          value, svg_options));
}

static void test_check_compares_content_and_ignores_paint(void **)
{
    const char *document = write_figure_document("Just ()", "--legend --sizes");
    assert_run_fails(run_doc("--check", document), 1, "a.svg cannot be read");
    assert_int_not_equal(access(get_temp_path("a.svg"), F_OK), 0);
    get_output(run_doc(document));

    g_autoptr(GString) repainted = g_string_new(read_temp_file("a.svg"));
    assert_true(g_string_replace(repainted, "<path ", "<path class=\"other\" ", 0) > 0);
    write_text("a.svg", repainted->str);
    get_output(run_doc("--check", write_figure_document("Just ()", "--sizes --legend")));

    struct run run = run_doc("--check", write_figure_document("Just ()", "--sizes"));
    assert_run_fails(run, 1, format_text("a.md:3: %s is out of date", get_temp_path("a.svg")));
    assert_not_contains(run.err, "a.png");
    run = run_doc("--check", write_figure_document("Just True", "--sizes --legend"));
    for (const char *const *name = ARGS("a.svg", "a.png", "a.pdf", "a.json"); *name; name++)
        assert_run_fails(run, 1, format_text("%s is out of date", *name));
    assert_string_equal(read_temp_file("a.svg"), repainted->str);
}

static void test_pandoc_filter_replaces_blocks(void **)
{
    ghci_require();
    require_program("pandoc");
    const char *filter = format_text("--filter=%s-pandoc", get_heapvis_path());
    write_text("a.md", "```heapvis\nlet x = Just ()\n```\n\n```haskell\nkept\n```\n\n"
                       "- item\n\n  ```{#one .heapvis}\n  :view x\n  ```\n\n"
                       "```heapvis\n:setDepth 3\n```\n");
    const char *html = get_output(run_in_directory("pandoc", filter, "a.md"));
    assert_matches(
        html,
        "(?s)kept.*<li>.*id=\"one\".*<svg style=\"max-width:100%.*<title>x = Just \\(\\)</title>");
    assert_not_contains(html, "let x");
    assert_not_contains(strstr(html, "</svg>"), "<svg"); /* A setting has no figure. */

    const char *latex = get_output(run_in_directory("pandoc", filter, "a.md", "-t", "latex"));
    assert_contains(latex, "{heapvis-figures/");
    const char *path = strstr(latex, "heapvis-figures/");
    assert_memory_equal(read_temp_file(format_text("%.*s", (int)strcspn(path, "}"), path)), "%PDF",
                        4);

    assert_run_fails(run_program(ARGS(get_heapvis_path(), "pandoc", "html"), "{}"), 3,
                     "not a document");
}

/* The build tools use the GHC on PATH, and no package index. */
static void assert_project_builds_figure(void)
{
    write_queue_package();
    write_text("config", "");
    struct run run = run_in_directory(format_text("CABAL_DIR=%s", get_temp_path("")),
                                      format_text("CABAL_CONFIG=%s", get_temp_path("config")),
                                      format_text("STACK_ROOT=%s/stack", g_get_user_cache_dir()),
                                      get_heapvis_path(), "doc", "--project", "src/Data/Queue.hs");
    get_output(run);
    assert_not_contains(add_cleanup(g_free, g_ascii_strdown(run.err, -1)), "warning");
    assert_string_equal(read_temp_file("src/Data/q.txt"), "q = Queue True\n");
}

static void test_cabal_project_loads_without_warnings(void **)
{
    ghci_require();
    require_program("cabal");
    assert_run_fails(run_in_directory(get_heapvis_path(), "eval", "--project", "()"), 3,
                     "no project");
    assert_project_builds_figure();
}

static void test_stack_project_loads_without_warnings(void **)
{
    ghci_require();
    require_program("stack");
    const char *version = get_output(run_program(ARGS("ghc", "--numeric-version"), nullptr));
    write_text("stack.yaml",
               format_text("system-ghc: true\ninstall-ghc: false\nresolver: ghc-%s", version));
    assert_project_builds_figure();
}

static void test_eval_names_forces_and_optimizes(void **)
{
    ghci_require();
    assert_string_equal(
        get_output(heapvis("eval", "--deep", "xs=map (*2) [1,2::Int]", "not True==True")),
        "xs = [2,4]\nnot True==True = False\n");
    /* A rewrite rule fires only in optimized code. */
    const char *file = write_text("Rule.hs", "module Rule where\nisOptimized = f ()\n"
                                             "f () = False\n{-# NOINLINE f #-}\n"
                                             "{-# RULES \"f\" f () = True #-}\n");
    for (const char *const *option = ARGS("-O", "--ghc-option=-O1"); *option; option++)
        assert_string_equal(
            get_output(heapvis("eval", *option, "--deep", "-l", file, "isOptimized")),
            "isOptimized = True\n");
    assert_int_not_equal(access(get_temp_path("Rule.o"), F_OK), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_parser_follows_commonmark),
        TEST(test_limits_are_enforced),
        TEST(test_blocks_share_bindings_but_not_roots),
        TEST(test_haskell_block_runs_in_module_scope),
        TEST(test_error_names_line_and_writes_nothing),
        TEST(test_blocks_without_export_get_note),
        TEST(test_check_compares_content_and_ignores_paint),
        TEST(test_pandoc_filter_replaces_blocks),
        TEST(test_cabal_project_loads_without_warnings),
        TEST(test_stack_project_loads_without_warnings),
        TEST(test_eval_names_forces_and_optimizes),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
