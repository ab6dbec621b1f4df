/* The table-valued function entries(container [, path]). Containers have no resumable iterator, so
 * a scan first lists the entries of its container. */
#include "analysis/sql/values.h"
#include "analysis/sql/virtual_table.h"
#include "ghc/types/vector_buffer.h"

/* SQLite assigns a function's arguments to the first hidden columns. */
enum column {
    COLUMN_KEY,
    COLUMN_VALUE,
    COLUMN_CONTAINER,
    COLUMN_PATH,
    COLUMN_KEY_ID,
    COLUMN_VALUE_ID,
    COLUMN_POSITION,
};

static constexpr unsigned PROGRESS_ENTRY_COUNT = 1 << 16;

struct entry {
    struct hv_item items[2]; /**< Indexed by COLUMN_KEY and COLUMN_VALUE. */
};

struct cursor {
    struct hv_sql_cursor base;
    GArray *entries;   /**< struct entry */
    uint32_t position; /**< Of the current row, from 1. */
    uint32_t container_id;
    enum hv_builtin element_builtin;         /**< Of unboxed elements; HV_BUILTIN_NONE for Bool. */
    enum hv_sql_value_class item_classes[2]; /**< Indexed like `items`. */
    struct hv_error *error;                  /**< Why the listing was stopped, or nullptr. */
};

static bool plan_scan(const struct hv_sql_table *, struct hv_sql_plan *plan)
{
    for (int column = COLUMN_CONTAINER; column <= COLUMN_PATH; column++) {
        bool has_argument = false, is_usable = false;
        for (int i = 0; i < plan->index->nConstraint && !is_usable; i++) {
            const struct sqlite3_index_constraint *constraint = &plan->index->aConstraint[i];
            if (constraint->iColumn != column || constraint->op != SQLITE_INDEX_CONSTRAINT_EQ)
                continue;
            has_argument = true;
            is_usable = constraint->usable;
            if (is_usable) {
                hv_sql_plan_use_constraint(plan, i);
                plan->index->aConstraintUsage[i].omit = true;
            }
        }
        if (has_argument && !is_usable)
            return false;
    }
    plan->row_count = 100;
    return true;
}

static bool append_entry(void *data, const struct hv_container_entry *entry)
{
    struct cursor *cursor = data;
    const struct hv_database *database = cursor->base.database;
    if (entry->gap)
        return true;
    g_array_append_vals(cursor->entries, &(struct entry){{entry->key, entry->value}}, 1);
    if (cursor->entries->len % PROGRESS_ENTRY_COUNT == 0)
        cursor->error = hv_monitor_report_progress(&database->heap->monitor, database->stage, -1);
    return !cursor->error;
}

static bool load_item(const struct cursor *cursor, struct hv_item item, struct hv_path_value *out)
{
    *out = (struct hv_path_value){};
    return item.kind == HV_ITEM_POINTER &&
           !hv_closure_load_value(cursor->base.database->reader, item.word, &out->closure);
}

/* All keys have one type, as do all values, so the first evaluated one decides for the thunks. */
static enum hv_sql_value_class classify_items(const struct cursor *cursor, int column,
                                              const struct hv_type_term *type)
{
    enum hv_sql_value_class class = hv_sql_classify_type(type);
    struct hv_path_value value;
    for (unsigned i = 0; i < cursor->entries->len && !class; i++)
        if (load_item(cursor, g_array_index(cursor->entries, struct entry, i).items[column],
                      &value))
            class = hv_sql_classify_value(cursor->base.database, &value);
    return class;
}

static struct hv_error *list_entries(struct cursor *cursor, const struct hv_path_value *value,
                                     struct hv_container *container)
{
    struct hv_database *database = cursor->base.database;
    const struct hv_type_term *type = value->type ?: &(struct hv_type_term){};
    if (container->is_unboxed) {
        struct hv_element_type element_type = hv_type_get_element_type(type);
        container->element_bits = (uint8_t)element_type.bit_count;
        cursor->element_builtin = element_type.builtin;
    }
    hv_container_apply_type(container, type->name);
    struct hv_container_result result = hv_container_iterate(
        &(struct hv_container_reader){database->reader}, container, append_entry, cursor);
    HV_TRY(g_steal_pointer(&cursor->error));
    if (result.status == HV_CONTAINER_UNTYPED && !value->type)
        return hv_error_new(HV_USAGE,
                            "the element type of an unboxed %s is known only from the field that "
                            "holds it; use entries(id, 'field') with the id of the record",
                            container->name);
    if (result.status)
        database->incomplete_status = result.status;
    /* The last argument of a container's type is the type of its values. */
    cursor->item_classes[COLUMN_KEY] = classify_items(cursor, COLUMN_KEY, nullptr);
    cursor->item_classes[COLUMN_VALUE] =
        classify_items(cursor, COLUMN_VALUE,
                       type->argument_count ? &type->arguments[type->argument_count - 1] : nullptr);
    return nullptr;
}

static struct hv_error *start_scan(struct hv_sql_cursor *base, const struct hv_sql_scan *scan)
{
    struct cursor *cursor = (struct cursor *)base;
    if (!scan->constraint_count || scan->constraints[0].column != COLUMN_CONTAINER)
        return hv_error_new(HV_USAGE, "entries takes the id of a container: entries(id)");
    if (!cursor->entries)
        cursor->entries = g_array_new(false, false, sizeof(struct entry));
    g_array_set_size(cursor->entries, 0);
    cursor->position = 0;
    struct hv_path_value value;
    HV_TRY(hv_sql_resolve_value(base->database, scan->constraints[0].value,
                                scan->constraint_count > 1 ? scan->constraints[1].value : nullptr,
                                &value));
    struct hv_container container;
    if (!hv_sql_match_container(base->database, &value, &container))
        return nullptr;
    cursor->container_id = hv_live_get_id(base->database->scope->live, value.closure.addr);
    return list_entries(cursor, &value, &container);
}

static bool advance_cursor(struct hv_sql_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    base->row_id = (int64_t)((uint64_t)cursor->container_id << 32 | cursor->position);
    return cursor->position++ < cursor->entries->len;
}

static struct hv_item get_item(const struct cursor *cursor, int column)
{
    return g_array_index(cursor->entries, struct entry, cursor->position - 1).items[column];
}

static void return_item_id(const struct cursor *cursor, int column, sqlite3_context *result)
{
    struct hv_path_value value;
    if (load_item(cursor, get_item(cursor, column), &value))
        hv_sql_return_id(result,
                         hv_live_get_id(cursor->base.database->scope->live, value.closure.addr));
}

static void return_item(const struct cursor *cursor, int column, sqlite3_context *result)
{
    struct hv_item item = get_item(cursor, column);
    struct hv_path_value value;
    if (item.kind == HV_ITEM_INT || item.kind == HV_ITEM_BITS) {
        enum hv_builtin builtin =
            item.kind == HV_ITEM_INT ? HV_BUILTIN_INT : cursor->element_builtin;
        hv_sql_return_primitive(hv_scalar_decode(builtin ?: HV_BUILTIN_INT, &item.word), result);
    } else if (load_item(cursor, item, &value) &&
               !hv_sql_return_scalar(cursor->base.database, &value, cursor->item_classes[column],
                                     result)) {
        return_item_id(cursor, column, result);
    }
}

static struct hv_error *read_column(struct hv_sql_cursor *base, int column, sqlite3_context *result)
{
    const struct cursor *cursor = (struct cursor *)base;
    if (column == COLUMN_POSITION)
        hv_sqlite->sqlite3_result_int64(result, cursor->position);
    else if (column == COLUMN_CONTAINER)
        hv_sql_return_id(result, cursor->container_id);
    else if (column == COLUMN_KEY || column == COLUMN_VALUE)
        return_item(cursor, column, result);
    else if (column != COLUMN_PATH)
        return_item_id(cursor, column == COLUMN_KEY_ID ? COLUMN_KEY : COLUMN_VALUE, result);
    return nullptr;
}

static void clear_cursor(struct hv_sql_cursor *base)
{
    g_clear_pointer(&((struct cursor *)base)->entries, g_array_unref);
}

const struct hv_sql_table_type hv_sql_entries = {
    .name = "entries",
    .columns = "key, value, container HIDDEN, path HIDDEN, key_id INTEGER HIDDEN, "
               "value_id INTEGER HIDDEN, position INTEGER HIDDEN",
    .cursor_size = sizeof(struct cursor),
    .plan = plan_scan,
    .start = start_scan,
    .advance = advance_cursor,
    .read_column = read_column,
    .clear_cursor = clear_cursor,
};
