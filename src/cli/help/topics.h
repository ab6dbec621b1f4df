/* What --help, the man page and the completions share, beside the commands' own descriptions. */
#ifndef HV_CLI_HELP_TOPICS_H
#define HV_CLI_HELP_TOPICS_H

#include "cli/cli.h"

#define CLI_SUMMARY "show what a Haskell program holds in memory"
#define CLI_DRAW_USAGE "[SOURCE] --root ROOT... [-o FILE]"
#define CLI_COMMAND_USAGE "COMMAND [SOURCE] [OPTIONS]"

/** Introductory command lines, one per line. */
extern const char cli_intro_examples[];

const char *cli_get_group_name(enum cli_group group);

struct cli_term {
    const char *name, *meaning;
};

/** A help section that applies to many commands. */
struct cli_topic {
    const char *title;
    const char *introduction;     /**< A paragraph, or nullptr. */
    const struct cli_term *terms; /**< Ends with a nullptr name. */
};

extern const struct cli_topic cli_sources, cli_root_forms, cli_environment, cli_statuses;

/** The commands that are not hidden, null-terminated. The caller frees the array. */
const struct cli_command **cli_list_visible_commands(void);

/** A command's options that are not hidden, null-terminated. The caller frees the array. */
const GOptionEntry **cli_list_visible_options(const struct cli_command *command);

/** "-o, --output FILE", which the caller frees. */
char *cli_format_option_heading(const GOptionEntry *option);

/** Whether a paragraph of a description has an indented line, and so must not be rewrapped. */
bool cli_is_table(const char *paragraph);

/* man_page.c */
void cli_print_manual(void);

/* completions.c */
void cli_print_bash_completions(void);
void cli_print_zsh_completions(void);
void cli_print_fish_completions(void);

#endif
