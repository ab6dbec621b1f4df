#include "analysis/sql/result_table.h"

#include "analysis/sql/values.h"
#include "base/limits.h"
#include "base/text_format.h"

#include <math.h>

/** In ascending order of generality. A column has the most general type of its cells. */
enum cell_type : uint8_t { CELL_NULL, CELL_INTEGER, CELL_DECIMAL, CELL_TEXT };

struct collector {
    struct hv_table *table; /**< Only an integer cell has a `number` until the end. */
    GByteArray *cell_types; /**< enum cell_type, parallel to the table's cells. */
    GString *text;          /**< Of the current cell. */
    uint64_t size_bytes;
};

static void add_columns(struct hv_table *table, sqlite3_stmt *statement)
{
    g_autoptr(GHashTable) used_names = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < hv_sqlite->sqlite3_column_count(statement); i++) {
        g_autofree char *base_name =
            hv_text_make_printable(hv_sqlite->sqlite3_column_name(statement, i) ?: "", false);
        g_autoptr(GString) name = g_string_new(base_name);
        for (unsigned suffix = 1; g_hash_table_contains(used_names, name->str); suffix++)
            g_string_printf(name, "%s:%u", base_name, suffix);
        char *stored_name = g_string_chunk_insert(table->strings, name->str);
        g_hash_table_add(used_names, stored_name);
        g_array_append_vals(table->columns, &(struct hv_column){stored_name}, 1);
    }
}

static enum cell_type format_real(double number, GString *out)
{
    if (isinf(number)) {
        g_string_assign(out, number < 0 ? "-Infinity" : "Infinity");
        return CELL_TEXT; /* JSON has no such number. */
    }
    g_string_assign(out, hv_sql_format_real(number, false, (char[G_ASCII_DTOSTR_BUF_SIZE]){}));
    if (!strpbrk(out->str, ".e"))
        g_string_append(out, ".0");
    return CELL_DECIMAL;
}

static void format_blob(const uint8_t *bytes, size_t size_bytes, GString *out)
{
    g_string_assign(out, "x'");
    for (size_t i = 0; i < size_bytes; i++) {
        g_string_append_c(out, "0123456789abcdef"[bytes[i] / 16]);
        g_string_append_c(out, "0123456789abcdef"[bytes[i] % 16]);
    }
    g_string_append_c(out, '\'');
}

/* Formats a value of SQLite's `type`, which is neither NULL nor an integer. */
static enum cell_type format_value(sqlite3_stmt *statement, int column, int type, GString *out)
{
    if (type == SQLITE_FLOAT)
        return format_real(hv_sqlite->sqlite3_column_double(statement, column), out);
    const void *bytes = hv_sqlite->sqlite3_column_blob(statement, column) ?: "";
    int size_bytes = hv_sqlite->sqlite3_column_bytes(statement, column);
    if (type == SQLITE_BLOB) {
        format_blob(bytes, (size_t)size_bytes, out);
    } else {
        g_autofree char *valid = g_utf8_make_valid(bytes, size_bytes);
        g_string_assign(out, valid);
    }
    return CELL_TEXT;
}

static struct hv_error *add_cell(struct collector *collector, sqlite3_stmt *statement, int column)
{
    int sqlite_type = hv_sqlite->sqlite3_column_type(statement, column);
    enum cell_type type = CELL_NULL;
    union hv_value value = {};
    if (sqlite_type == SQLITE_INTEGER) {
        type = CELL_INTEGER;
        value.number = hv_sqlite->sqlite3_column_int64(statement, column);
    } else if (sqlite_type != SQLITE_NULL) {
        type = format_value(statement, column, sqlite_type, collector->text);
        value.text = g_string_chunk_insert(collector->table->strings, collector->text->str);
        collector->size_bytes += collector->text->len;
    }
    g_array_append_val(collector->table->cells, value);
    g_byte_array_append(collector->cell_types, &(uint8_t){type}, 1);
    collector->size_bytes += sizeof value;
    if (collector->size_bytes <= HV_MAX_QUERY_RESULT_BYTES)
        return nullptr;
    return hv_error_new(HV_LIMIT,
                        "the result of the query exceeds %u bytes; select fewer rows or columns",
                        HV_MAX_QUERY_RESULT_BYTES);
}

static void assign_column_type(const struct collector *collector, unsigned column_index)
{
    struct hv_table *table = collector->table;
    union hv_value *cells = (union hv_value *)(void *)table->cells->data;
    const uint8_t *cell_types = collector->cell_types->data;
    enum cell_type type = CELL_NULL;
    for (size_t i = column_index; i < table->cells->len; i += table->columns->len) {
        bool is_reserved = cell_types[i] == CELL_INTEGER && cells[i].number == HV_NO_NUMBER;
        type = MAX(type, is_reserved ? CELL_DECIMAL : cell_types[i]);
    }
    for (size_t i = column_index; i < table->cells->len; i += table->columns->len) {
        if (type == CELL_INTEGER && cell_types[i] == CELL_NULL) {
            cells[i].number = HV_NO_NUMBER;
        } else if (type != CELL_INTEGER && cell_types[i] == CELL_INTEGER) {
            g_string_printf(collector->text, "%" PRId64, cells[i].number);
            cells[i].text = g_string_chunk_insert(table->strings, collector->text->str);
        }
    }
    struct hv_column *column = &g_array_index(table->columns, struct hv_column, column_index);
    column->type = type == CELL_INTEGER                   ? HV_VALUE_ID
                   : type == CELL_DECIMAL                 ? HV_VALUE_DECIMAL
                   : g_str_equal(column->name, "address") ? HV_VALUE_ADDRESS
                                                          : HV_VALUE_TEXT;
}

struct hv_error *hv_sql_collect_rows(struct hv_database *database, sqlite3_stmt *statement,
                                     const struct hv_query_options *options, struct hv_table **out)
{
    HV_AUTO(hv_table) table = hv_table_new(nullptr);
    table->shows_empty_columns = true;
    g_autoptr(GByteArray) cell_types = g_byte_array_new();
    g_autoptr(GString) text = g_string_new(nullptr);
    struct collector collector = {table, cell_types, text};
    add_columns(table, statement);
    int status;
    for (size_t row = 0; (status = hv_sqlite->sqlite3_step(statement)) == SQLITE_ROW; row++) {
        if (row < options->first_row)
            continue;
        if (options->max_rows && row - options->first_row == options->max_rows)
            break;
        for (unsigned column = 0; column < table->columns->len; column++)
            HV_TRY(add_cell(&collector, statement, (int)column));
    }
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return hv_database_take_error(database);
    for (unsigned column = 0; column < table->columns->len; column++)
        assign_column_type(&collector, column);
    hv_table_add_field(table, (struct hv_column){"has_more", HV_VALUE_COUNT, .detail = true},
                       (union hv_value){.number = status == SQLITE_ROW});
    *out = g_steal_pointer(&table);
    return nullptr;
}
