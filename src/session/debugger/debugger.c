#include "session/debugger/debugger.h"

#include "session/debugger/stop.h"

static constexpr size_t MAX_EXPRESSION_CHARACTERS = 48;

struct hv_debugger {
    struct hv_connection *connection;
    struct hv_stop *stop; /* Its values are pins. */
    uint64_t min_thread_id;
};

struct hv_debugger *hv_debugger_new(struct hv_connection *connection)
{
    return g_memdup2(&(struct hv_debugger){connection, hv_stop_new()}, sizeof(struct hv_debugger));
}

static void replace_stop(struct hv_debugger *debugger, struct hv_stop *stop)
{
    hv_connection_unpin_all(debugger->connection, g_array_ref(debugger->stop->values));
    hv_stop_free(debugger->stop);
    debugger->stop = stop;
}

void hv_debugger_free(struct hv_debugger *debugger)
{
    if (debugger)
        replace_stop(debugger, nullptr);
    g_free(debugger);
}

struct stop_request {
    const struct hv_debugger *debugger;
    struct hv_stop *stop;
    GArray *addresses; /* Those of `stop`. */
};

static struct hv_error *read_stop(void *data, struct hv_reader *reader, const GArray *,
                                  struct hv_inspection_status *)
{
    struct stop_request *request = data;
    hv_stop_free(request->stop);
    request->stop = hv_stop_read(reader, request->debugger->stop, request->debugger->min_thread_id);
    request->addresses = request->stop->values;
    return nullptr;
}

struct hv_error *hv_debugger_update(struct hv_debugger *debugger)
{
    struct stop_request request = {debugger};
    struct hv_error *error =
        hv_connection_inspect(debugger->connection, read_stop, &request, &request.addresses);
    if (error)
        hv_stop_free(request.stop);
    else
        replace_stop(debugger, request.stop);
    return error;
}

bool hv_debugger_is_stopped(const struct hv_debugger *debugger)
{
    return debugger->stop->thread_id;
}

void hv_debugger_ignore_current_stop(struct hv_debugger *debugger)
{
    debugger->min_thread_id = MAX(debugger->min_thread_id, debugger->stop->thread_id + 1);
    replace_stop(debugger, hv_stop_new());
}

/* The call stack. */

struct stack_builder {
    const struct hv_debugger *debugger;
    struct hv_call_stack *stack;
    GPtrArray *roots;
    GHashTable *sources; /* struct hv_source_text or nullptr, by interned path. */
};

static const struct hv_source_text *get_source(const struct stack_builder *builder,
                                               const char *path)
{
    if (!g_hash_table_contains(builder->sources, path)) {
        g_autofree char *resolved =
            g_path_is_absolute(path)
                ? g_strdup(path)
                : g_strdup_printf("/proc/%d/cwd/%s", builder->debugger->connection->pid, path);
        g_hash_table_insert(builder->sources, (void *)path, hv_source_text_open(resolved));
    }
    return g_hash_table_lookup(builder->sources, path);
}

/* Without the source, the result is the expression's position. */
static char *format_expression(const struct stack_builder *builder,
                               const struct hv_activation *activation)
{
    const struct hv_source_text *source = get_source(builder, activation->file);
    g_autofree char *text = source ? hv_source_text_format_span(source, activation->span) : nullptr;
    return text ? hv_text_truncate(text, MAX_EXPRESSION_CHARACTERS)
                : g_strdup_printf("<%" PRIu32 ":%" PRIu32 ">", activation->span.line,
                                  activation->span.column);
}

static void add_row(const struct stack_builder *builder, const char *label, uint32_t value)
{
    uint64_t pin = g_array_index(builder->debugger->stop->values, uint64_t, value);
    g_ptr_array_add(builder->roots, g_strdup_printf("%s=sp:%" PRIu64, label, pin));
    hv_call_stack_add_root(builder->stack);
}

static void add_activation(const struct stack_builder *builder,
                           const struct hv_activation *activation)
{
    g_autofree char *expression = format_expression(builder, activation);
    g_autofree char *location =
        g_strdup_printf("%s%sline %" PRIu32, activation->declaration ?: "",
                        activation->declaration ? ", " : "", activation->span.line);
    hv_call_stack_add_frame(
        builder->stack,
        (struct hv_call_frame){expression, location, .has_updatee = activation->shows_thunk});
    struct hv_value_range rows = activation->rows;
    for (uint32_t i = rows.first; i < rows.first + rows.count; i++)
        add_row(builder, builder->debugger->stop->labels->pdata[i], i);
}

static void add_omitted_count(const struct stack_builder *builder, uint64_t count, const char *noun)
{
    g_autofree char *quantity = hv_format_quantity(count, noun);
    g_autofree char *title = g_strconcat(HV_ELLIPSIS " ", quantity, nullptr);
    if (count)
        hv_call_stack_add_frame(builder->stack, (struct hv_call_frame){title});
}

static void add_activations(const struct stack_builder *builder, const GArray *activations)
{
    uint64_t hidden_count = 0;
    HV_EACH (const struct hv_activation, activation, activations) {
        if (!activation->is_shown) {
            hidden_count++;
            continue;
        }
        add_omitted_count(builder, hidden_count, "more frame");
        hidden_count = 0;
        add_activation(builder, activation);
    }
}

/* A numeric literal is its own value, so it has no row. */
static void add_returned_values(const struct stack_builder *builder, const GArray *returned)
{
    bool has_title = false;
    HV_EACH (const struct hv_activation, activation, returned) {
        g_autofree char *expression = format_expression(builder, activation);
        if (!expression[strspn(expression, "0123456789.")])
            continue;
        if (!has_title)
            hv_call_stack_add_frame(builder->stack, (struct hv_call_frame){"just returned"});
        has_title = true;
        add_row(builder, expression, activation->thunk);
    }
}

struct hv_call_stack *hv_debugger_make_call_stack(const struct hv_debugger *debugger,
                                                  GPtrArray *roots)
{
    const struct hv_stop *stop = debugger->stop;
    if (!stop->activations->len && !stop->returned->len)
        return nullptr;
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)hv_source_text_free);
    struct stack_builder builder = {debugger, hv_call_stack_new(), roots, sources};
    add_activations(&builder, stop->activations);
    add_returned_values(&builder, stop->returned);
    add_omitted_count(&builder, stop->omitted_return_count, "more return");
    if (stop->activations->len) {
        const struct hv_activation *current =
            &g_array_index(stop->activations, struct hv_activation, stop->activations->len - 1);
        hv_call_stack_set_listing(builder.stack, current->file, get_source(&builder, current->file),
                                  current->span);
    }
    return builder.stack;
}
