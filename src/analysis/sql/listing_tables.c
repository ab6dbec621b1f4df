/* The tables `roots` and `threads`: the rows of their commands, with a last column `closure_id`. */
#include "analysis/sql/virtual_table.h"

#include <heapvis/threads.h>
#include <heapvis/view.h>

struct cursor {
    struct hv_sql_cursor base;
    size_t next_row;
};

char *hv_sql_listing_format_columns(const struct hv_table *listing)
{
    GString *columns = g_string_new(nullptr);
    HV_EACH (struct hv_column, column, listing->columns)
        g_string_append_printf(columns, "\"%s\" %s, ", column->name,
                               hv_value_is_number(column->type) ? "INTEGER" : "TEXT");
    return g_string_free(g_string_append(columns, "closure_id INTEGER"), false);
}

static bool plan_scan(const struct hv_sql_table *table, struct hv_sql_plan *plan)
{
    plan->row_count = (double)hv_table_row_count(table->listing);
    return true;
}

static struct hv_error *start_scan(struct hv_sql_cursor *base, const struct hv_sql_scan *)
{
    ((struct cursor *)base)->next_row = 0;
    return nullptr;
}

static bool advance_cursor(struct hv_sql_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    base->row_id = (int64_t)cursor->next_row;
    return cursor->next_row++ < hv_table_row_count(base->table->listing);
}

/* Returns a thread's frames, one on each line. */
static char *join_frames(const struct hv_table *frames)
{
    GString *text = g_string_new(nullptr);
    for (size_t row = 0; frames && row < hv_table_row_count(frames); row++)
        g_string_append_printf(text, "%s%s", row ? "\n" : "",
                               hv_table_cell(frames, row, "frame")->text);
    return g_string_free(text, false);
}

static struct hv_error *read_column(struct hv_sql_cursor *base, int column, sqlite3_context *result)
{
    const struct hv_table *listing = base->table->listing;
    size_t row = (size_t)base->row_id;
    if ((size_t)column == hv_table_column_count(listing)) {
        hv_addr addr = g_ascii_strtoull(hv_table_cell(listing, row, "address")->text, nullptr, 16);
        hv_sql_return_id(result, hv_live_get_id(base->database->scope->live, addr));
        return nullptr;
    }
    enum hv_value_type type = hv_table_column(listing, (size_t)column)->type;
    union hv_value value = hv_table_get_row(listing, row)[column];
    if (type == HV_VALUE_TABLE)
        hv_sql_return_new_text(result, join_frames(value.table));
    else if (!hv_value_is_number(type))
        hv_sql_return_static_text(result, value.text);
    else if (value.number != HV_NO_NUMBER)
        hv_sqlite->sqlite3_result_int64(result, value.number);
    return nullptr;
}

static struct hv_error *load_roots(struct hv_database *database, struct hv_table **out)
{
    return hv_heap_roots(database->heap, 0, true, out);
}

static struct hv_error *load_threads(struct hv_database *database, struct hv_table **out)
{
    return hv_threads(database->heap, &HV_OPTIONS(hv_threads_options, .roots = database->roots),
                      out);
}

#define LISTING_TABLE(table_name, load)       \
    {                                         \
        .name = (table_name),                 \
        .load_listing = (load),               \
        .cursor_size = sizeof(struct cursor), \
        .plan = plan_scan,                    \
        .start = start_scan,                  \
        .advance = advance_cursor,            \
        .read_column = read_column,           \
    }

const struct hv_sql_table_type hv_sql_roots = LISTING_TABLE("roots", load_roots);
const struct hv_sql_table_type hv_sql_threads = LISTING_TABLE("threads", load_threads);
