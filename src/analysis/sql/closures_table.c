/* The tables `closures`, `static_closures` and `all_closures`, which differ in their range of ids.
 *
 * A scan is in order of id, or else by kind, in order of key or of type. That serves constraints on
 * those columns, and saves SQLite from sorting for GROUP BY. A closure is decoded only if a column
 * needs it and its kind does not determine the value. */
#include "analysis/graph/heap_index.h"
#include "analysis/sql/kind_traits.h"
#include "analysis/sql/virtual_table.h"

enum column {
    COLUMN_ID,
    COLUMN_ADDRESS,
    COLUMN_KEY,
    COLUMN_TYPE,
    COLUMN_MODULE,
    COLUMN_SOURCE,
    COLUMN_BYTES,
    COLUMN_RETAINED,
    COLUMN_DOMINATOR,
};

enum scan_flag { SCAN_BY_KIND = 1, SCAN_DESCENDING = 2, SCAN_BY_TYPE = 4 };

/** The closures of one kind; only those of `type`, unless that is HV_ANY_TYPE. */
struct partition {
    uint32_t kind;
    enum hv_type type;
};

struct cursor {
    struct hv_sql_cursor base;
    const struct hv_kinds *kinds;
    const struct hv_kind_members *members;
    struct hv_kind_traits *traits;    /**< By kind. */
    GArray *pending_partitions;       /**< Those yet to scan, the next one last. */
    struct hv_id_range kind_members;  /**< The rest of the current kind, in `members->ids`. */
    struct hv_id_range remaining_ids; /**< Scanned after all kinds. */

    uint32_t id;
    struct partition partition; /**< Its kind is HV_NO_KIND in a scan by id. */
    struct hv_closure closure;  /**< Its `info` is nullptr until it is decoded. */
};

static struct hv_id_range get_table_ids(const struct hv_sql_table *table)
{
    const struct hv_live *live = table->database->scope->live;
    return (struct hv_id_range){table->type == &hv_sql_static_closures ? live->heap_count : 0,
                                table->type == &hv_sql_closures ? live->heap_count : live->count};
}

static bool is_pattern(int operator)
{
    return operator == SQLITE_INDEX_CONSTRAINT_LIKE || operator == SQLITE_INDEX_CONSTRAINT_GLOB;
}

static bool use_key_patterns(struct hv_sql_plan *plan)
{
    bool has_pattern = false;
    for (int i = 0; i < plan->index->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &plan->index->aConstraint[i];
        if (constraint->usable && constraint->iColumn == COLUMN_KEY && is_pattern(constraint->op)) {
            hv_sql_plan_use_constraint(plan, i);
            has_pattern = true;
        }
    }
    return has_pattern;
}

static bool plan_scan(const struct hv_sql_table *table, struct hv_sql_plan *plan)
{
    struct hv_id_range ids = get_table_ids(table);
    plan->row_count = ids.end - ids.start;
    enum hv_sql_selectivity by_id = hv_sql_plan_use_comparisons(plan, COLUMN_ID);
    if (by_id == HV_SQL_EQUALITY) {
        plan->row_count = 1;
        return true;
    }
    if (table->type != &hv_sql_static_closures) {
        enum hv_sql_selectivity by_key = hv_sql_plan_use_comparisons(plan, COLUMN_KEY);
        bool has_pattern = use_key_patterns(plan);
        enum hv_sql_order order = table->type == &hv_sql_closures
                                      ? hv_sql_plan_get_order(plan, COLUMN_KEY)
                                      : HV_SQL_UNORDERED;
        bool is_by_type =
            !by_id && !order && hv_sql_plan_use_comparisons(plan, COLUMN_TYPE) == HV_SQL_EQUALITY;
        if (!order && table->type == &hv_sql_closures) {
            order = hv_sql_plan_get_order(plan, COLUMN_TYPE);
            is_by_type |= order != HV_SQL_UNORDERED;
        }
        plan->index->orderByConsumed = order != HV_SQL_UNORDERED;
        if (by_key || has_pattern)
            plan->row_count /= by_key == HV_SQL_EQUALITY ? 20 : 5;
        if (by_key || has_pattern || order || is_by_type)
            plan->flags = SCAN_BY_KIND | (is_by_type ? SCAN_BY_TYPE : 0) |
                          (order == HV_SQL_DESCENDING ? SCAN_DESCENDING : 0);
    }
    if (by_id)
        plan->row_count /= 4;
    if (!plan->flags)
        plan->index->orderByConsumed = hv_sql_plan_get_order(plan, COLUMN_ID) == HV_SQL_ASCENDING;
    return true;
}

/* Returns the range of the kinds whose key is `key`, which is empty or has one element. */
static struct hv_id_range find_kind(const struct hv_kinds *kinds, const char *key)
{
    uint32_t low = 0, high = kinds->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (strcmp(kinds->kinds[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_found = low < kinds->count && g_str_equal(kinds->kinds[low].key, key);
    return (struct hv_id_range){low, low + is_found};
}

/* Returns the operand of a constraint on `column`; nullptr for any other, and unless it is text. */
static const char *get_text_operand(const struct hv_sql_constraint *constraint, enum column column)
{
    return constraint->column == (int)column &&
                   hv_sqlite->sqlite3_value_type(constraint->value) == SQLITE_TEXT
               ? (const char *)hv_sqlite->sqlite3_value_text(constraint->value)
               : nullptr;
}

static bool matches_patterns(const struct hv_sql_scan *scan, const char *key)
{
    for (int i = 0; i < scan->constraint_count; i++) {
        int operator = scan->constraints[i].operator;
        const char *pattern = get_text_operand(&scan->constraints[i], COLUMN_KEY);
        if (pattern && is_pattern(operator) &&
            (operator == SQLITE_INDEX_CONSTRAINT_LIKE ? hv_sqlite->sqlite3_strlike(pattern, key, 0)
                                                      : hv_sqlite->sqlite3_strglob(pattern, key)))
            return false;
    }
    return true;
}

static bool allows_type(const struct hv_sql_scan *scan, enum hv_type type)
{
    for (int i = 0; i < scan->constraint_count; i++) {
        const char *name = get_text_operand(&scan->constraints[i], COLUMN_TYPE);
        if (name && scan->constraints[i].operator == SQLITE_INDEX_CONSTRAINT_EQ &&
            !g_str_equal(name, hv_type_get_name(type)))
            return false;
    }
    return true;
}

static void add_partitions(struct cursor *cursor, const struct hv_sql_scan *scan, uint32_t kind)
{
    if (!(scan->flags & SCAN_BY_TYPE)) {
        g_array_append_vals(cursor->pending_partitions, &(struct partition){kind, HV_ANY_TYPE}, 1);
        return;
    }
    for (enum hv_type type = 0; type < HV_TYPE_COUNT; type++)
        if (cursor->traits[kind].has_type[type] && allows_type(scan, type))
            g_array_append_vals(cursor->pending_partitions, &(struct partition){kind, type}, 1);
}

static int compare_types(const void *left, const void *right, void *direction)
{
    const struct partition *a = left, *b = right;
    int order = strcmp(hv_type_get_name(a->type), hv_type_get_name(b->type));
    return GPOINTER_TO_INT(direction) * order;
}

static void select_partitions(struct cursor *cursor, const struct hv_sql_scan *scan)
{
    struct hv_id_range range = {0, cursor->kinds->count};
    for (int i = 0; i < scan->constraint_count; i++) {
        const struct hv_sql_constraint *constraint = &scan->constraints[i];
        const char *key = get_text_operand(constraint, COLUMN_KEY);
        if (key)
            range = hv_id_range_narrow(range, constraint->operator, find_kind(cursor->kinds, key));
        else if (hv_sqlite->sqlite3_value_type(constraint->value) == SQLITE_NULL)
            return;
    }
    for (uint32_t i = 0; range.start + i < range.end; i++) {
        uint32_t kind = scan->flags & SCAN_DESCENDING ? range.start + i : range.end - 1 - i;
        if (matches_patterns(scan, cursor->kinds->kinds[kind].key))
            add_partitions(cursor, scan, kind);
    }
    if (scan->flags & SCAN_BY_TYPE)
        g_array_sort_with_data(cursor->pending_partitions, compare_types,
                               GINT_TO_POINTER(scan->flags & SCAN_DESCENDING ? 1 : -1));
}

static struct hv_error *start_scan(struct hv_sql_cursor *base, const struct hv_sql_scan *scan)
{
    struct cursor *cursor = (struct cursor *)base;
    const struct hv_scope *scope = base->database->scope;
    if (!cursor->pending_partitions)
        cursor->pending_partitions = g_array_new(false, false, sizeof(struct partition));
    g_array_set_size(cursor->pending_partitions, 0);
    cursor->kind_members = (struct hv_id_range){};
    cursor->remaining_ids = hv_sql_scan_narrow_range(scan, COLUMN_ID, get_table_ids(base->table));
    if (!(scan->flags & SCAN_BY_KIND))
        return nullptr;
    cursor->kinds = hv_index_get_kinds(scope, false);
    HV_TRY(hv_index_get_kind_members(scope, &cursor->members));
    if (!cursor->traits)
        cursor->traits = hv_kind_traits_new(cursor->kinds);
    select_partitions(cursor, scan);
    /* The key of a static closure can differ from that of its kind, so they are all scanned. */
    cursor->remaining_ids.start = MAX(cursor->remaining_ids.start, scope->live->heap_count);
    return nullptr;
}

static bool advance_id(struct cursor *cursor)
{
    GArray *pending = cursor->pending_partitions;
    while (cursor->kind_members.start == cursor->kind_members.end && pending->len) {
        cursor->partition = g_array_index(pending, struct partition, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        const uint32_t *offsets = &cursor->members->offsets[cursor->partition.kind];
        cursor->kind_members = (struct hv_id_range){offsets[0], offsets[1]};
    }
    if (cursor->kind_members.start < cursor->kind_members.end) {
        cursor->id = cursor->members->ids[cursor->kind_members.start++];
    } else if (cursor->remaining_ids.start < cursor->remaining_ids.end) {
        cursor->id = cursor->remaining_ids.start++;
        cursor->partition = (struct partition){HV_NO_KIND, HV_ANY_TYPE};
    } else {
        return false;
    }
    cursor->closure.info = nullptr;
    cursor->base.row_id = cursor->id;
    return true;
}

static const struct hv_closure *load_closure(struct cursor *cursor)
{
    if (!cursor->closure.info)
        cursor->closure = hv_index_load_closure(cursor->base.database->scope, cursor->id);
    return &cursor->closure;
}

static enum hv_type read_type(struct cursor *cursor)
{
    uint32_t kind = cursor->partition.kind;
    return kind != HV_NO_KIND && cursor->traits[kind].only_type != HV_ANY_TYPE
               ? cursor->traits[kind].only_type
               : load_closure(cursor)->info->record.type;
}

static uint64_t read_size_words(struct cursor *cursor)
{
    uint32_t kind = cursor->partition.kind;
    return kind != HV_NO_KIND && cursor->traits[kind].size_words ? cursor->traits[kind].size_words
                                                                 : load_closure(cursor)->size_words;
}

static bool advance_cursor(struct hv_sql_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    while (advance_id(cursor))
        if (cursor->partition.type == HV_ANY_TYPE || read_type(cursor) == cursor->partition.type)
            return true;
    return false;
}

static struct hv_error *read_key(struct cursor *cursor, sqlite3_context *result)
{
    const struct hv_scope *scope = cursor->base.database->scope;
    if (cursor->id >= scope->live->heap_count) {
        hv_sql_return_new_text(result,
                               hv_closure_format_key(scope->live->program, load_closure(cursor)));
        return nullptr;
    }
    if (!cursor->kinds)
        cursor->kinds = hv_index_get_kinds(scope, false);
    uint32_t kind = cursor->partition.kind != HV_NO_KIND
                        ? cursor->partition.kind
                        : hv_kinds_lookup(cursor->kinds, load_closure(cursor));
    hv_sql_return_static_text(result, cursor->kinds->kinds[kind].key);
    return nullptr;
}

static const char *find_module(struct hv_program *program, const struct hv_closure *closure)
{
    if (closure->info->class == HV_CLASS_CONSTRUCTOR)
        return hv_info_has_fields(closure->info) ? closure->info->module : nullptr;
    const struct hv_origin *origin = hv_closure_find_origin(program, closure);
    return origin ? origin->module : nullptr;
}

static struct hv_error *read_retention(const struct cursor *cursor, int column,
                                       sqlite3_context *result)
{
    const struct hv_spanning_tree *dominators;
    HV_TRY(hv_index_pin_dominators(cursor->base.database->scope, &dominators));
    uint32_t node = hv_tree_get_index(dominators->tree, cursor->id);
    uint32_t parent = node ? dominators->tree->parents[node] : 0;
    if (column == COLUMN_RETAINED)
        hv_sqlite->sqlite3_result_int64(result, node ? (int64_t)dominators->weights[node] : 0);
    else if (parent)
        hv_sql_return_id(result, dominators->nodes[parent].id);
    return nullptr;
}

static struct hv_error *read_column(struct hv_sql_cursor *base, int column, sqlite3_context *result)
{
    struct cursor *cursor = (struct cursor *)base;
    const struct hv_heap *heap = base->database->heap;
    switch (column) {
    case COLUMN_ID:
        hv_sql_return_id(result, cursor->id);
        return nullptr;
    case COLUMN_ADDRESS:
        hv_sql_return_new_text(result, hv_heap_format_address(heap, load_closure(cursor)->addr));
        return nullptr;
    case COLUMN_KEY:
        return read_key(cursor, result);
    case COLUMN_TYPE:
        hv_sql_return_static_text(result, hv_type_get_name(read_type(cursor)));
        return nullptr;
    case COLUMN_MODULE:
        hv_sql_return_static_text(result, find_module(heap->program, load_closure(cursor)));
        return nullptr;
    case COLUMN_SOURCE:
        hv_sql_return_new_text(result, hv_origin_format_location(hv_closure_find_origin(
                                           heap->program, load_closure(cursor))));
        return nullptr;
    case COLUMN_BYTES:
        hv_sqlite->sqlite3_result_int64(result, 8 * (int64_t)read_size_words(cursor));
        return nullptr;
    default:
        return read_retention(cursor, column, result);
    }
}

static void clear_cursor(struct hv_sql_cursor *base)
{
    g_clear_pointer(&((struct cursor *)base)->pending_partitions, g_array_unref);
    g_free(((struct cursor *)base)->traits);
}

#define CLOSURE_TABLE(table_name)                                                             \
    {                                                                                         \
        .name = (table_name),                                                                 \
        .columns = "id INTEGER PRIMARY KEY, address TEXT, key TEXT, type TEXT, module TEXT, " \
                   "source TEXT, bytes INTEGER, retained INTEGER, dominator INTEGER",         \
        .cursor_size = sizeof(struct cursor),                                                 \
        .plan = plan_scan,                                                                    \
        .start = start_scan,                                                                  \
        .advance = advance_cursor,                                                            \
        .read_column = read_column,                                                           \
        .clear_cursor = clear_cursor,                                                         \
    }

const struct hv_sql_table_type hv_sql_closures = CLOSURE_TABLE("closures");
const struct hv_sql_table_type hv_sql_static_closures = CLOSURE_TABLE("static_closures");
const struct hv_sql_table_type hv_sql_all_closures = CLOSURE_TABLE("all_closures");
