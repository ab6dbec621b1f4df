/* Selects the command, parses its options, runs it, and converts the result to an exit status. */
#include "cli/cli.h"

#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The linker places the CLI_COMMAND entries between these two symbols. */
extern const struct cli_command *const __start_cli_commands[], *const __stop_cli_commands[];

static int compare_commands(const void *left, const void *right)
{
    const struct cli_command *a = *(const struct cli_command *const *)left;
    const struct cli_command *b = *(const struct cli_command *const *)right;
    return a->group != b->group ? (int)a->group - (int)b->group : strcmp(a->name, b->name);
}

const struct cli_command *const *cli_get_commands(void)
{
    static const struct cli_command **sorted;
    if (!sorted) {
        size_t bytes = (uintptr_t)__stop_cli_commands - (uintptr_t)__start_cli_commands;
        sorted = memcpy(g_malloc0(bytes + sizeof *sorted), __start_cli_commands, bytes);
        qsort(sorted, bytes / sizeof *sorted, sizeof *sorted, compare_commands);
    }
    return sorted;
}

static const struct cli_command *find_command(const char *name, bool by_alias)
{
    for (const struct cli_command *const *command = cli_get_commands(); *command; command++)
        if (g_strcmp0(by_alias ? (*command)->alias : (*command)->name, name) == 0)
            return *command;
    return nullptr;
}

static bool takes_value(const struct cli_command *command, const char *option)
{
    for (int i = 0; i < CLI_MAX_OPTION_SETS && command->options[i]; i++)
        for (const GOptionEntry *entry = command->options[i]; entry->long_name; entry++)
            if (option[0] == '-' && option[1] &&
                (option[1] == '-' ? strcmp(option + 2, entry->long_name) == 0
                                  : option[1] == entry->short_name))
                return entry->arg != G_OPTION_ARG_NONE && !(entry->flags & G_OPTION_FLAG_NO_ARG);
    return false;
}

/* Collects the words before "--", which GLib would drop or keep depending on what follows. "-j4" is
 * split in two, since GLib parses it as two options. Returns the remaining arguments. */
static char **collect_option_words(const struct cli_command *command, char **arguments,
                                   GStrvBuilder *words)
{
    for (bool is_value = false; *arguments; arguments++) {
        const char *word = *arguments;
        if (!is_value && strcmp(word, "--") == 0)
            return arguments + 1;
        /* GLib would find -h in another program's option, such as -fno-ghci-sandbox. */
        if (command->keeps_unknown && word[0] == '-' && word[1] != '-' && strcmp(word, "-h") != 0)
            return arguments;
        bool expects_value = !is_value && takes_value(command, word);
        bool has_attached_value = expects_value && word[1] != '-' && word[2];
        if (has_attached_value)
            g_strv_builder_add_many(words, (char[]){'-', word[1], '\0'}, word + 2, nullptr);
        else
            g_strv_builder_add(words, word);
        is_value = expects_value && !has_attached_value;
    }
    return arguments;
}

static struct hv_error *run_command(const struct cli_command *command, char **arguments,
                                    int *status)
{
    gboolean help = false;
    const GOptionEntry common[] = {{"help", 'h', 0, G_OPTION_ARG_NONE, &help}, {}};
    g_autoptr(GOptionContext) context = g_option_context_new(nullptr);
    g_option_context_set_help_enabled(context, false);
    g_option_context_set_ignore_unknown_options(context, command->keeps_unknown);
    g_option_context_add_main_entries(context, common, nullptr);
    for (int i = 0; i < CLI_MAX_OPTION_SETS && command->options[i]; i++)
        g_option_context_add_main_entries(context, command->options[i], nullptr);

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    char **rest = collect_option_words(command, arguments, builder);
    g_auto(GStrv) words = g_strv_builder_end(builder);

    g_autoptr(GError) parse_error = nullptr;
    if (!g_option_context_parse_strv(context, &words, &parse_error))
        return hv_error_new(HV_USAGE, "%s", parse_error->message);
    if (help) {
        cli_print_help(command);
        return nullptr;
    }
    g_strv_builder_addv(builder, (const char **)words + 1);
    for (; *rest && !command->takes_rest; rest++)
        g_strv_builder_add(builder, *rest);
    g_auto(GStrv) operands = g_strv_builder_end(builder);

    struct cli_call call = {operands, (int)g_strv_length(operands), rest};
    if (command->max_operands >= 0 && call.count > command->max_operands)
        return hv_error_new(HV_USAGE, "unexpected argument '%s'", operands[command->max_operands]);
    for (char **operand = operands; *operand; operand++)
        HV_TRY(cli_check_output_is_not_input(cli_get_output(), *operand));
    HV_TRY(command->run(&call));
    *status = call.status;
    return nullptr;
}

static int report_error(const struct hv_error *error, const struct cli_command *command)
{
    cli_print_note("%s", hv_error_message(error));
    if (hv_error_code(error) == HV_CANCELLED)
        return 128 + SIGINT;
    if (hv_error_code(error) != HV_USAGE)
        return CLI_FAILED;
    fprintf(stderr, "Try 'heapvis %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return CLI_USAGE;
}

static bool is_one_of(const char *word, const char *first, const char *second)
{
    return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

/* A bare word that names no file is a mistyped command, and not a SOURCE to draw. */
static bool is_mistyped_command(const char *word)
{
    return *word != '-' && !strpbrk(word, "./") && !g_file_test(word, G_FILE_TEST_EXISTS);
}

static void ignore_signal(int)
{
}

/* Cores, snapshots and spill files are mapped, so their I/O errors arrive as SIGBUS. */
static void exit_on_mapping_error(int)
{
    static const char message[] = "heapvis: cannot access a mapped file: an input was truncated, "
                                  "or a disk is full or failing\n";
    [[maybe_unused]] ssize_t written_bytes = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(CLI_FAILED);
}

int main(int argc, char **argv)
{
    signal(SIGBUS, exit_on_mapping_error);
    /* Get EFBIG instead of a signal. Not SIG_IGN, which a launched program would inherit. */
    signal(SIGXFSZ, ignore_signal);
    setlocale(LC_CTYPE, "");

    g_autofree char *program = g_path_get_basename(argv[0]);
    const struct cli_command *command = find_command(program, true);
    if (!command) {
        if (argc < 2 || is_one_of(argv[1], "--help", "-h") || strcmp(argv[1], "help") == 0) {
            cli_print_help(argc > 2 ? find_command(argv[2], false) : nullptr);
            return argc < 2 ? CLI_USAGE : CLI_DONE;
        }
        if (is_one_of(argv[1], "--version", "-V")) {
            printf("heapvis %s\n", hv_version());
            return CLI_DONE;
        }
        command = find_command(argv[1], false);
        if (command)
            argv++;
        else if (!is_mistyped_command(argv[1]))
            command = find_command("draw", false);
    }

    int status = CLI_DONE;
    CLI_AUTO(hv_error)
    error = command ? run_command(command, argv, &status)
                    : hv_error_new(HV_USAGE, "'%s' is neither a command nor a file", argv[1]);
    cli_clear_progress();
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = hv_error_errno("cannot write standard output");
    return error ? report_error(error, command) : status;
}
