#include "analysis/sql/virtual_table.h"

#include <math.h>

/** For one scan. SQLite tests further constraints itself. */
static constexpr int MAX_CONSTRAINT_COUNT = 16;

/* What SQLite passes to connect_table(). */
struct registration {
    const struct hv_sql_table_type *type;
    struct hv_database *database;
};

static int disconnect_table(sqlite3_vtab *base)
{
    struct hv_sql_table *table = (struct hv_sql_table *)base;
    hv_table_free(table->listing);
    g_free(table);
    return SQLITE_OK;
}

/* SQLite connects a table when a statement first names it. */
static int connect_table(sqlite3 *connection, void *data, int, const char *const *,
                         sqlite3_vtab **out, char **)
{
    const struct registration *registration = data;
    const struct hv_sql_table_type *type = registration->type;
    struct hv_database *database = registration->database;
    HV_AUTO(hv_table) listing = nullptr;
    if (type->load_listing &&
        hv_database_store_error(database, type->load_listing(database, &listing)))
        return SQLITE_ERROR;
    g_autofree char *columns =
        listing ? hv_sql_listing_format_columns(listing) : g_strdup(type->columns);
    g_autofree char *schema = g_strdup_printf("CREATE TABLE %s(%s)", type->name, columns);
    int status = hv_sqlite->sqlite3_declare_vtab(connection, schema);
    if (status)
        return status;
    struct hv_sql_table *table = g_new(struct hv_sql_table, 1);
    *table = (struct hv_sql_table){{}, type, database, g_steal_pointer(&listing)};
    *out = &table->base;
    return SQLITE_OK;
}

/* A constraint is encoded as two bytes, neither of which is 0: its column and its operator. */
void hv_sql_plan_use_constraint(struct hv_sql_plan *plan, int index)
{
    const struct sqlite3_index_constraint *constraint = &plan->index->aConstraint[index];
    if (plan->constraint_count == MAX_CONSTRAINT_COUNT)
        return;
    g_string_append_c(plan->constraints, (char)('a' + constraint->iColumn));
    g_string_append_c(plan->constraints, (char)constraint->op);
    plan->index->aConstraintUsage[index].argvIndex = ++plan->constraint_count;
}

static bool is_comparison(int operator)
{
    return operator == SQLITE_INDEX_CONSTRAINT_EQ || operator == SQLITE_INDEX_CONSTRAINT_LT ||
           operator == SQLITE_INDEX_CONSTRAINT_LE || operator == SQLITE_INDEX_CONSTRAINT_GT ||
           operator == SQLITE_INDEX_CONSTRAINT_GE;
}

enum hv_sql_selectivity hv_sql_plan_use_comparisons(struct hv_sql_plan *plan, int column)
{
    enum hv_sql_selectivity selectivity = HV_SQL_UNCONSTRAINED;
    for (int i = 0; i < plan->index->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &plan->index->aConstraint[i];
        if (constraint->iColumn != column || !constraint->usable ||
            !is_comparison(constraint->op) ||
            g_ascii_strcasecmp(hv_sqlite->sqlite3_vtab_collation(plan->index, i), "BINARY") != 0)
            continue;
        hv_sql_plan_use_constraint(plan, i);
        selectivity = constraint->op == SQLITE_INDEX_CONSTRAINT_EQ ? HV_SQL_EQUALITY
                                                                   : MAX(selectivity, HV_SQL_RANGE);
    }
    return selectivity;
}

enum hv_sql_order hv_sql_plan_get_order(const struct hv_sql_plan *plan, int column)
{
    const sqlite3_index_info *index = plan->index;
    if (index->nOrderBy != 1 || index->aOrderBy->iColumn != column)
        return HV_SQL_UNORDERED;
    return index->aOrderBy->desc ? HV_SQL_DESCENDING : HV_SQL_ASCENDING;
}

static int plan_scan(sqlite3_vtab *base, sqlite3_index_info *index)
{
    const struct hv_sql_table *table = (struct hv_sql_table *)base;
    g_autoptr(GString) constraints = g_string_new(nullptr);
    struct hv_sql_plan plan = {index, constraints};
    if (!table->type->plan(table, &plan))
        return SQLITE_CONSTRAINT;
    index->idxNum = plan.flags;
    index->idxStr = (char *)hv_string_intern(constraints->str);
    index->estimatedCost = MAX(plan.row_count, 1);
    index->estimatedRows = (int64_t)index->estimatedCost;
    return SQLITE_OK;
}

struct hv_id_range hv_id_range_narrow(struct hv_id_range range, int operator,
                                      struct hv_id_range equal)
{
    if (operator == SQLITE_INDEX_CONSTRAINT_EQ || operator == SQLITE_INDEX_CONSTRAINT_GE)
        range.start = MAX(range.start, equal.start);
    if (operator == SQLITE_INDEX_CONSTRAINT_EQ || operator == SQLITE_INDEX_CONSTRAINT_LE)
        range.end = MIN(range.end, equal.end);
    if (operator == SQLITE_INDEX_CONSTRAINT_GT)
        range.start = MAX(range.start, equal.end);
    if (operator == SQLITE_INDEX_CONSTRAINT_LT)
        range.end = MIN(range.end, equal.start);
    return range;
}

static uint32_t clamp_to_id(double number)
{
    return (uint32_t)CLAMP(number, 0, UINT32_MAX);
}

struct hv_id_range hv_sql_scan_narrow_range(const struct hv_sql_scan *scan, int column,
                                            struct hv_id_range range)
{
    for (int i = 0; i < scan->constraint_count; i++) {
        const struct hv_sql_constraint *constraint = &scan->constraints[i];
        if (constraint->column != column)
            continue;
        int type = hv_sqlite->sqlite3_value_numeric_type(constraint->value);
        if (type == SQLITE_NULL)
            return (struct hv_id_range){};
        /* Text and blobs sort after every number. */
        double operand = type == SQLITE_INTEGER || type == SQLITE_FLOAT
                             ? hv_sqlite->sqlite3_value_double(constraint->value)
                             : INFINITY;
        struct hv_id_range equal = {clamp_to_id(ceil(operand)), clamp_to_id(floor(operand) + 1)};
        range = hv_id_range_narrow(range, constraint->operator, equal);
    }
    return range;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    const struct hv_sql_table *table = (struct hv_sql_table *)base;
    struct hv_sql_cursor *cursor = g_malloc0(table->type->cursor_size);
    *cursor = (struct hv_sql_cursor){.table = table, .database = table->database};
    *out = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct hv_sql_cursor *cursor = (struct hv_sql_cursor *)base;
    if (cursor->table->type->clear_cursor)
        cursor->table->type->clear_cursor(cursor);
    g_free(cursor);
    return SQLITE_OK;
}

static int advance_cursor(sqlite3_vtab_cursor *base)
{
    struct hv_sql_cursor *cursor = (struct hv_sql_cursor *)base;
    cursor->is_at_end = !cursor->table->type->advance(cursor);
    return SQLITE_OK;
}

static int start_cursor(sqlite3_vtab_cursor *base, int flags, const char *encoded, int value_count,
                        sqlite3_value **values)
{
    struct hv_sql_cursor *cursor = (struct hv_sql_cursor *)base;
    struct hv_sql_constraint constraints[MAX_CONSTRAINT_COUNT];
    for (int i = 0; i < value_count; i++, encoded += 2)
        constraints[i] = (struct hv_sql_constraint){encoded[0] - 'a', encoded[1], values[i]};
    struct hv_sql_scan scan = {constraints, value_count, flags};
    return hv_database_store_error(cursor->database, cursor->table->type->start(cursor, &scan))
               ?: advance_cursor(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return ((struct hv_sql_cursor *)base)->is_at_end;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    struct hv_sql_cursor *cursor = (struct hv_sql_cursor *)base;
    struct hv_error *error = cursor->table->type->read_column(cursor, column, result);
    return G_UNLIKELY(error) ? hv_database_store_error(cursor->database, error) : SQLITE_OK;
}

static int get_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *out)
{
    *out = ((struct hv_sql_cursor *)base)->row_id;
    return SQLITE_OK;
}

int hv_sql_register_tables(struct hv_database *database)
{
    /* Without xCreate, a module is one table with the module's name. */
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan_scan,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_cursor,
        .xNext = advance_cursor,
        .xEof = is_at_end,
        .xColumn = read_column,
        .xRowid = get_row_id,
    };
    static const struct hv_sql_table_type *const types[] = {
        &hv_sql_closures, &hv_sql_static_closures, &hv_sql_all_closures, &hv_sql_edges,
        &hv_sql_entries,  &hv_sql_roots,           &hv_sql_threads,
    };
    int status = SQLITE_OK;
    for (size_t i = 0; i < G_N_ELEMENTS(types) && !status; i++) {
        struct registration registration = {types[i], database};
        status = hv_sqlite->sqlite3_create_module_v2(database->connection, types[i]->name, &module,
                                                     g_memdup2(&registration, sizeof registration),
                                                     g_free);
    }
    return status;
}

void hv_sql_return_new_text(sqlite3_context *result, char *text)
{
    if (text)
        hv_sqlite->sqlite3_result_text(result, text, -1, g_free);
}

void hv_sql_return_static_text(sqlite3_context *result, const char *text)
{
    if (text)
        hv_sqlite->sqlite3_result_text(result, text, -1, SQLITE_STATIC);
}

void hv_sql_return_id(sqlite3_context *result, uint32_t id)
{
    if (id != HV_NO_ID)
        hv_sqlite->sqlite3_result_int64(result, id);
}
