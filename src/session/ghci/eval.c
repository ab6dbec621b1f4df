/* hv_eval(): evaluates expressions in a GHCi subprocess and records frames. */
#include "session/debugger/trace.h"
#include "session/ghci/codegen.h"
#include "session/ghci/launch.h"

#define EMPTY_SCRIPT "/dev/null"

struct evaluation {
    struct hv_eval_options options;
    struct hv_subprocess *ghci;
    struct hv_connection *connection;
    struct hv_explorer *explorer;
    bool *was_shown;  /* By expression: whether some frame has it. */
    const char *line; /* The last line from GHCi, which is waiting for the reply. */
};

static size_t get_list_length(const char *const *list)
{
    return list ? g_strv_length((char **)list) : 0;
}

/* Returns the name in ":eval NAME", or nullptr for any other statement. */
static const char *parse_eval_statement(const char *statement)
{
    static const char command[] = ":eval ";
    if (!g_str_has_prefix(statement, command))
        return nullptr;
    statement += strlen(command);
    return statement + strspn(statement, " ");
}

static struct hv_error *validate_options(const struct hv_eval_options *options)
{
    if (!get_list_length(options->expressions))
        return hv_error_new(HV_USAGE, "missing expression to draw");
    for (const char *const *expression = options->expressions; *expression; expression++) {
        if (!(*expression)[strspn(*expression, " \t\r\n")])
            return hv_error_new(HV_USAGE, "an expression is empty");
        if (strlen(*expression) > HV_MAX_COMMAND_BYTES)
            return hv_error_new(HV_LIMIT,
                                "an expression is longer than %u bytes; define it in a "
                                "file, and load that",
                                HV_MAX_COMMAND_BYTES);
    }
    if (options->force + get_list_length(options->statements) > HV_MAX_STEPS)
        return hv_error_new(HV_LIMIT, "there can be at most %u statements and thunks to force",
                            HV_MAX_STEPS);
    for (size_t i = 0; i < get_list_length(options->statements); i++)
        if (strlen(options->statements[i]) > HV_MAX_COMMAND_BYTES)
            return hv_error_new(HV_LIMIT,
                                "a statement is longer than %u bytes; move it to a file, and load "
                                "that",
                                HV_MAX_COMMAND_BYTES);
    return nullptr;
}

static struct hv_error *wait_for_line(struct evaluation *evaluation, const char *activity,
                                      const char *operand)
{
    return hv_subprocess_wait_for_line(evaluation->ghci, activity, operand, &evaluation->line);
}

static struct hv_error *run_statement(struct evaluation *evaluation, const char *statement)
{
    g_autofree char *input = hv_codegen_quote_statement(statement);
    hv_ghci_send_statement(evaluation->ghci, input);
    HV_TRY(wait_for_line(evaluation, "running", statement));
    return hv_ghci_check_command(evaluation->ghci, statement);
}

static struct hv_error *reply_and_wait(struct evaluation *evaluation, const char *reply,
                                       const char *activity, const char *operand)
{
    hv_connection_send(evaluation->connection, HV_CHANNEL_COMMAND, "%s", reply);
    return wait_for_line(evaluation, activity, operand);
}

/* A script takes over GHCi's queue of commands until one fails, so a type error ends it and makes
 * later errors fatal again. A failed :cmd has ended it already in GHC 9.10, but not in 9.0. Within
 * a script, the program's name is the script's. */
static struct hv_error *end_script(struct evaluation *evaluation)
{
    uint64_t byte_count;
    HV_TRY(hv_ghci_run_muted(evaluation->ghci, ":show prog", nullptr, &byte_count));
    return byte_count == strlen("\"" EMPTY_SCRIPT "\"\n")
               ? hv_ghci_run_muted(evaluation->ghci, "() ()", nullptr, nullptr)
               : nullptr;
}

/* Sets `*is_pinned` to whether `expression` compiled, and if so sets `*pin`. */
static struct hv_error *request_pin(struct evaluation *evaluation, const char *expression,
                                    bool is_muted, bool *is_pinned, uint64_t *pin)
{
    /* Queued commands run as part of a script, where an error is not fatal. */
    g_autofree char *command = hv_codegen_pin_command(expression);
    g_autofree char *reply =
        g_strdup_printf(":script " EMPTY_SCRIPT "\n%s\n" HV_SYNC_COMMAND, command);
    if (is_muted)
        hv_connection_mute(evaluation->connection);
    HV_TRY(reply_and_wait(evaluation, reply, "compiling", expression));
    *is_pinned = g_str_has_prefix(evaluation->line, "root ") &&
                 hv_codegen_parse_pin(evaluation->line + 5, pin);
    if (*is_pinned)
        HV_TRY(reply_and_wait(evaluation, "", "compiling", expression));
    if (is_muted)
        hv_connection_unmute(evaluation->connection);
    return end_script(evaluation);
}

/* Returns the new NAME of "NAME=EXPR" and advances `*argument` to EXPR; otherwise nullptr. */
static char *parse_root_name(const char **argument)
{
    g_autoptr(GRegex) prefix = g_regex_new("^([\\pL_][\\w']*) *=(?![=<>~])", 0, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    int end;
    if (!g_utf8_validate(*argument, -1, nullptr) || !g_regex_match(prefix, *argument, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, nullptr, &end))
        return nullptr;
    *argument += end + strspn(*argument + end, " ");
    return g_match_info_fetch(match, 1);
}

/* Makes expression `index` a root. If it does not compile, that is an error only if `is_required`;
 * otherwise GHCi's message is discarded. */
static struct hv_error *pin_expression(struct evaluation *evaluation, size_t index,
                                       bool is_required)
{
    const char *expression = evaluation->options.expressions[index];
    g_autofree char *name = parse_root_name(&expression);
    const char *path = nullptr;
    g_autofree char *variable = hv_codegen_split_path(expression, &path);
    bool is_pinned;
    uint64_t pin;
    HV_TRY(request_pin(evaluation, expression, variable || !is_required, &is_pinned, &pin));
    if (is_pinned)
        path = nullptr;
    else if (variable)
        HV_TRY(request_pin(evaluation, variable, !is_required, &is_pinned, &pin));
    if (!is_pinned)
        return is_required ? hv_error_new(HV_SYSTEM, "GHCi failed while compiling %s", expression)
                           : nullptr;
    g_auto(GStrv) lines = g_regex_split_simple("\\s*\\n\\s*", expression, G_REGEX_RAW, 0);
    if (!name)
        name = g_strjoinv(" ", lines);
    hv_explorer_add_pin_path(evaluation->explorer, name, pin, path);
    evaluation->was_shown[index] = true;
    return nullptr;
}

/* Adds a frame with the current values of the expressions. One that is out of scope is omitted,
 * unless `is_last` and it is then in no frame of the output. */
static struct hv_error *capture_frame(struct evaluation *evaluation, const char *step, bool is_last)
{
    hv_explorer_clear(evaluation->explorer);
    for (size_t i = 0; evaluation->options.expressions[i]; i++)
        HV_TRY(pin_expression(evaluation, i,
                              is_last && !(evaluation->options.steps && evaluation->was_shown[i])));
    if (!evaluation->explorer->roots->len)
        return nullptr;
    return hv_explorer_update(
        evaluation->explorer,
        (struct hv_update){step, .reset_expansions = !evaluation->options.steps});
}

/* Reports an exception as a note. */
static struct hv_error *run_thunk(struct evaluation *evaluation, const char *name, bool *threw)
{
    HV_TRY(hv_error_prefix(hv_explorer_force(evaluation->explorer, HV_CHANNEL_COMMAND, name),
                           ":eval %s", name));
    HV_TRY(wait_for_line(evaluation, "forcing", name));
    g_autofree char *exception = hv_explorer_format_exception(name, evaluation->line);
    if (exception)
        hv_monitor_report_note(&evaluation->options.monitor, "%s", exception);
    *threw = exception;
    return nullptr;
}

static struct hv_error *force_thunk(struct evaluation *evaluation, const char *name, bool *threw)
{
    HV_TRY(run_thunk(evaluation, name, threw));
    g_autofree char *step = g_strconcat(":eval ", name, nullptr);
    return hv_explorer_update(
        evaluation->explorer,
        (struct hv_update){step, .reset_expansions = !evaluation->options.steps});
}

/* A thunk that throws remains a thunk, so those that have thrown are skipped. */
static struct hv_error *force_thunks_in_order(struct evaluation *evaluation)
{
    size_t thrown_count = 0;
    for (unsigned i = 0; evaluation->options.deep || i < evaluation->options.force; i++) {
        const GArray *thunks =
            hv_view_get_thunks(hv_explorer_get_frame(evaluation->explorer)->view);
        if (thrown_count >= thunks->len)
            break;
        if (i == HV_MAX_STEPS)
            return hv_error_new(HV_LIMIT,
                                "thunks remain after %u were forced; force the value with a "
                                "statement, or lower --max-nodes",
                                HV_MAX_STEPS);
        g_autofree char *name =
            g_strdup(g_array_index(thunks, struct hv_view_thunk, thrown_count).name);
        bool threw;
        HV_TRY(force_thunk(evaluation, name, &threw));
        thrown_count += threw;
    }
    return nullptr;
}

/* A thunk that has thrown throws again at once, which gives the message. */
static struct hv_error *trace_thunks(struct evaluation *evaluation)
{
    const struct hv_eval_options *options = &evaluation->options;
    HV_AUTO(hv_trace) trace = nullptr;
    HV_TRY(hv_trace_start(evaluation->explorer,
                          options->deep ? HV_TRACE_DEEP : MAX(options->force, 1), &trace));
    while (trace->command) {
        HV_TRY(
            hv_ghci_run_muted(evaluation->ghci, trace->command, options->expressions[0], nullptr));
        HV_TRY(hv_trace_advance(trace));
    }
    if (trace->note)
        hv_monitor_report_note(&options->monitor, "%s", trace->note);
    return trace->thunk_name ? run_thunk(evaluation, trace->thunk_name, &(bool){false}) : nullptr;
}

static struct hv_error *run_statements(struct evaluation *evaluation)
{
    HV_TRY(reply_and_wait(evaluation, "", "loading", "the files"));

    const char *const *statements = evaluation->options.statements;
    size_t count = get_list_length(statements), end = count;
    while (end > 0 && parse_eval_statement(statements[end - 1]))
        end--;
    /* Each iteration captures the frame after `done_count` statements, then runs the next one. */
    for (size_t done_count = 0;; done_count++) {
        const char *step = done_count ? statements[done_count - 1] : "at the start";
        const char *title = evaluation->options.steps ? step : "at the start";
        const char *thunk =
            done_count < count ? parse_eval_statement(statements[done_count]) : nullptr;
        if (!parse_eval_statement(step) &&
            (evaluation->options.steps || thunk || done_count == end))
            HV_TRY(capture_frame(evaluation, title, done_count == end));
        if (done_count == count && !evaluation->explorer->roots->len)
            return nullptr; /* Every expression has gone out of scope. */
        if (done_count == count)
            return evaluation->options.trace ? trace_thunks(evaluation)
                                             : force_thunks_in_order(evaluation);
        HV_TRY(thunk ? force_thunk(evaluation, thunk, &(bool){false})
                     : run_statement(evaluation, statements[done_count]));
    }
}

struct hv_error *hv_eval(const struct hv_eval_options *options, struct hv_history **out)
{
    struct evaluation evaluation = {HV_OPTIONS_READ(hv_eval_options, options)};
    HV_TRY(validate_options(&evaluation.options));

    struct hv_launch_options launch = {
        .files = evaluation.options.files,
        .ghc_options = evaluation.options.ghc_options,
        .use_project = evaluation.options.project,
        .optimize = evaluation.options.optimize,
        .keep_update_frames = evaluation.options.trace,
        .timeout_seconds = evaluation.options.seconds,
    };
    HV_AUTO(hv_subprocess) child = nullptr;
    HV_TRY(hv_ghci_launch(&launch, &child));
    bool keeps_frames = evaluation.options.steps || evaluation.options.trace;
    g_autofree bool *was_shown = g_new0(bool, get_list_length(evaluation.options.expressions));
    HV_AUTO(hv_explorer) explorer =
        hv_explorer_new(child->connection, evaluation.options.view, evaluation.options.style,
                        keeps_frames ? SIZE_MAX : 1);
    explorer->keep_names = keeps_frames;
    evaluation.was_shown = was_shown;
    evaluation.ghci = child;
    evaluation.connection = child->connection;
    evaluation.explorer = explorer;
    HV_TRY(run_statements(&evaluation));
    *out = g_steal_pointer(&explorer->history);
    return nullptr;
}
