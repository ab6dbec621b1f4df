/* --help, from the commands' descriptions. */
#include "cli/help/topics.h"

#include <string.h>

constexpr int WIDTH = 80;
constexpr int COMMAND_COLUMN = 14;
constexpr int TERM_COLUMN = 20;
constexpr int OPTION_COLUMN = 26;

/* Prints `text` word-wrapped. The cursor is at `column`, which is also the indent of later
 * lines. */
static void print_wrapped(const char *text, int column)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
    int cursor_column = column + printf("%s", words[0]);
    for (char **word = words + 1; *word; word++) {
        if (cursor_column + 1 + strlen(*word) > WIDTH)
            cursor_column = printf("\n%*s%s", column, "", *word) - 1;
        else
            cursor_column += printf(" %s", *word);
    }
    putchar('\n');
}

static void print_paragraphs(const char *text)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        putchar('\n');
        if (cli_is_table(*paragraph))
            puts(*paragraph);
        else
            print_wrapped(*paragraph, 0);
    }
}

static void print_entry(int indent, const char *name, int column, const char *description)
{
    constexpr int CONTINUATION_INDENT = 11;
    /* A long list of choices is broken before a bar. */
    for (const char *bar;
         indent + strlen(name) > WIDTH && (bar = memrchr(name + 1, '|', WIDTH - indent));
         name = bar) {
        printf("%*s%.*s\n", indent, "", (int)(bar - name), name);
        indent = CONTINUATION_INDENT;
    }
    int cursor_column = printf("%*s%s", indent, "", name);
    if (cursor_column + 2 > column)
        cursor_column = printf("\n") - 1;
    printf("%*s", column - cursor_column, "");
    print_wrapped(description, column);
}

static void print_heading(const char *title)
{
    printf(cli_use_colour() ? "\n\033[1m%s:\033[0m\n" : "\n%s:\n", title);
}

static void print_topic(const struct cli_topic *topic)
{
    print_heading(topic->title);
    for (const struct cli_term *term = topic->terms; term->name; term++)
        print_entry(2, term->name, TERM_COLUMN, term->meaning);
    printf("  ");
    print_wrapped(topic->introduction, 2);
}

static void print_examples(const char *examples)
{
    g_auto(GStrv) lines = g_strsplit(examples, "\n", -1);
    print_heading(lines[1] ? "Examples" : "Example");
    for (char **line = lines; *line; line++)
        printf("  %s\n", *line);
}

static void print_overview(void)
{
    puts("heapvis: " CLI_SUMMARY "\n\n"
         "Usage: heapvis " CLI_DRAW_USAGE "\n"
         "       heapvis " CLI_COMMAND_USAGE);
    g_autofree const struct cli_command **commands = cli_list_visible_commands();
    for (int i = 0; commands[i]; i++) {
        if (i == 0 || commands[i]->group != commands[i - 1]->group)
            print_heading(cli_get_group_name(commands[i]->group));
        print_entry(2, commands[i]->name, COMMAND_COLUMN, commands[i]->summary);
    }
    print_topic(&cli_sources);
    print_topic(&cli_root_forms);
    print_examples(cli_intro_examples);
    puts("\n'heapvis COMMAND --help' lists a command's options; 'heapvis draw --help' has\n"
         "those of the first form. 'heapvis --version' prints the version.");
}

static void print_command(const struct cli_command *command)
{
    printf("Usage: heapvis %s %s\n\n", command->name, command->usage);
    g_autofree char *summary = g_strconcat(command->summary, ".", nullptr);
    print_wrapped(summary, 0);
    if (command->description)
        print_paragraphs(command->description);
    if (strstr(command->usage, "SOURCE"))
        puts("\nSOURCE is --pid, --socket or a file: a snapshot or a core dump.");

    print_heading("Options");
    g_autofree const GOptionEntry **options = cli_list_visible_options(command);
    for (int i = 0; options[i]; i++) {
        g_autofree char *heading = cli_format_option_heading(options[i]);
        print_entry(options[i]->short_name ? 2 : 6, heading, OPTION_COLUMN,
                    options[i]->description);
    }
    print_entry(2, "-h, --help", OPTION_COLUMN, "Print this help");
    print_examples(command->example);
}

void cli_print_help(const struct cli_command *command)
{
    if (command)
        print_command(command);
    else
        print_overview();
}
