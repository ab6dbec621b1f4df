/* Runs every command that the README, the docs and --help show, and follows the docs' links.
 * Each page becomes a bash script on top of test/support/docs.bash. */
#include "test/support/compiler.h"
#include "test/support/ghci.h"

#include <glob.h>

/* The directives in the HTML comments before a code block. */
struct directives {
    bool exact, not_run;
    int status;
};

static const char *quote_for_shell(const char *text)
{
    return add_cleanup(g_free, g_shell_quote(text));
}

static char **split_text(const char *text, const char *separator)
{
    return add_cleanup((GDestroyNotify)g_strfreev, g_strsplit(text, separator, -1));
}

static const char *skip_prefix(const char *text, const char *prefix)
{
    return text && g_str_has_prefix(text, prefix) ? text + strlen(prefix) : nullptr;
}

static bool is_fence(const char *line)
{
    return g_str_has_prefix(line + strspn(line, " "), "```");
}

/* Whether bash needs another line: after a backslash, or inside quotes or a loop. */
static bool is_unfinished(const char *command)
{
    struct run check = run_program(ARGS("bash", "-n", "-c", command), nullptr);
    return g_str_has_suffix(command, "\\") || check.status != 0 || *check.err;
}

static void add_commands(GString *script, char **lines, const char *prompt,
                         struct directives directives)
{
    while (*lines) {
        const char *command = skip_prefix(*lines++, prompt);
        if (!command || !*command)
            continue;
        while (*lines && is_unfinished(command))
            command = format_text("%s\n%s", command, *lines++);
        const char *output = "";
        while (*prompt && *lines && !skip_prefix(*lines, prompt))
            output = format_text("%s%s\n", output, *lines++);
        g_string_append_printf(script, "run_documented %d %s %s\n", *lines ? 0 : directives.status,
                               quote_for_shell(command),
                               directives.exact ? quote_for_shell(output) : "");
    }
}

static void add_ghci_session(GString *script, char **lines)
{
    const char *input = "";
    for (; *lines; lines++)
        if (skip_prefix(*lines, "ghci> ") || skip_prefix(*lines, "ghci| "))
            input = format_text("%s%s\n", input, *lines + strlen("ghci> "));
    g_string_append_printf(script, "run_in_ghci %s\n", quote_for_shell(input));
}

/* Returns the line that closes the block. */
static char **add_block(GString *script, char **fence, struct directives directives)
{
    size_t indent = strspn(*fence, " ");
    const char *language = *fence + indent + strlen("```");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (fence++; *fence && !is_fence(*fence); fence++)
        g_strv_builder_add(builder, *fence + MIN(indent, strspn(*fence, " ")));
    assert_non_null(*fence);
    char **lines = add_cleanup((GDestroyNotify)g_strfreev, g_strv_builder_end(builder));

    if (directives.not_run)
        return fence;
    if (g_str_equal(language, "sh"))
        add_commands(script, lines, "", directives);
    else if (g_str_equal(language, "console"))
        add_commands(script, lines, "$ ", directives);
    else if (g_str_equal(language, "ghci"))
        add_ghci_session(script, lines);
    else if (g_str_equal(language, "c") && skip_prefix(*lines, "#include"))
        g_string_append_printf(script, "check_compiles %s\n",
                               quote_for_shell(add_cleanup(g_free, g_strjoinv("\n", lines))));
    else if (g_strv_contains(ARGS("", "bash", "shell"), language))
        fail_msg("tag each block as sh, console or ghci to run it, or else as text:\n%s", *lines);
    return fence;
}

static const char *convert_page_to_script(const char *page)
{
    g_autoptr(GString) script = g_string_new(nullptr);
    struct directives directives = {};
    for (char **line = split_text(page, "\n"); *line; line++) {
        const char *comment = skip_prefix(*line + strspn(*line, " "), "<!-- ");
        while (comment && !strstr(comment, "-->") && line[1])
            comment = format_text("%s\n%s", comment, *++line);
        if (is_fence(*line) && !comment) {
            line = add_block(script, line, directives);
            directives = (struct directives){};
        } else if (skip_prefix(comment, "setup:")) {
            const char *setup = split_text(skip_prefix(comment, "setup:"), "-->")[0];
            g_string_append_printf(script, "%s\n", setup);
        } else if (skip_prefix(comment, "status:")) {
            directives.status = (int)strtol(skip_prefix(comment, "status:"), nullptr, 10);
        }
        directives.exact |= skip_prefix(comment, "exact") != nullptr;
        directives.not_run |= skip_prefix(comment, "not run: ") != nullptr;
    }
    return format_text("%s", script->str);
}

static struct run run_script(const char *script)
{
    build_program("dwarf/Shop");
    return run_program(ARGS("bash", "-c", format_text("source test/support/docs.bash\n%s", script),
                            "-", get_temp_path("")),
                       nullptr);
}

static void assert_link_targets_exist(const char *path, const char *page)
{
    char **links = split_text(page, "](");
    for (char **link = links + 1; *link; link++) {
        const char *target = format_text("%.*s", (int)strcspn(*link, ")# \n"), *link);
        bool is_file = g_regex_match_simple("^[\\w./-]*\\w\\.[a-z]+$|^[\\w./-]+/$", target, 0, 0);
        const char *directory = add_cleanup(g_free, g_path_get_dirname(path));
        if (is_file && !g_file_test(format_text("%s/%s", directory, target), G_FILE_TEST_EXISTS))
            fail_msg("%s links to %s, which does not exist", path, target);
    }
}

static void test_page_commands_succeed(void **state)
{
    const char *page = read_file(*state, nullptr), *script = convert_page_to_script(page);
    if (*script)
        get_output(run_script(script));
    assert_link_targets_exist(*state, page);
}

/* The committed figures are those of GHC 9.0. Another release can build other closures, so there
 * the blocks only have to run. */
static void test_tutorial_figures_are_current(void **)
{
    ghci_require();
    struct run run = heapvis("doc", "--check", "docs/tutorial.md");
    if (ghc_version() == 900 || run.status != 1)
        get_output(run);
}

static void test_wrong_status_or_output_fails_page(void **)
{
    assert_run_fails(run_script(convert_page_to_script(
                         "<!-- status: 2 -->\n```sh\necho 'a\nb'\nheapvis x\n```\n"
                         "<!-- exact -->\n```console\n$ echo 1\n1\n$ echo 2\n3\n```")),
                     1, "$ echo 2\nThe output differs");
}

/* An example that runs until it is interrupted, or launches a program, only has its options parsed.
 */
static const char *format_example_step(const char *command, const char *example)
{
    if (g_strv_contains(ARGS("watch", "serve", "browse", "sample"), command) ||
        strstr(example, " -- ./app"))
        example =
            format_text("heapvis %s --help%s", command, strstr(example, command) + strlen(command));
    else if (strstr(example, "--fail-over"))
        example = format_text("%s || [ $? = 1 ]", example);
    return format_text("run_documented 0 %s\n", quote_for_shell(example));
}

static void test_help_examples_succeed(void **)
{
    const char *script =
        "cp before.hvs monday.hvs; cp after.hvs tuesday.hvs\n"
        "cp before.prof old.prof; cp after.prof new.prof\n"
        "echo 'main = pure ()' > Main.hs\n"
        "shop=$(program dwarf/Shop); cp -p $shop server; cp -pr $shop.o server.o\n";
    const char *overview = get_output(heapvis("--help"));
    char **commands =
        split_text(format_text("--help\n%s", split_text(overview, "\nSources:")[0]), "\n");
    for (char **line = commands; *line; line++) {
        if (line != commands && strspn(*line, " ") != 2)
            continue;
        const char *command = split_text(g_strchug(*line), " ")[0];
        const char *help = line == commands ? overview : get_output(heapvis(command, "--help"));
        assert_contains(help, "\nExample");
        for (char **example = split_text(strstr(help, "\nExample"), "\n") + 2;
             skip_prefix(*example, "  "); example++)
            script = format_text("%s%s", script, format_example_step(command, *example + 2));
    }
    assert_contains(script, "heapvis census");
    get_output(run_script(script));
}

/* $PAGES selects pages, as in `make test-docs PAGES=docs/install.md`. */
int main(void)
{
    g_autoptr(GArray) tests = g_array_new(false, false, sizeof(struct CMUnitTest));
    const struct CMUnitTest fixed_tests[] = {TEST(test_wrong_status_or_output_fails_page),
                                             TEST(test_help_examples_succeed),
                                             TEST(test_tutorial_figures_are_current)};
    const char *pattern = g_getenv("PAGES");
    if (!pattern)
        g_array_append_vals(tests, fixed_tests, G_N_ELEMENTS(fixed_tests));
    glob_t pages;
    glob(pattern ? pattern : "{README.md,docs/*.md}", GLOB_BRACE, nullptr, &pages);
    for (size_t i = 0; i < pages.gl_pathc; i++) {
        struct CMUnitTest test = TEST(test_page_commands_succeed);
        test.name = test.initial_state = pages.gl_pathv[i];
        g_array_append_val(tests, test);
    }
    int failures =
        _cmocka_run_group_tests("docs", (void *)tests->data, tests->len, nullptr, nullptr);
    globfree(&pages);
    return failures;
}
