/* The man page, heapvis(1), from the commands' descriptions. */
#include "cli/help/topics.h"

/* Prints a line of text, escaped so that roff sees no markup and the output can be pasted. */
static void print_line(const char *text)
{
    static const char *const escapes[128] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
                                             ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
                                             ['"'] = "\\(dq"};
    if (*text == '.')
        printf("\\&");
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        if (c >= G_N_ELEMENTS(escapes))
            printf("\\[u%04X]", c);
        else if (escapes[c])
            printf("%s", escapes[c]);
        else
            putchar((int)c);
    }
    putchar('\n');
}

static void print_lines(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        print_line(*line);
}

static void print_verbatim(const char *text)
{
    puts(".PP\n.nf");
    print_lines(text);
    puts(".fi");
}

static void print_paragraphs(const char *text)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        if (cli_is_table(*paragraph)) {
            print_verbatim(*paragraph);
        } else {
            puts(".PP");
            print_lines(*paragraph);
        }
    }
}

static void print_entry(const char *name, const char *description)
{
    printf(".TP\n.B ");
    print_line(name);
    g_autofree char *sentence = g_strconcat(description, ".", nullptr);
    print_line(sentence);
}

static void print_section(const char *title)
{
    g_autofree char *uppercase = g_ascii_strup(title, -1);
    printf(".SH %s\n", uppercase);
}

static void print_topic(const struct cli_topic *topic)
{
    print_section(topic->title);
    if (topic->introduction)
        print_line(topic->introduction);
    for (const struct cli_term *term = topic->terms; term->name; term++)
        print_entry(term->name, term->meaning);
}

/* An option of several commands is described under the first, which `first_commands` records. */
static void print_options(const struct cli_command *command, GHashTable *first_commands)
{
    g_autofree const GOptionEntry **options = cli_list_visible_options(command);
    g_autoptr(GString) shared = g_string_new(nullptr);
    for (int i = 0; options[i]; i++) {
        const char *first_command = g_hash_table_lookup(first_commands, options[i]);
        if (!first_command) {
            g_autofree char *heading = cli_format_option_heading(options[i]);
            print_entry(heading, options[i]->description);
            g_hash_table_insert(first_commands, (void *)options[i], (void *)command->name);
            continue;
        }
        g_string_append_printf(shared, "%s --%s", shared->len ? "," : "It also takes",
                               options[i]->long_name);
        if (first_command != g_hash_table_lookup(first_commands, options[i + 1]))
            g_string_append_printf(shared, " (see %s)", first_command);
    }
    if (shared->len)
        print_paragraphs(g_string_append_c(shared, '.')->str);
}

static void print_command(const struct cli_command *command, GHashTable *first_commands)
{
    printf(".SS heapvis %s ", command->name);
    print_line(command->usage);
    g_autofree char *summary = g_strconcat(command->summary, ".", nullptr);
    print_line(summary);
    if (command->description)
        print_paragraphs(command->description);
    print_options(command, first_commands);
    print_verbatim(command->example);
}

void cli_print_manual(void)
{
    printf(".TH HEAPVIS 1 \"\" \"heapvis %s\" \"User Commands\"\n.nh\n.ad l\n", hv_version());
    puts(".SH NAME\nheapvis \\- " CLI_SUMMARY "\n.SH SYNOPSIS\n.B heapvis");
    print_line(CLI_DRAW_USAGE);
    puts(".br\n.B heapvis");
    print_line(CLI_COMMAND_USAGE);
    puts(".br\n.B heapvis");
    print_line("[COMMAND] --help | --version");
    print_section("Description");
    print_lines("heapvis reads the heap of a program that GHC compiled, from outside: nothing is\n"
                "linked in and nothing is rebuilt. It draws small structures, explains whole\n"
                "heaps in tables, and turns profiles into flame graphs.");
    print_topic(&cli_sources);
    print_topic(&cli_root_forms);

    g_autoptr(GHashTable) first_commands = g_hash_table_new(nullptr, nullptr);
    g_autofree const struct cli_command **commands = cli_list_visible_commands();
    for (int i = 0; commands[i]; i++) {
        if (i == 0 || commands[i]->group != commands[i - 1]->group) {
            g_autofree char *title =
                g_strconcat("Commands: ", cli_get_group_name(commands[i]->group), nullptr);
            print_section(title);
        }
        print_command(commands[i], first_commands);
    }

    print_topic(&cli_environment);
    print_topic(&cli_statuses);
    puts(".SH EXAMPLES\n.nf");
    print_lines(cli_intro_examples);
    puts(".fi\n.SH SEE ALSO\n.BR ghc (1),\n.BR ghci (1),\n.BR ptrace (2)");
    puts(".PP\nThe manual starts at README.md, in the source or in /usr/share/doc/heapvis.");
}
