/* JSON is streamed row by row, since a jansson tree of a large table needs many times the table's
 * memory. The formatting is that of JSON_INDENT(2). */
#include "render/formats/table_json.h"

#include "view/text/show_literal.h"

#include <jansson.h>

static int append_dumped(const char *text, size_t size, void *json)
{
    g_string_append_len(json, text, (gssize)size);
    return 0;
}

static void append_string(GString *json, const char *text)
{
    json_auto_t *string = text ? json_string_nocheck(text) : json_null();
    json_dump_callback(string, append_dumped, json, JSON_ENCODE_ANY);
}

static void append_new_line(GString *json, int depth)
{
    g_string_append_c(json, '\n');
    while (depth-- > 0)
        g_string_append_len(json, "  ", 2);
}

/* Starts an element of an array at `depth`, or with a `key` a member of an object. */
static void begin_element(GString *json, int depth, bool is_first, const char *key)
{
    if (!is_first)
        g_string_append_c(json, ',');
    append_new_line(json, depth + 1);
    if (!key)
        return;
    /* A key has no control characters, so most need no escapes. */
    if (strpbrk(key, "\"\\"))
        append_string(json, key);
    else
        g_string_append_c(g_string_append(g_string_append_c(json, '"'), key), '"');
    g_string_append(json, ": ");
}

static void append_end(GString *json, int depth, bool is_empty, char bracket)
{
    if (!is_empty)
        append_new_line(json, depth);
    g_string_append_c(json, bracket);
}

static void append_strings(GString *json, int depth, char *const *texts, size_t count)
{
    g_string_append_c(json, '[');
    for (size_t i = 0; i < count; i++) {
        begin_element(json, depth, i == 0, nullptr);
        append_string(json, texts[i]);
    }
    append_end(json, depth, count == 0, ']');
}

// NOLINTBEGIN(misc-no-recursion): tables nest only as deep as the code that builds them.

static void print_rows(const struct hv_table *table, int depth, GString *json, FILE *out);

static void print_value(enum hv_value_type type, union hv_value value, int depth, GString *json,
                        FILE *out)
{
    if (hv_value_is_number(type) && value.number == HV_NO_NUMBER) {
        g_string_append(json, "null");
    } else if (type == HV_VALUE_TIME) {
        hv_value_append_time(json, value.number);
    } else if (hv_value_is_number(type)) {
        hv_show_signed(json, value.number);
    } else if (type == HV_VALUE_DECIMAL && value.text) {
        g_string_append(json, value.text);
    } else if (type == HV_VALUE_TABLE && value.table) {
        print_rows(value.table, depth, json, out);
    } else if (type == HV_VALUE_WORDS && value.text) {
        g_auto(GStrv) words = g_strsplit(value.text, " ", -1);
        append_strings(json, depth, words, g_strv_length(words));
    } else {
        append_string(json, value.text);
    }
}

static void print_rows(const struct hv_table *table, int depth, GString *json, FILE *out)
{
    size_t row_count = hv_table_row_count(table);
    g_string_append_c(json, '[');
    for (size_t row = 0; row < row_count; row++) {
        begin_element(json, depth, row == 0, nullptr);
        g_string_append_c(json, '{');
        for (size_t i = 0; i < table->columns->len; i++) {
            const struct hv_column *column = hv_table_column(table, i);
            begin_element(json, depth + 1, i == 0, column->name);
            print_value(column->type, hv_table_get_row(table, row)[i], depth + 2, json, out);
        }
        append_end(json, depth + 1, false, '}');
        fwrite(json->str, 1, json->len, out);
        g_string_truncate(json, 0);
    }
    append_end(json, depth, row_count == 0, ']');
}

// NOLINTEND(misc-no-recursion)

void hv_table_print_json(const struct hv_table *table, FILE *out)
{
    g_autoptr(GString) json = g_string_new("{");
    size_t member_count = 0;
    HV_EACH (struct hv_summary_field, field, table->fields) {
        begin_element(json, 0, !member_count++, field->column.name);
        print_value(field->column.type, field->value, 1, json, out);
    }
    if (table->columns->len) {
        begin_element(json, 0, !member_count++, table->rows_name);
        print_rows(table, 1, json, out);
    }
    if (table->omitted_row_count) {
        begin_element(json, 0, !member_count++, "left_out");
        hv_show_unsigned(json, table->omitted_row_count);
    }
    begin_element(json, 0, !member_count, "notes");
    append_strings(json, 1, (char *const *)table->notes->pdata, table->notes->len);
    fprintf(out, "%s\n}\n", json->str);
}
