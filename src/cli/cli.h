/* The CLI framework. A subcommand is one file in commands/ that declares itself with CLI_COMMAND;
 * parsing, --help, the man page and completions are all generated from that declaration. The CLI
 * uses only the public headers of libheapvis. */
#ifndef HV_CLI_CLI_H
#define HV_CLI_CLI_H

#include <glib.h>
#include <heapvis/heap.h>

enum cli_status { CLI_DONE, CLI_OVER_LIMIT, CLI_USAGE, CLI_FAILED };

/** The task that a command is listed under. */
enum cli_group { CLI_FIGURES, CLI_MEMORY, CLI_TIME_PROFILES, CLI_REFERENCE, CLI_HIDDEN };

/** The command line after option parsing. */
struct cli_call {
    char **operands; /**< null-terminated, like `rest`. */
    int count;
    char **rest; /**< The arguments after "--" if the command `takes_rest`; otherwise empty. */
    int status;  /**< The exit status if there is no error. */
};

constexpr int CLI_MAX_OPTION_SETS = 8;

struct cli_command {
    const char *name;
    const char *alias; /**< An argv[0] that selects this command, or nullptr. */
    enum cli_group group;
    const char *usage;       /**< What follows the name: "[SOURCE] [OPTIONS]". */
    const char *summary;     /**< One line, with no full stop. */
    const char *description; /**< Paragraphs, wrapped by hand at 80 columns, or nullptr. */
    const char *example;     /**< Complete command lines, one per line. */
    /** String options are G_OPTION_ARG_FILENAME, which avoids locale conversion. An argument
     *  description such as "light|dark|print" or "FILE" generates completions. */
    const GOptionEntry *options[CLI_MAX_OPTION_SETS];
    int max_operands;   /**< -1 for any number. */
    bool takes_rest;    /**< "--" starts a command to launch. */
    bool keeps_unknown; /**< Unknown options are treated as operands. */
    struct hv_error *(*run)(struct cli_call *call);
};

/** Defines and registers a command: `CLI_COMMAND(census) = {.name = ...};`. */
#define CLI_COMMAND(id)                                                                          \
    static const struct cli_command id##_command;                                                \
    __attribute__((used,                                                                         \
                   section("cli_commands"))) static const struct cli_command *const id##_entry = \
        &id##_command;                                                                           \
    static const struct cli_command id##_command

/** Every command, sorted by group and name, and null-terminated. */
const struct cli_command *const *cli_get_commands(void);
/** Prints one command's help, or the overview for nullptr. */
void cli_print_help(const struct cli_command *command);

/** Scope guards for the library's handles: `CLI_AUTO(hv_heap) heap = nullptr;`. */
#define CLI_AUTO(type) __attribute__((cleanup(type##_release))) struct type *
#define CLI_DEFINE_AUTO(type, release)                        \
    static inline void type##_release(struct type **variable) \
    {                                                         \
        release(*variable);                                   \
    }
CLI_DEFINE_AUTO(hv_error, hv_error_free)
CLI_DEFINE_AUTO(hv_heap, hv_heap_close)
CLI_DEFINE_AUTO(hv_table, hv_table_free)

/* terminal.c */

/** Shows progress on a terminal after one second, and prints diagnostics on standard error. */
extern const struct hv_monitor cli_monitor;
/** Prints "heapvis: ..." on standard error. */
HV_PRINTF(1) void cli_print_note(const char *format, ...);
/** Erases the progress line. Call it before printing a result. */
void cli_clear_progress(void);
/** Whether standard output supports colour. */
bool cli_use_colour(void);
/** Makes SIGINT and SIGTERM only set cli_is_interrupted(), which also cancels `cli_monitor`. */
void cli_catch_interrupts(void);
/** While interrupts are caught, ignores a single Ctrl-C from the terminal, which a launched command
 *  gets too. Two in quick succession still interrupt. */
void cli_leave_ctrl_c_to_command(void);
/** Clears cli_is_interrupted(), and makes the signals end the process again. */
void cli_release_interrupts(void);
bool cli_is_interrupted(void);

/* values.c */

/** Parses "4096", "500k", "1.5G" or "2GiB". `option` is the name used in the error message. */
[[nodiscard]] struct hv_error *cli_parse_size(const char *option, const char *text, uint64_t *out);
/** Finds the index of `text` in `choices`, as in "light|dark|print"; 0 if `text` is nullptr. */
[[nodiscard]] struct hv_error *cli_parse_choice(const char *option, const char *text,
                                                const char *choices, int *out);

/* source.c */

#define CLI_DEFAULT_HEAP "heap.hvs"

/** --pid, --socket, --exe, --fork, --threads. */
extern const GOptionEntry cli_source_options[];
/** Selects the heap source: from the options, from `file` (which may be nullptr), or else the
 *  default, whose name it prints on standard error. It makes this process the OOM victim. */
[[nodiscard]] struct hv_error *cli_get_heap_options(const char *file, struct hv_heap_options *out);
/** The options for opening process `pid`, regardless of SOURCE. */
struct hv_heap_options cli_get_process_options(int pid);
/** Whether --pid or --socket was given. */
bool cli_has_source_option(void);
/** Checks the syntax of the roots, and opens the heap that cli_get_heap_options() selects. */
[[nodiscard]] struct hv_error *cli_source_open(const char *file, struct hv_heap **out);

/** --root. cli_get_roots() returns its values, or nullptr if there are none. */
extern const GOptionEntry cli_root_options[];
const char *const *cli_get_roots(void);
/** Checks the syntax of the roots. */
[[nodiscard]] struct hv_error *cli_roots_check(void);

/* output.c */

/** -o. cli_get_output() returns its value, or nullptr if there is none. */
extern const GOptionEntry cli_output_options[];
const char *cli_get_output(void);
/** Checks that `path` exists, or that its directory is writable. */
[[nodiscard]] struct hv_error *cli_check_path_is_writable(const char *path);
/** The same for -o, if it is given. */
[[nodiscard]] struct hv_error *cli_output_check(void);
/** Fails if writing `output` would replace `input`. Either may be nullptr. */
[[nodiscard]] struct hv_error *cli_check_output_is_not_input(const char *output, const char *input);
/** Returns a new "STEM-001.hvs", with the first unused number after `*number`. */
char *cli_make_numbered_path(const char *stem, unsigned *number);

/** Saves the closures reachable from cli_get_roots(), or the full heap, and reports that on
 *  standard error. */
[[nodiscard]] struct hv_error *cli_snapshot_save(struct hv_heap *heap, const char *path);

/** --json, --csv, --top. */
extern const GOptionEntry cli_table_options[];
enum hv_table_format cli_get_table_format(void);
/** Whether the format comes from an option rather than from the extension of -o. */
bool cli_has_table_format_option(void);
/** The row limit: --top, or else `text_rows` for text and `data_rows` for JSON and CSV. SIZE_MAX
 *  means no limit. */
size_t cli_get_max_rows(size_t text_rows, size_t data_rows);
/** Prints the first cli_get_max_rows(text_rows, SIZE_MAX) rows to `path`, or nullptr for stdout. */
[[nodiscard]] struct hv_error *cli_table_print(struct hv_table *table, size_t text_rows,
                                               const char *path);

#endif
