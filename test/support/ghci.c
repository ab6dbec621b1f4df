#include "test/support/ghci.h"

#define DONE "<done>\n"

void ghci_require(void)
{
    const char *ghc = g_getenv("GHC") ? g_getenv("GHC") : "ghc";
    if (!g_getenv("CI") && !add_cleanup(g_free, g_find_program_in_path(ghc))) {
        print_message("no GHC here: run 'make deps'\n");
        skip();
    }
    g_setenv("HEAPVIS_GHCI", format_text("'%s' --interactive", ghc), true);
    g_setenv("LC_ALL", "C.UTF-8", true);
    g_setenv("BROWSER", "true", true);
}

struct target *ghci_launch(const char *const *argv)
{
    ghci_require();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "sh", "-c", "echo ready; exec \"$@\" 2>&1", "sh", nullptr);
    g_strv_builder_addv(builder, (const char **)argv);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    struct target *ghci = target_launch((const char *const *)words);
    ghci->startup_output = ghci_evaluate(ghci, ":set prompt \"\"");
    return ghci;
}

void ghci_send(struct target *ghci, const char *lines)
{
    fprintf(ghci->in, "%s\n", lines);
    fflush(ghci->in);
}

const char *ghci_read_output(struct target *ghci)
{
    ghci_send(ghci, ":!echo '<done>'");
    GString *output = g_string_new(nullptr);
    for (int c; !g_str_has_suffix(output->str, DONE); g_string_append_c(output, (char)c))
        if ((c = getc(ghci->out)) == EOF)
            fail_msg("GHCi has ended, after printing:\n%s", output->str);
    g_string_truncate(output, output->len - strlen(DONE));
    return g_strchomp(add_cleanup(g_free, g_string_free(output, false)));
}

const char *ghci_evaluate(struct target *ghci, const char *lines)
{
    ghci_send(ghci, lines);
    return ghci_read_output(ghci);
}

const char *ghci_open_page(struct target *ghci)
{
    const char *url = ghci_evaluate(ghci, ":vis");
    assert_true(g_str_has_prefix(url, "http://127.0.0.1:"));
    return url;
}

void assert_matches(const char *text, const char *pattern)
{
    if (!g_regex_match_simple(pattern, text, 0, 0))
        fail_msg("expected /%s/ in:\n%s", pattern, text);
}
