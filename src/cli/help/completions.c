/* Completions for bash, zsh and fish, from the commands' descriptions. A line that names no
 * command is completed as draw. */
#include "cli/help/topics.h"

#include <string.h>

#define LIST_PIDS "heapvis ps --csv 2>/dev/null | grep -o \"^[0-9][0-9]*\""

enum argument_kind { ARGUMENT_NONE, ARGUMENT_TEXT, ARGUMENT_CHOICE, ARGUMENT_FILE, ARGUMENT_PID };

static enum argument_kind get_argument_kind(const GOptionEntry *option)
{
    const char *name = option->arg_description;
    if (!name)
        return ARGUMENT_NONE;
    if (strchr(name, '|'))
        return ARGUMENT_CHOICE;
    if (g_strv_contains((const char *[]){"FILE", "DIRECTORY", "PATH", "ADDRESS", nullptr}, name))
        return ARGUMENT_FILE;
    return strcmp(name, "PID") == 0 ? ARGUMENT_PID : ARGUMENT_TEXT;
}

static void print_choices(const GOptionEntry *option)
{
    g_autofree char *words = g_strdelimit(g_strdup(option->arg_description), "|", ' ');
    printf("%s", words);
}

/* Prints the first sentence of `text` in single quotes, with a backslash before any of `special`.
 */
static void print_quoted(const char *text, const char *special)
{
    g_autoptr(GString) sentence = g_string_new(nullptr);
    for (; *text && !g_str_has_prefix(text, ". "); text++)
        g_string_append_printf(sentence, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    g_autofree char *quoted = g_shell_quote(sentence->str);
    printf("%s", quoted);
}

static void print_names(const struct cli_command **commands)
{
    for (int i = 0; commands[i]; i++)
        printf(i ? " %s" : "%s", commands[i]->name);
}

static void print_bash_argument(const GOptionEntry *option)
{
    printf("        ");
    if (option->short_name)
        printf("-%c | ", option->short_name);
    printf("--%s) ", option->long_name);
    if (get_argument_kind(option) == ARGUMENT_FILE) {
        printf("return");
    } else if (get_argument_kind(option) == ARGUMENT_PID) {
        printf("words=$(" LIST_PIDS ")");
    } else {
        printf("words='");
        if (get_argument_kind(option) == ARGUMENT_CHOICE)
            print_choices(option);
        printf("'");
    }
    puts(" ;;");
}

static void print_bash_command(const struct cli_command *command)
{
    g_autofree const GOptionEntry **options = cli_list_visible_options(command);
    printf("    %s)\n        case $previous in\n", command->name);
    for (int i = 0; options[i]; i++)
        if (get_argument_kind(options[i]) != ARGUMENT_NONE)
            print_bash_argument(options[i]);
    printf("        *) options='--help");
    for (int i = 0; options[i]; i++)
        printf(" --%s", options[i]->long_name);
    puts("' ;;\n        esac\n        ;;");
}

void cli_print_bash_completions(void)
{
    g_autofree const struct cli_command **commands = cli_list_visible_commands();
    printf("_heapvis() {\n    local commands='");
    print_names(commands);
    puts("'\n"
         "    local current=$2 previous=$3 command=draw options='' words=''\n"
         "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    [[ \" $commands \" != *\" ${COMP_WORDS[1]} \"* ]] || command=${COMP_WORDS[1]}\n"
         "    case $command in");
    for (int i = 0; commands[i]; i++)
        print_bash_command(commands[i]);
    puts("    esac\n"
         "    if [[ -z $options ]]; then\n"
         "        compopt +o default 2>/dev/null\n"
         "    elif [[ $current == -* ]]; then\n"
         "        words=$options\n"
         "        ((COMP_CWORD > 1)) || words+=' --version'\n"
         "    elif ((COMP_CWORD == 1)); then\n"
         "        words=$commands\n"
         "    fi\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -o default -F _heapvis heapvis");
}

static void print_zsh_option(const GOptionEntry *option)
{
    enum argument_kind argument = get_argument_kind(option);
    printf("            '*'");
    if (option->short_name)
        printf("{-%c,--%s%s}", option->short_name, option->long_name, argument ? "=" : "");
    else
        printf("--%s%s", option->long_name, argument ? "=" : "");
    printf("'['");
    print_quoted(option->description, "[]\\");
    printf("']");
    if (argument == ARGUMENT_CHOICE) {
        printf(":%s:(", option->long_name);
        print_choices(option);
        printf(")");
    } else if (argument != ARGUMENT_NONE) {
        printf(":%s:%s", option->long_name,
               argument == ARGUMENT_FILE ? "_files"
                                         : (argument == ARGUMENT_PID ? "_heapvis_pids" : " "));
    }
    puts("' \\");
}

void cli_print_zsh_completions(void)
{
    g_autofree const struct cli_command **commands = cli_list_visible_commands();
    puts("#compdef heapvis\n\n"
         "_heapvis_pids() { compadd \"$@\" - $(" LIST_PIDS ") }\n\n"
         "local -a described=(");
    for (int i = 0; commands[i]; i++) {
        printf("    %s:", commands[i]->name);
        print_quoted(commands[i]->summary, "");
        putchar('\n');
    }
    puts(")\n"
         "local command=draw\n"
         "if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then\n"
         "    _describe command described || _files\n"
         "    return\n"
         "elif [[ -n ${described[(r)${(b)words[2]}:*]} ]]; then\n"
         "    command=$words[2]\n"
         "    shift words\n"
         "    ((CURRENT--))\n"
         "fi\n\n"
         "case $command in");
    for (int i = 0; commands[i]; i++) {
        g_autofree const GOptionEntry **options = cli_list_visible_options(commands[i]);
        printf("    %s)\n        _arguments -S \\\n", commands[i]->name);
        for (int j = 0; options[j]; j++)
            print_zsh_option(options[j]);
        puts("            {-h,--help}'[Print help]' '*:file:_files' ;;");
    }
    puts("esac");
}

static void print_fish_option(const struct cli_command *command, const GOptionEntry *option)
{
    static const char *const arguments[] = {[ARGUMENT_NONE] = "",
                                            [ARGUMENT_TEXT] = " -x",
                                            [ARGUMENT_CHOICE] = " -x -a ",
                                            [ARGUMENT_FILE] = " -r",
                                            [ARGUMENT_PID] = " -x -a '(" LIST_PIDS ")'"};
    printf("complete -c heapvis -n '__heapvis_is %s' -l %s", command->name, option->long_name);
    if (option->short_name)
        printf(" -s %c", option->short_name);
    printf("%s", arguments[get_argument_kind(option)]);
    if (get_argument_kind(option) == ARGUMENT_CHOICE) {
        putchar('\'');
        print_choices(option);
        putchar('\'');
    }
    printf(" -d ");
    print_quoted(option->description, "\\");
    putchar('\n');
}

void cli_print_fish_completions(void)
{
    g_autofree const struct cli_command **commands = cli_list_visible_commands();
    printf("function __heapvis_is\n"
           "    set -l command (commandline -opc)[2]\n"
           "    contains -- \"$command\" ");
    print_names(commands);
    puts("\n    or set command draw\n"
         "    test $command = $argv[1]\n"
         "end\n\n"
         "complete -c heapvis -s h -l help -d 'Print help'\n"
         "complete -c heapvis -n __fish_is_first_arg -l version -d 'Print the version'");
    for (int i = 0; commands[i]; i++) {
        printf("\ncomplete -c heapvis -n __fish_is_first_arg -a %s -d ", commands[i]->name);
        print_quoted(commands[i]->summary, "\\");
        putchar('\n');
        g_autofree const GOptionEntry **options = cli_list_visible_options(commands[i]);
        for (int j = 0; options[j]; j++)
            print_fish_option(commands[i], options[j]);
    }
}
