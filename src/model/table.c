#include "model/table.h"

#include "base/text_format.h"

struct hv_table *hv_table_new(const struct hv_column *columns)
{
    struct hv_table *table = g_new(struct hv_table, 1);
    *table = (struct hv_table){
        .rows_name = "rows",
        .columns = g_array_new(false, false, sizeof(struct hv_column)),
        .cells = g_array_new(false, false, sizeof(union hv_value)),
        .fields = g_array_new(false, false, sizeof(struct hv_summary_field)),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .strings = g_string_chunk_new(256),
    };
    for (; columns && columns->name; columns++)
        g_array_append_vals(table->columns, columns, 1);
    return table;
}

// NOLINTNEXTLINE(misc-no-recursion): tables nest only as deep as the code that builds them.
static void drop_rows_from(struct hv_table *table, size_t first_row)
{
    size_t column_count = table->columns->len;
    for (size_t cell = first_row * column_count; cell < table->cells->len; cell++)
        if (hv_table_column(table, cell % column_count)->type == HV_VALUE_TABLE)
            hv_table_free(g_array_index(table->cells, union hv_value, cell).table);
    g_array_set_size(table->cells, first_row * column_count);
}

// NOLINTNEXTLINE(misc-no-recursion)
void hv_table_free(struct hv_table *table)
{
    if (!table)
        return;
    drop_rows_from(table, 0);
    HV_EACH (struct hv_summary_field, field, table->fields)
        if (field->column.type == HV_VALUE_TABLE)
            hv_table_free(field->value.table);
    g_array_unref(table->columns);
    g_array_unref(table->cells);
    g_array_unref(table->fields);
    g_ptr_array_unref(table->notes);
    g_string_chunk_free(table->strings);
    g_clear_pointer(&table->build_identity, g_hash_table_unref);
    g_free(table);
}

static union hv_value copy_value(struct hv_table *table, enum hv_value_type type,
                                 union hv_value value)
{
    if (hv_value_is_number(type) || type == HV_VALUE_TABLE || !value.text)
        return value;
    g_autofree char *valid = g_utf8_make_valid(value.text, -1);
    return (union hv_value){.text = g_string_chunk_insert(table->strings, valid)};
}

void hv_table_add_row(struct hv_table *table, const union hv_value *values)
{
    HV_EACH (struct hv_column, column, table->columns) {
        union hv_value value = copy_value(table, column->type, *values++);
        g_array_append_val(table->cells, value);
    }
}

void hv_table_add_field(struct hv_table *table, struct hv_column column, union hv_value value)
{
    struct hv_summary_field field = {column, copy_value(table, column.type, value)};
    g_array_append_val(table->fields, field);
}

void hv_table_add_number(struct hv_table *table, const char *name, enum hv_value_type type,
                         int64_t number)
{
    hv_table_add_field(table, (struct hv_column){name, type}, (union hv_value){.number = number});
}

void hv_table_add_text(struct hv_table *table, const char *name, const char *text)
{
    hv_table_add_field(table, (struct hv_column){name, HV_VALUE_TEXT}, (union hv_value){text});
}

void hv_table_add_note(struct hv_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(table->notes, g_utf8_make_valid(note, -1));
}

void hv_value_append_time(GString *out, int64_t microseconds)
{
    g_string_append_printf(out, "%" PRId64 ".%06" PRId64, microseconds / G_USEC_PER_SEC,
                           microseconds % G_USEC_PER_SEC);
    while (out->str[out->len - 1] == '0' && out->str[out->len - 2] != '.')
        g_string_truncate(out, out->len - 1);
}

char *hv_value_format(const struct hv_column *column, union hv_value value)
{
    if (hv_value_is_number(column->type) && value.number == HV_NO_NUMBER)
        return g_strdup("");
    if (column->type == HV_VALUE_ID)
        return g_strdup_printf("%" PRId64, value.number);
    if (column->type == HV_VALUE_TIME)
        return hv_format_seconds((double)value.number / G_USEC_PER_SEC);
    if (!hv_value_is_number(column->type))
        return hv_text_make_printable(value.text ? value.text : "", false);
    g_autofree char *number = column->type == HV_VALUE_BYTES ? hv_format_bytes(value.number)
                                                             : hv_format_count(value.number);
    return g_strconcat(column->change && value.number > 0 ? "+" : "", number, nullptr);
}

size_t hv_table_row_count(const struct hv_table *table)
{
    return table->columns->len ? table->cells->len / table->columns->len : 0;
}

size_t hv_table_column_count(const struct hv_table *table)
{
    return table->columns->len;
}

const struct hv_column *hv_table_column(const struct hv_table *table, size_t index)
{
    return &g_array_index(table->columns, struct hv_column, index);
}

const union hv_value *hv_table_cell(const struct hv_table *table, size_t row, const char *column)
{
    for (size_t i = 0; row < hv_table_row_count(table) && i < table->columns->len; i++)
        if (strcmp(hv_table_column(table, i)->name, column) == 0)
            return &hv_table_get_row(table, row)[i];
    return nullptr;
}

const union hv_value *hv_table_field(const struct hv_table *table, const char *name)
{
    HV_EACH (struct hv_summary_field, field, table->fields)
        if (strcmp(field->column.name, name) == 0)
            return &field->value;
    return nullptr;
}

void hv_table_truncate(struct hv_table *table, size_t count)
{
    if (count >= hv_table_row_count(table))
        return;
    table->omitted_row_count += hv_table_row_count(table) - count;
    drop_rows_from(table, count);
}
