#include "session/document/runner.h"

#include "session/ghci/commands.h"

struct hv_runner {
    const struct hv_document_options *options;
    struct hv_subprocess *ghci;
    struct hv_prompt prompt;
    hv_export_handler *handle_export;
    void *data;
    bool has_earlier_roots; /* No :view has run in the current block. */
    bool has_unexported_frame;
    bool has_handled_line; /* The current statement has run a heapvis command. */
};

/* Returns the argument if `line` is the heapvis command `name`; otherwise nullptr. */
static const char *match_command(const char *line, const char *name)
{
    if (!g_str_has_prefix(line, name))
        return nullptr;
    line += strlen(name);
    return !*line || g_ascii_isspace(*line) ? line + strspn(line, " \t") : nullptr;
}

static struct hv_error *export_frame(struct hv_runner *runner, const char *argument,
                                     const char *location)
{
    HV_AUTO(hv_export) export = nullptr;
    HV_TRY(hv_export_open(runner->prompt.last_explorer, argument, &export));
    const struct hv_view *view = hv_export_get_frame(export)->view;
    if (!view)
        return hv_error_new(HV_USAGE, "there is nothing to export; view an expression first");
    for (const char *const *note = hv_view_notes(view); *note; note++)
        hv_monitor_report_note(&runner->options->monitor, "%s: %s", location, *note);
    runner->has_unexported_frame = false;
    return runner->handle_export(runner->data, export, location);
}

/* Handles a line from GHCi, and replies to it. */
static struct hv_error *handle_line(struct hv_runner *runner, const char *line,
                                    const char *location)
{
    static const char *const interactive_commands[] = {"vis", "switch", "asu", "tsu"};
    struct hv_prompt *prompt = &runner->prompt;
    for (size_t i = 0; i < G_N_ELEMENTS(interactive_commands); i++)
        if (match_command(line, interactive_commands[i]))
            return hv_error_new(HV_USAGE, ":%s is interactive, so a block cannot use it",
                                interactive_commands[i]);
    const char *export_argument = match_command(line, "export");
    if (export_argument) {
        HV_TRY(export_frame(runner, export_argument, location));
        hv_connection_send(prompt->connection, HV_CHANNEL_COMMAND, "%s", "");
        return nullptr;
    }
    if ((match_command(line, "view") || match_command(line, "traceHeap")) &&
        runner->has_earlier_roots) {
        runner->has_earlier_roots = false;
        hv_explorer_reset(prompt->explorer);
        hv_explorer_clear_history(prompt->explorer, HV_MAX_HISTORY_FRAMES);
    }
    uint64_t version = prompt->explorer->version + prompt->print_explorer->version;
    HV_TRY(hv_prompt_dispatch_line(prompt, line));
    g_autofree char *note = g_steal_pointer(&prompt->note);
    if (note)
        hv_monitor_report_note(&runner->options->monitor, "%s: %s", location, note);
    /* A setting such as :setDepth updates the frame, but does not request a figure. */
    if (version != prompt->explorer->version + prompt->print_explorer->version &&
        !g_str_has_prefix(line, "set"))
        runner->has_unexported_frame = hv_explorer_has_content(prompt->last_explorer);
    if (prompt->reply)
        hv_connection_send(prompt->connection, HV_CHANNEL_COMMAND, "%s", prompt->reply);
    return nullptr;
}

static struct hv_error *handle_lines_until_sync(struct hv_runner *runner, const char *activity,
                                                const char *operand, const char *location)
{
    for (;;) {
        const char *line;
        HV_TRY(hv_subprocess_wait_for_line(runner->ghci, activity, operand, &line));
        if (!*line)
            break;
        runner->has_handled_line = true;
        HV_TRY(handle_line(runner, line, location));
    }
    if (runner->prompt.pin_owner)
        return hv_error_new(HV_SYSTEM, "GHCi failed while %s %s", activity, operand);
    return nullptr;
}

bool hv_text_mentions_trace(const char *text)
{
    return strstr(text, ":traceHeap");
}

struct hv_error *hv_runner_open(const struct hv_document_options *options,
                                struct hv_launch_options launch, hv_export_handler *handle_export,
                                void *data, struct hv_runner **out)
{
    HV_AUTO(hv_runner) runner = g_new(struct hv_runner, 1);
    *runner = (struct hv_runner){options, .handle_export = handle_export, .data = data};
    launch.ghc_options = options->ghc_options;
    launch.use_project = options->project;
    launch.timeout_seconds = options->seconds;
    HV_TRY(hv_ghci_launch(&launch, &runner->ghci));

    struct hv_prompt *prompt = &runner->prompt;
    prompt->connection = runner->ghci->connection;
    prompt->explorer = hv_explorer_new(prompt->connection, nullptr, nullptr, HV_MAX_HISTORY_FRAMES);
    prompt->print_explorer = hv_explorer_new(prompt->connection, nullptr, nullptr, 1);
    prompt->explorer->keep_names = prompt->print_explorer->keep_names = true;
    prompt->last_explorer = prompt->explorer;
    HV_TRY(handle_line(runner, "hello", ""));
    HV_TRY(handle_lines_until_sync(runner, "loading", "the files", ""));
    *out = g_steal_pointer(&runner);
    return nullptr;
}

void hv_runner_close(struct hv_runner *runner)
{
    hv_explorer_free(runner->prompt.explorer);
    hv_explorer_free(runner->prompt.print_explorer);
    hv_prompt_deinit(&runner->prompt);
    hv_subprocess_close(runner->ghci);
    g_free(runner);
}

static struct hv_error *run_statement(struct hv_runner *runner, const char *statement,
                                      const char *location)
{
    runner->has_handled_line = false;
    hv_ghci_send_statement(runner->ghci, statement);
    HV_TRY(handle_lines_until_sync(runner, "running", statement, location));
    return runner->has_handled_line ? nullptr : hv_ghci_check_command(runner->ghci, statement);
}

/* Whether `line` is a type signature, or starts or ends in the middle of a definition. */
static bool is_partial_definition(const char *line)
{
    return g_regex_match_simple(
        "^([|=,}]|(where|deriving|in)\\b|[\\w']+ *::)|(=|\\b(where|of|do)) *$", line, 0, 0);
}

struct hv_error *hv_runner_execute(struct hv_runner *runner, const char *name,
                                   const struct hv_statement *statement)
{
    if (statement->starts_block) {
        runner->has_earlier_roots = true;
        runner->has_unexported_frame = false;
    }
    g_autofree char *location = g_strdup_printf("%s:%u", name, statement->line_number);
    struct hv_error *error = run_statement(runner, statement->text, location);
    if (error && is_partial_definition(statement->text))
        hv_monitor_report_note(&runner->options->monitor,
                               "%s: a definition of several lines goes between :{ and :}",
                               location);
    return hv_error_prefix(error, "%s", location);
}

bool hv_runner_has_unexported_frame(const struct hv_runner *runner)
{
    return runner->has_unexported_frame;
}

struct hv_figure hv_export_get_figure(struct hv_export *export)
{
    struct hv_explorer *explorer = export->reread ?: export->explorer;
    bool has_all_frames = export->drawing->style.animate ||
                          (export->format == HV_FORMAT_HTML && !export->drawing->settings->len);
    return (struct hv_figure){
        .format = export->format,
        .drawing = export->drawing,
        .history = explorer->history,
        .frame_index = has_all_frames ? SIZE_MAX : explorer->frame_index,
        .write = hv_export_write,
        .data = export,
    };
}
