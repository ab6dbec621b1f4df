/* --help, --version, the man page and the completions. */
#include "test/support/support.h"

static char **split_lines(const char *text)
{
    return add_cleanup((GDestroyNotify)g_strfreev, g_strsplit(text, "\n", -1));
}

static const char *write_description(const char *format)
{
    return write_temp_file(format, get_output(heapvis("describe", format)), -1);
}

/* The completions of `line` in fish or bash, each preceded by a newline. */
static const char *list_completions(const char *shell, const char *line)
{
    const char *script =
        g_str_equal(shell, "fish")
            ? "source $argv[1]; echo; complete -C $argv[2] | cut -f 1"
            : "source $0; read -ra COMP_WORDS <<<\"$1\"; [[ $1 != *' ' ]] || COMP_WORDS+=('');"
              "COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
              "_heapvis heapvis \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\";"
              "printf '\\n%s' \"${COMPREPLY[@]}\"; echo";
    return get_output(run_program(ARGS("env", format_text("HOME=%s", get_temp_path("")), shell,
                                       "-c", script, write_description(shell), line),
                                  nullptr));
}

/* zsh completes only in its line editor, so this sends `line` through a pty and waits for it to
 * run. */
static const char *complete_in_zsh(const char *line)
{
    write_temp_file("_heapvis", get_output(heapvis("describe", "zsh")), -1);
    const char *script = "zmodload zsh/zpty; zpty z zsh -f -i;"
                         "zpty -w z \"fpath=($0 \\$fpath); autoload compinit; compinit -u -D;"
                         "heapvis() { echo \\\"got<\\$*>\\\"; exit }\";"
                         "zpty -w z $1$'\\t'; zpty -r z out '*got<[a-z-]*>*'; echo ${out##*got}";
    return get_output(
        run_program(ARGS("timeout", "60", "zsh", "-fc", script, get_temp_path(""), line), nullptr));
}

static void test_version_matches_library(void **)
{
    assert_string_equal(get_output(heapvis("--version")),
                        format_text("heapvis %s\n", hv_version()));
}

static void assert_options_are_listed(const char *command, const char *help, const char *manual)
{
    const char *words = list_completions("bash", format_text("heapvis %s --", command));
    for (char **line = split_lines(strstr(help, "\nOptions:")); *line; line++) {
        if (strlen(*line) < 8 || strspn(*line, " ") > 6 || strncmp(*line + 6, "--", 2) != 0)
            continue;
        const char *option = format_text("%.*s", (int)strcspn(*line + 6, " "), *line + 6);
        assert_contains(words, format_text("\n%s\n", option));
        assert_contains(manual, option);
    }
}

static void test_each_command_is_in_help_manual_and_completions(void **)
{
    const char *overview = get_output(heapvis("--help"));
    struct run man = run_program(ARGS("env", "MANWIDTH=200", "man", "--warnings", "-E", "ascii",
                                      "-l", write_description("man")),
                                 nullptr);
    assert_string_equal(man.err, "");
    int count = 0;
    for (char **name = split_lines(list_completions("bash", "heapvis ")) + 1; **name;
         name++, count++) {
        const char *help = get_output(heapvis(*name, "--help"));
        assert_true(g_regex_match_simple(format_text("\n  %s\\s", *name), overview, 0, 0));
        assert_contains(man.out, format_text("\n   heapvis %s ", *name));
        assert_string_equal(get_output(heapvis("help", *name)), help);
        assert_options_are_listed(*name, help, man.out);
        for (char **line = split_lines(help); !g_str_has_prefix(*line, "Example"); line++)
            if (g_utf8_strlen(*line, -1) > 80)
                fail_msg("too wide for a terminal, in %s --help:\n%s", *name, *line);
    }
    assert_true(count >= 23);
}

static void test_commands_are_grouped_by_task(void **)
{
    static const char *const groups[][3] = {
        {"Figures", "FIGURES", "draw"},
        {"Memory", "MEMORY", "report"},
        {"Time profiles", "TIME PROFILES", "flame"},
        {"Reference", "REFERENCE", "ps"},
    };
    const char *overview = get_output(heapvis("--help"));
    const char *manual = get_output(heapvis("describe", "man"));
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        assert_non_null(overview = strstr(overview, format_text("\n%s:\n", groups[i][0])));
        assert_non_null(overview = strstr(overview, format_text("\n  %s ", groups[i][2])));
        assert_non_null(manual = strstr(manual, format_text(".SH COMMANDS: %s\n", groups[i][1])));
        assert_non_null(manual = strstr(manual, format_text(".SS heapvis %s ", groups[i][2])));
    }
}

static void test_bash_and_fish_completions(void **)
{
    for (const char *const *shell = ARGS("bash", "fish"); *shell; shell++) {
        assert_string_equal(list_completions(*shell, "heapvis cen"), "\ncensus\n");
        assert_string_equal(list_completions(*shell, "heapvis census --fail"), "\n--fail-over\n");
        assert_string_equal(list_completions(*shell, "heapvis --pid 1 --theme da"), "\ndark\n");
        assert_not_contains(list_completions(*shell, "heapvis fold --"), "--theme");
    }
}

static void test_zsh_completions(void **)
{
    assert_contains(complete_in_zsh("heapvis cen"), "<census>");
    assert_contains(complete_in_zsh("heapvis census --bl"), "<census --blocks>");
    assert_contains(complete_in_zsh("heapvis --pid 1 --theme da"), "<--pid 1 --theme dark>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_version_matches_library),
        TEST(test_each_command_is_in_help_manual_and_completions),
        TEST(test_commands_are_grouped_by_task),
        TEST(test_bash_and_fish_completions),
        TEST(test_zsh_completions),
    };
    return cmocka_run_group_tests_name("help", tests, nullptr, nullptr);
}
