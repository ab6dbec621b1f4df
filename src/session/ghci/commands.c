#include "session/ghci/commands.h"

#include "session/debugger/debugger.h"
#include "session/ghci/codegen.h"
#include "session/ghci/export.h"
#include "session/ghci/interrupts.h"
#include "session/web/server.h"

typedef struct hv_error *command_fn(struct hv_prompt *prompt, const char *argument);

struct command {
    const char *name;
    command_fn *run;
    const char *argument; /* For the help; "" if it takes none. */
    const char *summary;  /* nullptr for an internal command, used by the script or by replies. */
};

static const struct command *get_commands(void);

HV_PRINTF(2) static void set_reply(struct hv_prompt *prompt, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(prompt->reply);
    prompt->reply = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static void print_message(struct hv_prompt *prompt, const char *message)
{
    if (!prompt->out) {
        g_free(prompt->note);
        prompt->note = g_strdup(message);
        return;
    }
    fflush(prompt->out);
    fprintf(prompt->errors, "heapvis: %s\n", message);
}

static void set_expression(struct hv_prompt *prompt, const char *expression)
{
    g_free(prompt->expression);
    prompt->expression = g_strdup(expression);
}

static void print_frame(struct hv_prompt *prompt, struct hv_explorer *explorer)
{
    if (explorer != prompt->print_explorer)
        hv_explorer_reset(prompt->print_explorer);
    prompt->last_explorer = explorer;
    const struct hv_history_frame *frame = hv_explorer_get_frame(explorer);
    if (!prompt->out || !frame || !frame->view)
        return;
    hv_view_write_text(frame->view, prompt->out);
    for (const char *const *line = hv_view_notes(frame->view); *line; line++) {
        g_autoptr(GString) reworded = g_string_new(*line);
        g_string_replace(reworded, "--max-nodes", ":setNodes", 0);
        g_string_replace(reworded, "--depth", ":setDepth", 0);
        print_message(prompt, reworded->str);
    }
}

static struct hv_error *update_and_print(struct hv_prompt *prompt, struct hv_explorer *explorer,
                                         struct hv_update update)
{
    HV_TRY(hv_explorer_update(explorer, update));
    hv_explorer_select_frame(explorer, hv_history_count(explorer->history) - 1);
    print_frame(prompt, explorer);
    return nullptr;
}

static struct hv_error *update_if_changed(struct hv_prompt *prompt, const char *step)
{
    return update_and_print(prompt, prompt->explorer, (struct hv_update){step, .if_changed = true});
}

/* Viewing. */

static void reply_with_pin_command(struct hv_prompt *prompt, const char *expression)
{
    g_autofree char *command = hv_codegen_pin_command(expression);
    set_reply(prompt, "%s", command);
}

/* "a/b" is first compiled as a division, with GHCi muted. If that fails, it is a path. */
static struct hv_error *request_pin(struct hv_prompt *prompt, struct hv_explorer *pin_owner,
                                    const char *expression)
{
    if (!*expression)
        return hv_error_new(HV_USAGE, "missing expression, as in ':view xs'");
    set_expression(prompt, expression);
    prompt->pin_owner = pin_owner;
    prompt->is_path = false;
    prompt->trace_force_count = 0;
    g_autofree char *variable = hv_codegen_split_path(expression, &(const char *){});
    if (variable && !prompt->out) /* In a document, a compile error can end GHCi. */
        set_reply(prompt, ":heapvis path");
    else if (variable)
        set_reply(prompt, ":heapvis division\n:heapvis unmute\n:heapvis path");
    else
        reply_with_pin_command(prompt, expression);
    return nullptr;
}

static struct hv_error *pin_division(struct hv_prompt *prompt, const char *)
{
    if (prompt->pin_owner) {
        hv_connection_mute(prompt->connection);
        reply_with_pin_command(prompt, prompt->expression);
    }
    return nullptr;
}

static struct hv_error *pin_path_variable(struct hv_prompt *prompt, const char *)
{
    hv_connection_unmute(prompt->connection);
    g_autofree char *variable =
        prompt->pin_owner ? hv_codegen_split_path(prompt->expression, &(const char *){}) : nullptr;
    prompt->is_path = variable;
    if (variable)
        reply_with_pin_command(prompt, variable);
    return nullptr;
}

static struct hv_error *view_expression(struct hv_prompt *prompt, const char *expression)
{
    return request_pin(prompt, prompt->explorer, expression);
}

static struct hv_error *print_heap(struct hv_prompt *prompt, const char *expression)
{
    return request_pin(prompt, prompt->print_explorer, expression);
}

static struct hv_error *start_trace(struct hv_prompt *prompt, uint64_t pin, const char *path);

static struct hv_error *handle_pin(struct hv_prompt *prompt, const char *argument)
{
    struct hv_explorer *pin_owner = g_steal_pointer(&prompt->pin_owner);
    uint64_t pin;
    if (!pin_owner || !hv_codegen_parse_pin(argument, &pin))
        return hv_error_new(HV_USAGE, "use :view to add a root");
    bool is_print_heap = pin_owner == prompt->print_explorer;
    if (is_print_heap)
        hv_explorer_reset(pin_owner);
    const char *path = prompt->is_path ? strchr(prompt->expression, '/') + 1 : nullptr;
    if (prompt->trace_force_count)
        return start_trace(prompt, pin, path);
    if (pin_owner->debugger && !hv_debugger_is_stopped(pin_owner->debugger))
        hv_debugger_ignore_current_stop(pin_owner->debugger);
    hv_explorer_add_pin_path(pin_owner, prompt->expression, pin, path);
    g_autofree char *step = g_strconcat(":view ", prompt->expression, nullptr);
    /* In a document, a new root is not marked as a change. */
    bool ignores_previous_frame = is_print_heap || !prompt->out;
    struct hv_error *error = update_and_print(
        prompt, pin_owner,
        (struct hv_update){step, .if_changed = true, .reset_expansions = ignores_previous_frame});
    if (error && path) /* It would make every later update fail too. */
        hv_explorer_remove_pin(pin_owner, prompt->expression);
    return error;
}

static struct hv_error *force_thunk(struct hv_prompt *prompt, const char *name)
{
    HV_TRY(hv_explorer_force(prompt->last_explorer, HV_CHANNEL_COMMAND, name));
    set_expression(prompt, name);
    prompt->pin_owner = nullptr;
    g_clear_pointer(&prompt->reply, g_free);
    return nullptr;
}

static struct hv_error *handle_outcome(struct hv_prompt *prompt, const char *outcome)
{
    const char *name = prompt->expression ? prompt->expression : "";
    g_autofree char *exception = hv_explorer_format_exception(name, outcome);
    if (exception)
        print_message(prompt, exception);
    g_autofree char *step = g_strconcat(":eval ", name, nullptr);
    return update_and_print(prompt, prompt->last_explorer,
                            (struct hv_update){step, .if_changed = true});
}

static struct hv_error *update_view(struct hv_prompt *prompt, const char *)
{
    if (!hv_explorer_has_content(prompt->explorer))
        return hv_error_new(HV_USAGE, "nothing is being viewed; use ':view EXPR' first");
    return update_if_changed(prompt, ":update");
}

static struct hv_error *clear_roots(struct hv_prompt *prompt, const char *)
{
    hv_explorer_reset(prompt->explorer);
    return update_if_changed(prompt, ":clear");
}

static struct hv_error *reset_expansions(struct hv_prompt *prompt, const char *)
{
    return update_and_print(prompt, prompt->explorer,
                            (struct hv_update){":restore", .reset_expansions = true});
}

static struct hv_error *select_frame(struct hv_prompt *prompt, size_t index, const char *direction)
{
    if (!hv_explorer_select_frame(prompt->explorer, index))
        return hv_error_new(HV_USAGE, "there is no %s frame", direction);
    print_frame(prompt, prompt->explorer);
    return nullptr;
}

static struct hv_error *select_previous_frame(struct hv_prompt *prompt, const char *)
{
    return select_frame(prompt, prompt->explorer->frame_index - 1, "earlier");
}

static struct hv_error *select_next_frame(struct hv_prompt *prompt, const char *)
{
    return select_frame(prompt, prompt->explorer->frame_index + 1, "later");
}

static struct hv_error *select_numbered_frame(struct hv_prompt *prompt, const char *argument)
{
    size_t count = hv_history_count(prompt->explorer->history);
    guint64 index;
    if (!count)
        return hv_error_new(HV_USAGE, "there is no frame; use ':view EXPR' first");
    if (!g_ascii_string_to_unsigned(argument, 10, 0, count - 1, &index, nullptr))
        return hv_error_new(HV_USAGE, ":frame takes a number from 0 to %zu, not '%s'", count - 1,
                            argument);
    return select_frame(prompt, index, "such");
}

static struct hv_error *set_limit(struct hv_prompt *prompt, const char *argument, size_t *limit,
                                  const char *step)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(argument, 10, 0, SIZE_MAX, &number, nullptr))
        return hv_error_new(HV_USAGE, "%s takes a number, or 0 for the default, not '%s'", step,
                            argument);
    *limit = number;
    prompt->print_explorer->view = prompt->explorer->view;
    return update_if_changed(prompt, step);
}

static struct hv_error *set_depth(struct hv_prompt *prompt, const char *argument)
{
    return set_limit(prompt, argument, &prompt->explorer->view.depth, ":setDepth");
}

static struct hv_error *set_max_nodes(struct hv_prompt *prompt, const char *argument)
{
    return set_limit(prompt, argument, &prompt->explorer->view.max_nodes, ":setNodes");
}

static struct hv_error *set_logical(struct hv_prompt *prompt, const char *argument)
{
    bool is_on = !*argument || strcmp(argument, "on") == 0;
    if (!is_on && strcmp(argument, "off") != 0)
        return hv_error_new(HV_USAGE, ":setLogical takes on or off, not '%s'", argument);
    prompt->explorer->view.logical = prompt->print_explorer->view.logical = is_on;
    return update_if_changed(prompt, ":setLogical");
}

static struct hv_error *set_source_directory(struct hv_prompt *prompt, const char *argument)
{
    g_autofree char *ghci_directory = g_strdup_printf("/proc/%d/cwd", prompt->connection->pid);
    g_autofree char *base = g_file_read_link(ghci_directory, nullptr);
    g_autofree char *path = *argument ? g_canonicalize_filename(argument, base) : nullptr;
    if (path && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return hv_error_new(HV_USAGE, ":setSourceDir takes a directory, not '%s'", argument);
    prompt->explorer->view.source_directory = prompt->print_explorer->view.source_directory =
        path ? hv_string_intern(path) : nullptr;
    return update_if_changed(prompt, ":setSourceDir");
}

/* Files and the page. */

static struct hv_error *export_file(struct hv_prompt *prompt, const char *argument)
{
    if (!*argument || g_str_has_prefix(argument, "--"))
        return hv_error_new(HV_USAGE, "missing file name, as in ':export heap.svg'");
    HV_AUTO(hv_export) export = nullptr;
    HV_TRY(hv_export_open(prompt->last_explorer, argument, &export));
    g_autofree char *working_directory = g_strdup_printf("/proc/%d/cwd", prompt->connection->pid);
    if (chdir(working_directory) != 0) /* :cd may have changed it. */
        return hv_error_errno("cannot change to GHCi's working directory %s", working_directory);
    return hv_file_write(export->path, false, hv_export_write, export);
}

static struct hv_error *open_page(struct hv_prompt *prompt, const char *argument)
{
    guint64 port = 0;
    if (*argument && !g_ascii_string_to_unsigned(argument, 10, 1, G_MAXUINT16, &port, nullptr))
        return hv_error_new(HV_USAGE, ":vis takes an optional port from 1 to 65535, not '%s'",
                            argument);
    if (!prompt->server) {
        HV_TRY(hv_server_new(prompt->explorer, nullptr, port, &prompt->server));
        set_reply(prompt, "&");
    }
    fprintf(prompt->out, "%s\n", hv_server_url(prompt->server));
    if (!hv_server_has_clients(prompt->server))
        hv_server_browse(prompt->server);
    return nullptr;
}

static struct hv_error *switch_view(struct hv_prompt *prompt, const char *)
{
    prompt->explorer->as_text = !prompt->explorer->as_text;
    prompt->explorer->version++;
    if (!prompt->server)
        print_message(prompt,
                      "the prompt always shows text; :vis opens the page, which :switch changes");
    return nullptr;
}

/* The debugger. To detect the end of the computation, each step is followed by ":show context" with
 * GHCi muted, which prints nothing once the computation has finished.
 *
 * Ctrl-C discards one command or its reply, but not the commands that GHCi has queued. So GHCi is
 * muted only once two commands that each unmute it are queued, and :tsu handles SIGINT itself. */

static struct hv_error *step_and_update(struct hv_prompt *prompt, const char *expression)
{
    hv_explorer_follow_debugger(prompt->explorer);
    set_reply(prompt, ":step %s\n:heapvis look :su", expression);
    return nullptr;
}

static struct hv_error *continue_and_update(struct hv_prompt *prompt, const char *argument)
{
    hv_explorer_follow_debugger(prompt->explorer);
    set_reply(prompt, ":continue %s\n:heapvis look :cu", argument);
    return nullptr;
}

static void queue_step(struct hv_prompt *prompt, const char *expression)
{
    hv_explorer_follow_debugger(prompt->explorer);
    set_reply(prompt, ":step %s\n:heapvis stepped", expression);
}

static struct hv_error *step_by_key(struct hv_prompt *prompt, const char *expression)
{
    print_message(prompt, "any key takes a step, and q stops");
    prompt->step_seconds = -1;
    queue_step(prompt, expression);
    return nullptr;
}

static struct hv_error *step_by_timer(struct hv_prompt *prompt, const char *argument)
{
    char *rest = nullptr;
    double seconds = g_ascii_isdigit(*argument) ? g_ascii_strtod(argument, &rest) : 1;
    if (seconds > HV_MAX_STEP_SECONDS)
        return hv_error_new(HV_USAGE, ":tsu waits at most %d s between steps", HV_MAX_STEP_SECONDS);
    prompt->step_seconds = seconds;
    hv_interrupts_enable(prompt->connection->pid);
    queue_step(prompt, rest ? rest : argument);
    return nullptr;
}

static struct hv_error *handle_step_done(struct hv_prompt *prompt, const char *)
{
    HV_TRY(update_if_changed(prompt, ":step"));
    prompt->at_breakpoint = false;
    set_reply(prompt, ":heapvis mute\n:heapvis unmute\n:heapvis next");
    return nullptr;
}

static struct hv_error *mute_ghci(struct hv_prompt *prompt, const char *)
{
    hv_connection_mute(prompt->connection);
    set_reply(prompt, ":show context");
    return nullptr;
}

static struct hv_error *unmute_ghci(struct hv_prompt *prompt, const char *)
{
    prompt->at_breakpoint = hv_connection_unmute(prompt->connection) > strlen("\nInterrupted.\n");
    return nullptr;
}

/* GHCi handles Ctrl-C only between replies, so a long wait is split into 100 ms intervals. */
static struct hv_error *wait_for_step(struct hv_prompt *prompt, const char *)
{
    if (hv_interrupts_were_received())
        return nullptr;
    prompt->reply_time = MIN(prompt->step_time, prompt->reply_time + G_USEC_PER_SEC / 10);
    if (prompt->reply_time < prompt->step_time)
        set_reply(prompt, ":heapvis wait");
    else
        queue_step(prompt, "");
    return nullptr;
}

static struct hv_error *schedule_next_step(struct hv_prompt *prompt, const char *)
{
    hv_connection_unmute(prompt->connection);
    if (!prompt->at_breakpoint)
        return nullptr;
    if (prompt->step_seconds < 0) {
        set_reply(prompt, "?");
        return nullptr;
    }
    prompt->step_time = prompt->reply_time + (int64_t)(prompt->step_seconds * G_USEC_PER_SEC);
    return wait_for_step(prompt, "");
}

static struct hv_error *handle_key(struct hv_prompt *prompt, const char *line)
{
    if (strcmp(line, "?q") != 0)
        queue_step(prompt, "");
    return nullptr;
}

/* Traces. GHCi is muted for each step, as above. Each step queues the next one, so Ctrl-C can break
 * the chain; ":heapvis traceEnd" is queued first, and so runs last in any case. */

static struct hv_error *trace_expression(struct hv_prompt *prompt, const char *argument)
{
    bool is_deep = g_str_has_prefix(argument, "--deep ");
    argument += is_deep ? strlen("--deep ") : 0;
    HV_TRY(request_pin(prompt, prompt->explorer, argument + strspn(argument, " ")));
    prompt->trace_force_count = is_deep ? HV_TRACE_DEEP : 1;
    return nullptr;
}

/* A thunk that has thrown throws again at once, which gives the message. */
static struct hv_error *finish_trace(struct hv_prompt *prompt)
{
    HV_AUTO(hv_trace) trace = g_steal_pointer(&prompt->trace);
    hv_interrupts_disable();
    prompt->last_explorer = prompt->explorer;
    if (prompt->out)
        HV_TRY(hv_history_write_all(prompt->explorer->history, HV_FORMAT_TEXT, prompt->out));
    if (trace->note)
        print_message(prompt, trace->note);
    return trace->thunk_name ? force_thunk(prompt, trace->thunk_name) : nullptr;
}

static struct hv_error *queue_trace_step(struct hv_prompt *prompt)
{
    if (!prompt->trace->command)
        return finish_trace(prompt);
    set_reply(prompt, ":heapvis traceStep\n:heapvis unmute\n:heapvis traceNext%s",
              prompt->trace->frame_count ? "" : "\n:heapvis traceEnd");
    return nullptr;
}

static struct hv_error *start_trace(struct hv_prompt *prompt, uint64_t pin, const char *path)
{
    struct hv_explorer *explorer = prompt->explorer;
    if (prompt->traced_expression)
        hv_explorer_remove_pin(explorer, prompt->traced_expression);
    g_free(prompt->traced_expression);
    prompt->traced_expression = g_strdup(prompt->expression);
    hv_explorer_remove_pin(explorer, prompt->expression);
    hv_explorer_add_pin_path(explorer, prompt->expression, pin, path);
    hv_explorer_move_last_root_first(explorer);
    hv_explorer_restart_series(explorer);
    hv_explorer_clear_history(explorer, HV_MAX_STEPS + 1);
    struct hv_error *error = hv_explorer_update(explorer, (struct hv_update){"at the start"});
    if (error) {
        hv_explorer_remove_pin(explorer, prompt->expression);
        return error;
    }
    g_clear_pointer(&prompt->trace, hv_trace_free);
    HV_TRY(hv_trace_start(explorer, prompt->trace_force_count, &prompt->trace));
    if (prompt->out)
        hv_interrupts_enable(prompt->connection->pid);
    return queue_trace_step(prompt);
}

static struct hv_error *run_trace_step(struct hv_prompt *prompt, const char *)
{
    if (prompt->trace) {
        hv_connection_mute(prompt->connection);
        set_reply(prompt, "%s", prompt->trace->command);
    }
    return nullptr;
}

static struct hv_error *advance_trace(struct hv_prompt *prompt, const char *)
{
    hv_connection_unmute(prompt->connection);
    if (!prompt->trace)
        return nullptr;
    prompt->trace->is_interrupted |= hv_interrupts_were_received();
    struct hv_error *error = hv_trace_advance(prompt->trace);
    if (error)
        g_clear_pointer(&prompt->trace, hv_trace_free);
    return error ?: queue_trace_step(prompt);
}

static struct hv_error *end_interrupted_trace(struct hv_prompt *prompt, const char *)
{
    if (prompt->trace)
        prompt->trace->is_interrupted = true;
    return advance_trace(prompt, "");
}

/* The command table. */

static struct hv_error *define_aliases(struct hv_prompt *prompt, const char *)
{
    g_autoptr(GString) definitions = g_string_new(nullptr);
    for (const struct command *command = get_commands(); command->summary; command++) {
        g_autofree char *alias = hv_codegen_alias_command(command->name);
        g_string_append_printf(definitions, "%s\n", alias);
    }
    set_reply(prompt, "%s", definitions->str);
    return nullptr;
}

static struct hv_error *print_help(struct hv_prompt *prompt, const char *)
{
    for (const struct command *command = get_commands(); prompt->out && command->summary;
         command++) {
        g_autofree char *usage = g_strdup_printf(":%s %s", command->name, command->argument);
        fprintf(prompt->out, "  %-24s %s\n", usage, command->summary);
    }
    return nullptr;
}

static const struct command *get_commands(void)
{
    static const struct command commands[] = {
        {"view", view_expression, "EXPR", "Add EXPR to what is shown, without evaluating it"},
        {"printHeap", print_heap, "EXPR", "Show EXPR once, without the other roots"},
        {"eval", force_thunk, "NAME", "Force the thunk shown as NAME, to weak head normal form"},
        {"update", update_view, "", "Show the current state of all roots"},
        {"clear", clear_roots, "", "Remove all roots and release their values"},
        {"timeBack", select_previous_frame, "", "Select the previous frame"},
        {"timeForward", select_next_frame, "", "Select the next frame"},
        {"frame", select_numbered_frame, "N", "Select frame N, from 0; in a trace, step N"},
        {"setDepth", set_depth, "N", "Go at most N closures deep; 0 for any depth"},
        {"setNodes", set_max_nodes, "N", "Show at most N closures; 0 for the default"},
        {"setLogical", set_logical, "[on|off]",
         "Show the entries of containers, not their structure"},
        {"setSourceDir", set_source_directory, "[DIRECTORY]",
         "Show the source text of compiled thunks"},
        {"export", export_file, "FILE [OPTION...]", "Write the frame as " HV_FORMAT_NAMES},
        {"vis", open_page, "[PORT]", "Open the page, where a click forces a thunk"},
        {"switch", switch_view, "", "Switch the page between graph and text"},
        {"restore", reset_expansions, "", "Undo the page's collapsing and expanding"},
        {"traceHeap", trace_expression, "[--deep] EXPR",
         "Evaluate EXPR, with a frame for each reduction"},
        {"su", step_and_update, "[EXPR]", "Step in the debugger, and update"},
        {"cu", continue_and_update, "[COUNT]", "Continue in the debugger, and update"},
        {"asu", step_by_key, "[EXPR]", "Step and update at each key, until q"},
        {"tsu", step_by_timer, "[SECONDS] [EXPR]", "Step and update on a timer, until Ctrl-C"},
        {"", print_help},
        {"help", print_help},
        {"hello", define_aliases},
        {"root", handle_pin},
        {"division", pin_division},
        {"path", pin_path_variable},
        {"look", update_if_changed},
        {"stepped", handle_step_done},
        {"mute", mute_ghci},
        {"unmute", unmute_ghci},
        {"next", schedule_next_step},
        {"wait", wait_for_step},
        {"traceStep", run_trace_step},
        {"traceNext", advance_trace},
        {"traceEnd", end_interrupted_trace},
        {},
    };
    return commands;
}

static struct hv_error *dispatch_line(struct hv_prompt *prompt, char *line)
{
    if (strlen(line) > HV_MAX_COMMAND_BYTES)
        return hv_error_new(HV_LIMIT,
                            "a command can have at most %u bytes; name the expression "
                            "with let, and view that",
                            HV_MAX_COMMAND_BYTES);
    if (*line == '!')
        return handle_outcome(prompt, line);
    if (*line == '?')
        return handle_key(prompt, line);
    char *argument = line + strcspn(g_strstrip(line), " \t");
    if (*argument)
        *argument++ = '\0';
    g_strstrip(argument);
    for (const struct command *command = get_commands(); command->name; command++) {
        if (strcmp(command->name, line) != 0)
            continue;
        if (*argument && command->argument && !*command->argument)
            return hv_error_new(HV_USAGE, ":%s takes no argument", command->name);
        if (command->summary) {
            hv_interrupts_disable();
            g_clear_pointer(&prompt->trace, hv_trace_free);
        }
        return command->run(prompt, argument);
    }
    return hv_error_new(HV_USAGE, "unknown command '%s'; ':heapvis' lists them", line);
}

void hv_prompt_deinit(struct hv_prompt *prompt)
{
    hv_trace_free(prompt->trace);
    g_free(prompt->traced_expression);
    g_free(prompt->expression);
    g_free(prompt->note);
    g_free(prompt->reply);
}

struct hv_error *hv_prompt_dispatch_line(struct hv_prompt *prompt, const char *line)
{
    g_autofree char *copy = g_strdup(line);
    set_reply(prompt, "%s", "");
    prompt->reply_time = g_get_monotonic_time();
    return dispatch_line(prompt, copy);
}

void hv_prompt_execute_line(struct hv_prompt *prompt, const char *line)
{
    HV_AUTO(hv_error) error = hv_prompt_dispatch_line(prompt, line);
    if (error)
        print_message(prompt, hv_error_message(error));
    fflush(prompt->out);
    fflush(prompt->errors);
}
