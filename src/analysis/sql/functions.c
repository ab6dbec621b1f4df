#include "analysis/sql/functions.h"

#include "analysis/sql/values.h"
#include "analysis/sql/virtual_table.h"
#include "view/text/printer.h"

#ifndef SQLITE_RESULT_SUBTYPE /* Required since SQLite 3.45. */
#define SQLITE_RESULT_SUBTYPE 0
#endif

struct call {
    struct hv_database *database;
    sqlite3_value *subject; /**< The first argument. */
    sqlite3_value *path;    /**< The second, or nullptr. */
    sqlite3_context *result;
};

struct function {
    const char *name;
    int argument_count;
    struct hv_error *(*run)(const struct call *call);
};

/* The user data of a function. */
struct registration {
    const struct function *function;
    struct hv_database *database;
};

static void return_closure_id(const struct call *call, hv_addr addr)
{
    hv_sql_return_id(call->result, hv_live_get_id(call->database->scope->live, addr));
}

static struct hv_error *run_field(const struct call *call)
{
    struct hv_path_value value;
    HV_TRY(hv_sql_resolve_value(call->database, call->subject, call->path, &value));
    if (!value.closure.info || hv_sql_return_scalar(call->database, &value,
                                                    hv_sql_classify_type(value.type), call->result))
        return nullptr;
    if (value.field)
        hv_sql_return_new_text(
            call->result,
            g_strdup_printf("%s/%s", (const char *)hv_sqlite->sqlite3_value_text(call->subject),
                            (const char *)hv_sqlite->sqlite3_value_text(call->path)));
    else
        return_closure_id(call, value.closure.addr);
    return nullptr;
}

static struct hv_error *run_field_id(const struct call *call)
{
    struct hv_path_value value;
    HV_TRY(hv_sql_resolve_value(call->database, call->subject, call->path, &value));
    if (value.closure.info && !value.field)
        return_closure_id(call, value.closure.addr);
    return nullptr;
}

static char *format_field_text(struct hv_reader *reader, const struct hv_path_value *value)
{
    struct hv_root root = {HV_ROOT_NAMED, value->closure.addr, .name = "", .field = value->field,
                           .type = value->type};
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof root);
    g_array_append_val(roots, root);
    HV_AUTO(hv_map)
    map = hv_map_build(reader, roots, &(struct hv_map_options){.numeric_words = true});
    return hv_map_format_line(map, 0, true);
}

static struct hv_error *run_text(const struct call *call)
{
    if (!call->path && hv_sql_is_scalar(call->subject)) {
        hv_sql_return_new_text(
            call->result, g_strdup((const char *)hv_sqlite->sqlite3_value_text(call->subject)));
        return nullptr;
    }
    struct hv_reader *reader = call->database->reader;
    struct hv_path_value value;
    HV_TRY(hv_sql_resolve_value(call->database, call->subject, call->path, &value));
    if (value.closure.info)
        hv_sql_return_new_text(call->result,
                               value.type ? format_field_text(reader, &value)
                                          : hv_value_format_text(reader, value.closure.addr));
    return nullptr;
}

static struct hv_error *run_entry_count(const struct call *call)
{
    struct hv_path_value value;
    HV_TRY(hv_sql_resolve_value(call->database, call->subject, call->path, &value));
    struct hv_container container;
    if (!hv_sql_match_container(call->database, &value, &container))
        return nullptr;
    struct hv_container_result count =
        hv_container_count(&(struct hv_container_reader){call->database->reader}, &container);
    if (count.status == HV_CONTAINER_COMPLETE)
        hv_sqlite->sqlite3_result_int64(call->result, (int64_t)count.entry_count);
    /* A count can take linear time, which is too long for SQLite's interval between reports. */
    return hv_monitor_report_progress(&call->database->heap->monitor, call->database->stage, -1);
}

static struct hv_error *run_root_id(const struct call *call)
{
    const char *root = (const char *)hv_sqlite->sqlite3_value_text(call->subject);
    if (!root)
        return nullptr;
    hv_addr addr;
    HV_TRY(hv_heap_resolve_address(call->database->heap, root, &addr));
    return_closure_id(call, addr);
    return nullptr;
}

static void call_function(sqlite3_context *result, int argument_count, sqlite3_value **arguments)
{
    const struct registration *registration = hv_sqlite->sqlite3_user_data(result);
    struct call call = {registration->database, arguments[0],
                        argument_count > 1 ? arguments[1] : nullptr, result};
    if (hv_database_store_error(call.database, registration->function->run(&call)))
        hv_sqlite->sqlite3_result_error(result, "", 0);
}

int hv_sql_register_functions(struct hv_database *database)
{
    static const struct function functions[] = {
        {"field", 2, run_field},
        {"field_id", 2, run_field_id},
        {"text", 1, run_text},
        {"text", 2, run_text},
        {"entry_count", 1, run_entry_count},
        {"entry_count", 2, run_entry_count},
        {"root_id", 1, run_root_id},
    };
    constexpr int FLAGS =
        SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_SUBTYPE | SQLITE_RESULT_SUBTYPE;
    int status = SQLITE_OK;
    for (size_t i = 0; i < G_N_ELEMENTS(functions) && !status; i++) {
        struct registration registration = {&functions[i], database};
        status = hv_sqlite->sqlite3_create_function_v2(
            database->connection, functions[i].name, functions[i].argument_count, FLAGS,
            g_memdup2(&registration, sizeof registration), call_function, nullptr, nullptr, g_free);
    }
    return status;
}
